"""Placing corners exactly, in a small patch round each marking and each end of a runway.

The detector places corners from an object's middle, to about 2% of its size. A pose needs better.
"""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from pipeline.geometry.earth import Floats
from pipeline.geometry.quads import MIRRORED_CORNERS
from pipeline.geometry.warps import (
    affine,
    are_inside,
    bounds,
    centres,
    inverse,
    sides,
    warped,
    warped_errors,
)
from pipeline.onboard.detections import RUNWAY, Detections
from pipeline.onboard.looks import Network
from pipeline.onboard.windows import cut
from pipeline.store.shards import Pixels

PATCH_PX = (64, 48)
FAR, NEAR = [0, 1], [2, 3]
MARGIN_PX = 3.0
MAX_SLANT = 4.0
MIN_REFINED_SCORE, MIN_REFINED_SIDE_PX, MAX_REFINED = 0.25, 2.0, 40


class Patch(NamedTuple):
    patch_from_level: Floats
    corners: list[int]
    """Which of the object's corners it shows."""


def _patch(centre: Floats, half: Floats, slant: float, corners: list[int]) -> Patch:
    middle = np.divide(PATCH_PX, 2)
    return Patch(affine(np.diag(middle / half) @ [[1, -slant], [0, 1]], centre, middle), corners)


def patches(label: int, corners: Floats) -> Iterator[Patch]:
    """For corners in the level frame. A runway's ends are sheared so that it runs straight up."""
    box = bounds(corners)
    if label != RUNWAY:
        yield _patch(centres(box), sides(box) * (0.7, 0.8) + MARGIN_PX, 0, FAR + NEAR)
        return
    across, down = corners[NEAR].mean(0) - corners[FAR].mean(0)
    slant = float(np.clip(across / max(down, 1e-3), -MAX_SLANT, MAX_SLANT))
    far_px, near_px = (np.ptp(corners[end, 0]) for end in (FAR, NEAR))
    for end, half in (
        (FAR, (far_px + 0.15 * near_px, 0.13 * abs(down))),
        (NEAR, (0.75 * near_px, 0.3 * abs(down))),
    ):
        yield _patch(corners[end].mean(0), np.add(half, 1.5 * MARGIN_PX), slant, end)


def _both_ways(refiner: Network, pictures: Pixels) -> Floats:
    """The mean of each patch's answer and its mirror image's."""
    plain, mirrored = np.split(refiner(np.concatenate([pictures, pictures[:, :, ::-1]])), 2)
    return (plain + mirrored[:, :, MIRRORED_CORNERS] * (-1, 1, 1, 1) + (PATCH_PX[0], 0, 0, 0)) / 2


def _placed(
    refiner: Network,
    image: Pixels,
    level_from_image: Floats,
    found: Detections,
    rows: Iterable[int],
) -> Detections:
    is_inside = are_inside(found.corners, image.shape[1::-1])
    views = [
        (row, patch.patch_from_level @ level_from_image, patch.corners)
        for row in rows
        for patch in patches(found.labels[row], warped(level_from_image, found.corners[row]))
    ]
    if not views:
        return found
    boxes, corners, spreads = found.boxes.copy(), found.corners.copy(), found.spreads.copy()
    outputs = _both_ways(refiner, np.stack([cut(image, view, PATCH_PX) for _, view, _ in views]))
    for (row, view, shown), output in zip(views, outputs, strict=True):
        own, back = [corner for corner in shown if is_inside[row, corner]], inverse(view)
        points, errors = np.split(output[found.labels[row], own], 2, axis=1)
        corners[row, own], spreads[row, own] = (
            warped(back, points),
            warped_errors(back, errors),
        )
        if found.labels[row] != RUNWAY:
            boxes[row] = bounds(corners[row]).clip(0, image.shape[1::-1] * 2)
    return replace(found, boxes=boxes, corners=corners, spreads=spreads)


def refine(
    refiner: Network, image: Pixels, level_from_image: Floats, found: Detections
) -> Detections:
    """Corners outside the picture stay put. So do runways' boxes, which real frames teach.

    A runway is placed twice, since an answer leans towards where its patch was cut.
    """
    is_runway = found.labels == RUNWAY
    rows = np.flatnonzero(
        (found.scores >= MIN_REFINED_SCORE)
        & (sides(found.boxes).min(1) >= MIN_REFINED_SIDE_PX)
        & (is_runway | are_inside(found.corners, image.shape[1::-1]).all(1))
    )[:MAX_REFINED]
    for chosen in (rows, rows[is_runway[rows]]):
        found = _placed(refiner, image, level_from_image, found, chosen)
    return found
