"""A camera's place and attitude from a runway's four corners.

A state is six numbers, in the order of STATE. They are measured from the runway's own plane, so a
sloping runway tilts the glide angle and the pitch by its slope.
"""

from dataclasses import dataclass

import numpy as np

from pipeline.geometry.camera import Camera
from pipeline.geometry.cone import AIMING_POINT_M
from pipeline.geometry.earth import Floats
from pipeline.geometry.projection import camera_from_enu
from pipeline.geometry.warps import turn

# To the threshold; right of the centreline; above the threshold; then as in a path.
STATE = ("distance_m", "lateral_m", "height_m", "crab_deg", "pitch_deg", "roll_deg")
ITERATIONS = 8
NUDGE = 1e-4
MIN_ERROR_PX = 0.02
ROLL_ERROR_DEG = 0.3


@dataclass(frozen=True)
class Fix:
    state: Floats
    covariance: Floats
    misfit: float
    """The corners' root mean square residual, in their own expected errors."""


def approach_angles_deg(state: Floats) -> tuple[Floats, Floats]:
    """Lateral and vertical, seen from the aiming point."""
    lateral, vertical = (
        np.degrees(np.arctan2(state[..., axis], state[..., 0] + AIMING_POINT_M)) for axis in (1, 2)
    )
    return lateral, vertical


def corner_tangents(states: Floats, size_m: tuple[float, float]) -> Floats:
    """(n, 6) to (n, 4, 2), for a runway of this length and width."""
    length, half = size_m[0], size_m[1] / 2
    corners = np.array([(-half, length, 0), (half, length, 0), (half, 0, 0), (-half, 0, 0)])
    rays = corners - (states[:, [1, 0, 2]] * (1, -1, 1))[:, None]
    points = rays @ camera_from_enu(states[:, 3:]).swapaxes(1, 2)
    return points[..., :2] / np.maximum(points[..., 2:], 1e-3)


def _first_guess(tangents: Floats, size_m: tuple[float, float], roll_deg: float) -> Floats:
    """By small angles: the threshold's width gives the range, and the far end the direction."""
    level = tangents @ turn(roll_deg).T
    far, near = level[:2].mean(0), level[2:].mean(0)
    distance = size_m[1] / max(float(np.linalg.norm(level[2] - level[3])), 1e-6)
    left, height = (near - far) * distance * (distance + size_m[0]) / size_m[0]
    crab, pitch = (
        np.arctan(left / distance) - np.arctan(near[0]),
        np.arctan(near[1]) - np.arctan(height / distance),
    )
    return np.array([distance, -left, height, np.degrees(crab), np.degrees(pitch), roll_deg])


def locate(
    corners_px: Floats,
    errors_px: Floats,
    camera: Camera,
    size_m: tuple[float, float],
    roll_deg: float | None = None,
) -> Fix | None:
    """Weighted least squares; None if no camera above the runway sees those corners.

    A distant threshold is too short to show the roll, so `roll_deg` from the whole picture counts
    as one more measurement. Its weight falls if the corners contradict it.
    """
    tangents = camera.rays(corners_px)[:, :2]
    errors = np.maximum(errors_px, MIN_ERROR_PX) / (camera.fx, camera.fy)
    right, down = tangents[2] - tangents[3]
    state = _first_guess(
        tangents, size_m, -np.degrees(np.arctan2(down, right)) if roll_deg is None else roll_deg
    )
    for _ in range(ITERATIONS):
        if not (np.isfinite(state).all() and state[2] > 0):
            return None
        residuals = (
            (corner_tangents(state + NUDGE * np.eye(7, 6, -1), size_m) - tangents) / errors
        ).reshape(7, 8)
        jacobian = (residuals[1:] - residuals[0]) / NUDGE
        information, gradient = jacobian @ jacobian.T, jacobian @ residuals[0]
        if roll_deg is not None:
            weight = 1 / (ROLL_ERROR_DEG**2 + (state[5] - roll_deg) ** 2 / 2)
            information[5, 5] += weight
            gradient[5] += weight * (state[5] - roll_deg)
        covariance = np.linalg.pinv(information, rcond=1e-15, hermitian=True)
        state = state - (step := covariance @ gradient)
        if abs(step @ gradient) < 1e-4:
            break
    misfit = float(
        np.sqrt((((corner_tangents(state[None], size_m) - tangents) / errors) ** 2).mean())
    )
    return (
        Fix(state, covariance, misfit)
        if state[2] > 0 and (covariance.diagonal() > 0).all()
        else None
    )
