"""Runway AP on a source's test frames, whole and in parts: LARD's three tasks."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np

from pipeline.geometry.cone import Cone
from pipeline.geometry.warps import sides
from pipeline.metrics.coco import summary
from pipeline.onboard.detections import RUNWAY
from pipeline.store.frames import Frame
from pipeline.store.results import Row, rows
from pipeline.studies.positioning import DISTANCES_NM
from pipeline.studies.scoring import Seen, groups_of, matches_of, objects_of

SIZES_PX = (0, 16, 32, 64, np.inf)


def _size_px(frame: Frame) -> float:
    """The longer side of its largest runway to find."""
    labels, boxes, owed = objects_of(frame)
    return float(sides(boxes[(labels == RUNWAY) & (owed > 0)]).max(initial=-1))


def _parts(frames: Sequence[Frame], trained_groups: set[str]) -> Iterator[tuple[str, np.ndarray]]:
    paths = np.array([frame.path or [np.nan] * 6 for frame in frames])
    yield "all", np.ones(len(frames), bool)
    yield "inside the cone", Cone().contains(paths)
    yield "unseen runways", np.array([frame.group not in trained_groups for frame in frames])
    for column in ("subset", "light", "weather"):
        values = np.array([getattr(frame, column) or "" for frame in frames])
        yield from ((f"{column}: {value}", values == value) for value in np.unique(values) if value)
    for near, far in pairwise((*DISTANCES_NM, np.inf)):
        yield (
            f"distance: {near:g} to {far:g} NM".replace("to inf NM", "NM and more"),
            (paths[:, 0] > near) & (paths[:, 0] <= far),
        )
    sizes = np.array([_size_px(frame) for frame in frames])
    for least, most in pairwise(SIZES_PX):
        yield (
            f"size: {least:g} to {most:g} px".replace("to inf px", "px and more"),
            (sizes > least) & (sizes <= most),
        )


def breakdown(seen: Sequence[Seen], trained_groups: set[str]) -> Iterator[Row]:
    """No box is ignored for being small."""
    matches = matches_of(seen, RUNWAY, min_side_px=0)
    for condition, among in _parts([frame for frame, _ in seen], trained_groups):
        if among.any():
            yield from rows(summary([matches], groups_of(seen), among), condition=condition)
