"""Thresholds that results must meet."""

from collections.abc import Mapping
from typing import NamedTuple, Self

import numpy as np
import pandas as pd
from pydantic import model_validator

from pipeline.store.params import Number, Settings, Whole
from pipeline.store.results import KEY_TYPES


class Gate(Settings):
    """Every row with these keys must meet it. Of several seeds, their mean, unless one is named."""

    metric: str
    study: str | None = None
    dataset: str | None = None
    split: str | None = None
    model: str | None = None
    defense: str | None = None
    attack: str | None = None
    condition: str | None = None
    level: Number | None = None
    seed: Whole | None = None
    at_least: Number | None = None
    at_most: Number | None = None
    whole_interval: bool = False

    @model_validator(mode="after")
    def _has_a_threshold(self) -> Self:
        if self.at_least is None and self.at_most is None:
            raise ValueError("give `at_least` or `at_most`")
        return self


class Outcome(NamedTuple):
    name: str
    passes: bool
    reason: str


def _matching(results: pd.DataFrame, gate: Gate) -> pd.DataFrame:
    for key, wanted in gate.model_dump(include=set(KEY_TYPES), exclude_none=True).items():
        column = results[key]
        is_same = np.isclose(column, wanted, rtol=1e-4) if key == "level" else column == wanted
        results = results[pd.Series(is_same, results.index).fillna(False).astype(bool)]
    others = [key for key in KEY_TYPES if key != "seed"]
    has_mean = (
        results["seed"]
        .isna()
        .groupby([results[key] for key in others], dropna=False)
        .transform("any")
    )
    return results[results["seed"].isna() | ~has_mean.astype(bool)]


def judge(name: str, gate: Gate, results: pd.DataFrame) -> Outcome:
    if (rows := _matching(results, gate)).empty:
        return Outcome(name, False, "no result has these keys")
    low, high = (rows[end if gate.whole_interval else "value"] for end in ("ci_low", "ci_high"))
    least, most = (-np.inf if gate.at_least is None else gate.at_least), gate.at_most
    slack = np.minimum(
        low - least if gate.at_least is not None else np.inf,
        np.inf if most is None else most - high,
    )
    worst = rows.iloc[int(np.nan_to_num(slack, nan=-np.inf).argmin())]
    wanted = " and ".join(
        f"{words} {limit:g}"
        for words, limit in (("at least", gate.at_least), ("at most", most))
        if limit is not None
    )
    keys = (worst[key] for key in ("study", "dataset", "model", "attack", "condition"))
    where = ", ".join(str(key) for key in keys if pd.notna(key) and key != "none")
    found = f"{worst['value']:.4g} ({worst['ci_low']:.4g} to {worst['ci_high']:.4g})"
    return Outcome(
        name,
        bool((slack >= 0).all()),
        f"{gate.metric} should be {wanted}; the worst of {len(rows)} is {found}, for {where}",
    )


def outcomes(gates: Mapping[str, Gate], results: pd.DataFrame) -> list[Outcome]:
    return [judge(name, gate, results) for name, gate in gates.items()]
