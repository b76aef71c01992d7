"""Fitting detectors on validation images and scoring them on test images."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from pipeline.defenses.detector import Detector, mean_log_odds
from pipeline.defenses.regression import Linear, Rows, assign_folds, fit_detectors
from pipeline.defenses.signals import Signals
from pipeline.metrics.detection import FALSE_ALARM_RATE, separation
from pipeline.metrics.estimates import rate
from pipeline.store.results import Estimate

# Every fold's regression needs adversarial examples of at least two source images.
MIN_ATTACKED_SOURCES = 3


def select(
    table: pd.DataFrame, split: str, attacks: Sequence[str], victims: Sequence[str]
) -> pd.DataFrame:
    """These attacks' successful examples and noisy copies, and each source image once.

    `table` has a row for each image seen: `id, split, kind, attack, victim`. Clean images that a
    model gets wrong stay among the negatives: in service they would raise false alarms too.
    """
    in_split = table[table["split"] == split]
    copies = in_split[in_split["attack"].isin(attacks) & in_split["victim"].isin(victims)]
    clean = in_split[(in_split["kind"] == "clean") & in_split["id"].isin(copies["id"])]
    return pd.concat([clean, copies[copies["kind"] != "failed"]])


def can_fit(chosen: pd.DataFrame) -> bool:
    return chosen.loc[chosen["kind"] == "adversarial", "id"].nunique() >= MIN_ATTACKED_SOURCES


def fit(signals: Signals, values: Tensor, chosen: pd.DataFrame) -> dict[tuple[int, str], Detector]:
    """Each detector, with a threshold for at most 5% false alarms on held-out clean images."""
    adversarial = (chosen["kind"] == "adversarial").to_numpy()
    is_clean = (chosen["kind"] == "clean").to_numpy()
    rows = Rows(
        values[chosen.index.tolist()].double().numpy(),
        adversarial,
        assign_folds(list(chosen["id"]), adversarial),
    )

    def detector(members: list[Linear]) -> Detector:
        held_out = mean_log_odds(torch.tensor(np.stack([m.held_out[is_clean] for m in members], 1)))
        # Never below the paper's probability of one half. Where attacks stand well apart, a
        # threshold that hugs the clean images would flag any slight change of scene or sensor.
        threshold = held_out.quantile(1 - FALSE_ALARM_RATE, interpolation="higher").clamp(min=0)
        weight = torch.tensor(np.stack([member.weight for member in members]))
        return Detector(
            signals, weight, torch.tensor([member.bias for member in members]), threshold
        )

    return {key: detector(members) for key, members in fit_detectors(signals, rows).items()}


def score(detector: Detector, values: Tensor, chosen: pd.DataFrame) -> pd.DataFrame:
    return chosen.assign(score=detector.from_signals(values[chosen.index.tolist()]).cpu().numpy())


def summarise(scored: pd.DataFrame) -> dict[str, Estimate]:
    """Threshold-free figures, then what the fitted threshold does."""
    adversarial, flagged = scored["kind"] == "adversarial", scored["score"] > 0
    # Examples of one source image are not independent, so the interval counts sources.
    caught = rate(flagged[adversarial], independent=scored.loc[adversarial, "id"].nunique())
    return {
        **separation(scored["score"], adversarial, scored["id"]),
        "detection_rate": caught,
        "false_alarm_rate": rate(flagged[scored["kind"] == "clean"]),
    }
