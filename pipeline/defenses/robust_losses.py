"""The losses of PGD adversarial training, TRADES, GAL and DVERGE. Each finds its own examples."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import combinations

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torch.nn.attention import SDPBackend, sdpa_kernel

from pipeline.attacks.budget import Budget
from pipeline.attacks.gradient import climb, searching
from pipeline.attacks.victim import log_odds_of_error
from pipeline.recognition.features import blocks
from pipeline.recognition.precision import mixed_precision

TRADES_START_STD = 0.001


@dataclass(frozen=True)
class Lesson:
    images: Tensor
    labels: Tensor
    budget: Budget
    steps: int
    weight: float
    """Of the method's own term, beside the cross-entropy."""


def logits_of(model: nn.Module, images: Tensor) -> Tensor:
    with mixed_precision(images.device):
        return model(images).float()


def _pgd_at(model: nn.Module, lesson: Lesson) -> Tensor:
    def loss(images: Tensor) -> Tensor:
        return F.cross_entropy(logits_of(model, images), lesson.labels)

    with searching(model):
        found = climb(loss, lesson.images, lesson.budget, lesson.steps)
    return (loss(found) + lesson.weight * loss(lesson.images)) if lesson.weight else loss(found)


def divergence(clean_logits: Tensor, logits: Tensor) -> Tensor:
    return F.kl_div(
        logits.log_softmax(1), clean_logits.log_softmax(1), reduction="batchmean", log_target=True
    )


def _trades(model: nn.Module, lesson: Lesson) -> Tensor:
    with searching(model):
        before = logits_of(model, lesson.images)
        found = climb(
            lambda images: divergence(before, logits_of(model, images)),
            lesson.images,
            lesson.budget,
            lesson.steps,
            start=lesson.images + TRADES_START_STD * torch.randn_like(lesson.images),
        )
    # One batch: apart, BatchNorm would give each half statistics that neither meets in service.
    clean, attacked = logits_of(model, torch.cat([lesson.images, found])).chunk(2)
    return F.cross_entropy(clean, lesson.labels) + lesson.weight * divergence(clean, attacked)


def alignment(gradients: Sequence[Tensor]) -> Tensor:
    """GAL: a soft maximum of the cosines between the members' input gradients."""
    units = [F.normalize(gradient.flatten(1), eps=1e-20) for gradient in gradients]
    return torch.stack([(a * b).sum(1) for a, b in combinations(units, 2)]).logsumexp(0).mean()


def gal(members: Sequence[nn.Module], lesson: Lesson) -> Tensor:
    images = lesson.images.detach().requires_grad_()
    with sdpa_kernel(SDPBackend.MATH):  # Fused attention has no second derivative.
        logits = [logits_of(member, images) for member in members]
    # The log-odds' gradient points as the cross-entropy's does, and does not underflow.
    gradients = [
        torch.autograd.grad(
            log_odds_of_error(each, lesson.labels).sum(), images, create_graph=True
        )[0]
        for each in logits
    ]
    errors = torch.stack([F.cross_entropy(each, lesson.labels) for each in logits])
    return errors.mean() + lesson.weight * alignment(gradients)


class _Reached(Exception):
    """Ends a forward pass at the layer that was wanted."""


def features_at(model: nn.Module, layer: nn.Module, images: Tensor) -> Tensor:
    found: list[Tensor] = []

    def keep(_module: nn.Module, _inputs: object, output: Tensor) -> None:
        found.append(output.float())
        raise _Reached

    with layer.register_forward_hook(keep), suppress(_Reached):
        logits_of(model, images)
    return found[0]


def distilled(member: nn.Module, depth: float, lesson: Lesson, donors: Tensor) -> Tensor:
    """Images that look like the lesson's, and carry the donors' features at that depth."""
    stack = list(blocks(member)) or [member]
    layer = stack[int(depth * len(stack))]
    with searching(member):
        wanted = features_at(member, layer, donors)
        return climb(
            lambda images: -F.mse_loss(features_at(member, layer, images), wanted),
            lesson.images,
            lesson.budget,
            lesson.steps,
            start=lesson.images,
            momentum=1,
        )


def dverge(members: Sequence[nn.Module], lesson: Lesson) -> Tensor:
    """Each member learns the true label of what the others take for another image."""
    donors, depth = lesson.images.roll(1, 0), float(torch.rand(()))
    made = [distilled(member, depth, lesson, donors) for member in members]
    losses = []
    for number, member in enumerate(members):
        others = made[:number] + made[number + 1 :]
        logits = logits_of(member, torch.cat(others))
        losses.append(len(others) * F.cross_entropy(logits, lesson.labels.repeat(len(others))))
    return torch.stack(losses).sum()


Loss = Callable[[Sequence[nn.Module], Lesson], Tensor]


def _each_alone(loss: Callable[[nn.Module, Lesson], Tensor]) -> Loss:
    return lambda members, lesson: torch.stack([loss(each, lesson) for each in members]).sum()


# Each method's loss, and its authors' weight.
LOSSES: dict[str, tuple[Loss, float]] = {
    "pgd_at": (_each_alone(_pgd_at), 0),
    "trades": (_each_alone(_trades), 6),
    "gal": (gal, 0.5),
    "dverge": (dverge, 0),
}
