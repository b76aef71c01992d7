"""Training the runway detector, RuSTaN and the designator reader, and the studies of them."""
