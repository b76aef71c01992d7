"""Frames and scenarios in the formats of other tools."""
