"""The one rule that turns any image of a data set into a model's 8-bit square input."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from pipeline.ingest.decode import Decoded, decode
from pipeline.store.errors import InputError
from pipeline.store.shards import Pixels

LETTERBOX_GREY = 114


@dataclass(frozen=True)
class FitRule:
    """Chosen once per data set and stored with it, so that new images are treated alike."""

    size_px: int
    channels: int
    crop_px: int | None
    """Side of the centre square that is kept; None squeezes the whole image."""
    ranges: dict[str, tuple[float, float]]
    """For each depth beyond 8 bits, the values that become 0 and 255."""
    letterbox: bool = False


def value_range(image: Decoded) -> tuple[float, float]:
    """Leaves out 0.1% at each end, or one bright scatterer would blacken a SAR data set."""
    low, high = np.nanpercentile(image.pixels, [0.1, 99.9])
    return float(low), float(high)


def fit(image: Decoded, rule: FitRule) -> Pixels:
    """Returns (channels, size_px, size_px)."""
    pixels = image.pixels
    if image.depth != "8-bit":
        low, high = rule.ranges[image.depth]
        scaled = np.nan_to_num((pixels - low) / ((high - low) or 1), nan=0)
        pixels = np.rint(255 * scaled.clip(0, 1)).astype(np.uint8)
    picture = Image.fromarray(pixels[..., 0] if pixels.shape[2] == 1 else pixels)
    picture = picture.convert("L" if rule.channels == 1 else "RGB")
    if rule.crop_px is not None:
        side = min(rule.crop_px, *picture.size)
        left, top = (picture.width - side) // 2, (picture.height - side) // 2
        picture = picture.crop((left, top, left + side, top + side))
    if rule.letterbox:
        size, grey = (rule.size_px, rule.size_px), (LETTERBOX_GREY,) * rule.channels
        picture = ImageOps.pad(picture, size, Image.Resampling.BICUBIC, grey)
    picture = picture.resize((rule.size_px, rule.size_px), Image.Resampling.BICUBIC)
    return np.atleast_3d(np.asarray(picture)).transpose(2, 0, 1)


def read_fitted(rule: FitRule, path: Path) -> Pixels:
    image = decode(path, str(path))
    if image.depth != "8-bit" and image.depth not in rule.ranges:
        raise InputError(
            f"{path} has {image.depth} pixels of more than 8 bits, and the training "
            "images had none such to take a scale from: save it as 8-bit, as they were"
        )
    return fit(image, rule)
