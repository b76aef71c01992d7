"""Smooth approaches at a frame rate, in a crosswind with gusts."""

from typing import Annotated, Self

import numpy as np
from pydantic import Field, model_validator

from pipeline.geometry.cone import AIMING_POINT_M
from pipeline.geometry.earth import METRES_PER_NM, Floats
from pipeline.store.params import NonNegative, Number, Positive, Settings

GRAVITY_M_S2 = 9.81
M_S_PER_KNOT = METRES_PER_NM / 3600
GUST_PERIODS_S = (6, 40)
GUST_WAVES = 12
# How far a knot of gust moves the aircraft off its path before the pilot corrects it.
DRIFT_M_PER_KNOT = 0.6


class Approach(Settings):
    start_nm: Annotated[Positive, Field(le=20)] = 3
    end_nm: NonNegative = 0
    glide_deg: Annotated[Number, Field(ge=1, le=15)] = 3
    speed_kt: Annotated[Number, Field(ge=10, le=400)] = 130
    fps: Annotated[Positive, Field(le=240)] = 30
    crosswind_kt: Number = 0
    """From the right when positive."""
    gust_kt: NonNegative = 0
    """Standard deviation."""
    sideslip: Annotated[NonNegative, Field(le=1)] = 0
    """The share of the crosswind that is flown wing down and not crabbed."""
    pitch_deg: Annotated[Number, Field(ge=-20, le=15)] = -2

    @model_validator(mode="after")
    def _can_be_flown(self) -> Self:
        if self.end_nm >= self.start_nm:
            raise ValueError("end_nm should be less than start_nm")
        if abs(self.crosswind_kt) + 3 * self.gust_kt > 0.7 * self.speed_kt:
            raise ValueError("crosswind_kt and gust_kt are too strong for speed_kt")
        return self


def _turbulence(times_s: Floats, rng: np.random.Generator) -> tuple[Floats, Floats, Floats]:
    """A smooth signal of unit deviation, and its first two derivatives."""
    periods = np.geomspace(*GUST_PERIODS_S, GUST_WAVES) * rng.uniform(0.9, 1.1, GUST_WAVES)
    rates, sizes = 2 * np.pi / periods, np.sqrt(2) * periods / np.linalg.norm(periods)
    phases = np.outer(times_s, rates) + rng.uniform(0, 2 * np.pi, GUST_WAVES)
    return (
        np.sin(phases) @ sizes,
        np.cos(phases) @ (sizes * rates),
        -np.sin(phases) @ (sizes * rates**2),
    )


def fly(approach: Approach, rng: np.random.Generator) -> tuple[Floats, Floats]:
    """Times in seconds, and paths. It crabs into the wind, and banks to correct its drift."""
    airspeed = approach.speed_kt * M_S_PER_KNOT
    ground_speed = np.sqrt(approach.speed_kt**2 - approach.crosswind_kt**2) * M_S_PER_KNOT
    duration_s = (approach.start_nm - approach.end_nm) * METRES_PER_NM / ground_speed
    times = np.arange(int(duration_s * approach.fps) + 1) / approach.fps
    distance_m = approach.start_nm * METRES_PER_NM - ground_speed * times
    reach_m = distance_m + AIMING_POINT_M

    drift_m = approach.gust_kt * DRIFT_M_PER_KNOT
    right_m, right_m_s, right_m_s2 = (drift_m * signal for signal in _turbulence(times, rng))
    # The pilot holds the glide path more tightly as the ground nears.
    up_m, up_m_s, _ = (
        drift_m / 2 * np.minimum(1, reach_m / 1500) * s for s in _turbulence(times, rng)
    )
    wind = (approach.crosswind_kt + approach.gust_kt * _turbulence(times, rng)[0]) * M_S_PER_KNOT
    into_wind = np.arcsin(((wind + right_m_s) / airspeed).clip(-1, 1))
    bank = np.arctan(right_m_s2 / GRAVITY_M_S2) + approach.sideslip * into_wind
    angles = [
        np.arctan(np.tan(np.radians(approach.glide_deg)) + up_m / reach_m),
        np.arctan(right_m / reach_m),
        (1 - approach.sideslip) * into_wind,
        np.radians(approach.pitch_deg) + up_m_s / airspeed,
        bank,
    ]
    return times, np.column_stack([distance_m / METRES_PER_NM, *np.degrees(angles)])
