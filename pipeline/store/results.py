"""The one shape of row that every evaluation writes."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from pipeline.store.files import read_table, write_table

KEY_TYPES = {
    **dict.fromkeys(
        ["study", "dataset", "split", "model", "defense", "attack", "condition"], "str"
    ),
    "level": "float64",
    "seed": "Int64",
    "metric": "str",
}
COLUMN_TYPES = {
    **KEY_TYPES,
    "value": "float64",
    "n": "int64",
    "ci_low": "float64",
    "ci_high": "float64",
}
DEFAULT_KEYS = {"split": "test", "defense": "none", "attack": "none", "condition": "none"}
# The model name of all members, or all of a detector's networks, taken together.
ENSEMBLE = "ensemble"

Row = dict[str, Any]


class Estimate(NamedTuple):
    """A figure, how many images it rests on, and its 95% interval."""

    value: float
    n: int
    ci_low: float
    ci_high: float


def rows(estimates: Mapping[str, Estimate], **keys: object) -> list[Row]:
    """A row per metric. A figure that no image supports has no row."""
    return [
        {**keys, "metric": metric, **estimate._asdict()}
        for metric, estimate in estimates.items()
        if estimate.n
    ]


def as_results(frame: pd.DataFrame) -> pd.DataFrame:
    return frame.reindex(columns=list(COLUMN_TYPES)).astype(COLUMN_TYPES)


def results_table(result_rows: Iterable[Row], **shared_keys: object) -> pd.DataFrame:
    return as_results(pd.DataFrame([{**DEFAULT_KEYS, **shared_keys, **row} for row in result_rows]))


def write_results(folder: Path, result_rows: Iterable[Row], **shared_keys: object) -> None:
    write_table(folder / "results.parquet", results_table(result_rows, **shared_keys))


def read_results(folder: Path) -> pd.DataFrame:
    return as_results(read_table(folder / "results.parquet"))


def mean_over_seeds(results: pd.DataFrame) -> pd.DataFrame:
    """Average each figure and both ends of its interval; the seed becomes null.

    Repeats share images, so the interval must not narrow as if they were independent.
    """
    keys = [key for key in KEY_TYPES if key != "seed"]
    grouped = results.groupby(keys, dropna=False, sort=False)
    means = grouped[list(Estimate._fields)].mean().round({"n": 0})
    return as_results(means.reset_index())
