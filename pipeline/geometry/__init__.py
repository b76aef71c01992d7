"""Runways, poses and projection. docs/runway-data.md has the frames and signs.

Transforms are named `a_from_b`. The four corners of a runway always come in the order
far left, far right, near right, near left, as a landing pilot sees them.
"""
