"""Where an aircraft is on its approach, and the cone of usual approaches (LARD's Table 1).

A path is six numbers, in the order of PATH_COLUMNS. Distance is measured to the threshold, so that
no pose in the cone is already past it; both angles are seen from the aiming point.
"""

from typing import Self

import numpy as np
from numpy.typing import NDArray
from pydantic import model_validator

from pipeline.geometry.earth import (
    METRES_PER_NM,
    Earth,
    Floats,
    ecef_from_geodetic,
    geodetic_from_ecef,
    wrap_deg,
)
from pipeline.geometry.runways import RunwayFrame
from pipeline.store.params import Number, Settings

PATH_COLUMNS = ["distance_nm", "vertical_deg", "lateral_deg", "crab_deg", "pitch_deg", "roll_deg"]
AIMING_POINT_M = 300.0
Range = tuple[Number, Number]


class Cone(Settings):
    distance_nm: Range = (0.08, 3)
    vertical_deg: Range = (2.2, 3.8)
    """Above the aiming point's level."""
    lateral_deg: Range = (-4, 4)
    """Right of the centreline."""
    crab_deg: Range = (-10, 10)
    """The nose to the right of the runway's heading: the paper's yaw."""
    pitch_deg: Range = (-8, 0)
    roll_deg: Range = (-10, 10)

    @model_validator(mode="after")
    def _is_an_approach(self) -> Self:
        limits = [(0, 20), (0.5, 30), (-45, 45), (-90, 90), (-45, 30), (-90, 90)]
        for name, (least, most) in zip(PATH_COLUMNS, limits, strict=True):
            if not least <= min(bounds := getattr(self, name)) <= max(bounds) <= most:
                raise ValueError(f"{name} should lie within {least} to {most}")
        return self

    @property
    def bounds(self) -> Floats:
        """(2, 6): the lowest and the highest path."""
        return np.sort([getattr(self, name) for name in PATH_COLUMNS]).T.astype(float)

    def contains(self, paths: Floats) -> NDArray[np.bool_]:
        low, high = self.bounds
        return np.asarray(((paths >= low - 1e-5) & (paths <= high + 1e-5)).all(-1))

    def sample(self, count: int, rng: np.random.Generator) -> Floats:
        """Uniform in each angle. Near distances come more often: the view changes faster there."""
        shares = rng.random((count, 6))
        shares[:, 0] **= 1.5
        low, high = self.bounds
        return low + shares * (high - low)


def positions_from_paths(paths: Floats) -> Floats:
    """In the runway's frame."""
    reach_m = paths[:, 0] * METRES_PER_NM + AIMING_POINT_M
    up, right = np.tan(np.radians(paths[:, 1:3].T)) * reach_m
    return np.stack([AIMING_POINT_M - reach_m, -right, up], 1)


def poses_from_paths(paths: Floats, frame: RunwayFrame, earth: Earth) -> Floats:
    places = geodetic_from_ecef(frame.to_ecef(positions_from_paths(paths)), earth)
    return np.column_stack([places, (frame.heading_deg + paths[:, 3]) % 360, paths[:, 4:]])


def paths_from_poses(poses: Floats, frame: RunwayFrame, earth: Earth) -> Floats:
    forward, left, up = frame.from_ecef(ecef_from_geodetic(poses[:, :3], earth)).T
    vertical, lateral = np.degrees(np.arctan2([up, -left], AIMING_POINT_M - forward))
    crab = wrap_deg(poses[:, 3] - frame.heading_deg)
    return np.column_stack([-forward / METRES_PER_NM, vertical, lateral, crab, poses[:, 4:]])


def lateral_seen_from(
    lateral_deg: Floats, distance_nm: Floats, old_m: float, new_m: float
) -> Floats:
    """A lateral angle as seen from another point. Both points are metres past the threshold."""
    distance_m = distance_nm * METRES_PER_NM
    return np.degrees(
        np.arctan2(np.tan(np.radians(lateral_deg)) * (distance_m + old_m), distance_m + new_m)
    )
