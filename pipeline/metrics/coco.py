"""COCO's average precision, with intervals from resampling whole videos or airports.

pycocotools matches detections to objects. The matches are kept, so that resampling is cheap.
"""

import io
from collections.abc import Sequence
from contextlib import redirect_stdout
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from pipeline.metrics.boxes import Floats
from pipeline.metrics.estimates import from_resamples, resampled_weights
from pipeline.store.results import Estimate

IOUS = np.linspace(0.5, 0.95, 10)
RECALLS = np.linspace(0, 1, 101)
MIN_SIDE_PX = 4.0
SCORE_GRID = np.linspace(0, 1, 51)


class Boxes(NamedTuple):
    """One frame's objects or detections."""

    labels: NDArray[np.int_]
    boxes: Floats
    scores: Floats
    """For objects, 1; or 0 for one that is neither owed nor a false alarm if found."""


@dataclass(frozen=True)
class Matches:
    """One label's detections in all frames, the surest first."""

    frames: NDArray[np.int_]
    scores: Floats
    hits: NDArray[np.bool_]
    """(IOUS, detections)"""
    false_alarms: NDArray[np.bool_]
    owed: Floats
    """How many objects each frame has to find."""


def _as_coco(frames: Sequence[Boxes], label: int, min_side_px: float, *, are_objects: bool) -> COCO:
    rows: list[Any] = []
    for frame, (labels, boxes, scores) in enumerate(frames):
        sides = boxes[:, 2:] - boxes[:, :2]
        # COCO ignores by a range of "area", which here holds the shorter side. A box under half
        # the limit can match none that counts.
        for row in np.flatnonzero((labels == label) & (sides.min(1) >= min_side_px / 2)):
            area = -1 if are_objects and not scores[row] else sides[row].min()
            bbox = [*boxes[row, :2], *sides[row]]
            rows.append(
                {
                    "id": len(rows) + 1,
                    "image_id": frame,
                    "category_id": 0,
                    "iscrowd": 0,
                    "area": area,
                    "bbox": bbox,
                    "score": scores[row],
                }
            )
    coco = COCO()
    images: list[Any] = [{"id": frame} for frame in range(len(frames))]
    categories: list[Any] = [{"id": 0}]
    coco.dataset = {"images": images, "categories": categories, "annotations": rows}
    coco.createIndex()
    return coco


def match(
    objects: Sequence[Boxes], found: Sequence[Boxes], label: int, min_side_px: float = MIN_SIDE_PX
) -> Matches:
    """Objects, and unmatched detections, with a side under `min_side_px` are ignored."""
    with redirect_stdout(io.StringIO()):
        evaluation = COCOeval(
            _as_coco(objects, label, min_side_px, are_objects=True),
            _as_coco(found, label, min_side_px, are_objects=False),
            "bbox",
        )
        evaluation.params.areaRng, evaluation.params.maxDets = [[min_side_px, np.inf]], [100]
        evaluation.evaluate()
    frames: list[Any] = [frame for frame in evaluation.evalImgs if frame]
    owed = np.zeros(len(objects))
    for frame in frames:
        owed[frame["image_id"]] = (frame["gtIgnore"] == 0).sum()
    scores = np.array([score for frame in frames for score in frame["dtScores"]], float)
    order = np.argsort(-scores, kind="stable")
    matched, ignored = (
        np.hstack([np.zeros((len(IOUS), 0)), *(frame[key] for frame in frames)])[:, order] > 0
        for key in ("dtMatches", "dtIgnore")
    )
    where = np.array([frame["image_id"] for frame in frames for _ in frame["dtScores"]], int)
    return Matches(where[order], scores[order], matched & ~ignored, ~matched & ~ignored, owed)


def _precisions(matches: Matches, weights: Floats) -> Floats:
    """AP (draws, IOUS) when each frame counts `weights` (draws, frames) times."""
    owed, result = weights @ matches.owed, np.zeros((len(weights), len(IOUS)))
    # Draws lie along rows, so that a running sum adds whole rows; none is needed past the last hit.
    last = np.flatnonzero(matches.hits.any(0)).max(initial=-1) + 1
    counts = weights.T[matches.frames[:last]]
    for column, (hits, false_alarms) in enumerate(
        zip(matches.hits[:, :last], matches.false_alarms[:, :last], strict=True)
    ):
        found, judged = counts[hits].cumsum(0), hits | false_alarms
        precision = found / counts[judged].cumsum(0)[hits[judged]].clip(1)
        best = np.maximum.accumulate(precision[::-1])[::-1]
        reached = np.searchsorted(RECALLS, found / owed.clip(1), "right")
        result[:, column] = (best * np.diff(reached, axis=0, prepend=0)).sum(0) / len(RECALLS)
    return np.where(owed[:, None] > 0, result, np.nan)


def _mean_of_present(values: Sequence[Floats]) -> Floats:
    """Over labels, leaving out those with no object."""
    return np.ma.masked_invalid(values).mean(0).filled(np.nan)


def resampled_ap(labels: Sequence[Matches], weights: Floats) -> dict[str, Floats]:
    """Each draw's mean over the labels. Draws with the same weights can be compared in pairs."""
    precisions = _mean_of_present([_precisions(matches, weights) for matches in labels])
    return {"ap50": precisions[:, 0], "ap": precisions.mean(1)}


def precision_and_recall(matches: Matches, weights: Floats, threshold: float) -> Floats:
    """(2, draws), at IoU 0.5."""
    counts = weights[:, matches.frames] * (matches.scores >= threshold)
    hits, owed = counts @ matches.hits[0], weights @ matches.owed
    both = np.array(
        [hits / np.maximum(hits + counts @ matches.false_alarms[0], 1), hits / np.maximum(owed, 1)]
    )
    return np.where(owed > 0, both, np.nan)


def f1_curve(matches: Matches) -> Floats:
    """At each score of SCORE_GRID."""
    once = np.ones((1, len(matches.owed)))
    precision, recall = np.hstack(
        [precision_and_recall(matches, once, score) for score in SCORE_GRID]
    )
    return 2 * precision * recall / np.maximum(precision + recall, 1e-9)


def best_threshold(labels: Sequence[Matches]) -> float:
    """The score with the best mean F1; of several, the middle one."""
    f1 = np.nan_to_num(_mean_of_present([f1_curve(matches) for matches in labels]))[1:]
    return float(np.median(SCORE_GRID[1:][f1 >= f1.max() - 0.002]))


def summary(
    labels: Sequence[Matches],
    groups: ArrayLike,
    among: ArrayLike = True,
    threshold: float | None = None,
) -> dict[str, Estimate]:
    """Means over the labels, in the frames that `among` marks. n counts objects."""
    weights = resampled_weights(groups) * np.asarray(among)
    figures = resampled_ap(labels, weights)
    if threshold is not None:
        both = _mean_of_present(
            [precision_and_recall(matches, weights, threshold) for matches in labels]
        )
        figures |= {"precision": both[0], "recall": both[1]}
    n = int(sum(weights[0] @ matches.owed for matches in labels))
    return {name: from_resamples(values, n) for name, values in figures.items()}
