"""The renderer of approaches to a runway, in NumPy and OpenCV.

It works in a site's frame: the approached runway's own, tilted with that runway's slope, so that
the ground is z = 0. Pictures are RGB uint8, (height, width, channels).
"""
