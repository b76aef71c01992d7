"""The landing lane's result rows, and the names that the page gives them."""

import math
from dataclasses import dataclass
from typing import Any

import pandas as pd

from pipeline.store.frames import Frame
from pipeline.store.results import Estimate

METHODS = {
    "none": "No transformer",
    "stn": "STN",
    "rustan": "RuSTaN",
    "rotated": "Rotation training",
}
# mAP50-95 in Table I of "Vision-Language Modeling with Regularized Spatial Transformer Networks".
PAPER_MAP = {
    "none": {0: 0.90, 3: 0.40, 5: 0.21, 10: 0.03, 15: 0.02},
    "stn": {0: 0.92, 3: 0.71, 5: 0.65, 10: 0.47, 15: 0.24},
    "rustan": {0: 0.94, 3: 0.82, 5: 0.76, 10: 0.61, 15: 0.32},
}
# Tables 1 and 2 of "Synthetic Data for Robust Runway Detection": by strategy and night training,
# AP by day and by night.
PAPER_AP: dict[tuple[str, bool], tuple[float, float | None]] = {
    ("real", False): (58.60, 15.21),
    ("real", True): (58.60, 15.21),
    ("synth", False): (59.04, None),
    ("mix", False): (65.25, None),
    ("sampler", False): (64.01, None),
    ("care", False): (63.66, None),
    ("synth", True): (57.55, 43.22),
    ("mix", True): (66.77, 43.38),
    ("sampler", True): (64.73, 42.00),
    ("care", True): (67.50, 43.75),
}


@dataclass(frozen=True)
class Miss:
    caption: str
    frame: Frame
    boxes: list[list[float]]
    """What was found instead."""


@dataclass(frozen=True)
class Landing:
    results: pd.DataFrame
    f1: pd.DataFrame
    confusion: pd.DataFrame
    runs: dict[str, dict[str, Any]]
    """Each sim-to-real run's strategy, and whether it had night frames."""
    misses: list[Miss]
    pictures: dict[str, list[Frame]]
    """What each stage kept to be shown."""

    def rows(self, study: str, **keys: object) -> pd.DataFrame:
        chosen = self.results[self.results["study"] == study]
        return (
            chosen[(chosen[list(keys)] == pd.Series(keys, dtype=object)).all(axis=1)]
            if keys
            else chosen
        )

    def get(self, study: str, metric: str, **keys: object) -> Estimate | None:
        rows = self.rows(study, metric=metric, **keys)
        return Estimate(*rows[list(Estimate._fields)].iloc[0]) if len(rows) else None

    def values(self, column: str, study: str, **keys: object) -> list[Any]:
        return list(self.rows(study, **keys)[column].dropna().unique())

    @property
    def day_set(self) -> str:
        """What the strategies are tested on by day."""
        return "real_day" if len(self.rows("sim2real", condition="real_day")) else "style_day"

    @property
    def best_mixed(self) -> str | None:
        """By AP on the validation frames."""
        mixed = [
            name for name, run in self.runs.items() if run["strategy"] not in ("real", "synth")
        ]
        scores = {
            name: found.value
            for name in mixed
            if (found := self.get("sim2real", "ap", model=name, condition="validation"))
        }
        return max(scores, key=lambda name: scores[name], default=None)


def known(figures: dict[str, Estimate | None]) -> dict[str, float]:
    return {
        name: found.value for name, found in figures.items() if found and math.isfinite(found.value)
    }


def landing_headlines(landing: Landing) -> dict[str, Any]:
    def pose(metric: str, condition: str = "cone") -> Estimate | None:
        return landing.get("pose", metric, model="rustan", condition=condition)

    by_angle = {
        f"{model}_map_{angle}deg": landing.get(
            "crosswind", "ap", model=model, level=angle, condition="markings"
        )
        for model in METHODS
        for angle in (0, 15)
    }
    return {
        "crosswind": known(by_angle),
        "pose": known(
            {
                "runway_ap": pose("ap"),
                "corner_error_px": pose("corner_error_px"),
                "lateral_error_m": pose("lateral_error_m", "within 1 NM"),
                "lateral_coverage": pose("lateral_coverage"),
            }
        ),
        "real": {
            name: known(
                {
                    metric: landing.get(
                        "lard real", metric, dataset=name, model="mix", condition="all"
                    )
                    for metric in ("ap50", "ap")
                }
            )
            for name in landing.values("dataset", "lard real")
        },
        "sim2real": {
            key: known(
                {
                    name: landing.get("sim2real", "ap", model=name, condition=condition)
                    for name in landing.runs
                }
            )
            for key, condition in (
                ("day_ap", landing.day_set),
                ("rendered_night_ap", "style_night"),
            )
        },
    }
