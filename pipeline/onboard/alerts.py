"""When to warn, given where the aircraft is."""

from typing import Annotated

import numpy as np
from pydantic import Field

from pipeline.geometry.earth import Floats
from pipeline.geometry.pnp import approach_angles_deg
from pipeline.store.params import Positive, Settings

NO_RUNWAY, WRONG_RUNWAY = "no_reliable_runway", "wrong_runway"
PATH_ALERTS = ("off_centreline", "above_glide_path", "below_glide_path", "excess_bank")


class Limits(Settings):
    """The first three are seen from the aiming point."""

    lateral_deg: Annotated[Positive, Field(le=45)] = 2
    glide_deg: Annotated[Positive, Field(le=30)] = 3
    glide_tolerance_deg: Positive = 0.5
    bank_deg: Annotated[Positive, Field(le=90)] = 7


def path_alerts(state: Floats, limits: Limits) -> list[str]:
    lateral, vertical = approach_angles_deg(state)
    excess = [abs(lateral), vertical - limits.glide_deg, limits.glide_deg - vertical, abs(state[5])]
    allowed = [
        limits.lateral_deg,
        limits.glide_tolerance_deg,
        limits.glide_tolerance_deg,
        limits.bank_deg,
    ]
    return [PATH_ALERTS[index] for index in np.flatnonzero(np.greater(excess, allowed))]
