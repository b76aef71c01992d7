"""A Kalman filter over the frames of a video, with a steady rate for each part of the state."""

import numpy as np

from pipeline.geometry.earth import Floats
from pipeline.geometry.pnp import Fix

# Standard deviations, in the state's units: of each rate at the start, and of its drift in 1 s.
START_RATES = np.array([80.0, 10, 6, 8, 8, 15])
RATE_DRIFTS = np.array([1.0, 1.5, 0.7, 4, 4, 10])
MAX_GAP_S = 1.0
OUTLIER_CHI_SQUARED = 60.0
MAX_OUTLIERS_IN_A_ROW = 3


class Smoother:
    def __init__(self) -> None:
        self._time_s, self._outliers = -np.inf, 0
        self._mean, self._covariance = np.zeros(12), np.eye(12)

    def update(self, fix: Fix, time_s: float) -> tuple[Floats, bool]:
        """The state, and whether the track starts afresh here. A lone outlier is passed over."""
        elapsed_s, self._time_s = time_s - self._time_s, time_s
        if 0 < elapsed_s <= MAX_GAP_S:
            motion = np.kron([[1, elapsed_s], [0, 1]], np.eye(6))
            drift = np.kron(
                [[elapsed_s**3 / 3, elapsed_s**2 / 2], [elapsed_s**2 / 2, elapsed_s]],
                np.diag(RATE_DRIFTS**2),
            )
            self._mean, self._covariance = (
                motion @ self._mean,
                motion @ self._covariance @ motion.T + drift,
            )
            surprise, weight = (
                fix.state - self._mean[:6],
                np.linalg.inv(self._covariance[:6, :6] + fix.covariance),
            )
            self._outliers = (
                self._outliers + 1 if surprise @ weight @ surprise > OUTLIER_CHI_SQUARED else 0
            )
            if not self._outliers:
                gain = self._covariance[:, :6] @ weight
                self._mean, self._covariance = (
                    self._mean + gain @ surprise,
                    self._covariance - gain @ self._covariance[:6],
                )
                self._covariance = (self._covariance + self._covariance.T) / 2
            if self._outliers < MAX_OUTLIERS_IN_A_ROW:
                return self._mean[:6], False
        self._mean, self._outliers = np.hstack([fix.state, np.zeros(6)]), 0
        self._covariance = np.diag(np.hstack([np.zeros(6), START_RATES**2]))
        self._covariance[:6, :6] = fix.covariance
        return fix.state, True
