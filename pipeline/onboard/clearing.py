"""Taking the weather off a frame: with the generator, or with a classical dehazer."""

import cv2
import numpy as np

from pipeline.onboard.looks import LARGEST_STRIDE_PX, Network
from pipeline.store.shards import Pixels

# From "Single Image Haze Removal Using Dark Channel Prior" (He, Sun and Tang, 2009).
PATCH_PX, HAZE_REMOVED, MIN_TRANSMISSION, BRIGHTEST_SHARE = 15, 0.95, 0.1, 0.001
GUIDE_PX, GUIDE_FLOOR = 61, 1e-3


def in_whole_strides(network: Network, image: Pixels) -> Pixels:
    """What a network from pictures to pictures makes of one of any size."""
    height, width = image.shape[:2]
    margins = 0, -height % LARGEST_STRIDE_PX, 0, -width % LARGEST_STRIDE_PX
    padded = cv2.copyMakeBorder(image, *margins, cv2.BORDER_REFLECT) if any(margins) else image
    return np.ascontiguousarray(
        network(np.asarray(padded, np.uint8)[None])[0, :height, :width], np.uint8
    )


def _dehazed(image: Pixels) -> Pixels:
    def darkest(values: np.ndarray) -> np.ndarray:
        return cv2.erode(values.min(2), np.ones((PATCH_PX, PATCH_PX), np.uint8))

    def mean(values: np.ndarray) -> np.ndarray:
        return cv2.blur(values, (GUIDE_PX, GUIDE_PX))

    colours = image / np.float32(255)
    dark = darkest(colours)
    airlight = colours[dark >= np.quantile(dark, 1 - BRIGHTEST_SHARE)].mean(0).clip(0.02)
    rough, guide = 1 - HAZE_REMOVED * darkest(colours / airlight), colours.mean(2)
    # The guided filter, which makes the transmission follow the picture's edges.
    slope = (mean(guide * rough) - mean(guide) * mean(rough)) / (
        mean(guide**2) - mean(guide) ** 2 + GUIDE_FLOOR
    )
    transmission = mean(slope) * guide + mean(mean(rough) - slope * mean(guide))
    scene = (colours - airlight) / transmission.clip(MIN_TRANSMISSION, 1)[..., None] + airlight
    return (255 * scene + 0.5).clip(0, 255).astype(np.uint8)


def dark_channel(pictures: Pixels) -> np.ndarray:
    """The classical baseline, called like the generator."""
    return np.stack([_dehazed(picture) for picture in pictures])
