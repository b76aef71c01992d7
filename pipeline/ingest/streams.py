"""Frames one after another, from a picture, a folder, a video file or a camera."""

import re
import time
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Literal

import cv2
import numpy as np

from pipeline.ingest.decode import decode, is_image_name
from pipeline.ingest.layout import list_images
from pipeline.store.errors import InputError, warn
from pipeline.store.shards import Pixels

VIDEO_SUFFIXES = {
    ".mp4",
    ".m4v",
    ".mov",
    ".avi",
    ".mkv",
    ".webm",
    ".mpg",
    ".mpeg",
    ".mts",
    ".ts",
    ".wmv",
}
CAMERA_FPS = 30.0
# A container's frame count is an estimate.
CUT_SHORT_SHARE = 0.95


@dataclass(frozen=True)
class Shot:
    source: str
    number: int
    time_s: float | None
    pixels: Pixels
    """(height, width, 3), RGB."""


@dataclass(frozen=True)
class Stream:
    kind: Literal["picture", "folder", "video", "camera"]
    shots: Iterator[Shot | InputError]
    """An error stands for a picture that cannot be read."""
    files: list[Path]
    fps: float | None = None


def _pictures(paths: list[Path], fps: float | None) -> Iterator[Shot | InputError]:
    for number, path in enumerate(paths):
        try:
            image = decode(path, str(path))
            if image.depth != "8-bit":
                raise InputError(f"{path}: runway frames should be 8-bit pictures")
        except InputError as error:
            yield error
        else:
            pixels = np.ascontiguousarray(
                np.broadcast_to(image.pixels, (*image.pixels.shape[:2], 3))
            )
            yield Shot(str(path), number, number / fps if fps else None, pixels)


def _captured(capture: cv2.VideoCapture, source: str, *, is_live: bool) -> Iterator[Shot]:
    start_s, listed = time.monotonic(), capture.get(cv2.CAP_PROP_FRAME_COUNT)
    try:
        for number in count():
            is_read, pixels = capture.read()
            if not is_read:
                break
            time_s = (
                time.monotonic() - start_s if is_live else capture.get(cv2.CAP_PROP_POS_MSEC) / 1000
            )
            yield Shot(source, number, time_s, np.asarray(cv2.cvtColor(pixels, cv2.COLOR_BGR2RGB)))
    finally:
        capture.release()
    if not number:
        raise InputError(f"{source} gives no frame")
    if not is_live and number < CUT_SHORT_SHARE * listed - 1:
        warn(f"{source} ends after {number} of its {listed:.0f} frames; it may be damaged")


def _in_counting_order(path: Path) -> list[str]:
    """frame_9 comes before frame_10."""
    return [re.sub(r"\d+", lambda digits: digits[0].zfill(20), part) for part in path.parts]


def open_stream(given: str, fps: float | None = None) -> Stream:
    """A number that names no file is a camera. `fps` makes a folder the frames of one video."""
    path = Path(given)
    if path.is_dir():
        if not (paths := sorted(list_images(path), key=_in_counting_order)):
            raise InputError(f"{path} holds no pictures")
        return Stream("folder", _pictures(paths, fps), paths, fps)
    if fps:
        raise InputError(f"--fps is for a folder of frames, and {path} is not a folder")
    if is_live := given.isdecimal() and len(given) < 3 and not path.exists():
        capture = cv2.VideoCapture(int(given))
    elif not path.is_file():
        raise InputError(f"{path} does not exist")
    elif is_image_name(path) or path.suffix.lower() not in VIDEO_SUFFIXES:
        return Stream("picture", _pictures([path], None), [path])
    else:
        capture = cv2.VideoCapture(str(path.resolve()), cv2.CAP_FFMPEG)
    if not capture.isOpened():
        raise InputError(
            f"there is no camera {given}" if is_live else f"{path} cannot be read as a video"
        )
    shots, rate = (
        _captured(capture, f"camera {given}" if is_live else given, is_live=is_live),
        capture.get(cv2.CAP_PROP_FPS),
    )
    return Stream(
        "camera" if is_live else "video",
        shots,
        [] if is_live else [path],
        rate if rate > 0 else CAMERA_FPS,
    )
