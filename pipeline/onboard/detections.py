"""Detections as arrays: from the network's raw output, and from one frame of pixels to another."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Self

import cv2
import numpy as np
from numpy.typing import NDArray

from pipeline.geometry.earth import Floats
from pipeline.geometry.projection import bounding_box, clip_to_picture
from pipeline.geometry.warps import are_inside, bounds, inverse, sides, warped, warped_errors
from pipeline.metrics.boxes import iou
from pipeline.store.frames import LABELS

RUNWAY, NUMBER = LABELS.index("runway"), LABELS.index("number")
MARKINGS = tuple(index for index in range(len(LABELS)) if index != RUNWAY)
# The network's row for each cell: a score for each label, a box, four corners, and their spreads.
SCORES = slice(0, len(LABELS))
BOX = slice(SCORES.stop, SCORES.stop + 4)
CORNERS = slice(BOX.stop, BOX.stop + 8)
SPREADS = slice(CORNERS.stop, CORNERS.stop + 8)
MIN_SCORE = 0.05
MAX_CELLS = 400
SAME_OBJECT_IOU = 0.35
VOTING_IOU = 0.6
LEAST_SIDE_PX = 1e-3  # OpenCV takes any two empty boxes for the same.


@dataclass(frozen=True)
class Detections:
    labels: NDArray[np.int_]
    """Indices into LABELS."""
    scores: Floats
    boxes: Floats
    corners: Floats
    """(n, 4, 2), in a runway's order."""
    spreads: Floats
    """(n, 4, 2): the error that the network expects of each corner, in pixels."""

    @classmethod
    def none(cls) -> Self:
        return cls(np.zeros(0, int), np.zeros(0), np.zeros((0, 4)), *np.zeros((2, 0, 4, 2)))

    @classmethod
    def joined(cls, parts: Iterable[Detections]) -> Self:
        columns = zip(*(vars(part).values() for part in [cls.none(), *parts]), strict=True)
        return cls(*map(np.concatenate, columns))

    def __len__(self) -> int:
        return len(self.scores)

    def __getitem__(self, rows: Any) -> Detections:
        """`rows` is a mask, a slice or a list."""
        return Detections(*(column[rows] for column in vars(self).values()))

    def runways(self, min_score: float = 0) -> Detections:
        return self[(self.labels == RUNWAY) & (self.scores >= min_score)]

    def distinct(self, *, vote: bool = False) -> Detections:
        """One for each object, the surest first. With `vote`, close rivals refine its place."""
        if not len(self):
            return self
        ranked = self[np.argsort(-self.scores, kind="stable")[:MAX_CELLS]]
        # Shifted apart, boxes of different labels never meet.
        boxes = ranked.boxes + ranked.labels[:, None] * (np.ptp(ranked.boxes) + 1)
        rectangles = np.hstack([boxes[:, :2], sides(boxes).clip(LEAST_SIDE_PX)]).tolist()
        ranks = np.arange(len(ranked), 0.0, -1).tolist()
        kept = np.asarray(cv2.dnn.NMSBoxes(rectangles, ranks, 0, SAME_OBJECT_IOU))
        if not vote:
            return ranked[kept]
        overlaps = iou(boxes[kept], boxes)
        overlaps[range(len(kept)), kept] = 1
        weights = (overlaps > VOTING_IOU) * ranked.scores**4
        weights /= weights.sum(1, keepdims=True)
        places = (ranked.boxes, ranked.corners, ranked.spreads)
        return Detections(
            ranked.labels[kept],
            ranked.scores[kept],
            *(np.tensordot(weights, column, 1) for column in places),
        )


def decode(cells: Floats, labels: Iterable[int]) -> Detections:
    """One window's raw output (cells, columns), for these labels."""
    wanted = np.array(list(labels))
    rows, which = np.nonzero(cells[:, wanted] >= MIN_SCORE)
    kept = cells[rows].astype(float)
    return Detections(
        wanted[which],
        kept[np.arange(len(rows)), wanted[which]],
        kept[:, BOX],
        kept[:, CORNERS].reshape(-1, 4, 2),
        kept[:, SPREADS].reshape(-1, 4, 2),
    ).distinct(vote=True)


def _stretched(points: Floats, old: Floats, new: Floats) -> Floats:
    """Points (..., k, 2), as their box `old` (..., 4) becomes `new`."""
    scale = sides(new) / np.maximum(sides(old), 1e-6)
    return (points - old[..., None, :2]) * scale[..., None, :] + new[..., None, :2]


def in_picture(found: Detections, window_from_image: Floats, width: int, height: int) -> Detections:
    """From a window to the picture that it was cut from.

    A box that is turned no longer fits its object. So the corners give the object's shape, the box
    gives its extent, and the new box is drawn around that shape, as far as it is in the picture.
    """
    image_from_window = inverse(window_from_image)
    free = warped(image_from_window, found.corners)
    corners = warped(
        image_from_window, _stretched(found.corners, bounds(found.corners), found.boxes)
    )
    boxes = bounds(corners)
    for row in np.flatnonzero(~are_inside(free, (width, height)).all(1)):
        if len(seen := warped(window_from_image, clip_to_picture(free[row], width, height))):
            corners[row] = free[row]
            boxes[row] = bounding_box(
                warped(image_from_window, _stretched(seen, bounds(seen), found.boxes[row]))
            )
    spreads = warped_errors(image_from_window, found.spreads)
    boxes = boxes.clip(0, (width, height) * 2)
    return Detections(found.labels, found.scores, boxes, corners, spreads)[
        (sides(boxes) > 0).all(1)
    ]
