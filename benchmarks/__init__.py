"""Timings against peer tools. Not tests: run them on a quiet machine."""
