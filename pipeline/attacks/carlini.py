"""Carlini and Wagner (2017): Adam on the logit margin, inside a search for the least distance.

In L-inf the search is over the radius, in whole grey levels, and clipping to that radius stands in
for the paper's penalty on the pixels beyond it. In L2 it is over the margin's weight.
"""

import torch
from torch import Tensor

from pipeline.attacks.boundary import trim
from pipeline.attacks.budget import LEVEL, TINY, length, per_image, to_8_bit
from pipeline.attacks.settings import AttackSettings
from pipeline.attacks.victim import Victim, margin

DEFAULT_STEPS = 20
MAX_SEARCHES = 16  # Enough to double up to 255 levels and bisect back.
L2_WEIGHT_TOLERANCE = 1.5
BETAS = (0.5, 0.9)  # Short memories, for runs of tens of steps and not thousands.


def carlini_wagner(
    victim: Victim, clean: Tensor, labels: Tensor, settings: AttackSettings
) -> Tensor:
    is_linf = settings.norm == "linf"
    if is_linf:
        strength = clean.new_ones(len(clean))
    else:
        # The weight at which a linear model's optimum lies on the boundary.
        logits, gradient = victim.gradient(clean, labels, margin)
        gap = (settings.confidence - margin(logits, labels)).abs()
        strength = 2 * gap / (length(gradient, "l2") ** 2 + TINY)
    too_weak, enough = torch.zeros_like(strength), torch.full_like(strength, torch.inf)
    best, best_distance = torch.zeros_like(clean), enough.clone()
    rows = torch.arange(len(clean), device=clean.device)

    for _ in range(MAX_SEARCHES):
        change, distance = _optimise(victim, clean[rows], labels[rows], strength[rows], settings)
        closer = distance < best_distance[rows]
        best[rows[closer]], best_distance[rows[closer]] = change[closer], distance[closer]
        worked, failed = rows[distance.isfinite()], rows[~distance.isfinite()]
        enough[worked], too_weak[failed] = strength[worked], strength[failed]
        strength = torch.where(enough.isfinite(), (too_weak + enough) / 2, 2 * strength)
        if is_linf:
            strength = strength.floor().clamp(max=int(255 * (settings.eps or 1) + 0.01))
            (rows,) = (strength > too_weak).nonzero(as_tuple=True)
        else:
            (rows,) = (enough > L2_WEIGHT_TOLERANCE * too_weak).nonzero(as_tuple=True)
        if not len(rows):
            break
    if is_linf:
        return to_8_bit(clean + best)
    return trim(victim, clean, labels, best, settings.confidence)


def _optimise(
    victim: Victim, clean: Tensor, labels: Tensor, strength: Tensor, settings: AttackSettings
) -> tuple[Tensor, Tensor]:
    """The smallest change that worked at this strength, and its size (infinite if none did)."""
    steps, is_linf = settings.steps or DEFAULT_STEPS, settings.norm == "linf"
    best, best_distance = torch.zeros_like(clean), torch.full_like(strength, torch.inf)
    change, mean, square = (torch.zeros_like(clean) for _ in range(3))
    rows = torch.arange(len(clean), device=clean.device)
    strength = per_image(strength)
    rate = strength * LEVEL

    for step in range(steps + 1):
        seen = to_8_bit(clean + change)
        logits, gradient = victim.gradient(seen, labels, margin)
        works = margin(logits, labels) > settings.confidence
        if is_linf:
            works = victim.fooled(seen, labels, among=works, lead=settings.confidence)
            power = gradient**2
        else:
            gradient = strength * per_image(~works) * gradient - 2 * change
            # One second moment for the image: Adam's usual one would move all pixels alike.
            power = gradient.square().mean((1, 2, 3), keepdim=True)
            rate = rate if step else power.sqrt() / 4  # Half the way to a linear model's optimum.
        distance = length(seen - clean, settings.norm)
        closer = works & (distance < best_distance[rows])
        best[rows[closer]], best_distance[rows[closer]] = change[closer], distance[closer]

        mean.lerp_(gradient, 1 - BETAS[0])
        square.lerp_(power, 1 - BETAS[1])
        spread = (square / (1 - BETAS[1] ** (step + 1))).sqrt_()
        decayed = (settings.step_size or rate) * (1 - step / (steps + 1))
        change += decayed * mean / (1 - BETAS[0] ** (step + 1)) / (spread + TINY)
        if is_linf:
            change.clamp_(-strength * LEVEL, strength * LEVEL)
        change.clamp_(-clean, 1 - clean)

        if is_linf and works.any():  # Nothing more to gain at this radius.
            state = rows, clean, labels, change, mean, square, rate, strength
            rows, clean, labels, change, mean, square, rate, strength = (t[~works] for t in state)
            if not len(rows):
                break
    return best, best_distance
