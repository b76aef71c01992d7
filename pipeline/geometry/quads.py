"""A runway's outline in a picture."""

import numpy as np
from numpy.typing import ArrayLike

from pipeline.geometry.earth import Floats
from pipeline.store.frames import Object

MIRRORED_CORNERS = [1, 0, 3, 2]


def order_corners(points: Floats, roll_deg: float = 0) -> Floats:
    """Four pixels in any order, as far left, far right, near right, near left.

    The two ends are the opposite edges that lie nearest to parallel, and to the horizon; the
    sides converge. The near end is the lower one.
    """
    roll = np.radians(roll_deg)
    level = points @ np.array([[np.cos(roll), np.sin(roll)], [-np.sin(roll), np.cos(roll)]])
    around = level - level.mean(0)
    clockwise = np.argsort(np.arctan2(around[:, 1], around[:, 0]))
    edges = np.roll(level[clockwise], -1, 0) - level[clockwise]
    # For each edge taken as the far end: it runs left to right, and the near end runs back.
    far = np.arctan2(edges[:, 1], edges[:, 0])
    near = np.roll(np.arctan2(-edges[:, 1], -edges[:, 0]), 2)
    lengths = np.hypot(*edges.T) + 1e-9
    tilt = (abs(far) * lengths + abs(near) * np.roll(lengths, 2)) / (lengths + np.roll(lengths, 2))
    return points[np.roll(clockwise, -np.argmin(tilt + abs(far - near) / 2))]


def box_outline(box: ArrayLike) -> Floats:
    """The corners (4, 2) of x0, y0, x1, y1."""
    x0, y0, x1, y1 = np.ravel(box)
    return np.array([(x0, y0), (x1, y0), (x1, y1), (x0, y1)])


def corners_of(found: Object) -> Floats:
    """(4, 2), with NaN for those that are unknown."""
    return np.array(found.get("corners") or [np.nan] * 8, float).reshape(4, 2)


def area(polygon: Floats) -> float:
    x, y = polygon.T
    return float(abs(x @ np.roll(y, 1) - y @ np.roll(x, 1)) / 2)
