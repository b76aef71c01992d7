"""How well a score separates adversarial images from harmless ones."""

import numpy as np
from numpy.typing import ArrayLike

from pipeline.metrics.estimates import from_resamples, resampled_weights
from pipeline.store.results import Estimate

FALSE_ALARM_RATE = 0.05


def separation(
    scores: ArrayLike, adversarial: ArrayLike, sources: ArrayLike
) -> dict[str, Estimate]:
    """AUROC, AUPR with its base rate, and the detection rate at 5% false alarms.

    Higher scores are more suspicious. n counts source images. Empty without both kinds of image.
    """
    score, positive = np.asarray(scores, float), np.asarray(adversarial, bool)
    if positive.all() or not positive.any():
        return {}
    order = np.argsort(-score, kind="stable")
    weights = resampled_weights(sources)[:, order]
    last_of_ties = np.flatnonzero(np.diff(score[order], append=-np.inf))
    hits, false_alarms = (
        np.pad((weights * kind[order]).cumsum(1)[:, last_of_ties], ((0, 0), (1, 0)))
        for kind in (positive, ~positive)
    )
    with np.errstate(invalid="ignore"):  # A resample may lack one kind; its NaN is left out.
        recall, alarm_rate = hits / hits[:, -1:], false_alarms / false_alarms[:, -1:]
    precision = hits / np.maximum(hits + false_alarms, 1)
    figures = {
        "auroc": (np.diff(alarm_rate) * (recall[:, 1:] + recall[:, :-1]) / 2).sum(1),
        "aupr": (np.diff(recall) * precision[:, 1:]).sum(1),
        "detection_at_5pct": (recall * (alarm_rate <= FALSE_ALARM_RATE)).max(1),
        "base_rate": precision[:, -1],
    }
    n = len(np.unique(np.asarray(sources)))
    return {name: from_resamples(values.clip(0, 1), n) for name, values in figures.items()}
