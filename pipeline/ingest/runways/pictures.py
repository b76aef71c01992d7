"""Opening a listed frame's picture, and bringing its labels into line with what is stored."""

import io
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import groupby

import cv2
import numpy as np
from PIL import Image

from pipeline.geometry.projection import bounding_box, clip_to_picture
from pipeline.geometry.quads import box_outline, order_corners
from pipeline.ingest.decode import UPRIGHT, Decoded, File, decode
from pipeline.ingest.runways.listing import Item
from pipeline.store.errors import InputError
from pipeline.store.frames import Frame, Object

JPEG_QUALITY = 95
ASPECT_TOLERANCE = 0.01

Picture = Decoded | File | None


def with_video_frames(items: Iterable[Item]) -> Iterator[tuple[Item, Picture]]:
    """Videos are decoded here, in order; still pictures are left for `open_picture`."""
    for path, run in groupby(
        items, lambda item: item.path if item.video_frame is not None else None
    ):
        if path is None:
            yield from ((item, File(item.path) if item.path else None) for item in run)
            continue
        capture, position = cv2.VideoCapture(str(path)), 0
        for item in run:
            while position <= (item.video_frame or 0) and capture.grab():
                position += 1
            read, pixels = capture.retrieve()
            is_there = read and position - 1 == item.video_frame
            yield item, Decoded(pixels[..., ::-1], "8-bit") if is_there else None
        capture.release()


def open_picture(item: Item, picture: Picture) -> Decoded:
    if picture is None:
        raise InputError(f"{item.frame.id}: the picture is missing, or several have its name")
    image = picture if isinstance(picture, Decoded) else decode(picture, item.frame.id)
    if image.depth != "8-bit":
        raise InputError(f"{item.frame.id}: runway frames should be 8-bit pictures")
    return image


def _picture_from_labels(item: Item, image: Decoded) -> np.ndarray:
    """An affine map (2, 3). Labels refer to the upright picture, at any scale, unless the size
    that they state fits only the picture as it was stored, before its EXIF rotation.
    """
    height, width = image.pixels.shape[:2]
    stated = (
        (1, 1) if item.is_normalised else (item.frame.width or width, item.frame.height or height)
    )
    unit = np.eye(2, 3)
    if (
        not item.is_normalised
        and abs(stated[0] / stated[1] * height / width - 1) > ASPECT_TOLERANCE
    ):
        mirrored, turns = UPRIGHT.get(image.orientation, (False, 0))
        if turns % 2 == 0 or abs(stated[0] / stated[1] * width / height - 1) > ASPECT_TOLERANCE:
            raise InputError(
                f"{item.frame.id} is {width} x {height}, but its labels are for {stated[0]} "
                f"x {stated[1]}"
            )
        unit = np.array([[-1.0, 0, 1], [0, 1, 0]]) if mirrored else unit
        for _ in range(turns):
            unit = np.array([unit[1], (0, 0, 1) - unit[0]])
    return np.diag([width, height]) @ unit @ np.diag([1 / stated[0], 1 / stated[1], 1])


def _moved(
    found: Object, affine: np.ndarray, width: int, height: int, roll_deg: float
) -> Object | None:
    def apply(coordinates: list[float]) -> np.ndarray:
        return np.reshape(coordinates, (-1, 2)) @ affine[:, :2].T + affine[:, 2]

    outline, corners = box_outline(np.sort(apply(found["box"]), 0)), None
    if (given := found.get("corners")) and found["label"] == "runway":
        corners = apply(given)
        if not np.isnan(corners).any():
            corners = (
                corners if found.get("size_m") else order_corners(corners, roll_deg)
            )  # Projected ones are in order.
            if (corners < 0).any() or (corners > (width, height)).any():
                outline = corners
    box = bounding_box(clip_to_picture(outline, width, height))
    if not (box[2:] > box[:2]).all():
        return None
    if corners is not None and not found.get("size_m"):
        # A point that a tool has pinned to the picture's edge is no corner; nor are a box's.
        on_edge = (np.minimum(abs(corners), abs(corners - (width, height))) < 1e-3).any(1)
        is_a_box = (
            all(len(np.unique(axis)) == 2 for axis in corners.T) and not np.isnan(corners).any()
        )
        corners = None if is_a_box or on_edge.all() else np.where(on_edge[:, None], np.nan, corners)
    return found | {
        "box": box.tolist(),
        "corners": None if corners is None else corners.ravel().tolist(),
    }


def finish(item: Item, image: Decoded, picture: Picture) -> Frame:
    """The frame with its picture: the file's own bytes, unless it must be turned or cut."""
    frame, affine = item.frame, _picture_from_labels(item, image)
    cut = round(item.watermark_px * affine[1, 1])
    if not 0 <= 2 * cut < len(image.pixels):
        raise InputError(f"{frame.id}: a watermark of {cut} px does not fit the picture")
    pixels = image.pixels[cut : len(image.pixels) - cut]
    affine[1, 2] -= cut
    height, width = pixels.shape[:2]

    content = picture.read_bytes() if isinstance(picture, File) else b""
    if cut or image.orientation != 1 or not content.startswith((b"\xff\xd8", b"\x89PNG")):
        buffer = io.BytesIO()
        Image.fromarray(pixels.squeeze()).save(buffer, "JPEG", quality=JPEG_QUALITY, subsampling=0)
        content = buffer.getvalue()
    camera = frame.camera
    if camera:
        camera = [
            *(affine.diagonal() * camera[:2]).tolist(),
            *(affine @ [*camera[2:4], 1]).tolist(),
            *camera[4:],
        ]
    roll_deg = float(np.nan_to_num(frame.path[5])) if frame.path else 0
    objects = [
        kept for found in frame.objects if (kept := _moved(found, affine, width, height, roll_deg))
    ]
    return replace(frame, image=content, width=width, height=height, camera=camera, objects=objects)
