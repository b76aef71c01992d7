"""Runway AP of several detectors on the same frames, with paired differences."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np
import pandas as pd

from pipeline.metrics.coco import Boxes, match, resampled_ap
from pipeline.metrics.estimates import from_resamples, resampled_weights
from pipeline.onboard.detections import RUNWAY
from pipeline.store.frames import Frame
from pipeline.store.results import Row, rows
from pipeline.studies.scoring import BOX_COLUMNS, objects_of


def _by_frame(table: pd.DataFrame, count: int) -> list[Boxes]:
    runways = table[table["label"] == "runway"]
    frames, boxes, scores = (
        runways["frame"].to_numpy(),
        runways[BOX_COLUMNS].to_numpy(float),
        runways["score"].to_numpy(float),
    )
    return [
        Boxes(np.full((own := frames == frame).sum(), RUNWAY), boxes[own], scores[own])
        for frame in range(count)
    ]


def compare(
    frames: Sequence[Frame], predictions: Mapping[str, pd.DataFrame], baseline: str | None
) -> Iterator[Row]:
    """Every model meets the same draws of whole videos or airports, so `ap_gain` is paired."""
    objects, weights = (
        [objects_of(frame) for frame in frames],
        resampled_weights([frame.group for frame in frames]),
    )
    matches = {
        model: match(objects, _by_frame(table, len(frames)), RUNWAY, 0)
        for model, table in predictions.items()
    }
    draws = {model: resampled_ap([own], weights) for model, own in matches.items()}
    for model, figures in draws.items():
        gain = (
            {"ap_gain": figures["ap"] - draws[baseline]["ap"]}
            if baseline not in (None, model) and baseline
            else {}
        )
        n = int(matches[model].owed.sum())
        yield from rows(
            {name: from_resamples(values, n) for name, values in (figures | gain).items()},
            model=model,
        )
