"""FGSM, BIM, PGD and APGD: one loop of projected gradient ascent."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import torch
from torch import Tensor, nn

from pipeline.attacks.budget import TINY, Budget, per_image, steepest
from pipeline.attacks.settings import AttackSettings
from pipeline.attacks.victim import (
    Victim,
    likeliest_rivals,
    log_odds_of_error,
    margin,
    targeted_dlr,
)

LOSSES = {"ce": log_odds_of_error, "margin": margin, "dlr": targeted_dlr}
DEFAULT_STEPS = 25
# From "Reliable evaluation of adversarial robustness with an ensemble of diverse
# parameter-free attacks" (Croce and Hein, 2020).
APGD_INERTIA = 0.25
APGD_MIN_GAIN_SHARE = 0.75
# Training raises the budget over this share of its steps, or a model can collapse to one answer.
RAMP_SHARE = 0.15


def fgsm(victim: Victim, clean: Tensor, labels: Tensor, settings: AttackSettings) -> Tensor:
    return ascend(
        victim, clean, labels, settings, start=clean, steps=1, step_size=settings.budget.eps
    )


def bim(victim: Victim, clean: Tensor, labels: Tensor, settings: AttackSettings) -> Tensor:
    return ascend(victim, clean, labels, settings, start=clean)


def pgd(victim: Victim, clean: Tensor, labels: Tensor, settings: AttackSettings) -> Tensor:
    return ascend(victim, clean, labels, settings, start=settings.budget.random_point(clean))


def apgd(victim: Victim, clean: Tensor, labels: Tensor, settings: AttackSettings) -> Tensor:
    start, step_size = settings.budget.random_point(clean), 2 * settings.budget.eps
    return ascend(victim, clean, labels, settings, start=start, step_size=step_size, adapts=True)


def ascend(
    victim: Victim,
    clean: Tensor,
    labels: Tensor,
    settings: AttackSettings,
    *,
    start: Tensor,
    steps: int | None = None,
    step_size: float | None = None,
    adapts: bool = False,
) -> Tensor:
    """Returns, for each image, the iterate that is most wrongly classified.

    The position is continuous, so that small steps add up, but the model only ever sees it
    rounded to 8 bits: what is scored is what will be stored.
    """
    budget, loss = settings.budget, LOSSES[settings.loss]
    steps = steps or settings.steps or DEFAULT_STEPS
    step_size = settings.step_size or step_size or budget.step_size(steps)
    result = torch.empty_like(clean)
    best_margin = clean.new_full((len(clean),), -torch.inf)
    rows = torch.arange(len(clean), device=clean.device)  # The images still under attack.
    position, aims = start, labels
    if settings.loss == "dlr":
        targets = likeliest_rivals(victim.logits(clean), labels, settings.rival)[:, -1]
        aims = torch.stack([labels, targets], 1)
    schedule = _ApgdSchedule(start, step_size, steps) if adapts else None

    for step in range(steps + 1):
        seen = budget.stored(clean, position)
        if step == steps == 1 and not settings.stop_early:
            return seen  # A single step leaves nothing to choose between.
        if step < steps:
            logits, gradient = victim.gradient(seen, aims, loss)
        else:
            logits = victim.logits(seen)
        lead = margin(logits, labels)
        done = victim.fooled(seen, labels, among=(lead > 0) & bool(settings.stop_early))
        better = done | ~(lead < best_margin[rows])
        result[rows[better]], best_margin[rows[better]] = seen[better], lead[better]
        if step == steps or done.all():
            break

        direction = steepest(gradient, budget.norm)
        if schedule is None:
            position = budget.project(clean, position.add(direction, alpha=step_size))
        else:
            position, direction = schedule.review(step, position, direction, loss(logits, aims))
            ahead = budget.project(
                clean, position.addcmul(per_image(schedule.step_size), direction)
            )
            position = budget.project(clean, schedule.with_inertia(step, position, ahead))
        if done.any():
            state = rows, clean, labels, aims, position
            rows, clean, labels, aims, position = (t[~done] for t in state)
            if schedule is not None:
                schedule.keep(~done)
    return result


@contextmanager
def searching(model: nn.Module) -> Iterator[None]:
    """For an attack within training: BatchNorm's statistics are left alone, and nothing is kept
    for the weights' gradients.
    """
    learning = [weight for weight in model.parameters() if weight.requires_grad]
    model.eval().requires_grad_(False)
    try:
        yield
    finally:
        model.train()
        for weight in learning:
            weight.requires_grad_()


def climb(
    objective: Callable[[Tensor], Tensor],
    clean: Tensor,
    budget: Budget,
    steps: int,
    *,
    start: Tensor | None = None,
    step_size: float | None = None,
    momentum: float = 0,
) -> Tensor:
    """The bare steps, on any objective: for training, patches and detectors, where no class is to
    be fooled or no iterate to be judged. From a random point unless `start` is given.
    """
    position = budget.random_point(clean) if start is None else start
    velocity = torch.zeros_like(clean)
    for _ in range(steps):
        with torch.enable_grad():
            inputs = position.detach().requires_grad_()
            (gradient,) = torch.autograd.grad(objective(inputs).sum(), inputs)
        if momentum:
            size = gradient.abs().mean((1, 2, 3), keepdim=True) + TINY
            gradient = velocity = momentum * velocity + gradient / size
        direction = steepest(gradient.nan_to_num(0, 0, 0), budget.norm)
        position = budget.project(
            clean, position.add(direction, alpha=step_size or budget.step_size(steps))
        )
    return position


def _checkpoints(steps: int) -> dict[int, int]:
    """The steps at which APGD reviews its step size, each with the steps since the last."""
    points: dict[int, int] = {}
    reached, share = 0, 0.22
    while reached < steps:
        gap = math.ceil(share * steps)
        reached += gap
        points[reached] = gap
        share = max(share - 0.03, 0.06)
    return points


class _ApgdSchedule:
    """Halves an image's step, and goes back to its best point, when progress stalls."""

    def __init__(self, start: Tensor, step_size: float, steps: int):
        lowest = start.new_full((len(start),), -torch.inf)
        self.checkpoints = _checkpoints(steps)
        self.step_size = torch.full_like(lowest, step_size)
        self.previous = self.best_position = self.best_direction = start
        self.last_loss = self.best_loss = self.best_loss_at_review = lowest
        self.gains = torch.full_like(lowest, -1)  # The first loss is no gain.
        self.just_halved = torch.ones_like(lowest, dtype=torch.bool)

    def review(
        self, step: int, position: Tensor, direction: Tensor, loss: Tensor
    ) -> tuple[Tensor, Tensor]:
        """Note this step's loss; returns the point to go on from, and its direction."""
        self.gains, self.last_loss = self.gains + (loss > self.last_loss), loss
        record = per_image(loss > self.best_loss)
        self.best_position = position.where(record, self.best_position)
        self.best_direction = direction.where(record, self.best_direction)
        self.best_loss = self.best_loss.maximum(loss)
        if step not in self.checkpoints:
            return position, direction
        oscillates = self.gains < APGD_MIN_GAIN_SHARE * self.checkpoints[step]
        stalled = oscillates | (~self.just_halved & (self.best_loss <= self.best_loss_at_review))
        self.step_size = self.step_size / (1 + stalled)
        self.just_halved, self.best_loss_at_review = stalled, self.best_loss
        self.gains = torch.zeros_like(self.gains)
        back = per_image(stalled)
        return self.best_position.where(back, position), self.best_direction.where(back, direction)

    def with_inertia(self, step: int, position: Tensor, ahead: Tensor) -> Tensor:
        coasting, self.previous = 2 * position - self.previous, position
        return ahead.lerp(coasting, APGD_INERTIA) if step else ahead

    def keep(self, rows: Tensor) -> None:
        vars(self).update({k: v[rows] for k, v in vars(self).items() if isinstance(v, Tensor)})
