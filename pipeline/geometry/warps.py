"""Affine maps of the picture plane, as 3 x 3 matrices on pixels counted from the top-left edge."""

import math

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pipeline.geometry.earth import Floats
from pipeline.geometry.quads import box_outline


def affine(linear: ArrayLike, source: ArrayLike = (0, 0), target: ArrayLike = (0, 0)) -> Floats:
    """The map with this 2 x 2 part that takes the point `source` to `target`."""
    matrix = np.eye(3)
    matrix[:2, :2] = linear
    matrix[:2, 2] = np.subtract(target, matrix[:2, :2] @ np.asarray(source, float))
    return matrix


def inverse(matrix: Floats) -> Floats:
    return np.asarray(np.linalg.inv(matrix), float)


def turn(roll_deg: float) -> Floats:
    """The 2 x 2 rotation that levels a picture taken at this roll."""
    sin, cos = math.sin(math.radians(roll_deg)), math.cos(math.radians(roll_deg))
    return np.array([[cos, -sin], [sin, cos]])


def roll_of(level_from_image: Floats) -> float:
    """The inverse of `turn`, whatever the scale along each level axis."""
    return math.degrees(math.atan2(level_from_image[1, 0], level_from_image[1, 1]))


def warped(matrix: Floats, points: Floats) -> Floats:
    return points @ matrix[:2, :2].T + matrix[:2, 2]


def warped_errors(matrix: Floats, errors: Floats) -> Floats:
    """Independent errors (..., 2) in x and y, along the new axes."""
    return np.sqrt(errors**2 @ matrix[:2, :2].T ** 2)


def bounds(points: Floats) -> Floats:
    """Boxes (..., 4) around points (..., k, 2)."""
    return np.concatenate([points.min(-2), points.max(-2)], -1)


def picture_bounds(matrix: Floats, width: int, height: int) -> Floats:
    return bounds(warped(matrix, box_outline((0, 0, width, height))))


def sides(boxes: Floats) -> Floats:
    return boxes[..., 2:] - boxes[..., :2]


def centres(boxes: Floats) -> Floats:
    return (boxes[..., 2:] + boxes[..., :2]) / 2


def are_inside(points: Floats, size: ArrayLike) -> NDArray[np.bool_]:
    """Whether each of (..., 2) lies in a picture of this width and height. NaN does not."""
    return np.asarray(((points >= 0) & (points <= np.asarray(size))).all(-1))
