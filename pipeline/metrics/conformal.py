"""Split conformal prediction."""

import math

import numpy as np
from numpy.typing import ArrayLike

COVERAGE = 0.9


def conformal_factor(ratios: ArrayLike) -> float | None:
    """What expected errors are multiplied by, to cover 90% of new cases like these.

    `ratios` are true errors over expected ones, on data not trained on. None if they are too few.
    """
    ordered = np.sort(np.ravel(ratios))
    rank = math.ceil((len(ordered) + 1) * COVERAGE)
    return float(ordered[rank - 1]) if rank <= len(ordered) else None
