"""The pictures that the networks see. Training and the chain cut them with the same code."""

import cv2
import numpy as np

from pipeline.geometry.earth import Floats
from pipeline.geometry.warps import affine, centres, sides
from pipeline.store.shards import Pixels

# Sizes are (width, height).
WINDOW_PX = (192, 160)
THUMBNAIL_PX = (320, 192)
GLANCE_PX = (160, 96)
DESIGNATOR_PX = (48, 48)
BLANK = (114, 114, 114)
# A close-up stretches a runway's box to this size, so that all distances look much alike.
CLOSE_UP_BOX_PX = np.array([128, 108])
MAX_CLOSE_UP_STRETCH = 3.0
MAX_CLOSE_UP_ZOOM = 12.0
# Markings are flattened by the low viewpoint, so they are enlarged more in height.
MARKINGS_BOX_PX = np.array([384, 352])
MAX_MARKINGS_ZOOM = np.array([3.0, 5.0])
MIN_MARKED_RUNWAY_PX = 16
DESIGNATOR_SHARE = 0.7


def cut(image: Pixels, window_from_image: Floats, size: tuple[int, int]) -> Pixels:
    """Resample (height, width, 3) pixels. What lies outside the picture is blank."""
    height, width = image.shape[:2]
    zoom = np.linalg.norm(window_from_image[:2, :2], axis=0)
    # Interpolation alone would alias: average the pixels first.
    if (shrink := np.maximum(1, (1.3 / zoom).astype(int))).max() > 1:
        columns, rows = np.maximum(1, (width, height) // shrink).tolist()
        whole = image[: rows * shrink[1], : columns * shrink[0]]
        image = np.asarray(cv2.resize(whole, (columns, rows), interpolation=cv2.INTER_AREA))
        window_from_image = window_from_image @ affine(np.diag(shrink))
    between_centres = (
        affine(np.eye(2), (0.5, 0.5)) @ window_from_image @ affine(np.eye(2), (-0.5, -0.5))
    )
    return np.asarray(cv2.warpAffine(image, between_centres[:2], size, borderValue=BLANK))


def thumbnail(image: Pixels) -> Pixels:
    """The middle of the picture, at one scale on both axes so that angles are kept."""
    size = np.array(image.shape[1::-1])
    width, height = (
        np.maximum(1, (size / THUMBNAIL_PX).min() * np.array(THUMBNAIL_PX)).round().astype(int)
    )
    left, top = (size - (width, height)) // 2
    middle = image[top : top + height, left : left + width]
    return np.asarray(cv2.resize(middle, THUMBNAIL_PX, interpolation=cv2.INTER_AREA))


def glance(small: Pixels, linear: Floats, size: tuple[int, int] = GLANCE_PX) -> Pixels:
    """A thumbnail at another size, turned about its middle."""
    return cut(
        small,
        affine(linear * size[0] / THUMBNAIL_PX[0], np.divide(THUMBNAIL_PX, 2), np.divide(size, 2)),
        size,
    )


def close_up_zoom(box: Floats) -> Floats:
    zoom = CLOSE_UP_BOX_PX / np.maximum(sides(box), 1e-3)
    return np.minimum(zoom, min(MAX_CLOSE_UP_ZOOM, MAX_CLOSE_UP_STRETCH * zoom.min()))


def markings_zoom(box: Floats) -> Floats:
    return np.minimum(MARKINGS_BOX_PX / np.maximum(sides(box), 1e-3), MAX_MARKINGS_ZOOM)


def centred_on(box: Floats, zoom: Floats, size: tuple[int, int] = WINDOW_PX) -> Floats:
    return affine(np.diag(zoom), centres(box), np.divide(size, 2))


def fitted(box: Floats, size: tuple[int, int]) -> Floats:
    return centred_on(box, np.full(2, (size / sides(box)).min()), size)


def designator_window(image: Pixels, corners: Floats) -> Pixels:
    """A designator's four corners made a square, as if seen from above."""
    square = np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)]) * DESIGNATOR_SHARE
    image_from_square = affine(
        np.linalg.lstsq(square, corners - corners.mean(0))[0].T, (0, 0), corners.mean(0)
    )
    half = np.divide(DESIGNATOR_PX, 2)
    return cut(
        image,
        affine(np.diag(half), (0, 0), half) @ np.linalg.pinv(image_from_square),
        DESIGNATOR_PX,
    )
