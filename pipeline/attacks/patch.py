"""One printed patch that fools a classifier wherever it lies, and in any light."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from pipeline.attacks.budget import Budget, to_8_bit
from pipeline.attacks.gradient import climb
from pipeline.attacks.tuning import tune
from pipeline.attacks.victim import log_odds_of_error

ANY_COLOUR = Budget("linf", 1)
SCALES, GAINS = (0.8, 1.2), (0.7, 1.2)
BATCH_SIZE = 16
# An image that is well fooled should stop drawing the patch its way.
ENOUGH_LOG_ODDS = 3.0


def placed(patch: Tensor, images: Tensor, area: float) -> Tensor:
    """The patch (1, channels, side, side) on about that share of each image, wholly inside it."""
    scale, angle, gain, x, y = torch.rand(5, len(images)).to(images.device)
    half = math.sqrt(area) * (SCALES[0] + scale * (SCALES[1] - SCALES[0]))
    cos, sin = (2 * math.pi * angle).cos(), (2 * math.pi * angle).sin()
    room = (1 - half * (cos.abs() + sin.abs())).clamp(min=0)
    patch_from_image = torch.stack([cos, sin, -sin, cos], 1).view(-1, 2, 2) / half[:, None, None]
    centre = torch.stack([room * (2 * x - 1), room * (2 * y - 1)], 1)[..., None]
    theta = torch.cat([patch_from_image, -patch_from_image @ centre], 2)
    lit = (patch * (GAINS[0] + gain * (GAINS[1] - GAINS[0])).view(-1, 1, 1, 1)).clamp(0, 1)
    grid = F.affine_grid(theta, list(images.shape), align_corners=False)
    with_cover = torch.cat([lit, torch.ones_like(lit[:, :1])], 1)
    warped = F.grid_sample(with_cover, grid, align_corners=False)
    return (images * (1 - warped[:, -1:]) + warped[:, :-1]).clamp(0, 1)


def random_patch(images: Tensor, area: float) -> Tensor:
    """The control: as many pixels as it covers, each of a random colour."""
    side = max(2, round(math.sqrt(area) * images.shape[3]))
    return to_8_bit(torch.rand(1, images.shape[1], side, side)).to(images.device)


@torch.no_grad()
def train_patch(
    model: nn.Module, images: Tensor, labels: Tensor, area: float, steps: int
) -> Tensor:
    """Draws on torch's global seed."""
    fast = tune(model, images[:2], model(images[:2]), bfloat16=True)

    def errors(patch: Tensor) -> Tensor:
        rows = torch.randint(len(images), (BATCH_SIZE,))
        log_odds = log_odds_of_error(fast(placed(patch, images[rows], area)), labels[rows])
        return 0 * patch.sum() - F.softplus(ENOUGH_LOG_ODDS - log_odds)  # It may have no gradient.

    start = random_patch(images, area)
    options = {"step_size": min(0.25, 8 / steps), "momentum": 0.9}
    return to_8_bit(climb(errors, start, ANY_COLOUR, steps, start=start, **options))
