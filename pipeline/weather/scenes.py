"""Clear frames as synthesis takes them: the picture, its ranges, and what the ControlNet sees."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np
import torch
from torch import Tensor

from pipeline.landing.layers import as_tensor
from pipeline.render.landing.weather import MAX_PATH_M
from pipeline.store.shards import Pixels
from pipeline.weather.depth import Ranges

HINT_CHANNELS = 4
CANNY_LEVELS = (40, 100)
SURVEY_PX = (80, 48)
HORIZON_BAND = 5


class Scene(NamedTuple):
    clear: Pixels
    range_m: Ranges

    def resized(self, size: tuple[int, int]) -> Scene:
        return Scene(shrunk(self.clear, size), np.exp(shrunk(np.log(self.path_m()), size)))

    def path_m(self) -> Ranges:
        """Through the weather, which a ray to the sky leaves."""
        return self.range_m.clip(1, MAX_PATH_M)

    def skylight(self) -> np.ndarray:
        """The colour that weather would take on here: mostly the horizon's brightness."""
        small = self.resized(SURVEY_PX)
        is_far = small.range_m >= 0.9 * np.quantile(small.range_m, 0.97)
        beside_ground = (
            cv2.dilate((~is_far).astype(np.uint8), np.ones((2 * HORIZON_BAND + 1, 1))) > 0
        )
        band = is_far & beside_ground
        horizon = small.clear[band if band.any() else is_far].mean(0, np.float32)
        return (0.8 * horizon.mean() + 0.2 * horizon + 2) / 255

    def hint(self, size: tuple[int, int]) -> Pixels:
        """Depth, edges, and each pixel's own place, which a convolution cannot tell."""
        depth = shrunk(np.log(self.path_m()), size) * (255 / np.log(MAX_PATH_M))
        working = shrunk(self.clear, np.maximum(size, (160, 96)).tolist())
        edges = shrunk(cv2.Canny(working, *CANNY_LEVELS), size)
        place = np.meshgrid(*(np.linspace(0, 255, side) for side in size))
        return np.dstack([depth, edges, *place]).astype(np.uint8)


def shrunk(picture: np.ndarray, size: Sequence[int]) -> np.ndarray:
    return cv2.resize(picture, size, interpolation=cv2.INTER_AREA)


class Scenes(NamedTuple):
    """Several of one size."""

    clear: Tensor
    path_m: Tensor
    skylight: Tensor

    @classmethod
    def of(cls, scenes: Sequence[Scene], device: torch.device) -> Scenes:
        return cls(
            as_tensor(np.stack([scene.clear for scene in scenes]), device),
            torch.from_numpy(np.stack([scene.path_m() for scene in scenes])).to(device)[:, None],
            torch.from_numpy(np.stack([scene.skylight() for scene in scenes])).to(device)[
                ..., None, None
            ],
        )
