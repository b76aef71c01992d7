"""Distances, and the 8-bit images that lie within a distance of an original."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import torch
from torch import Tensor

Norm = Literal["linf", "l2"]

LEVEL = 1 / 255
TINY = 1e-30
# In grey levels: absorbs float32 error in x * 255, and is far too small to matter in an image.
SLACK = 1e-4


def per_image(values: Tensor) -> Tensor:
    """(n,) to (n, 1, 1, 1)."""
    return values.view(-1, 1, 1, 1)


def length(vectors: Tensor, norm: Norm) -> Tensor:
    """The norm over the last three axes."""
    if norm == "linf":
        return vectors.abs().amax((-3, -2, -1))
    return vectors.square().sum((-3, -2, -1)).sqrt()


def steepest(gradient: Tensor, norm: Norm) -> Tensor:
    """The direction of length 1 along which a function with this gradient climbs fastest."""
    if norm == "linf":
        return gradient.sign()
    scaled = gradient / per_image(length(gradient, "linf") + TINY)  # Squares could underflow.
    return scaled / per_image(length(scaled, "l2") + TINY)


def to_8_bit(images: Tensor) -> Tensor:
    return (images * 255).round_().clamp_(0, 255).div_(255)


def bisect(
    holds: Callable[[Tensor], Tensor], fails_at: Tensor, holds_at: Tensor, rounds: int
) -> Tensor:
    """For each image, move `holds_at` towards `fails_at` as far as `holds` stays true."""
    for _ in range(rounds):
        middle = (fails_at + holds_at) / 2
        held = holds(middle)
        holds_at, fails_at = middle.where(held, holds_at), fails_at.where(held, middle)
    return holds_at


@dataclass(frozen=True)
class Budget:
    norm: Norm
    eps: float

    def step_size(self, steps: int) -> float:
        """A quarter of the budget; more where too few such steps would cross it and come back."""
        return self.eps * min(1, max(0.25, 2.5 / steps))

    def contains(self, clean: Tensor, images: Tensor) -> Tensor:
        return length(images - clean, self.norm) <= self.eps + 2 * SLACK * LEVEL

    def project(self, clean: Tensor, images: Tensor) -> Tensor:
        """The nearest point within the budget, clipped to [0, 1]."""
        change = images - clean
        if self.norm == "linf":
            change.clamp_(-self.eps, self.eps)
        else:
            change *= per_image((self.eps / (length(change, "l2") + TINY)).clamp(max=1))
        return change.add_(clean).clamp_(0, 1)

    def random_point(self, clean: Tensor) -> Tensor:
        if self.norm == "linf":
            change = torch.empty_like(clean).uniform_(-self.eps, self.eps)
        else:
            change = self.eps * steepest(torch.randn_like(clean), "l2")
        return change.add_(clean).clamp_(0, 1)

    def stored(self, clean: Tensor, images: Tensor) -> Tensor:
        """8-bit images like `images`, which must be within the budget, and still within it."""
        if self.norm == "linf":
            levels, reach = clean * 255, self.eps * 255 + SLACK
            lowest, highest = (levels - reach).ceil_(), levels.add_(reach).floor_()
            return (images * 255).round_().clamp_(lowest, highest).clamp_(0, 255).div_(255)
        # Plain rounding overshoots a large L2 budget and erases a small one. Scaling first keeps
        # the length, by moving the pixels that matter most a whole level each.
        change = images - clean
        start = length(to_8_bit(clean) - clean, "l2")
        wanted = length(change, "l2").maximum(start).clamp(max=self.eps)

        def scaled(log_scale: Tensor) -> Tensor:
            return to_8_bit(torch.addcmul(clean, per_image(log_scale.exp2()), change))

        def fits(log_scale: Tensor) -> Tensor:
            return length(scaled(log_scale).sub_(clean), "l2") <= wanted

        lowest = torch.full_like(wanted, -4)
        log_scale = bisect(fits, lowest + 8, lowest, rounds=10)
        return scaled(log_scale.where(log_scale > lowest, -torch.inf))
