"""Smooth random fields, and the small array helpers that the renderer shares."""

from collections.abc import Sequence
from functools import cache
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

Picture = NDArray[Any]
Rng = np.random.Generator


def fractal(shape: tuple[int, int], roughness: float, rng: Rng) -> Picture:
    """Tileable float32 noise of unit deviation. `roughness` 1 is gritty and 2 is cloudy."""
    frequency = np.hypot(np.fft.fftfreq(shape[0])[:, None], np.fft.rfftfreq(shape[1]))
    frequency[0, 0] = np.inf
    spectrum = (
        np.fft.rfft2(rng.normal(size=shape)) / np.maximum(frequency, 2 / max(shape)) ** roughness
    )
    field = np.fft.irfft2(spectrum, shape)
    return (field / field.std()).astype(np.float32)


@cache
def stock_noise(roughness: float) -> Picture:
    """One fixed field to cut patches from, where making a new one each time would be slow."""
    return fractal((512, 512), roughness, np.random.default_rng(round(100 * roughness)))


def patch(roughness: float, shape: tuple[int, int], rng: Rng) -> Picture:
    """A random piece of the stock field, at most 512 on a side."""
    top, left = (rng.integers(513 - side) for side in shape)
    return stock_noise(roughness)[top : top + shape[0], left : left + shape[1]]


def resized(
    picture: Picture, shape: Sequence[int], interpolation: int = cv2.INTER_LINEAR
) -> Picture:
    return cv2.resize(picture, (shape[1], shape[0]), interpolation=interpolation)


def to_bytes(values: Picture) -> Picture:
    return np.clip(values + 0.5, 0, 255).astype(np.uint8)


def as_colour(values: Picture | Sequence[float]) -> tuple[float, ...]:
    return tuple(np.clip(values, 0, 255).tolist())


def grey_to_rgb(grey: Picture) -> Picture:
    return cv2.cvtColor(grey, cv2.COLOR_GRAY2RGB)


def paste(target: Picture, rgba: Picture) -> None:
    """Lay a picture with premultiplied alpha over `target`, in place."""
    showing = grey_to_rgb(cv2.bitwise_not(cv2.extractChannel(rgba, 3)))
    target[:] = cv2.add(
        cv2.multiply(target, showing, scale=1 / 255), cv2.cvtColor(rgba, cv2.COLOR_RGBA2RGB)
    )
