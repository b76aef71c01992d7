"""Rates and medians with their 95% intervals."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import bdtrik, stdtrit

from pipeline.store.results import Estimate

Z_95 = 1.959963984540054
RESAMPLES = 500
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


def resampled_weights(sources: ArrayLike) -> NDArray[np.float64]:
    """(1 + RESAMPLES, n): all ones, then how often each row's source was drawn.

    An image's copies, or the frames of one video, are not independent, so they are drawn together.
    With only one source its rows are drawn singly, and the interval holds for that source alone.
    """
    names, source = np.unique(np.asarray(sources), return_inverse=True)
    if len(names) == 1:
        names = source = np.arange(len(source))
    draws = np.random.default_rng(0).multinomial(
        len(names), np.full(len(names), 1 / len(names)), RESAMPLES
    )
    return np.vstack([np.ones(len(names)), draws])[:, source]


def from_resamples(values: NDArray[np.float64], n: int) -> Estimate:
    """`values` has a figure for each row of `resampled_weights`."""
    if np.isnan(values[0]):
        return NOTHING
    low, high = np.nanpercentile(values[1:], [2.5, 97.5], method="nearest")
    return Estimate(float(values[0]), n, float(min(low, values[0])), float(max(high, values[0])))


def grouped_mean(values: ArrayLike, groups: ArrayLike) -> Estimate:
    """With an interval from drawing whole groups."""
    if not (numbers := np.asarray(values, float)).size:
        return NOTHING
    weights = resampled_weights(groups)
    return from_resamples(weights @ numbers / weights.sum(1), numbers.size)


def grouped_rate(outcomes: ArrayLike, groups: ArrayLike) -> Estimate:
    """The wider of Wilson's interval and the groups' own, which is empty at 0 and 1."""
    drawn, plain = grouped_mean(outcomes, groups), rate(outcomes)
    return plain._replace(
        ci_low=min(drawn.ci_low, plain.ci_low), ci_high=max(drawn.ci_high, plain.ci_high)
    )


def grouped_median(values: ArrayLike, groups: ArrayLike) -> Estimate:
    if not (numbers := np.asarray(values, float)).size:
        return NOTHING
    order = np.argsort(numbers)
    running = resampled_weights(groups)[:, order].cumsum(1)
    return from_resamples(numbers[order][(running >= running[:, -1:] / 2).argmax(1)], numbers.size)


def jackknife(values: Sequence[float], n: int) -> Estimate:
    """From a figure on all the data, and then on the data less each of a few equal parts."""
    value, *partial = values
    if (parts := len(partial)) < 2:
        return Estimate(value, n, value, value)
    half = float(stdtrit(parts - 1, 0.975) * np.std(partial) * math.sqrt(parts - 1))
    return Estimate(value, n, value - half, value + half)


def count(value: float) -> Estimate:
    """A figure that is known exactly."""
    return Estimate(value, 1, value, value)


def under_attack(was_right: ArrayLike, is_right: ArrayLike) -> dict[str, Estimate]:
    """`asr` is the UAV paper's rate, with clean mistakes in it; `success_rate` leaves them out."""
    before, after = np.asarray(was_right, bool), np.asarray(is_right, bool)
    return {"accuracy": rate(after), "asr": rate(~after), "success_rate": rate(~after[before])}
