"""Training examples of one size: a frame, its clear twin, and what the detector would look at."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np

from pipeline.geometry.earth import Floats
from pipeline.geometry.warps import affine, bounds, centres, warped
from pipeline.landing.bank import Bank, Labels
from pipeline.landing.samples import Rng
from pipeline.onboard.detections import RUNWAY
from pipeline.recognition.optimiser import shuffled_forever
from pipeline.store.frames import decode_picture
from pipeline.store.shards import Pixels
from pipeline.store.work import thread_map

CROP_PX = (512, 320)
RUNWAY_WEIGHT = 4.0


@dataclass(frozen=True)
class Example:
    row: int
    degraded: Pixels
    clear: Pixels
    truth: Labels
    """In the example's own pixels."""

    def importance(self) -> np.ndarray:
        """(height, width): the runway covers few pixels, and they matter most."""
        weights = np.ones(self.clear.shape[:2], np.float32)
        for box in bounds(self.truth.outlines[self.truth.labels == RUNWAY])[:1]:
            left, top, right, bottom = np.add(box, (-6, -6, 6, 6)).astype(int).tolist()
            cv2.rectangle(weights, (left, top), (right, bottom), RUNWAY_WEIGHT, -1)
        return weights


def _cropped(picture: Pixels, zoom: float, corner: Floats) -> Pixels:
    if zoom > 1:
        picture = np.asarray(cv2.resize(picture, None, fx=zoom, fy=zoom))
    left, top = corner.astype(int)
    return picture[top : top + CROP_PX[1], left : left + CROP_PX[0]]


def example_of(bank: Bank, row: int, rng: Rng, *, with_weather: bool = True) -> Example:
    """At the frame's own scale, round its runway. A smaller frame is enlarged to fit."""
    truth = bank.labels[row]
    clear = decode_picture(bank.stored(row, "clear_image") or bank.stored(row, "image"))
    degraded = bank.picture(row) if with_weather else clear
    zoom = max(1, *np.divide(CROP_PX, clear.shape[1::-1]))
    slack = zoom * np.array(clear.shape[1::-1]) - CROP_PX
    runways = bounds(truth.outlines[truth.labels == RUNWAY])
    corner = slack * rng.random(2)
    if len(runways):
        corner = zoom * centres(runways[0]) - CROP_PX * rng.uniform(0.25, 0.75, 2)
    corner = np.floor(corner.clip(0, slack.clip(0)))
    crop_from_image = affine(zoom * np.eye(2), target=-corner)
    return Example(
        row,
        _cropped(degraded, zoom, corner),
        _cropped(clear, zoom, corner),
        replace(
            truth,
            outlines=warped(crop_from_image, truth.outlines),
            corners=warped(crop_from_image, truth.corners),
        ),
    )


def examples(bank: Bank, rng: Rng, *, with_weather: bool = True) -> Iterator[Example]:
    """Decoded ahead, on threads. How far ahead changes no draw."""
    own = np.random.default_rng(rng.integers(2**63))
    return thread_map(
        lambda draw: example_of(bank, *draw, with_weather=with_weather),
        ((row, own.spawn(1)[0]) for row in shuffled_forever(len(bank), own)),
    )


def thumbnails(bank: Bank, shrink: int, count: int) -> list[np.ndarray]:
    """Of up to `count` frames, each beside its twin: (2, height, width, 3), but smaller."""

    def small(row: int) -> np.ndarray:
        stored = (
            bank.stored(row, "image"),
            bank.stored(row, "clear_image") or bank.stored(row, "image"),
        )
        eighths = [
            cv2.imdecode(np.frombuffer(each, np.uint8), cv2.IMREAD_REDUCED_COLOR_8)
            for each in stored
        ]
        pictures = [np.asarray(each, np.float32)[..., ::-1] / 255 for each in eighths]
        sides = 8 * np.array(pictures[0].shape[1::-1])
        size = np.ceil(sides * max(1, *np.divide(CROP_PX, sides)) / shrink).astype(int).tolist()
        return np.stack(
            [cv2.resize(each, size, interpolation=cv2.INTER_AREA) for each in pictures]
        ).astype(np.float16)

    rows = np.linspace(0, len(bank), min(count, len(bank)), endpoint=False).astype(int).tolist()
    return list(thread_map(small, rows))


def stacked(batch: Sequence[Example]) -> tuple[Pixels, Pixels]:
    return np.stack([each.degraded for each in batch]), np.stack([each.clear for each in batch])
