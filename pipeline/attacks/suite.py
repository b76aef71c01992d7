"""The worst case for each image over several attacks, and the signs of masked gradients."""

from collections.abc import Iterator
from typing import Any

import torch
from torch import Tensor, nn

from pipeline.attacks.run import attack
from pipeline.attacks.victim import Victim, log_odds_of_error
from pipeline.store.params import Count, Settings, Whole

CLEAN, GRADIENT, SQUARE = "none", "apgd", "square"
# With this much room an image can be made plain grey, so no honest accuracy is left.
UNBOUNDED_EPS, UNBOUNDED_STEPS = 0.5, 20


class Effort(Settings):
    steps: Count = 60
    """Of APGD on the cross-entropy. Each targeted run takes half as many."""
    rivals: Whole = 9
    queries: Count = 1000


def _rounds(effort: Effort, class_count: int) -> Iterator[tuple[str, dict[str, Any]]]:
    # Most images fall at once, and a short run halves its steps sooner.
    yield GRADIENT, {"steps": max(1, effort.steps // 6)}
    yield GRADIENT, {"steps": effort.steps}
    for rival in range(1, min(effort.rivals, class_count - 1) + 1):
        # An unlikely class is seldom the nearest.
        steps = effort.steps // (2 if rival <= 3 else 4)
        yield GRADIENT, {"steps": max(1, steps), "loss": "dlr", "rival": rival}
    yield SQUARE, {"steps": effort.queries}


def _is_right(model: nn.Module, images: Tensor, labels: Tensor) -> Tensor:
    return Victim(model, model).logits(images).argmax(1) == labels


def worst_case(
    model: nn.Module,
    images: Tensor,
    labels: Tensor,
    effort: Effort,
    *,
    seed: int = 0,
    has_gradients: bool = True,
    **budget: Any,
) -> tuple[Tensor, dict[str, Tensor]]:
    """The worst copy of each image, and which images stand after no attack, APGD, and Square too.

    Each round attacks only the images that still stand.
    """
    worst, standing = images.clone(), _is_right(model, images, labels)
    stood = {CLEAN: standing.clone()}
    class_count = Victim(model, model).logits(images[:1]).shape[1]
    for number, (method, settings) in enumerate(_rounds(effort, class_count)):
        if len(rows := standing.nonzero()[:, 0]) and (has_gradients or method == SQUARE):
            options = {"seed": 100 * seed + number, "stop_early": True, **budget, **settings}
            worst[rows] = attack(model, images[rows], labels[rows], method, **options)
            standing[rows] = _is_right(model, worst[rows], labels[rows])
        stood[method] = standing.clone()
    return worst, stood


def masking_probes(
    model: nn.Module, images: Tensor, labels: Tensor, **budget: Any
) -> dict[str, Tensor]:
    """For each image, whether it shows what an honest model's would not."""
    victim = Victim(model, model)
    logits, gradient = victim.gradient(images, labels, log_odds_of_error)
    one, many = (
        _is_right(model, attack(model, images, labels, method, **budget, **more), labels)
        for method, more in (("fgsm", {}), ("pgd", {"steps": 10, "stop_early": True}))
    )
    unbounded = attack(
        model, images, labels, "apgd", eps=UNBOUNDED_EPS, steps=UNBOUNDED_STEPS, stop_early=True
    )
    first, second = victim.logits(images), victim.logits(images)
    return {
        "zero_gradient": ~gradient.flatten(1).any(1),
        "one_step_wins": many & ~one,
        "stands_unbounded": _is_right(model, unbounded, labels),
        "varies": ~torch.isclose(first, second, atol=1e-4 * float(logits.abs().max())).all(1),
    }
