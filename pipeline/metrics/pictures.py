"""How like each other two 8-bit pictures are."""

import cv2
import numpy as np

from pipeline.store.shards import Pixels

MAX_PSNR_DB = 60.0  # Equal pictures would make a mean infinite.
# From Wang et al. (2004).
SSIM_SIGMA_PX, SSIM_WINDOW_PX, SSIM_FLOORS = 1.5, 11, ((0.01 * 255) ** 2, (0.03 * 255) ** 2)


def psnr_db(picture: Pixels, reference: Pixels) -> float:
    return min(cv2.PSNR(picture, reference), MAX_PSNR_DB)


def ssim(picture: Pixels, reference: Pixels) -> float:
    """On brightness, where the whole window lies in the picture."""
    x, y = (
        cv2.cvtColor(each, cv2.COLOR_RGB2GRAY).astype(np.float32) for each in (picture, reference)
    )
    mean_x, mean_y, squares, products = (
        cv2.GaussianBlur(values, (SSIM_WINDOW_PX, SSIM_WINDOW_PX), SSIM_SIGMA_PX)
        for values in (x, y, x * x + y * y, x * y)
    )
    shared, own = mean_x * mean_y, mean_x**2 + mean_y**2
    brightness = (2 * shared + SSIM_FLOORS[0]) / (own + SSIM_FLOORS[0])
    structure = (2 * (products - shared) + SSIM_FLOORS[1]) / (squares - own + SSIM_FLOORS[1])
    inside = slice(SSIM_WINDOW_PX // 2, -(SSIM_WINDOW_PX // 2))
    return float((brightness * structure)[inside, inside].mean())
