"""What a camera does to the light that reaches it."""

from dataclasses import dataclass, replace
from functools import lru_cache

import cv2
import numpy as np

from pipeline.render.landing.noise import Picture, Rng, grey_to_rgb, resized, to_bytes

NOISE_MARGIN_PX = 64
STOCK_NOISE_STD = 24
BEST_QUALITY = 95


@dataclass(frozen=True)
class Optics:
    blur_px: float
    vignette: float
    colour: Picture
    """(3, 3): exposure, white balance and saturation."""
    tones: Picture
    noise_std: float
    jpeg_quality: int


def draw_optics(amount: float, is_dark: bool, rng: Rng) -> Optics:
    """`amount` 0 is a perfect camera, and 1 spans the ones that people film approaches with."""
    saturation = 1 + amount * rng.uniform(-0.4, 0.15)
    gains = np.exp(
        amount
        * (
            rng.normal(0, 0.12)
            + rng.normal(0, 0.035) * np.array([1, 0, -1])
            + rng.normal(0, 0.012, 3)
        )
    )
    ramp = np.linspace(0, 1, 256) ** np.exp(amount * rng.normal(0, 0.14))
    ramp += amount * rng.uniform(-0.2, 0.5) * (ramp * ramp * (3 - 2 * ramp) - ramp)
    ramp += (
        amount * 0.14 * rng.random() ** 2 * (1 - ramp) * (not is_dark)
    )  # Glare lifts the blacks.
    return Optics(
        blur_px=amount * rng.uniform(0, 1) ** 2,
        vignette=amount * rng.uniform(0, 0.45),
        colour=gains[:, None] * (saturation * np.eye(3) + (1 - saturation) / 3),
        tones=to_bytes(255 * ramp),
        noise_std=amount * rng.uniform(0.3, 3) * (1 + is_dark),
        jpeg_quality=round(BEST_QUALITY - amount * 45 * rng.random() ** 2),
    )


@lru_cache(2)
def _stock_noise(height: int, width: int) -> Picture:
    rng, shape = np.random.default_rng(0), (height + NOISE_MARGIN_PX, width + NOISE_MARGIN_PX)
    return to_bytes(
        128
        + STOCK_NOISE_STD
        * (0.9 * rng.normal(size=(*shape, 1)) + 0.44 * rng.normal(size=(*shape, 3)))
    )


def expose(picture: Picture, optics: Optics, noise_offset: Picture) -> bytes:
    """The JPEG file that the camera writes."""
    height, width = picture.shape[:2]
    if optics.blur_px > 0.3:
        picture = cv2.GaussianBlur(picture, (5, 5), optics.blur_px)
    squares = np.linspace(-1, 1, 24) ** 2 / 2
    falloff = resized(
        to_bytes(255 * (1 - optics.vignette * np.add.outer(squares, squares) ** 1.5)), picture.shape
    )
    picture = cv2.multiply(picture, grey_to_rgb(falloff), scale=1 / 255)
    picture = cv2.LUT(
        cv2.transform(picture, optics.colour[::-1].copy()), optics.tones
    )  # To BGR as well.
    noise = _stock_noise(height, width)[noise_offset[0] :, noise_offset[1] :][:height, :width]
    share = optics.noise_std / STOCK_NOISE_STD
    picture = cv2.addWeighted(picture, 1, noise, share, -128 * share)
    return cv2.imencode(".jpg", picture, [cv2.IMWRITE_JPEG_QUALITY, optics.jpeg_quality])[
        1
    ].tobytes()


def photographed(picture: Picture, rng: Rng) -> bytes:
    """Grain and compression alone, for a frame whose own grain some later weather has hidden."""
    camera = draw_optics(1, False, rng)
    optics = replace(
        draw_optics(0, False, rng), noise_std=camera.noise_std, jpeg_quality=camera.jpeg_quality
    )
    return expose(picture, optics, rng.integers(NOISE_MARGIN_PX, size=2))
