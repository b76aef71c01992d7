"""Rates and medians with their 95% intervals."""

import math

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import bdtrik

from pipeline.store.results import Estimate

Z_95 = 1.959963984540054
NOTHING = Estimate(math.nan, 0, math.nan, math.nan)


def rate(outcomes: ArrayLike, independent: int | None = None) -> Estimate:
    """Wilson's interval, which stays honest near 0 and 1.

    Where outcomes share sources, `independent` is how many sources there are.
    """
    hits = np.asarray(outcomes, bool)
    if not (n := independent or hits.size):
        return NOTHING
    share, pull = float(hits.mean()), Z_95**2 / n
    centre = (share + pull / 2) / (1 + pull)
    half = math.sqrt(pull * share * (1 - share) + pull**2 / 4) / (1 + pull)
    return Estimate(
        share, n, min(share, max(0.0, centre - half)), max(share, min(1.0, centre + half))
    )


def median(values: ArrayLike) -> Estimate:
    """The interval is a pair of order statistics, so it assumes no distribution."""
    ordered = np.sort(np.asarray(values, float))
    if not (n := ordered.size):
        return NOTHING
    outside = int(bdtrik(0.025, n, 0.5))
    return Estimate(
        float(np.median(ordered)), n, float(ordered[outside]), float(ordered[-1 - outside])
    )


def count(value: float) -> Estimate:
    """A figure that is known exactly."""
    return Estimate(value, 1, value, value)


def under_attack(was_right: ArrayLike, is_right: ArrayLike) -> dict[str, Estimate]:
    """`asr` is the UAV paper's rate, with clean mistakes in it; `success_rate` leaves them out."""
    before, after = np.asarray(was_right, bool), np.asarray(is_right, bool)
    return {"accuracy": rate(after), "asr": rate(~after), "success_rate": rate(~after[before])}
