"""Built-in imagery, so that the pipeline runs with no data."""
