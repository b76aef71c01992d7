"""The network that places corners in a patch, and its training."""

from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor, nn

from pipeline.geometry.earth import Floats
from pipeline.geometry.quads import MIRRORED_CORNERS
from pipeline.geometry.warps import affine, are_inside, bounds, sides, turn, warped
from pipeline.landing.augment import LEVELLING_ERROR_DEG, vary
from pipeline.landing.bank import Bank, Labels
from pipeline.landing.layers import Block, as_tensor, plain_cnn
from pipeline.onboard.detections import NUMBER, RUNWAY
from pipeline.onboard.refinement import PATCH_PX, patches
from pipeline.onboard.windows import cut
from pipeline.recognition.optimiser import Optimiser, Schedule, shuffled_forever
from pipeline.recognition.precision import mixed_precision
from pipeline.store.frames import LABELS
from pipeline.store.shards import Pixels

WIDTH, STRIDE_PX = 48, 4
RUNWAY_DRAWS, NUMBER_DRAWS, MARKINGS_PER_FRAME = 2, 2, 6
LEAST_RUNWAY_PX, LEAST_MARKING_PX = 8, np.array([2.5, 0.8])
SPREAD_WEIGHT = 0.1


class Refiner(nn.Module):
    """For each label's four corners: x, y and their expected errors. Every cell votes."""

    def __init__(self) -> None:
        super().__init__()
        wide = (Block(WIDTH, WIDTH, 1, dilation) for dilation in (2, 4, 1))
        self.near, self.wide = plain_cnn([(24, 2), (WIDTH, 2)]), nn.Sequential(*wide)
        self.votes = nn.Conv2d(WIDTH, len(LABELS) * 4 * 5, 1)
        y, x = torch.meshgrid(
            *(torch.arange(0, side, STRIDE_PX) + 0.5 for side in PATCH_PX[::-1]), indexing="ij"
        )
        self.places = nn.Buffer(torch.stack([x, y]).flatten(1), persistent=False)

    def forward(self, images: Tensor) -> Tensor:
        detail = images - images.mean((2, 3), keepdim=True)
        near = self.near(detail / (detail.abs().mean((1, 2, 3), keepdim=True) + 0.005))
        features = near + self.wide(near)
        with torch.autocast(images.device.type, enabled=False):
            votes = self.votes(features.float()).flatten(2).unflatten(1, (len(LABELS), 4, 5))
            weights = votes[..., :1, :].softmax(-1)
            points = (weights * (self.places + STRIDE_PX * votes[..., 1:3, :])).sum(-1)
            return torch.cat([points, (weights * votes[..., 3:, :]).sum(-1).clamp(-4, 4).exp()], -1)


def _roughly(label: int, corners: Floats, rng: np.random.Generator) -> Floats:
    """About as the detector would give them."""
    size = sides(bounds(corners))
    error = rng.choice([0.6, 1.5]) * (0.015 * size + 0.5 if label == RUNWAY else 0.04 * size + 0.25)
    return corners + rng.normal(0, error, (4, 2)) * (1, 0.5) + rng.normal(0, error)


def rows_with_corners(bank: Bank) -> list[int]:
    """The frames that are sure to give an example."""
    return [row for row, frame in enumerate(bank.labels) if len(_runways(frame))]


def _runways(frame: Labels) -> np.ndarray:
    """Up to two, of those whose corners are all known."""
    return np.flatnonzero(
        (frame.labels == RUNWAY) & (sides(bounds(frame.corners)).max(1) > LEAST_RUNWAY_PX)
    )[:2]


def examples(bank: Bank, rng: np.random.Generator) -> Iterator[tuple[Pixels, int, Floats]]:
    """Patches with their label and true corners, NaN for those that the patch is not for."""
    usable = rows_with_corners(bank)
    for index in shuffled_forever(len(usable), rng):
        truth, image, side = (
            bank.labels[usable[index]],
            vary(bank.picture(usable[index]), rng),
            rng.choice([-1, 1]),
        )
        level_from_image = affine(
            np.diag([side, 1])
            @ turn(np.nan_to_num(truth.roll_deg) + rng.normal(0, LEVELLING_ERROR_DEG))
        )
        in_image = truth.corners[:, MIRRORED_CORNERS] if side < 0 else truth.corners
        corners, is_inside = (
            warped(level_from_image, in_image),
            are_inside(in_image, image.shape[1::-1]),
        )
        size, is_runway = sides(bounds(corners)), truth.labels == RUNWAY
        runways = _runways(truth)
        markings = np.flatnonzero(
            ~is_runway & (size > LEAST_MARKING_PX).all(1) & (size.prod(1) > 10) & is_inside.all(1)
        )
        numbers = markings[truth.labels[markings] == NUMBER].repeat(NUMBER_DRAWS)  # They are rare.
        for row in [
            *numbers,
            *runways[:1].repeat(RUNWAY_DRAWS - 1),
            *runways,
            *rng.permutation(markings)[:MARKINGS_PER_FRAME],
        ]:
            for view, shown in patches(
                truth.labels[row], _roughly(truth.labels[row], corners[row], rng)
            ):
                is_wanted = is_inside[row] & np.isin(range(4), shown)
                points = np.where(is_wanted[:, None], warped(view, corners[row]), np.nan)
                yield cut(image, view @ level_from_image, PATCH_PX), truth.labels[row], points


def train_refiner(
    refiner: Refiner, bank: Bank, schedule: Schedule, device: torch.device, rng: np.random.Generator
) -> None:
    optimiser = Optimiser(refiner.to(device), schedule)
    for batch in optimiser.batches("refiner", rng, lambda: examples(bank, rng)):
        pictures, labels, points = map(np.stack, zip(*batch, strict=True))
        with mixed_precision(device):
            own = refiner(as_tensor(pictures, device))[range(len(labels)), labels.tolist()]
        wanted = own.new_tensor(points)
        error, spread = (own[..., :2] - wanted.nan_to_num()).abs(), own[..., 2:]
        # The logarithm keeps corners that cannot be seen from drowning those that can.
        losses = error.log1p() + SPREAD_WEIGHT * (
            spread.log() + (error.detach() / spread).clamp(max=30)
        )
        optimiser.step((losses * wanted.isfinite()).mean())
    refiner.eval()
