"""Image classifiers and their training."""
