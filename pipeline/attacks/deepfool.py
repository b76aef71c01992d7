"""DeepFool (Moosavi-Dezfooli et al., 2016): step to the nearest linearised boundary."""

import torch
from torch import Tensor

from pipeline.attacks.boundary import trim
from pipeline.attacks.budget import TINY, Norm, bisect, per_image, steepest, to_8_bit
from pipeline.attacks.settings import AttackSettings
from pipeline.attacks.victim import Victim, likeliest_rivals, margin

DEFAULT_STEPS = 50
OVERSHOOT = 0.02
MIN_CANDIDATES = 2
# The first steps go only part of the way: gradients nearer the boundary point at it more truly,
# which wins back the length that whole grey levels cost.
FIRST_STEP_SHARES = (1 / 3, 1 / 2)


def deepfool(victim: Victim, clean: Tensor, labels: Tensor, settings: AttackSettings) -> Tensor:
    """Each step drops the farther half of the rival classes, since each costs a backward pass."""
    change = torch.zeros_like(clean)
    logits = victim.logits(clean)
    # The true class, then its rivals.
    classes = torch.cat([labels[:, None], likeliest_rivals(logits, labels, settings.candidates)], 1)
    # A share of the whole way, not of the last step, or the iterates would stall on the boundary.
    overshoot = OVERSHOOT * margin(logits, labels).abs()
    rows = torch.arange(len(clean), device=clean.device)

    steps = settings.steps or DEFAULT_STEPS
    for share in [*FIRST_STEP_SHARES[: steps - 1], *[1] * steps][:steps]:
        position = clean[rows] + change[rows]
        logits, gradients = victim.gradients(to_8_bit(position), classes, _leads)
        gaps = share * (overshoot[rows, None] - _leads(logits, classes))  # (images, rivals)
        slopes = torch.linalg.vector_norm(gradients, 1 if settings.norm == "linf" else 2, (2, 3, 4))
        distances, order = (gaps / (slopes + TINY)).sort(1)
        nearest = torch.arange(len(rows)), order[:, 0]
        step = _step_on_grid(
            position, gradients[nearest], gaps[nearest], distances[:, 0], settings.norm
        )
        change[rows] = (position + step).clamp_(0, 1) - clean[rows]

        kept = order[:, : max(MIN_CANDIDATES, order.shape[1] // 2)]
        classes = torch.cat([classes[:, :1], classes[:, 1:].gather(1, kept)], 1)
        seen = to_8_bit(clean[rows] + change[rows])
        crossed = victim.fooled(seen, labels[rows], among=victim.margin(seen, labels[rows]) > 0)
        going = ~crossed & (slopes[nearest] > 0)
        rows, classes = rows[going], classes[going]
        if not len(rows):
            break
    return trim(victim, clean, labels, change)


def _leads(logits: Tensor, classes: Tensor) -> Tensor:
    chosen = logits.gather(1, classes)
    return chosen[:, 1:] - chosen[:, :1]


def _step_on_grid(
    position: Tensor, gradient: Tensor, gap: Tensor, distance: Tensor, norm: Norm
) -> Tensor:
    """DeepFool's step, stretched until it closes `gap` after rounding and clipping too."""
    step = per_image(distance.clamp(0, position[0].numel())) * steepest(gradient, norm)
    goal = gap + (to_8_bit(position) * gradient).sum((1, 2, 3))

    def closes(log_stretch: Tensor) -> Tensor:
        moved = to_8_bit(position.addcmul(per_image(log_stretch.exp2()), step))
        return moved.mul_(gradient).sum((1, 2, 3)) >= goal

    zero = torch.zeros_like(gap)
    return step * per_image(bisect(closes, zero - 1, zero + 7, rounds=8).exp2())
