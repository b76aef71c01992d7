"""The synthetic-data paper's five ways to train on real and synthetic frames."""

from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from typing import Annotated, Literal

import cv2
import numpy as np
import torch
from pydantic import Field
from torch import Tensor
from torch.nn import functional as F

from pipeline.geometry.warps import bounds
from pipeline.landing.augment import clutter
from pipeline.landing.bank import Bank
from pipeline.landing.layers import as_tensor
from pipeline.landing.rcnn import Rcnn
from pipeline.landing.samples import IS_RUNWAY, Rng, Scene, Window
from pipeline.onboard.windows import WINDOW_PX
from pipeline.recognition.optimiser import Optimiser, Schedule, shuffled_forever
from pipeline.store.params import Count, NonNegative

Strategy = Literal["real", "synth", "mix", "sampler", "care"]
Side = Annotated[Count, Field(ge=64, le=2048, multiple_of=32)]

NIGHT_SHARE = 0.5


class Training(Schedule):
    """Shared by all strategies, so that each gets the same steps and the same tuning."""

    window_px: tuple[Side, Side] = WINDOW_PX
    whole_frames: bool = False
    care_weight: NonNegative = 0.1


def cycle_loss(synthetic: Tensor, real: Tensor) -> Tensor:
    """CARE's term: each synthetic object goes softly to the real ones, and should come back.

    Features (k, d) and (m, d) are scaled to unit length, or the softmax would be all or nothing.
    """
    if not len(synthetic) or not len(real):
        return synthetic.sum() * 0
    start, other = F.normalize(synthetic), F.normalize(real)

    # Between unit vectors, twice the dot product is the squared distance, negated, plus a constant.
    landed = (2 * start @ other.T).softmax(1) @ other
    return F.cross_entropy(2 * landed @ start.T, torch.arange(len(start), device=start.device))


def windows_of(bank: Bank, training: Training, rng: Rng) -> Iterator[Window]:
    for row in shuffled_forever(len(bank), rng):
        scene = Scene.varied(bank, row, 0, rng, training.window_px)
        yield (
            scene.whole()
            if training.whole_frames
            else scene.around_runway()
            if rng.random() < 0.75
            else scene.background()
        )


def either(
    first: Iterator[Window], second: Iterator[Window], odds_of_second: float, rng: Rng
) -> Iterator[Window]:
    while True:
        yield next(second if rng.random() < odds_of_second else first)


def batches(
    strategy: Strategy,
    synthetic: Iterator[Window],
    real: Iterator[Window],
    real_odds: float,
    size: int,
    rng: Rng,
) -> Iterator[list[Window]]:
    """`real_odds` is the real frames' share of all frames. Halves have the synthetic one first."""
    single = {"real": real, "synth": synthetic, "mix": either(synthetic, real, real_odds, rng)}.get(
        strategy
    )
    while True:
        yield (
            list(islice(single, size))
            if single
            else [*islice(synthetic, size // 2), *islice(real, size - size // 2)]
        )


def shapes(size: tuple[int, int], rng: Rng) -> Window:
    """Something to find that is no runway and from neither set: convex blobs, on clutter."""
    coarse = rng.normal(
        rng.uniform(60, 200, 3), rng.uniform(2, 30), (size[1] // 16, size[0] // 16, 3)
    )
    picture = clutter(
        np.asarray(
            cv2.resize(coarse.clip(0, 255).astype(np.uint8), size, interpolation=cv2.INTER_CUBIC)
        ),
        np.zeros((0, 4)),
        rng,
    )
    boxes = []
    for _ in range(rng.integers(1, 4)):
        half = np.exp(rng.uniform(1.3, 3.2) + rng.normal(0, 0.25, 2)).clip(3, min(size) / 2 - 1)
        points = rng.uniform(half, size - half) + half * rng.uniform(-1, 1, (8, 2))
        outline, tone = cv2.convexHull((16 * points - 8).astype(np.int32)), rng.uniform(0, 255)
        cv2.fillConvexPoly(picture, outline, rng.normal(tone, 10, 3).tolist(), cv2.LINE_AA, 4)
        cv2.circle(
            picture,
            (16 * points.mean(0) - 8).astype(int).tolist(),
            int(4 * half.min()),
            [(tone + 128) % 256] * 3,
            -1,
            cv2.LINE_AA,
            4,
        )
        boxes.append(bounds(points))
    return Window(
        picture,
        np.zeros(len(boxes), int),
        np.array(boxes),
        np.full((len(boxes), 4, 2), np.nan),
        IS_RUNWAY,
        np.eye(3),
    )


def train_rcnn(
    model: Rcnn,
    batches_of: Callable[[int], Iterator[Sequence[Window]]],
    schedule: Schedule,
    device: torch.device,
    rng: Rng,
    care_weight: float = 0,
) -> None:
    optimiser = Optimiser(model.to(device), schedule)
    for batch in optimiser.draws("rcnn", rng, lambda: batches_of(optimiser.batch_size)):
        images = as_tensor(np.stack([window.pixels for window in batch]), device)
        boxes = [images.new_tensor(window.boxes) for window in batch]
        loss, features = model(images, boxes)
        if care_weight:
            objects, synthetic = (
                model.box_features(features, boxes, images.shape[2:]),
                sum(map(len, boxes[: len(batch) // 2])),
            )
            loss = loss + care_weight * cycle_loss(objects[:synthetic], objects[synthetic:])
        optimiser.step(loss)
    model.eval()
