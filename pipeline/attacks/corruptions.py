"""What a flight does to an image without any attacker, at graded strengths."""

from collections.abc import Callable

import cv2
import numpy as np

from pipeline.store.shards import Pixels

Corruption = Callable[[Pixels, float, np.random.Generator], np.ndarray]
HAZE_LEVEL = 215


def _blur(image: Pixels, share: float, _: np.random.Generator) -> np.ndarray:
    return cv2.GaussianBlur(image, (0, 0), share * image.shape[1])


def _noise(image: Pixels, deviation: float, rng: np.random.Generator) -> np.ndarray:
    return image + rng.normal(0, deviation, image.shape)


def _haze(image: Pixels, transmission: float, _: np.random.Generator) -> np.ndarray:
    return transmission * image + (1 - transmission) * HAZE_LEVEL


def _jpeg(image: Pixels, quality: float, _: np.random.Generator) -> np.ndarray:
    encoded = cv2.imencode(".jpg", image[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, int(quality)])[1]
    return np.atleast_3d(np.asarray(cv2.imdecode(encoded, cv2.IMREAD_UNCHANGED)))[..., ::-1]


# Grades 1 to 3: a share of the side, grey levels, the light let through, and JPEG's quality.
CORRUPTIONS: dict[str, tuple[Corruption, tuple[float, ...]]] = {
    "blur": (_blur, (0.006, 0.012, 0.024)),
    "noise": (_noise, (8, 16, 32)),
    "haze": (_haze, (0.75, 0.5, 0.25)),
    "compression": (_jpeg, (50, 20, 8)),
}


def corrupted(pixels: Pixels, kind: str, grade: int, rng: np.random.Generator) -> Pixels:
    """Images (n, channels, height, width), at a grade from 1."""
    corrupt, amounts = CORRUPTIONS[kind]
    images = np.ascontiguousarray(pixels.transpose(0, 2, 3, 1))
    changed = np.stack([np.atleast_3d(corrupt(each, amounts[grade - 1], rng)) for each in images])
    return np.rint(changed).clip(0, 255).astype(np.uint8).transpose(0, 3, 1, 2)
