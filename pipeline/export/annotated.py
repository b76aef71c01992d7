"""Writing annotated frames as a picture, a folder of pictures, or a video."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import cv2
from PIL import Image

from pipeline.store.errors import InputError
from pipeline.store.files import atomic, atomic_folder
from pipeline.store.shards import Pixels

Sink = Callable[[Path, Pixels], None]
"""Takes a frame's name within its source, and its RGB pixels."""

CODECS = {".mp4": "mp4v", ".avi": "MJPG"}
PICTURE_SUFFIXES = (".jpg", ".jpeg", ".png")
JPEG_QUALITY = 92


def _save(path: Path, pixels: Pixels) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(pixels).save(path, quality=JPEG_QUALITY)


@contextmanager
def picture_sink(target: Path) -> Iterator[Sink]:
    if target.suffix.lower() not in PICTURE_SUFFIXES:
        raise InputError(f"for a picture, {target} should end in .jpg or .png")
    with atomic(target) as draft:
        yield lambda _, pixels: _save(draft, pixels)


@contextmanager
def folder_sink(target: Path) -> Iterator[Sink]:
    if target.exists() and (not target.is_dir() or any(target.iterdir())):
        raise InputError(f"for a folder of pictures, {target} should be a new or empty folder")
    with atomic_folder(target) as draft:
        # Another format keeps its suffix too, so that a.tif and a.jpg stay two files.
        yield lambda name, pixels: _save(
            draft / (name if name.suffix.lower() in PICTURE_SUFFIXES else f"{name}.jpg"), pixels
        )


def _frames_in(video: Path) -> int:
    capture = cv2.VideoCapture(str(video), cv2.CAP_FFMPEG, [cv2.CAP_PROP_FORMAT, -1])  # Undecoded.
    frames = sum(iter(capture.grab, False))
    capture.release()
    return frames


@contextmanager
def video_sink(target: Path, fps: float) -> Iterator[Sink]:
    if (codec := CODECS.get(target.suffix.lower())) is None:
        raise InputError(f"for a video, {target} should end in {' or '.join(CODECS)}")
    writer = cv2.VideoWriter()
    sizes: list[tuple[int, ...]] = []
    with atomic(target) as draft:

        def add(name: Path, pixels: Pixels) -> None:
            sizes.append(sizes[0] if sizes else pixels.shape[1::-1])
            fourcc = cv2.VideoWriter.fourcc(*codec)
            if len(sizes) == 1 and not writer.open(str(draft), fourcc, fps, sizes[0]):
                raise InputError(f"{target} cannot be written as a video of this size")
            writer.write(cv2.cvtColor(cv2.resize(pixels, sizes[0]), cv2.COLOR_RGB2BGR))

        try:
            yield add
        finally:
            writer.release()
        # The writer reports no failure, so the file is read back.
        if sizes and _frames_in(draft) < len(sizes):
            raise InputError(f"{target} was cut short as it was written; is the disk full?")
