"""The last step of the attacks that seek the smallest distance: an 8-bit image that works."""

import torch
from torch import Tensor

from pipeline.attacks.budget import bisect, per_image, to_8_bit
from pipeline.attacks.victim import Victim

TRIM_ROUNDS = 5
GROWTHS = (1, 1.01, 1.03, 1.07, 1.15, 1.3, 1.6, 2.2, 4)


def trim(victim: Victim, clean: Tensor, labels: Tensor, change: Tensor, lead: float = 0) -> Tensor:
    """The image at the shortest share of `change`, from half up, that fools the original model."""

    def works(scale: Tensor) -> Tensor:
        return victim.margin(to_8_bit(clean.addcmul(per_image(scale), change)), labels) > lead

    whole = clean.new_ones(len(clean))
    shortened = change * per_image(bisect(works, whole / 2, whole, TRIM_ROUNDS))
    result = settle(victim, clean, labels, shortened, lead)
    # The misclassified region can be a thin sheet, which lengthening steps over.
    missed = per_image((result == clean).flatten(1).all(1))
    return settle(victim, clean, labels, change * missed, lead).where(missed, result)


def settle(
    victim: Victim, clean: Tensor, labels: Tensor, change: Tensor, lead: float = 0
) -> Tensor:
    """Lengthen `change` until its 8-bit image fools the original model; else give up on it.

    A point found right on the boundary usually falls back when it is rounded.
    """
    result = to_8_bit(clean)
    pending = change.flatten(1).any(1)
    for growth in GROWTHS:
        if not pending.any():
            break
        images = to_8_bit(torch.add(clean, change, alpha=growth))
        worked = victim.fooled(images, labels, among=pending, lead=lead)
        result[worked] = images[worked]
        pending &= ~worked
    return result
