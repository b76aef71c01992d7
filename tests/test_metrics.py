import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binomtest
from sklearn.metrics import average_precision_score, roc_auc_score, roc_curve

from pipeline.metrics.detection import separation
from pipeline.metrics.estimates import median, rate, under_attack
from pipeline.store.results import as_results, mean_over_seeds


@given(st.lists(st.booleans(), min_size=1, max_size=300))
def test_rates_match_scipy(outcomes):
    expected = binomtest(sum(outcomes), len(outcomes)).proportion_ci(method="wilson")
    assert rate(outcomes)[2:] == pytest.approx(tuple(expected), abs=1e-9)


def test_the_median_interval_covers():
    draws = np.random.default_rng(0).exponential(size=(1000, 41))
    assert 0.93 < np.mean([m.ci_low <= np.log(2) <= m.ci_high for m in map(median, draws)]) < 0.99
    assert median([3.0]) == (3, 1, 3, 3)


def test_the_papers_asr_counts_clean_mistakes_and_success_does_not():
    found = under_attack([1, 1, 1, 0], [1, 1, 0, 0])
    assert (found["asr"][:2], found["success_rate"][:2]) == ((0.5, 4), (1 / 3, 3))


@given(st.integers(0, 999), st.integers(0, 3))
def test_separation_matches_scikit_learn_with_ties(seed, digits):
    positive = np.arange(90) % 3 == 0
    scores = np.random.default_rng(seed).normal(positive).round(digits)
    found = separation(scores, positive, np.arange(90) // 3)
    false_alarms, hits, _ = roc_curve(positive, scores, drop_intermediate=False)
    assert found["auroc"].value == pytest.approx(roc_auc_score(positive, scores))
    assert found["aupr"].value == pytest.approx(average_precision_score(positive, scores))
    assert found["detection_at_5pct"].value == pytest.approx(hits[false_alarms <= 0.05].max())


def test_copies_of_an_image_do_not_narrow_the_interval():
    positive, sources = np.arange(60) % 2 == 0, np.arange(60)
    scores = np.random.default_rng(0).normal(positive)
    once = separation(scores, positive, sources)["auroc"]
    assert separation(*(np.tile(x, 5) for x in (scores, positive, sources)))[
        "auroc"
    ] == pytest.approx(once)
    assert once.ci_high - once.ci_low > 0.1
    assert separation(scores, 0 * positive, sources) == {}


def test_seeds_are_averaged():
    rows = pd.DataFrame(
        {
            "seed": [0, 1],
            "metric": "accuracy",
            "value": [0.5, 0.7],
            "n": 10,
            "ci_low": [0.2, 0.4],
            "ci_high": 0.9,
        }
    )
    (mean,) = mean_over_seeds(as_results(rows)).itertuples()
    assert (mean.value, mean.ci_low, mean.n) == pytest.approx((0.6, 0.3, 10))
    assert mean.seed is pd.NA
