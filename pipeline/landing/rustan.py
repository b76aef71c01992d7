"""RuSTaN: a localization net that learns to undo known affine distortions (equations 2 and 3).

Matrices are 3 x 3, on coordinates that start at the picture's centre and count half its width on
both axes, so that a rotation stays a rotation.
"""

from collections.abc import Iterator
from typing import Annotated

import numpy as np
import torch
from pydantic import Field
from torch import Tensor, nn
from torch.nn import functional as F

from pipeline.geometry.earth import Floats
from pipeline.geometry.warps import affine, inverse, turn
from pipeline.landing.augment import CLUTTER_ODDS, clutter, vary
from pipeline.landing.bank import Bank
from pipeline.landing.layers import as_tensor, even_contrast, plain_cnn
from pipeline.onboard.windows import BLANK, GLANCE_PX, THUMBNAIL_PX, cut, thumbnail
from pipeline.recognition.optimiser import Optimiser, Schedule, shuffled_forever
from pipeline.recognition.precision import mixed_precision
from pipeline.store.params import NonNegative
from pipeline.store.shards import Pixels

LAYERS = ((24, 2), (32, 2), (48, 2), (48, 1), (64, 2), (64, 1))
MAX_LOG_SCALE = MAX_SHIFT = 0.2
NEARLY_LEVEL_DEG = 2.0


class Sampler(Schedule):
    rotation_deg: Annotated[NonNegative, Field(le=45)] = 25
    """Added to each frame's own roll."""
    translation: Annotated[NonNegative, Field(le=MAX_SHIFT)] = 0.05
    scale: Annotated[NonNegative, Field(le=MAX_LOG_SCALE)] = 0.04
    theta_weight: NonNegative = 1
    image_weight: NonNegative = 0.2


def compose(shift: Tensor, angle: Tensor, scale: Tensor) -> Tensor:
    """Equation 2: translation, rotation, scale. (n, 2), (n,) and (n, 2) to (n, 3, 3)."""
    sin, cos, zero = angle.sin(), angle.cos(), torch.zeros_like(angle)
    (x, y), (wide, tall) = shift.unbind(1), scale.unbind(1)
    entries = [cos * wide, -sin * tall, x, sin * wide, cos * tall, y, zero, zero, zero + 1]
    return torch.stack(entries, 1).view(-1, 3, 3)


def resample(
    images: Tensor, source_from_result: Tensor, size: tuple[int, int] | None = None
) -> Tensor:
    """The spatial transformer's grid and sampler. `size` is (width, height); outside is blank."""
    count, channels, height, width = images.shape
    columns, rows = size or (width, height)
    to_unit, from_unit = (
        torch.diag(images.new_tensor([1, ratio, 1])) for ratio in (width / height, rows / columns)
    )
    theta = (to_unit @ source_from_result @ from_unit)[:, :2]
    grid = F.affine_grid(theta, [count, channels, rows, columns], align_corners=False)
    blank = BLANK[0] / 255
    return F.grid_sample(images - blank, grid, align_corners=False) + blank


def differentiable_cut(images: Tensor, window_from_image: Floats, size: tuple[int, int]) -> Tensor:
    """`windows.cut` with a view (n, 3, 3) of each picture, for gradients to pass through."""
    unit_from_image, unit_from_window = (
        affine(np.eye(2) * 2 / width, (width / 2, height / 2))
        for width, height in (images.shape[:1:-1], size)
    )
    source_from_result = unit_from_image @ inverse(unit_from_window @ window_from_image)
    return resample(images, torch.from_numpy(source_from_result).to(images), size)


class Localiser(nn.Module):
    """From thumbnails to level_from_image. It starts as the identity.

    Each part of the picture votes, with a weight of its own, so a slope of the horizon or of the
    fields is learnt once for all places.
    """

    def __init__(self) -> None:
        super().__init__()
        self.features, self.votes = (
            plain_cnn(LAYERS),
            nn.Conv2d(LAYERS[-1][0], 1 + 5, 1, bias=False),
        )
        nn.init.zeros_(self.votes.weight)

    def forward(self, images: Tensor) -> Tensor:
        features = self.features(even_contrast(images) - 0.5)
        with torch.autocast(images.device.type, enabled=False):
            votes = self.votes(features.float()).flatten(2)
            raw = 0.1 * (votes[:, :1].softmax(2) * votes[:, 1:]).sum(2)
            shift, scale = MAX_SHIFT * raw[:, :2].tanh(), (MAX_LOG_SCALE * raw[:, 3:].tanh()).exp()
            # The inverse of equation 2, a factor at a time, since ONNX has no inverse.
            none, angle = torch.zeros_like(shift), raw[:, 2]
            unturned = compose(none, -angle, none + 1) @ compose(-shift, 0 * angle, none + 1)
            return compose(none, 0 * angle, 1 / scale) @ unturned


