"""Frames in random order for training: labels in memory, encoded pictures in a temporary file."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from tempfile import TemporaryFile

import numpy as np
from numpy.typing import NDArray

from pipeline.geometry.earth import Floats
from pipeline.geometry.projection import clip_to_picture
from pipeline.geometry.quads import area, box_outline, corners_of
from pipeline.geometry.warps import are_inside
from pipeline.onboard.detections import RUNWAY
from pipeline.store.frames import LABELS, PICTURE_COLUMNS, Frame, decode_picture
from pipeline.store.shards import Pixels

MIN_RUNWAY_THICKNESS_PX = 1.0
OUTLINE_POINTS = 8  # The most that a quadrilateral has once a rectangle has cut it.


@dataclass(frozen=True)
class Labels:
    labels: NDArray[np.int_]
    outlines: Floats
    """(n, OUTLINE_POINTS, 2): each object's visible part, which is its box if it has no corners."""
    corners: Floats
    labelled: NDArray[np.bool_]
    roll_deg: float
    """NaN where the source does not say."""


def roll_deg_of(frame: Frame) -> float:
    angles = frame.pose or frame.path
    return angles[5] if angles else math.nan


def _is_thick_enough(outline: Floats) -> bool:
    """A crossing runway, seen edge on, is a line like any road's, and teaches only noise."""
    return area(outline) >= MIN_RUNWAY_THICKNESS_PX * float(np.linalg.norm(np.ptp(outline, axis=0)))


def labels_of(frame: Frame) -> Labels:
    corners = np.reshape([corners_of(found) for found in frame.objects], (-1, 4, 2))
    outlines = corners.repeat(OUTLINE_POINTS // 4, 1)
    for row in np.flatnonzero(~are_inside(corners, (frame.width, frame.height)).all(1)):
        seen = (
            ()
            if np.isnan(corners[row]).any()
            else clip_to_picture(corners[row], frame.width, frame.height)
        )
        outline = np.asarray(seen) if len(seen) else box_outline(frame.objects[row]["box"])
        outlines[row] = outline[np.arange(OUTLINE_POINTS).clip(max=len(outline) - 1)]
    labels = np.array([LABELS.index(found["label"]) for found in frame.objects], int)
    kept = [
        row
        for row, label in enumerate(labels)
        if label != RUNWAY or _is_thick_enough(outlines[row])
    ]
    return Labels(
        labels[kept],
        outlines[kept].astype(np.float32),
        corners[kept].astype(np.float32),
        np.isin(LABELS, frame.labelled),
        roll_deg_of(frame),
    )


class Bank:
    def __init__(self, frames: Iterable[Frame], *, runways_only: bool = False):
        self.labels: list[Labels] = []
        self._ends = [0]
        with TemporaryFile() as file:
            for frame in frames:
                objects = [
                    found
                    for found in frame.objects
                    if found["label"] == "runway" or not runways_only
                ]
                self.labels.append(labels_of(replace(frame, objects=objects)))
                for column in PICTURE_COLUMNS:
                    self._ends.append(self._ends[-1] + file.write(getattr(frame, column) or b""))
            file.write(b"\0")  # An empty file cannot be mapped.
            file.flush()
            self._bytes = np.memmap(file, np.uint8, "r")

    def __len__(self) -> int:
        return len(self.labels)

    def stored(self, row: int, column: str) -> bytes:
        place = row * len(PICTURE_COLUMNS) + PICTURE_COLUMNS.index(column)
        return self._bytes[self._ends[place] : self._ends[place + 1]].tobytes()

    def picture(self, row: int) -> Pixels:
        return decode_picture(self.stored(row, "image"))
