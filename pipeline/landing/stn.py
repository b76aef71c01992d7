"""The plain spatial transformer: RuSTaN's localization net, taught by the detector's loss alone."""

import numpy as np
import torch
from torch import Tensor

from pipeline.geometry.warps import affine, bounds, centres, inverse, turn, warped
from pipeline.landing.augment import vary
from pipeline.landing.bank import Bank
from pipeline.landing.detector import Detector
from pipeline.landing.layers import as_tensor
from pipeline.landing.losses import detection_loss
from pipeline.landing.rustan import Localiser, resample, rows_of_known_roll
from pipeline.landing.samples import IS_RUNWAY, Rng, Window, as_targets, labelled_window
from pipeline.onboard import windows
from pipeline.onboard.detections import RUNWAY
from pipeline.recognition.optimiser import Optimiser, Schedule, shuffled_forever
from pipeline.recognition.precision import mixed_precision
from pipeline.store.shards import Pixels

PATCH_PX = 256
MAX_ADDED_ROLL_DEG = 15


def _example(
    bank: Bank, row: int, is_detailed: bool, rng: Rng
) -> tuple[Pixels, Pixels, np.ndarray, Window]:
    """A tilted frame's thumbnail and its runway, then the level close-up's scale and labels."""
    truth, image = bank.labels[row], vary(bank.picture(row), rng)
    level_from_image = affine(turn(np.nan_to_num(truth.roll_deg)))
    box = bounds(warped(level_from_image, truth.outlines[truth.labels == RUNWAY][0]))
    zoom = windows.close_up_zoom(box)
    target = labelled_window(
        image, truth, windows.centred_on(box, zoom) @ level_from_image, IS_RUNWAY
    )

    added = turn(rng.uniform(-1, 1) * MAX_ADDED_ROLL_DEG * rng.integers(2))
    centre = warped(inverse(level_from_image), centres(box))
    small = windows.glance(
        windows.thumbnail(image), added, windows.THUMBNAIL_PX if is_detailed else windows.GLANCE_PX
    )
    patch = windows.cut(
        image, affine(zoom.min() * added, centre, [PATCH_PX / 2] * 2), (PATCH_PX, PATCH_PX)
    )
    return small, patch, np.diag(zoom.min() / zoom * windows.WINDOW_PX[0] / PATCH_PX), target


def train_stn(
    localiser: Localiser,
    detector: Detector,
    bank: Bank,
    schedule: Schedule,
    device: torch.device,
    rng: Rng,
) -> None:
    """The detector is frozen, and its labels are the level frame's, as in the paper.

    Each window stays centred on its runway, so that a wrong angle leaves it a gradient to follow.
    """
    usable = [row for row in rows_of_known_roll(bank) if RUNWAY in bank.labels[row].labels]
    detector.requires_grad_(False).eval().to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
    optimiser = Optimiser(localiser.to(device), schedule)
    for rows in optimiser.batches("stn", rng, lambda: shuffled_forever(len(usable), rng)):
        examples = (_example(bank, usable[row], optimiser.taken % 2 == 1, rng) for row in rows)
        smalls, patches, scales, targets = zip(*examples, strict=True)
        with mixed_precision(device):
            level_from_image: Tensor = localiser(as_tensor(np.stack(smalls), device))
        patch_from_window = torch.eye(3, device=device).repeat(len(patches), 1, 1)
        patch_from_window[:, :2, :2] = torch.linalg.inv(
            level_from_image[:, :2, :2]
        ) @ level_from_image.new_tensor(np.stack(scales))
        close_ups = resample(
            as_tensor(np.stack(patches), device), patch_from_window, windows.WINDOW_PX
        )
        with mixed_precision(device):
            cells = detector.cells(close_ups.contiguous(memory_format=torch.channels_last))
        optimiser.step(detection_loss(cells, as_targets(list(targets), device)))
    localiser.eval()
