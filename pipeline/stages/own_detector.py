"""Puts a runway detector that the user brings to the tests. It trains nothing."""

from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
from pydantic import model_validator

from pipeline.attacks.budget import Budget
from pipeline.landing.foreign_yolo import finder_of, hidden_from
from pipeline.landing.yolo import trained_model
from pipeline.metrics.coco import summary
from pipeline.onboard.alerts import Limits
from pipeline.onboard.chain import Sighting
from pipeline.onboard.detections import MARKINGS, RUNWAY
from pipeline.onboard.foreign import Finder, as_detections, label_map
from pipeline.stages.landing import is_idle, trial_frames
from pipeline.stages.lard import sources, test_frames
from pipeline.stages.own_classifier import UNTRUSTED
from pipeline.stages.sabotage import Sabotage
from pipeline.stages.workspace import output, run, settings
from pipeline.store.errors import InputError, about
from pipeline.store.files import atomic_folder, write_table
from pipeline.store.frames import Frame, decode_picture, read_index, showing, without_weather
from pipeline.store.params import Count, Settings
from pipeline.store.plugins import plugin
from pipeline.store.results import Row, rows, write_results
from pipeline.store.work import progress
from pipeline.studies.positioning import calibrate, outcomes, under_sabotage
from pipeline.studies.scoring import (
    Seen,
    groups_of,
    matches_of,
    predictions_table,
    without_pictures,
)


class OwnDetector(Settings):
    path: Path
    factory: str | None = None
    trusted: bool = False
    classes: dict[str, str | None] = {}
    input_px: Count | None = None

    @model_validator(mode="after")
    def _may_be_loaded(self) -> Self:
        if not (self.factory or self.trusted or self.path.suffix.lower() == ".onnx"):
            raise ValueError(UNTRUSTED)
        return self


def _test_sets() -> Iterator[tuple[str, str, Iterable[Frame]]]:
    """Each one's data set and condition. The trials are there if the landing lane is on."""
    for key, name, real in sources():
        yield name, "real" if real else "synthetic", test_frames(key, name, real=real)
    if not is_idle(output("data", "trials")):
        subsets = set(read_index(output("data", "trials", "test"))["subset"])
        rolls = sorted((s for s in subsets if s.startswith("roll ")), key=lambda s: float(s[5:]))
        yield from (("trials", subset, trial_frames("test", subset)) for subset in ("cone", *rolls))
    if not is_idle(output("data", "pairs", "test")):
        for subset in ("final", "cone"):
            yield (
                "pairs",
                f"{subset}, clear",
                map(without_weather, trial_frames("test", subset, "pairs")),
            )
            yield "pairs", f"{subset}, in weather", trial_frames("test", subset, "pairs")


def main(name: str) -> None:
    chosen, stock = settings(OwnDetector, "own_detector", name), None
    with about(f"own_detector.{name}"):
        if chosen.factory:
            find: Finder = plugin(chosen.factory)(chosen.path)
        else:
            stock = trained_model(chosen.path, ("detect", "pose", "segment"))
            label_map(stock.names.values(), chosen.classes)
            find = finder_of(stock, chosen.input_px)

        def look(frames: Iterable[Frame]) -> list[Seen]:
            pairs = ((f, find(decode_picture(f.image))) for f in progress(frames, name))
            return [
                without_pictures(frame, Sighting(as_detections(found, chosen.classes), None, []))
                for frame, found in pairs
            ]

        results: list[Row] = []
        tables: list[pd.DataFrame] = []

        def score(seen: list[Seen], **keys: Any) -> None:
            found = {label for _, sighting in seen for label in sighting.detections.labels}
            figures = summary([matches_of(seen, RUNWAY)], groups_of(seen))
            if found & set(MARKINGS) and "marker" in seen[0].frame.labelled:
                marked = summary([matches_of(seen, label) for label in MARKINGS], groups_of(seen))
                figures["markings_ap"] = marked["ap"]
            if (keys["dataset"], keys["condition"]) == ("trials", "cone") and _has_corners(seen):
                cone, away = [
                    look(trial_frames("validation", subset)) for subset in ("cone", "away")
                ]
                calibration = calibrate(cone, away, [], has_corners=True)
                figures |= under_sabotage(
                    seen, outcomes(seen, calibration, settings(Limits, "alerts"))
                )
            results.extend(rows(figures, **keys))
            tables.append(predictions_table(seen).assign(**keys))

        threat, attacked = settings(Sabotage, "sabotage"), None
        for dataset, condition, frames in _test_sets():
            if seen := look(frames):
                score(seen, dataset=dataset, condition=condition)
        if not results:
            raise InputError("no source has a labelled test frame; give one `split: test`")
        for key, source, real in sources() if stock and chosen.path.suffix != ".onnx" else ():
            if clean := list(islice(test_frames(key, source, real=real), threat.frames)):
                budget, keys = Budget("linf", threat.eps), {"dataset": source, "level": threat.eps}
                keys["condition"] = "real" if real else "synthetic"
                attacked = (
                    showing(
                        frame,
                        hidden_from(
                            stock,
                            decode_picture(frame.image),
                            chosen.input_px,
                            budget,
                            threat.steps,
                        ),
                    )
                    for frame in clean
                )
                score(look(attacked), attack="hide", **keys)
    with atomic_folder(output("reports", "own_detector", name)) as folder:
        write_results(folder, results, study="own detector", model=name)
        write_table(folder / "predictions.parquet", pd.concat(tables))


def _has_corners(seen: list[Seen]) -> bool:
    spreads = np.concatenate([sighting.detections.spreads for _, sighting in seen])
    return bool(len(spreads) and np.isfinite(spreads).all())


if __name__ == "__main__":
    run(main)