def rustan_losses(
    theta_true: Tensor, theta_predicted: Tensor, level: Tensor, distorted: Tensor
) -> tuple[Tensor, Tensor]:
    """Equation 3. The true map distorts the level picture, and the predicted one should undo it."""
    theta_loss = (theta_true @ theta_predicted - torch.eye(3, device=level.device)).abs().mean()
    return theta_loss, (level - resample(distorted, torch.linalg.inv(theta_predicted))).abs().mean()


def rows_of_known_roll(bank: Bank) -> list[int]:
    """If there is none, all: they then count as level, as in the paper."""
    rolls_deg = np.array([frame.roll_deg for frame in bank.labels])
    return np.flatnonzero(np.isfinite(rolls_deg) | np.isnan(rolls_deg).all()).tolist()


def distortions(
    bank: Bank, sampler: Sampler, rng: np.random.Generator
) -> Iterator[tuple[Pixels, Tensor]]:
    """The affine sampler: distorted pictures, each with its distorted_from_level.

    Of a frame's five, one keeps the camera's own roll, so that blank corners cannot give the angle
    away; one is turned further; and three are nearly level details, as in the chain's second pass.
    """
    usable, half = rows_of_known_roll(bank), np.divide(GLANCE_PX, 2)
    pixels_from_unit = affine(half[0] * np.eye(2), (0, 0), half)
    for index in shuffled_forever(len(usable), rng):
        row, side = usable[index], rng.choice([-1, 1])
        small, roll_deg = (
            vary(thumbnail(bank.picture(row)), rng),
            np.nan_to_num(bank.labels[row].roll_deg),
        )
        if rng.random() < CLUTTER_ODDS:
            small = clutter(small, np.zeros((0, 4)), rng)
        angles = side * roll_deg + np.array([0, rng.uniform(-1, 1) * sampler.rotation_deg])
        angles = np.hstack([angles, rng.laplace(0, NEARLY_LEVEL_DEG, 3)])
        shift, log_scale = (
            rng.uniform(-most, most, (5, 2)) * (np.arange(5) == 1)[:, None]
            for most in (sampler.translation, sampler.scale)
        )
        thetas = compose(*map(torch.from_numpy, (shift, -np.radians(angles), np.exp(log_scale))))
        for theta, is_detail in zip(thetas, np.arange(5) > 1, strict=True):
            centre = (rng.uniform((0.25, 0.2), (0.75, 0.7)) if is_detail else 0.5) * np.array(
                THUMBNAIL_PX
            )
            scale = 1 / half[0] if is_detail else 2 / THUMBNAIL_PX[0]
            level_from_small = affine(np.diag([side * scale, scale]) @ turn(roll_deg), centre)
            yield (
                cut(small, pixels_from_unit @ theta.numpy() @ level_from_small, GLANCE_PX),
                theta.float(),
            )


def train_rustan(
    localiser: Localiser,
    bank: Bank,
    sampler: Sampler,
    device: torch.device,
    rng: np.random.Generator,
) -> None:
    optimiser = Optimiser(localiser.to(device), sampler)
    for batch in optimiser.batches("rustan", rng, lambda: distortions(bank, sampler, rng)):
        pictures, thetas = zip(*batch, strict=True)
        distorted, theta_true = (
            as_tensor(np.stack(pictures), device),
            torch.stack(thetas).to(device),
        )
        with mixed_precision(device):
            theta_predicted = localiser(distorted)
        # The image term needs no colour or fine detail. Both its sides lack the same corners.
        small = F.avg_pool2d(distorted[:, 1:2].contiguous(), 4)
        theta_loss, image_loss = rustan_losses(
            theta_true, theta_predicted, resample(small, theta_true), small
        )
        optimiser.step(sampler.theta_weight * theta_loss + sampler.image_weight * image_loss)
    localiser.eval()
