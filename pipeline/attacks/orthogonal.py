"""Orthogonal PGD (Bryniarski et al., 2022): fooling a classifier and its guard at once."""

from collections.abc import Callable

import torch
from torch import Tensor, nn

from pipeline.attacks.budget import Budget, per_image, steepest
from pipeline.attacks.run import attack
from pipeline.attacks.victim import Victim, log_odds_of_error, margin

MIN_LEAD = 0.05


def without(vector: Tensor, other: Tensor) -> Tensor:
    """Each image's `vector`, less its part along `other`."""
    unit = steepest(other, "l2")
    return vector - (vector * unit).sum((1, 2, 3), keepdim=True) * unit


@torch.no_grad()
def orthogonal_pgd(
    model: nn.Module,
    guard: Callable[[Tensor], Tensor],
    clean: Tensor,
    labels: Tensor,
    budget: Budget,
    steps: int,
) -> tuple[Tensor, Tensor]:
    """Of each image, the misclassified 8-bit copy that `guard` scores lowest, and that score.

    Where none is found the score is infinite. It starts from a confident mistake: a guard's own
    gradients can be poor, and such mistakes often pass as they are.
    """
    victim = Victim(model, model)
    position = attack(model, clean, labels, "apgd", norm=budget.norm, eps=budget.eps, steps=20)
    best, lowest = position.clone(), clean.new_full((len(clean),), torch.inf)
    for step in range(steps + 1):
        seen = budget.stored(clean, position)
        logits, to_fool = victim.gradient(seen, labels, log_odds_of_error)
        with torch.enable_grad():
            inputs = seen.detach().requires_grad_()
            suspicion = guard(inputs)
            total = suspicion.sum() + 0 * inputs.sum()  # A guard may have no gradient at all.
            to_hide = -torch.autograd.grad(total, inputs)[0].nan_to_num(0, 0, 0)
        is_fooled = margin(logits, labels) > MIN_LEAD
        is_better = is_fooled & (suspicion < lowest)
        best[is_better], lowest[is_better] = seen[is_better], suspicion[is_better]
        direction = without(to_hide, to_fool).where(per_image(is_fooled), without(to_fool, to_hide))
        step_size = budget.eps * (0.05 + 0.3 * (1 - step / steps))
        position = budget.project(clean, position + step_size * steepest(direction, budget.norm))
    return best, lowest
