"""Measures detection in weather with each way of coping: the paper's Table II, and more."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from itertools import islice

import pandas as pd

from pipeline.metrics.coco import summary
from pipeline.metrics.estimates import count, grouped_mean
from pipeline.onboard.chain import Networks
from pipeline.onboard.clearing import dark_channel, in_whole_strides
from pipeline.onboard.detections import MARKINGS, RUNWAY
from pipeline.stages.calibration import load_calibration
from pipeline.stages.landing import frames_if_any, run_after, trial_frames
from pipeline.stages.networks import chain_networks, detector_of, network_of
from pipeline.stages.weather_lane import PAIRS
from pipeline.stages.workspace import output, section
from pipeline.store.files import atomic_folder, write_table
from pipeline.store.frames import Frame, decode_picture, showing, without_weather, write_frames
from pipeline.store.results import Row, rows, write_results
from pipeline.studies.crosswind import operating_score
from pipeline.studies.restoration import (
    CLEAR,
    NO_RESTORATION,
    PERFECT,
    ap_lost,
    by_weather,
    gains,
    perfectly_restored,
    phantoms,
    restore,
)
from pipeline.studies.scoring import groups_of, look_at, matches_of, predictions_table

CHAIN = "distil"
EXAMPLES, THRESHOLD_FRAMES = 4, 40


def _methods() -> dict[str, Networks]:
    chain = replace(chain_networks()[0], reader=None)
    plain = replace(chain, distiller=None)
    return {
        NO_RESTORATION: plain,
        "dehazer": replace(plain, distiller=dark_channel),
        "weathered": replace(plain, detector=detector_of("weathered")[0]),
        CHAIN: chain,
        **{
            f"ablation/{name}": replace(plain, distiller=network_of("ablation", name))
            for name in section("ablation")
        },
    }


def _trial(
    methods: Mapping[str, Networks],
    trial: str,
    frames: Callable[[], Iterator[Frame]],
    tables: list[pd.DataFrame],
) -> Iterator[Row]:
    """Markings are scored close in, as the paper does; elsewhere the runway is."""
    labels = list(MARKINGS) if trial == "final" else [RUNWAY]
    marked = {"with_markings": trial == "final"}
    if not (
        clear := look_at(methods[NO_RESTORATION], map(without_weather, frames()), CLEAR, **marked)
    ):
        return
    groups, unrestored = groups_of(clear), None
    yield from rows(summary([matches_of(clear, each) for each in labels], groups), model=CLEAR)
    for model, networks in methods.items():
        own = restore(networks, frames(), model, **marked)
        unrestored, threshold = unrestored or own, None
        if trial == "final":
            checked = islice(trial_frames("validation", trial, "pairs"), THRESHOLD_FRAMES)
            threshold = operating_score(look_at(networks, checked, model, **marked))
        figures = summary(
            [matches_of(own.seen, each) for each in labels], groups, threshold=threshold
        )
        figures |= gains(own, unrestored, clear, labels)
        if trial in ("final", "real") and model in (CHAIN, "weathered"):
            on_clear = look_at(networks, map(without_weather, frames()), model, **marked)
            figures["clear_cost"] = ap_lost(on_clear, clear, labels)
        yield from rows(figures, model=model)
        if trial in ("final", "natural"):
            yield from ({**row, "model": model} for row in by_weather(own.seen, labels))
        tables.append(predictions_table(own.seen).assign(model=model, trial=trial))
    if unrestored and trial in ("final", "cone"):
        best = restore(
            methods[NO_RESTORATION], map(perfectly_restored, frames()), PERFECT, **marked
        )
        figures = summary([matches_of(best.seen, each) for each in labels], groups)
        yield from rows(figures | gains(best, unrestored, clear, labels), model=PERFECT)


def _invented(methods: Mapping[str, Networks], trial: str) -> Iterator[Row]:
    threshold, before = load_calibration("rustan").reliable_score, None
    for model, networks in methods.items():
        seen = look_at(networks, trial_frames("test", trial, "pairs"), model)
        counts, groups = phantoms(seen, threshold, any_is_false=trial == "hidden"), groups_of(seen)
        before = counts if before is None else before
        figures = {"phantoms": counts, "added_phantoms": counts - before}
        yield from rows(
            {key: grouped_mean(each, groups) for key, each in figures.items()}, model=model
        )


def _examples(chain: Networks) -> Iterator[Frame]:
    """Each frame, then what the generator makes of it."""
    assert chain.distiller
    real = frames_if_any(output("data", "synthesis", "real_test"))
    for frame in [*islice(trial_frames("test", "final", "pairs"), EXAMPLES), *islice(real, 2, 3)]:
        picture = in_whole_strides(chain.distiller, decode_picture(frame.image))
        yield frame
        yield showing(frame, picture)


def main() -> None:
    methods, results = _methods(), []
    tables: list[pd.DataFrame] = []
    trials: dict[str, Callable[[], Iterator[Frame]]] = {
        "final": lambda: trial_frames("test", "final", "pairs"),
        "cone": lambda: trial_frames("test", "cone", "pairs"),
        "natural": lambda: trial_frames("test", "natural", "pairs"),
        "real": lambda: frames_if_any(output("data", "synthesis", "real_test")),
    }
    for trial, frames in trials.items():
        results += [{**row, "dataset": trial} for row in _trial(methods, trial, frames, tables)]
    for trial in ("hidden", "away"):
        results += [{**row, "dataset": trial} for row in _invented(methods, trial)]
    is_used = count(load_calibration("rustan").distils)
    results += rows({"is_in_chain": is_used}, dataset="chain", model=CHAIN, split="validation")
    with atomic_folder(output("reports", "weather")) as folder:
        write_results(folder, results, study="weather")
        write_table(folder / "predictions.parquet", pd.concat(tables))
        write_frames(folder, _examples(methods[CHAIN]), {})


if __name__ == "__main__":
    run_after(PAIRS, main, output("reports", "weather"))
