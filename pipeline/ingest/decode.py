"""One image file to upright pixels, at the depth that it was saved with."""

import io
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import imagecodecs
import numpy as np
import tifffile
from numpy.typing import NDArray
from PIL import Image, ImageOps, UnidentifiedImageError

from pipeline.ingest import mstar
from pipeline.store.errors import InputError

SUFFIXES = {".jpg", ".jpeg", ".jfif", ".png", ".tif", ".tiff", ".bmp", ".webp", ".gif"}
FORMATS = ("JPEG", "PNG", "TIFF", "BMP", "WEBP", "GIF")
MAX_PIXELS = 80_000_000
MAX_FILE_BYTES = 2**31
TIFF_MAGICS = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
PNG_BIT_DEPTH_BYTE = 24
# EXIF orientation to (mirror first, then this many quarter turns anticlockwise).
UPRIGHT = {
    2: (True, 0),
    3: (False, 2),
    4: (True, 2),
    5: (True, 1),
    6: (False, 3),
    7: (True, 3),
    8: (False, 1),
}


@dataclass(frozen=True)
class Decoded:
    pixels: NDArray[Any]
    """(height, width, 1 or 3). uint8, or float32 in the file's own units with NaN for no data."""
    depth: str
    """`8-bit`, `integer` (deeper than that) or `float`."""
    label: str | None = None
    """The class, where the file itself names one."""
    orientation: int = 1
    """The EXIF rotation that has been applied."""


@dataclass(frozen=True)
class File:
    """Read where it is decoded; or, if that is on another machine, as it is sent there."""

    path: Path
    sent: bytes | OSError | None = None

    def read_bytes(self) -> bytes:
        if isinstance(self.sent, OSError):
            raise self.sent
        if self.sent is not None:
            return self.sent
        if self.path.stat().st_size > MAX_FILE_BYTES:
            raise OSError(f"it is over the limit of {MAX_FILE_BYTES:,} bytes")
        return self.path.read_bytes()

    def __reduce__(self) -> tuple[type, tuple[Path, bytes | OSError]]:
        try:
            return File, (self.path, self.read_bytes())
        except OSError as error:
            return File, (self.path, error)


def is_image_name(path: Path) -> bool:
    return path.suffix.lower() in SUFFIXES or mstar.has_chip_name(path)


def decode(file: Path | File, name: str) -> Decoded:
    """Decode by content, not by suffix. An error calls the file `name`."""
    try:
        content = (File(file) if isinstance(file, Path) else file).read_bytes()
        if not content:
            raise ValueError("the file is empty")
        if mstar.is_chip(content[:64]):
            magnitude, label = mstar.read_chip(content)
            return _deep(magnitude, label=label)
        return _tiff(content) if content.startswith(TIFF_MAGICS) else _picture(content)
    except UnidentifiedImageError:
        raise InputError(f"{name}: not a picture or an MSTAR chip") from None
    except Exception as error:  # Codecs report damage with errors of every type.
        raise InputError(f"{name}: cannot be read ({error})") from error


def _check_size(width: int, height: int) -> None:
    if width * height > MAX_PIXELS:
        raise ValueError(f"{width} x {height} is over the limit of {MAX_PIXELS:,} pixels")


def _picture(content: bytes) -> Decoded:
    with Image.open(io.BytesIO(content), formats=FORMATS) as image:
        _check_size(*image.size)
        orientation = image.getexif().get(0x0112, 1)
        if image.format == "PNG" and content[PNG_BIT_DEPTH_BYTE] == 16:
            # Pillow would keep only the high byte of a 16-bit colour PNG.
            return _deep(imagecodecs.png_decode(content), orientation, has_alpha=True)
        ImageOps.exif_transpose(image, in_place=True)
        # Pillow warns on taking a transparent palette straight to RGB.
        mode = {"1": "L", "L": "L", "LA": "L", "P": "RGBA"}.get(image.mode, "RGB")
        return Decoded(
            np.atleast_3d(np.asarray(image.convert(mode)))[..., :3], "8-bit", None, orientation
        )


def _tiff(content: bytes) -> Decoded:
    with tifffile.TiffFile(io.BytesIO(content)) as file:
        page = file.pages.first
        _check_size(page.imagewidth, page.imagelength)
        if page.samplesperpixel > 4:
            raise ValueError(_too_many_bands(page.samplesperpixel))
        if page.bitspersample <= 8:
            return _picture(content)
        pixels = page.asarray()
        if page.axes.startswith("S"):
            pixels = np.moveaxis(pixels, 0, -1)
        no_data = page.tags.valueof("GDAL_NODATA")
        return _deep(
            pixels,
            int(page.tags.valueof("Orientation", 1)),
            has_alpha=any(page.extrasamples),
            no_data=None if no_data is None else float(no_data),
        )


def _too_many_bands(bands: int) -> str:
    return f"it has {bands} bands; save the one band, or the three, to use"


def _deep(
    pixels: NDArray[Any],
    orientation: int = 1,
    *,
    has_alpha: bool = False,
    no_data: float | None = None,
    label: str | None = None,
) -> Decoded:
    depth = "integer" if np.issubdtype(pixels.dtype, np.integer) else "float"
    pixels = np.atleast_3d(np.abs(pixels) if np.iscomplexobj(pixels) else pixels)
    if pixels.shape[2] == 2 and not has_alpha:
        raise ValueError(_too_many_bands(2))
    pixels = pixels[..., : 3 if pixels.shape[2] >= 3 else 1]
    values = np.where(np.isfinite(pixels) & (pixels != no_data), pixels, np.nan).astype(np.float32)
    if np.isnan(values).all():
        raise ValueError("it holds no valid pixel")
    mirrored, turns = UPRIGHT.get(orientation, (False, 0))
    return Decoded(np.rot90(values[:, ::-1] if mirrored else values, turns), depth, label)
