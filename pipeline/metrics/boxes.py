"""Overlap of x0, y0, x1, y1 boxes."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]


def iou(first: Floats, second: Floats) -> Floats:
    """(n, 4) and (m, 4) to (n, m)."""
    # By column: NumPy is slow along an axis of two.
    (x0, y0, x1, y1), (u0, v0, u1, v1) = first.T[..., None], np.ascontiguousarray(second.T)
    shared = (np.minimum(x1, u1) - np.maximum(x0, u0)).clip(0) * (
        np.minimum(y1, v1) - np.maximum(y0, v0)
    ).clip(0)
    return shared / np.maximum((x1 - x0) * (y1 - y0) + (u1 - u0) * (v1 - v0) - shared, 1e-9)
