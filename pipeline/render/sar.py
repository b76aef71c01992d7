"""SAR chips of vehicles at any aspect angle, with speckle, layover and a radar shadow."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pipeline.store.shards import Pixels

CHIP_M = 18.0
RESOLUTION_M = 0.35
DEPRESSION_DEG = (24, 36)
SHOWN_RANGE_DB = (-14, 24)


class Block(NamedTuple):
    """A box on the ground, centred on the vehicle's long axis."""

    forward_m: float
    length_m: float
    width_m: float
    height_m: float


VEHICLES = {
    "carrier": [Block(0, 7.0, 2.9, 1.9)],
    "dozer": [Block(-0.8, 4.0, 2.4, 2.2), Block(2.6, 0.6, 4.6, 1.4)],
    "launcher": [Block(0, 8.0, 2.4, 1.0), Block(-2.4, 2.4, 2.2, 3.4)],
    "radar_van": [Block(0, 5.0, 2.6, 1.5), Block(0, 0.6, 5.0, 3.2)],
    "tank": [Block(-0.6, 6.0, 3.5, 1.3), Block(-0.6, 2.4, 2.4, 2.4), Block(2.8, 4.6, 0.4, 2.0)],
    "truck": [Block(2.9, 1.8, 2.4, 2.4), Block(-1.4, 4.6, 2.5, 2.8)],
}
CLASSES = list(VEHICLES)


def _reflectivity(
    blocks: list[Block], size_px: int, rng: np.random.Generator
) -> NDArray[np.float64]:
    """Mean power per pixel, with clutter at 1. The radar looks up from the bottom edge."""
    axis_m = (np.arange(size_px) - size_px / 2) * CHIP_M / size_px
    across_m, down_m = np.meshgrid(axis_m + rng.normal(0, 0.5), axis_m - 1.5 + rng.normal(0, 0.5))
    aspect, scale = rng.uniform(0, 2 * np.pi), rng.uniform(0.85, 1.15)
    slope = np.tan(np.radians(rng.uniform(*DEPRESSION_DEG)))

    def covers(block: Block, shift_m: float) -> NDArray[np.bool_]:
        """The block's outline, moved this far from the radar."""
        forward = (across_m * np.cos(aspect) + (down_m + shift_m) * np.sin(aspect)) / scale
        sideways = ((down_m + shift_m) * np.cos(aspect) - across_m * np.sin(aspect)) / scale
        inside = (abs(forward - block.forward_m) < block.length_m / 2) & (
            abs(sideways) < block.width_m / 2
        )
        return np.asarray(inside)

    power = np.ones((size_px, size_px))
    for block in blocks:
        for shift_m in np.linspace(0, block.height_m / slope, 12):
            power[covers(block, shift_m)] = 0.06
    # A wall facing the radar squarely returns far more than one seen at a slant.
    glint = 1 + 4 * np.cos(2 * aspect) ** 16
    for block in blocks:
        layover_m = -0.3 * block.height_m * slope
        top = covers(block, layover_m)
        power[top] = rng.uniform(3, 8)
        power[top & ~covers(block, layover_m + 0.5)] = rng.uniform(15, 40) * glint
    return power


def draw(label: str, size_px: int, rng: np.random.Generator) -> Pixels:
    """Returns (1, size_px, size_px): power in decibels."""
    power = _reflectivity(VEHICLES[label], size_px, rng)
    power += 60.0 * (rng.random(power.shape) < 3 / power.size)  # Rocks and posts.
    # Speckle: each look sums echoes of random phase, seen through the radar's limited bandwidth.
    echoes = np.sqrt(power / 2) * (
        rng.normal(size=(2, *power.shape)) + 1j * rng.normal(size=(2, *power.shape))
    )
    window = np.exp(-2 * (np.fft.fftfreq(size_px, CHIP_M / size_px) * RESOLUTION_M) ** 2)
    window /= np.sqrt(np.mean(window**2))
    looks = np.fft.ifft2(np.fft.fft2(echoes) * np.outer(window, window))
    decibels = 10 * np.log10(np.mean(abs(looks) ** 2, axis=0))
    # Gain is redrawn, so that a big vehicle does not make a bright chip.
    shown = (decibels - decibels.mean()) * rng.uniform(0.8, 1.2) + rng.normal(-1, 1.5)
    return np.interp(shown, SHOWN_RANGE_DB, (0, 255)).round().astype(np.uint8)[None]
