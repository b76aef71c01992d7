"""Turning a frame level with a localization net."""

import numpy as np

from pipeline.geometry.earth import Floats
from pipeline.geometry.warps import affine, roll_of, turn
from pipeline.onboard.looks import Network
from pipeline.onboard.windows import GLANCE_PX, THUMBNAIL_PX, glance, thumbnail
from pipeline.store.shards import Pixels


def level(localiser: Network, image: Pixels, near_deg: float | None = None) -> Floats:
    """level_from_image. After a glance, a second pass in more detail measures what is left.

    Each pass also sees the mirror image, whose errors are partly its own. The looks choose their
    own windows and scales, so only the rotation is kept. The roll of a moment before,
    `near_deg`, takes the place of the glance.
    """
    small, roll_deg = thumbnail(image), near_deg or 0.0
    for size in (GLANCE_PX, THUMBNAIL_PX) if near_deg is None else (THUMBNAIL_PX,):
        turned = glance(small, turn(roll_deg), size)
        seen, mirrored = map(roll_of, localiser(np.stack([turned, turned[:, ::-1]])))
        roll_deg += (seen - mirrored) / 2
    return affine(turn(roll_deg))
