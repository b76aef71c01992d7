"""Frames' labels beside what was found in them.

One rule scores every method: a box is the tightest upright one round the visible part of its
object, in the frame as the camera took it.
"""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from pipeline.metrics.boxes import iou
from pipeline.metrics.coco import MIN_SIDE_PX, Boxes, Matches, match
from pipeline.onboard.chain import Networks, Sighting, observe
from pipeline.onboard.detections import Detections
from pipeline.store.frames import LABELS, Frame, decode_picture
from pipeline.store.work import progress, thread_map

BACKGROUND = len(LABELS)
BOX_COLUMNS = ["x0", "y0", "x1", "y1"]


class Seen(NamedTuple):
    frame: Frame
    """Without its pictures."""
    sighting: Sighting


def without_pictures(frame: Frame, sighting: Sighting) -> Seen:
    bare = replace(frame, image=b"", clear_image=None, depth=None)
    return Seen(bare, replace(sighting, picture=None))


def look_at(
    networks: Networks, frames: Iterable[Frame], label: str, *, with_markings: bool = False
) -> list[Seen]:
    def look(frame: Frame) -> Seen:
        picture = decode_picture(frame.image)
        return without_pictures(frame, observe(networks, picture, with_markings=with_markings))

    return list(progress(thread_map(look, frames), label))


def objects_of(frame: Frame, *, all_runways: bool = False) -> Boxes:
    """As in LARD, what is owed is the runway being approached; finding another is no fault.

    The same goes for their markings.
    """
    owed = [
        all_runways or not frame.runway or found.get("runway") in (None, frame.runway)
        for found in frame.objects
    ]
    return Boxes(
        np.array([LABELS.index(found["label"]) for found in frame.objects], int),
        np.reshape([found["box"] for found in frame.objects], (-1, 4)),
        np.array(owed, float),
    )


def as_boxes(found: Detections) -> Boxes:
    return Boxes(found.labels, found.boxes, found.scores)


def matches_of(
    seen: Sequence[Seen], label: int, *, all_runways: bool = False, min_side_px: float = MIN_SIDE_PX
) -> Matches:
    objects = [objects_of(frame, all_runways=all_runways) for frame, _ in seen]
    return match(
        objects, [as_boxes(sighting.detections) for _, sighting in seen], label, min_side_px
    )


def groups_of(seen: Sequence[Seen]) -> list[str]:
    return [frame.group for frame, _ in seen]


def confusion(seen: Sequence[Seen], threshold: float) -> np.ndarray:
    """Counts by true label, then found label, at IoU 0.5; the last of each is background."""
    counts = np.zeros((BACKGROUND + 1, BACKGROUND + 1), int)
    for frame, sighting in seen:
        labels, boxes, owed = objects_of(frame)
        found = sighting.detections[sighting.detections.scores >= threshold]
        is_owed, is_free = (
            (owed > 0) & ((boxes[:, 2:] - boxes[:, :2]).min(1) >= MIN_SIDE_PX),
            np.ones(len(boxes), bool),
        )
        for label, box, overlaps in zip(
            found.labels, found.boxes, iou(found.boxes, boxes), strict=True
        ):
            if (overlaps * is_free).max(initial=0) >= 0.5:
                row = (overlaps * is_free).argmax()
                is_free[row] = False
                counts[labels[row], label] += is_owed[row]
            else:
                counts[BACKGROUND, label] += (box[2:] - box[:2]).min() >= MIN_SIDE_PX
        np.add.at(counts[:, BACKGROUND], labels[is_free & is_owed], 1)
    return counts


def predictions_table(seen: Sequence[Seen]) -> pd.DataFrame:
    """`frame` counts the frames in order, since two sources may share an id."""
    found = Detections.joined(sighting.detections for _, sighting in seen)
    return pd.DataFrame(
        {
            "id": pd.Series(
                [frame.id for frame, sighting in seen for _ in sighting.detections.scores],
                dtype="str",
            ),
            "frame": np.repeat(
                np.arange(len(seen)), [len(sighting.detections) for _, sighting in seen]
            ),
            "label": pd.Series(np.array(LABELS)[found.labels], dtype="str"),
            "score": found.scores,
            **dict(zip(BOX_COLUMNS, found.boxes.T, strict=True)),
        }
    )
