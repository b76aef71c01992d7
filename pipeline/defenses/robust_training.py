"""Training classifiers further, so that they stand an attack."""

import copy
from collections.abc import Sequence
from typing import Literal, Self

import torch
from pydantic import model_validator
from torch import Tensor, nn

from pipeline.attacks import attack
from pipeline.attacks.budget import Budget, Norm
from pipeline.attacks.gradient import RAMP_SHARE
from pipeline.attacks.settings import check_distance
from pipeline.defenses.ensemble import Ensemble
from pipeline.defenses.robust_losses import LOSSES, Lesson
from pipeline.recognition.classifier import device_of, logits_of, to_pixels, to_unit
from pipeline.recognition.optimiser import Optimiser, Schedule
from pipeline.recognition.parallel import Batches
from pipeline.recognition.training import own_batch, shuffled_batches
from pipeline.store.params import Count, NonNegative, Positive
from pipeline.store.shards import Pixels

# Late epochs can overfit the attack, so these shares of the run are candidates too.
CHECKPOINTS = (0.6, 0.8, 1)
CHECK_STEPS = 10
JOINT_METHODS = ("gal", "dverge")


class Hardening(Batches):
    method: Literal["pgd_at", "trades", "gal", "dverge"]
    epochs: Count = 10
    lr: Positive = 2e-3
    optimizer: Literal["muon", "adamw", "sgd"] = "muon"
    norm: Norm = "linf"
    eps: Positive = 4 / 255
    steps: Count = 3
    weight: NonNegative | None = None

    @model_validator(mode="after")
    def _in_pixel_units(self) -> Self:
        check_distance(self.eps, self.norm, "eps")
        return self


def _score(model: nn.Module, pixels: Pixels, labels: Tensor, chosen: Hardening) -> float:
    """Clean and attacked accuracy together."""
    options = {"norm": chosen.norm, "eps": chosen.eps, "steps": CHECK_STEPS, "stop_early": True}
    attacked = attack(model, to_unit(pixels, torch.device("cpu")), labels, "pgd", **options)
    verdicts = [logits_of(model, each).argmax(1) for each in (pixels, to_pixels(attacked))]
    return float((torch.stack(verdicts) == labels).float().mean())


def harden(
    members: Sequence[nn.Module],
    training: tuple[Pixels, Tensor],
    validation: tuple[Pixels, Tensor] | None,
    chosen: Hardening,
    *,
    any_orientation: bool,
) -> None:
    """In place, drawing on torch's global seed. `validation` chooses the checkpoint."""
    (pixels, labels), device = training, device_of(members[0])
    together = Ensemble(members, [1] * len(members)).requires_grad_(True)
    order = shuffled_batches(len(pixels), chosen.batch_size, chosen.epochs)
    schedule = Schedule(steps=len(order), lr=chosen.lr, optimizer=chosen.optimizer)
    # The best so far is a frozen part of the state, so that a resumed run still has it.
    best, best_score = copy.deepcopy(together).requires_grad_(False), torch.tensor(-1.0).to(device)
    state = nn.ModuleList([together, best])
    state.register_buffer("best_score", best_score)
    optimiser, (loss, usual_weight) = Optimiser(state, schedule), LOSSES[chosen.method]
    weight = usual_weight if chosen.weight is None else chosen.weight
    checks = {round(share * len(order)) for share in CHECKPOINTS}
    for taken in optimiser.steps_left(chosen.method, len(order) // chosen.epochs):
        images, truth = own_batch(pixels, labels, order[taken], device, any_orientation)
        step = taken + 1
        budget = Budget(chosen.norm, chosen.eps * min(1, step / (RAMP_SHARE * len(order))))
        optimiser.step(loss(members, Lesson(images, truth, budget, chosen.steps, weight)))
        # The joint methods promise nothing against a direct attack, so it cannot rank them.
        if validation and step in checks and chosen.method not in JOINT_METHODS:
            if (score := _score(together.eval(), *validation, chosen)) >= best_score:
                best_score.fill_(score)
                best.load_state_dict(together.state_dict())
            together.train()
    if best_score >= 0:
        together.load_state_dict(best.state_dict())
    together.eval().requires_grad_(False)
