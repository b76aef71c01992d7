"""Square Attack (Andriushchenko et al., 2020): random search on the model's scores."""

import bisect
import math

import torch
from torch import Tensor

from pipeline.attacks.budget import TINY, steepest
from pipeline.attacks.settings import AttackSettings
from pipeline.attacks.victim import Victim

DEFAULT_STEPS = 1000
FIRST_AREA_SHARE = 0.8
# The square's area halves as the search passes each of these shares of its steps.
HALVINGS = (0.001, 0.005, 0.02, 0.05, 0.1, 0.2, 0.4, 0.6, 0.8)
# Squeezing that schedule into fewer steps than this would end the useful large squares too soon.
MIN_SCHEDULE = 400


def square(victim: Victim, clean: Tensor, labels: Tensor, settings: AttackSettings) -> Tensor:
    """One query a step, and a square of its own for each image."""
    budget, steps = settings.budget, settings.steps or DEFAULT_STEPS
    first, mutate = (_stripes, _repaint) if budget.norm == "linf" else (_tiles, _move_mass)
    stop_early = settings.stop_early is not False
    height, width = clean.shape[2:]
    result = torch.empty_like(clean)
    rows = torch.arange(len(clean), device=clean.device)
    change, best_margin = first(clean, budget.eps), clean.new_full((len(clean),), -torch.inf)

    for step in range(steps + 1):
        area = FIRST_AREA_SHARE / 2 ** bisect.bisect_left(
            HALVINGS, (step - 1) / max(steps, MIN_SCHEDULE)
        )
        side = max(1, min(round(math.sqrt(area * height * width)), height - 1, width - 1))
        proposal = mutate(change, side, budget.eps) if step else change
        seen = budget.stored(clean, (clean + proposal).clamp_(0, 1))
        lead = victim.margin(seen, labels)
        done = victim.fooled(seen, labels, among=(lead > 0) & stop_early)
        better = done | ~(lead < best_margin)
        change[better], best_margin[better] = proposal[better], lead[better]
        result[rows[better]] = seen[better]
        if done.all():
            break
        if done.any():
            state = rows, clean, labels, change, best_margin
            rows, clean, labels, change, best_margin = (t[~done] for t in state)
    return result


def _signs(like: Tensor, width: int = 1) -> Tensor:
    return torch.randint(2, (*like.shape[:2], 1, width), device=like.device) * 2.0 - 1


def _windows(images: Tensor, corners: list[tuple[int, int]], side: int) -> list[Tensor]:
    """A writable view of one square in each image."""
    return [im[:, y : y + side, x : x + side] for im, (y, x) in zip(images, corners, strict=True)]


def _random_corners(images: Tensor, side: int) -> list[tuple[int, int]]:
    tops, lefts = (
        torch.randint(size - side + 1, (len(images),)).tolist() for size in images.shape[2:]
    )
    return list(zip(tops, lefts, strict=True))


def _stripes(clean: Tensor, eps: float) -> Tensor:
    return (eps * _signs(clean, clean.shape[3])).expand_as(clean).clone()


def _repaint(change: Tensor, side: int, eps: float) -> Tensor:
    tops, lefts = torch.tensor(_random_corners(change, side), device=change.device).T[
        ..., None, None
    ]
    along, proposal = torch.arange(side, device=change.device), change.clone()
    images = torch.arange(len(change), device=change.device)[:, None, None]
    squares = images, slice(None), tops + along[:, None], lefts + along
    colours = eps * _signs(change).permute(0, 2, 3, 1)
    # Painting a square in the colour that it already has would waste the query.
    is_same = (proposal[squares] == colours).all((1, 2, 3), keepdim=True)
    proposal[squares] = colours.where(~is_same, -colours)
    return proposal


def _dipole(side: int, device: torch.device) -> Tensor:
    """Two stepped pyramids of opposite sign, side by side or one above the other; length 1."""

    def pyramid(height: int) -> Tensor:
        y, x = ((torch.arange(n, device=device) - n // 2).abs() for n in (height, side))
        heights = (1 / torch.arange(1, side + 2, device=device) ** 2).flip(0).cumsum(0).flip(0)
        return heights[torch.maximum(y[:, None], x)]

    shape = torch.cat([pyramid(side // 2), -pyramid(side - side // 2)])
    shape /= shape.square().sum().sqrt()
    return shape.T if torch.rand(()) < 0.5 else shape


def _tiles(clean: Tensor, eps: float) -> Tensor:
    height, width = clean.shape[2:]
    side = max(1, min(height, width) // 5)
    change = torch.zeros_like(clean)
    for y in range(height % side // 2, height - side + 1, side):
        for x in range(width % side // 2, width - side + 1, side):
            change[..., y : y + side, x : x + side] = _dipole(side, clean.device) * _signs(clean)
    return eps * steepest(change, "l2")


def _move_mass(change: Tensor, side: int, eps: float) -> Tensor:
    """Empty two squares, and spend all that they held on a dipole in the first."""

    def channel_length(values: Tensor) -> Tensor:
        return values.square().sum((2, 3), keepdim=True).sqrt()

    proposal = change.clone()
    targets = _windows(proposal, _random_corners(change, side), side)
    old = torch.stack(targets)
    for window in targets + _windows(proposal, _random_corners(change, side), side):
        window.zero_()
    freed = (channel_length(change) ** 2 - channel_length(proposal) ** 2).clamp(min=0).sqrt()
    new = _dipole(side, change.device) * _signs(change) + old / (channel_length(old) + TINY)
    for window, values in zip(targets, new * freed / (channel_length(new) + TINY), strict=True):
        window.copy_(values)
    return eps * steepest(proposal, "l2")
