"""Training the runway detector, on one set of frames or on a fixed mixture of two."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, islice

import numpy as np
import torch
from torch import Tensor

from pipeline.attacks.budget import Budget
from pipeline.attacks.gradient import RAMP_SHARE, climb, searching
from pipeline.geometry.warps import sides
from pipeline.landing.bank import Bank
from pipeline.landing.detector import Cells, Detector
from pipeline.landing.layers import as_tensor
from pipeline.landing.losses import detection_loss
from pipeline.landing.samples import Rng, Scene, Window, as_targets
from pipeline.metrics.boxes import iou
from pipeline.onboard.detections import RUNWAY
from pipeline.onboard.looks import MIN_MATCH_IOU
from pipeline.recognition.optimiser import Optimiser, Schedule, shuffled_forever
from pipeline.recognition.precision import mixed_precision
from pipeline.store.frames import LABELS

MINED_SHARE = 1 / 8


def window_stream(bank: Bank, roll_deg: float, rng: Rng) -> Iterator[Window]:
    """Several windows share the cost of decoding a frame."""
    for row in shuffled_forever(len(bank), rng):
        scene = Scene.varied(bank, row, roll_deg, rng)
        yield from (scene.around_runway(), scene.close_up(), scene.markings())
        if rng.random() < 0.6:
            yield scene.background()


def worst_mistakes(batch: list[Window], cells: Cells, count: int) -> list[Window]:
    """Close-ups of what the search most wrongly took for a runway, for the next step."""
    all_scores, all_boxes = (
        part.detach().cpu().numpy() for part in (cells.logits[..., RUNWAY], cells.boxes())
    )
    mistakes = []
    for window, scores, boxes in zip(batch, all_scores, all_boxes, strict=True):
        is_wrong = (iou(boxes, window.boxes).max(1, initial=0) < MIN_MATCH_IOU) & (
            sides(boxes).min(1) > 2
        )
        if window.look_closer and is_wrong.any():
            cell = np.where(is_wrong, scores, -np.inf).argmax()
            mistakes.append((-scores[cell], window.look_closer, boxes[cell]))
    return [
        look_closer(box) for _, look_closer, box in sorted(mistakes, key=lambda row: row[0])[:count]
    ]


@dataclass(frozen=True)
class Adversary:
    budget: Budget
    steps: int

    def attacked(
        self, detector: Detector, batch: list[Window], images: Tensor, done: float
    ) -> Tensor:
        """Every other window, so that clean frames are not forgotten. The budget grows at first."""
        targets = as_targets(batch[::2], images.device)

        def loss(pictures: Tensor) -> Tensor:
            with mixed_precision(images.device):
                cells = detector.cells(pictures)
            return detection_loss(cells, targets)

        budget = replace(self.budget, eps=self.budget.eps * min(1, done / RAMP_SHARE))
        with searching(detector):
            images[::2] = climb(loss, images[::2], budget, self.steps)
        return images


def train_detector(
    detector: Detector,
    banks: Sequence[tuple[Bank, float]],
    schedule: Schedule,
    device: torch.device,
    rng: Rng,
    roll_deg: float = 0,
    adversary: Adversary | None = None,
) -> None:
    """In place. Each bank fills its share of every batch; frames are turned by up to `roll_deg`."""
    optimiser = Optimiser(detector.to(device), schedule)
    mined: list[Window] = []
    mined_count = round(MINED_SHARE * optimiser.batch_size)
    counts = [max(1, round(share * (optimiser.batch_size - mined_count))) for _, share in banks]

    def batches() -> Iterator[list[Window]]:
        mined.clear()
        streams = [window_stream(bank, roll_deg, rng) for bank, _ in banks]
        while True:
            yield [*chain.from_iterable(map(islice, streams, counts, strict=True)), *mined]

    for batch in optimiser.draws("detector", rng, batches):
        images = as_tensor(np.stack([window.pixels for window in batch]), device)
        if adversary:
            done = (optimiser.taken + 1) / schedule.steps
            images = adversary.attacked(detector, batch, images, done)
        with mixed_precision(device):
            cells = detector.cells(images)
        optimiser.step(detection_loss(cells, as_targets(batch, device)))
        mined[:] = worst_mistakes(batch, cells, mined_count)
    detector.eval()

    seen, known = [frame for bank, _ in banks for frame in bank.labels], detector.blueprint
    labelled = np.isin(LABELS, known.labelled) | np.any([frame.labelled for frame in seen], 0)
    detector.blueprint = replace(
        known,
        labelled=tuple(
            label for label, is_taught in zip(LABELS, labelled, strict=True) if is_taught
        ),
        has_corners=known.has_corners
        or any(np.isfinite(frame.corners[frame.labels == RUNWAY]).any() for frame in seen),
    )
