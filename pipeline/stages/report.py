"""Gathers every result into one table, the headline metrics, plot data and the HTML page."""

from collections.abc import Iterator
from itertools import product
from pathlib import Path
from typing import Any

import pandas as pd

from pipeline.report.dataset import Dataset, Failure
from pipeline.report.findings import headlines
from pipeline.report.frame_sets import FrameSet, example_ids, measure, result_rows
from pipeline.report.gates import Gate, outcomes
from pipeline.report.landing_results import landing_headlines
from pipeline.report.page import render_page
from pipeline.report.plot_data import plot_files
from pipeline.report.verdict import defense_headlines
from pipeline.report.weather_findings import weather_headlines
from pipeline.stages.landing import is_idle
from pipeline.stages.landing_report import read_landing
from pipeline.stages.workspace import FRAME_SECTIONS, output, run, section, settings
from pipeline.store.files import atomic, atomic_folder, read_table, write_json, write_table
from pipeline.store.frames import read_frames, read_labels
from pipeline.store.results import ENSEMBLE, mean_over_seeds, read_results, results_table
from pipeline.store.shards import read_images, shard_facts

SECTIONS = (
    "profile",
    "seeds",
    "ingest",
    "train",
    "victims",
    "ensemble",
    "attack",
    "detect",
    "assess",
)
DEFENSE_STAGES = {"defend": "assess", "combine": "combine"}
CLEAN_FAILURES_SHOWN = 6
FRAMES_SHOWN = 12


def _result_folders(name: str, seed: int, params: dict[str, Any]) -> Iterator[Path]:
    """Named from params, never listed from disk, where a removed attack's files linger."""
    yield output("reports", "evaluate", name, seed)
    for victim in params["victims"]:
        yield from (
            output("data", "attack", name, seed, victim, attack) for attack in params["attack"]
        )
        yield output("reports", "transfer", name, seed, victim)
    yield from (
        output("reports", stage, name, seed)
        for stage in ("ensemble", "adaptive", "detect", "evade")
    )
    for key, stage in DEFENSE_STAGES.items():
        yield from (output("reports", stage, name, seed, defense) for defense in params[key])


def _predictions(folder: Path) -> pd.DataFrame:
    return read_table(folder / "predictions.parquet")


def _mistakes(predictions: pd.DataFrame) -> pd.DataFrame:
    wrong = predictions[predictions["label"] != predictions["prediction"]]
    return wrong.sort_values("confidence", ascending=False, kind="stable")


def _verdict(row: pd.Series) -> str:
    return f"{row['label']} taken for {row['prediction']} ({row['confidence']:.0%})"


def _failures(name: str, seed: int, params: dict[str, Any]) -> Iterator[Failure]:
    source = output("data", "ingest", name)
    clean = _mistakes(_predictions(output("reports", "evaluate", name, seed)))
    for _, row in clean[clean["model"] == ENSEMBLE].head(CLEAN_FAILURES_SHOWN).iterrows():
        yield Failure(f"{row['id']}: {_verdict(row)}", read_images(source, [row["id"]])[0])
    for attack, victim in product(params["attack"], params["victims"]):
        examples = output("data", "attack", name, seed, victim, attack)
        for _, row in (
            _mistakes(_predictions(examples).query("success and split == 'test'"))
            .head(1)
            .iterrows()
        ):
            pair = (read_images(folder, [row["id"]])[0] for folder in (source, examples))
            yield Failure(f"{attack} on {victim}: {_verdict(row)}", *pair)


def _dataset(name: str, results: pd.DataFrame, params: dict[str, Any]) -> Dataset:
    first_seed = params["seeds"][0]
    splits = read_table(output("data", "split", name, first_seed, suffix=".parquet"))["split"]
    return Dataset(
        name,
        shard_facts(output("data", "ingest", name)),
        {
            s: n
            for s in ("train", "validation", "test", "unused")
            if (n := int((splits == s).sum()))
        },
        params,
        results[results["dataset"] == name],
        pd.concat(
            _predictions(output("reports", "evaluate", name, seed)) for seed in params["seeds"]
        ),
        list(_failures(name, first_seed, params)),
    )


def _own_classifier(name: str, params: dict[str, Any]) -> Dataset:
    folder = output("reports", "own_classifier", name)
    clean = _predictions(folder).query("study == 'defenses'")
    failures = [
        Failure(f"{row['id']}: {_verdict(row)}", read_images(folder, [row["id"]])[0])
        for _, row in _mistakes(clean).head(CLEAN_FAILURES_SHOWN).iterrows()
    ]
    sizes, results = {"test": len(clean)}, read_results(folder)
    return Dataset(name, shard_facts(folder), sizes, params, results, clean, failures, is_own=True)


def _bundle_checks(params: dict[str, Any]) -> pd.DataFrame:
    folders = [
        output("models", "bundle"),
        *(output("models", "guarded", name) for name in params["ingest"]),
    ]
    return pd.concat(
        [results_table([]), *(read_results(each) for each in folders if not is_idle(each))]
    )


def _frame_set(name: str) -> FrameSet:
    folder = output("data", "frames", name)
    measures = measure(read_labels(folder))
    examples = list(read_frames(folder, example_ids(measures, FRAMES_SHOWN)))
    return FrameSet(name, shard_facts(folder), measures, examples)


def main() -> None:
    params = {key: section(key) for key in (*SECTIONS, *DEFENSE_STAGES)}
    cells = product(params["ingest"], params["seeds"])
    tables = [read_results(folder) for cell in cells for folder in _result_folders(*cell, params)]
    means = mean_over_seeds(pd.concat([results_table([]), *tables]))
    timings = read_results(output("reports", "timing"))
    datasets = [_dataset(name, pd.concat([means, timings]), params) for name in params["ingest"]]
    frame_sets = [_frame_set(name) for key in FRAME_SECTIONS for name in section(key)]
    landing, bundles = read_landing(), _bundle_checks(params)
    own_classifiers = [_own_classifier(name, params) for name in section("own_classifier")]
    own_detectors = {
        name: read_results(output("reports", "own_detector", name))
        for name in section("own_detector")
    }

    tables += [*[means] * (len(params["seeds"]) > 1), timings]
    tables.append(results_table(row for frames in frame_sets for row in result_rows(frames)))
    tables += [landing.results] if landing else []
    tables += [bundles, *(each.results for each in own_classifiers), *own_detectors.values()]
    results = pd.concat(tables, ignore_index=True)
    gates = outcomes({name: settings(Gate, "gates", name) for name in section("gates")}, results)
    page = render_page(
        params,
        datasets,
        frame_sets,
        landing,
        own_classifiers=own_classifiers,
        own_detectors=own_detectors,
        bundles=bundles,
        gates=gates,
    )
    write_table(Path("reports/results.parquet"), results)
    metrics = {
        "recognition": {dataset.name: headlines(dataset) for dataset in datasets},
        "defenses": {dataset.name: defense_headlines(dataset) for dataset in datasets},
        "frames": {frames.name: len(frames.measures) for frames in frame_sets},
        **(landing_headlines(landing) | weather_headlines(landing) if landing else {}),
    }
    write_json(Path("reports/metrics.json"), metrics)
    with atomic_folder(Path("reports/plots")) as folder:
        for dataset in datasets:
            for relative_path, records in plot_files(dataset):
                write_json(folder / relative_path, records)
    with atomic(Path("reports/index.html")) as draft:
        draft.write_bytes(page.encode())


if __name__ == "__main__":
    run(main)
