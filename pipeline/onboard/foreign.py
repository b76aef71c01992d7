"""The protocol through which any other runway detector takes the chain's tests."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np

from pipeline.geometry.quads import box_outline
from pipeline.onboard.detections import Detections
from pipeline.store.errors import InputError
from pipeline.store.frames import LABELS
from pipeline.store.params import nearest
from pipeline.store.shards import Pixels

Finder = Callable[[Pixels], Iterable[Mapping[str, Any]]]
"""From an RGB picture (height, width, 3) to what is in it: each a `label`, a `score`, a `box` as
x0, y0, x1, y1 in pixels, and, if known, four `corners` in a runway's order.
"""

# A foreign detector does not say how sure it is of a corner.
CORNER_ERROR_PX = 1.5


def label_map(names: Iterable[str], classes: Mapping[str, str | None]) -> dict[str, str | None]:
    """Each of a detector's classes as one of ours, or None for one that is to be ignored."""
    ours = {name: classes.get(name, name.strip().lower()) for name in names}
    for name, label in ours.items():
        if label is not None and label not in LABELS:
            raise InputError(
                f"classes: say which of {', '.join(LABELS)} '{name}' is, or null to ignore it; "
                f"{nearest(label, LABELS)}"
            )
    return ours


def as_detections(
    found: Iterable[Mapping[str, Any]], classes: Mapping[str, str | None]
) -> Detections:
    parts = []
    for each in found:
        try:
            name, score = str(each["label"]), float(each["score"])
            box, given = np.array(each["box"], float).reshape(4), each.get("corners")
            corners = box_outline(box) if given is None else np.array(given, float).reshape(4, 2)
        except (KeyError, TypeError, ValueError) as error:
            raise InputError(
                "a detection should have a label, a score, a box of 4 numbers and perhaps 4 "
                f"corners ({error!r})"
            ) from error
        if (label := label_map([name], classes)[name]) is not None:
            spreads = np.full((1, 4, 2), np.nan if given is None else CORNER_ERROR_PX)
            row = (
                np.array([LABELS.index(label)]),
                np.array([score]),
                box[None],
                corners[None],
                spreads,
            )
            parts.append(Detections(*row))
    joined = Detections.joined(parts)
    return joined[np.argsort(-joined.scores, kind="stable")]
