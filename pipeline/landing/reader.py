"""The network that reads a runway's designator, and the paint that it learns from."""

from collections.abc import Iterable, Iterator
from itertools import islice
from typing import NamedTuple

import cv2
import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from pipeline.geometry.earth import Floats
from pipeline.geometry.quads import box_outline, corners_of
from pipeline.geometry.warps import affine, are_inside, turn, warped
from pipeline.landing.layers import as_tensor, plain_cnn
from pipeline.onboard.designators import DESIGNATORS
from pipeline.onboard.windows import DESIGNATOR_PX, cut, designator_window
from pipeline.recognition.optimiser import Optimiser, Schedule
from pipeline.recognition.precision import mixed_precision
from pipeline.render.landing.markings import designator_mark
from pipeline.render.landing.pavement import glyph
from pipeline.store.frames import Frame, decode_picture
from pipeline.store.shards import Pixels

Rng = np.random.Generator

LAYERS = ((24, 2), (48, 2), (48, 1), (96, 2), (96, 1))
PAINT_PX, PAINTED_SHARE = 128, 0.5
MIN_CROP_AREA_PX = 60
MAX_CROPS = 20_000
CROP_SHARE = 0.2
CORNER_ERROR = 0.05


class Crop(NamedTuple):
    pixels: Pixels
    corners: Floats
    name: str


class Reader(nn.Module):
    """Logits for DESIGNATORS, each the sum of its two digits' and its letter's."""

    def __init__(self) -> None:
        super().__init__()
        symbols = sorted(
            {(place, name[place : place + 1]) for name in DESIGNATORS for place in range(3)}
        )
        spelling = [
            [name[place : place + 1] == symbol for name in DESIGNATORS] for place, symbol in symbols
        ]
        self.spelling = nn.Buffer(torch.tensor(spelling).float(), persistent=False)
        cells = DESIGNATOR_PX[0] * DESIGNATOR_PX[1] // 8**2
        self.layers = nn.Sequential(
            plain_cnn(LAYERS), nn.Flatten(), nn.Linear(cells * LAYERS[-1][0], len(symbols))
        )

    def forward(self, images: Tensor) -> Tensor:
        grey = images.mean(1, keepdim=True)
        even = (grey - grey.mean((2, 3), keepdim=True)) / (grey.std((2, 3), keepdim=True) + 0.01)
        return (self.layers(even.expand(-1, 3, -1, -1)) @ self.spelling).float()


def painted(rng: Rng) -> Crop:
    """Any designator, as small, slanted and soft as it is from the air."""
    name = DESIGNATORS[rng.integers(len(DESIGNATORS))]
    name = name[:2] if rng.random() < 0.35 else name
    mark = designator_mark(name, 0, "faa" if rng.random() < 0.5 else "icao")
    near, far, right, left = mark.outline
    margin, side = PAINT_PX * (1 - PAINTED_SHARE) / 2, PAINT_PX * PAINTED_SHARE
    paint = np.zeros((PAINT_PX, PAINT_PX), np.float32)
    for character, (low, high, rightmost, leftmost) in zip(mark.text, mark.boxes, strict=True):
        x0, x1 = (round(margin + side * (left - y) / (left - right)) for y in (leftmost, rightmost))
        y0, y1 = (round(margin + side * (far - x) / (far - near)) for x in (high, low))
        paint[y0:y1, x0:x1] = cv2.resize(
            glyph(character), (x1 - x0, y1 - y0), interpolation=cv2.INTER_AREA
        )

    width_px = np.exp(rng.uniform(np.log(9), np.log(70)))
    height_px = width_px * (far - near) / (left - right) * rng.uniform(0.06, 0.25)
    shape = turn(rng.normal(0, 8)) @ [[width_px, rng.normal(0, 0.6) * height_px], [0, height_px]]
    size = int(2 * abs(shape).sum(1).max()) + 4
    image_from_paint = affine(shape / side, [PAINT_PX / 2] * 2, size / 2 + rng.random(2))
    # 114 is also what `cut` puts outside the paint.
    ground = np.repeat((114 + rng.uniform(25, 135) * paint).astype(np.uint8)[..., None], 3, 2)
    soft = cv2.GaussianBlur(
        cut(ground, image_from_paint, (size, size)), (5, 5), rng.uniform(0.3, 1)
    )
    noisy = (
        (soft + rng.normal(0, rng.uniform(0.5, 5), (size, size, 1))).clip(0, 255).astype(np.uint8)
    )
    return Crop(
        noisy, warped(image_from_paint, box_outline([margin] * 2 + [margin + side] * 2)), name
    )


def labelled_crops(frames: Iterable[Frame]) -> list[Crop]:
    """The designators in frames whose source names the runway."""

    def crops() -> Iterable[Crop]:
        for frame in frames:
            for found in frame.objects:
                corners, name = corners_of(found), found.get("runway") or ""
                is_whole = are_inside(corners, (frame.width, frame.height)).all()
                if (
                    found["label"] == "number"
                    and name in DESIGNATORS
                    and is_whole
                    and np.ptp(corners, axis=0).prod() >= MIN_CROP_AREA_PX
                ):
                    left, top = (corners.min(0) - np.ptp(corners, axis=0) / 2).clip(0).astype(int)
                    right, bottom = (corners.max(0) + np.ptp(corners, axis=0) / 2 + 2).astype(int)
                    yield Crop(
                        decode_picture(frame.image)[top:bottom, left:right].copy(),
                        corners - (left, top),
                        name,
                    )

    return list(islice(crops(), MAX_CROPS))


def train_reader(
    reader: Reader, crops: list[Crop], schedule: Schedule, device: torch.device, rng: Rng
) -> None:
    """Frames show few designators, so most examples are painted afresh."""
    optimiser = Optimiser(reader.to(device), schedule)

    def examples() -> Iterator[Crop]:
        while True:
            is_cropped = crops and rng.random() < CROP_SHARE
            yield crops[rng.integers(len(crops))] if is_cropped else painted(rng)

    for batch in optimiser.batches("reader", rng, examples):
        pictures = [
            designator_window(
                pixels,
                corners + rng.normal(0, CORNER_ERROR * np.ptp(corners, axis=0) + 0.2, (4, 2)),
            )
            for pixels, corners, _ in batch
        ]
        with mixed_precision(device):
            logits = reader(as_tensor(np.stack(pictures), device))
        optimiser.step(
            F.cross_entropy(
                logits,
                torch.tensor([DESIGNATORS.index(crop.name) for crop in batch], device=device),
            )
        )
    reader.eval()
