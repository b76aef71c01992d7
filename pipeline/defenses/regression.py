"""The logistic regressions that turn signals into the probability of an attack."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from pipeline.defenses.layer_scores import SCORES
from pipeline.defenses.signals import Signals

FOLDS = 5
TOGETHER = -1

Floats = NDArray[np.float64]


@dataclass(frozen=True)
class Linear:
    """Log-odds as a linear function of all the signals."""

    weight: Floats
    bias: float
    held_out: Floats
    """The log-odds of each fitting row, from a regression that did not see its source image."""


@dataclass(frozen=True)
class Rows:
    signals: Floats
    adversarial: NDArray[np.bool_]
    folds: NDArray[np.int_]


def assign_folds(sources: list[str], adversarial: NDArray[np.bool_]) -> NDArray[np.int_]:
    """Copies of an image share a fold, and the successfully attacked images are spread evenly."""
    ordered = dict.fromkeys([*np.array(sources)[adversarial].tolist(), *sources])
    fold_of = {source: number % FOLDS for number, source in enumerate(ordered)}
    return np.array([fold_of[source] for source in sources])


def _logistic(inputs: Floats, adversarial: NDArray[np.bool_]) -> tuple[Floats, float]:
    from sklearn.linear_model import LogisticRegression  # Seconds, which `classify` can spare.

    mean, spread = inputs.mean(0), inputs.std(0) + 1e-6
    fitted = LogisticRegression(class_weight="balanced", solver="newton-cholesky")
    fitted.fit((inputs - mean) / spread, adversarial)
    weight = fitted.coef_[0] / spread
    return weight, float(fitted.intercept_[0] - weight @ mean)


def stack(parts: list[Linear], rows: Rows) -> Linear:
    """A regression on the parts' held-out outputs. Linear in them, so linear in the signals."""
    inputs = np.stack([part.held_out for part in parts], 1)
    held_out = np.empty(len(inputs))
    for fold in np.unique(rows.folds):
        seen = rows.folds != fold
        weight, bias = _logistic(inputs[seen], rows.adversarial[seen])
        held_out[~seen] = inputs[~seen] @ weight + bias
    weight, bias = _logistic(inputs, rows.adversarial)
    offset = float(weight @ [part.bias for part in parts])
    return Linear(weight @ np.stack([part.weight for part in parts]), bias + offset, held_out)


def fit_detectors(signals: Signals, rows: Rows) -> dict[tuple[int, str], list[Linear]]:
    """By (network's index or TOGETHER, name). A detector averages its members' probabilities.

    `combined` for the networks together is the UAV paper's detector; `extended` adds behaviour.
    """
    identity = np.eye(rows.signals.shape[1])

    def raw(columns: list[int]) -> list[Linear]:
        return [Linear(identity[column], 0, rows.signals[:, column]) for column in columns]

    networks = range(len(signals.networks))
    alone = {
        (n, score): stack(raw(signals.columns(n, score)), rows)
        for n in networks
        for score in SCORES
    }
    extended = stack([*alone.values(), *raw(signals.behaviour_columns())], rows)
    alone |= {(n, "combined"): stack([alone[n, score] for score in SCORES], rows) for n in networks}
    return {
        **{key: [linear] for key, linear in alone.items()},
        **{(TOGETHER, name): [alone[n, name] for n in networks] for name in (*SCORES, "combined")},
        (TOGETHER, "extended"): [extended],
    }
