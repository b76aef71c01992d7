"""Weather put on frames by diffusion, and taken off them by distillation."""
