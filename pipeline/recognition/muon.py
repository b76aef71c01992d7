"""Muon (Jordan et al., 2024): momentum, with each kernel's update made nearly orthogonal.

torch's own always computes in bfloat16, which makes a step 100 times slower on a CPU without it.
"""

import math
from collections import defaultdict
from collections.abc import Iterable

import torch
from torch import Tensor

MOMENTUM = 0.95
# Each round takes a singular value s to s * (a + b s^2 + c s^4), with Jordan's a, b and c.
COEFFICIENTS, ROUNDS = (3.4445, -4.7750, 2.0315), 5
# Scaled to the size of AdamW's updates, so that one rate serves both (Liu et al., 2025).
UPDATE_RMS = 0.2


def _factor(gram: Tensor) -> Tensor:
    a, b, c = COEFFICIENTS
    factor = torch.baddbmm(gram, gram, gram, beta=b, alpha=c)
    factor.diagonal(dim1=1, dim2=2).add_(a)
    return factor


def orthogonalized(matrices: Tensor) -> Tensor:
    """Newton-Schulz on (n, rows, columns) float32 matrices.

    The rounds work on the small Gram matrix, which takes 2.7 times fewer operations for a 3 x 3
    kernel than rounds on the matrix itself.
    """
    if matrices.shape[1] > matrices.shape[2]:
        return orthogonalized(matrices.mT).mT
    matrices = matrices / matrices.norm(dim=(1, 2), keepdim=True).clamp(min=1e-7)
    gram = matrices @ matrices.mT
    product = factor = _factor(gram)
    for _ in range(ROUNDS - 1):
        gram = factor @ gram @ factor.mT
        factor = _factor(gram)
        product = factor @ product
    return product @ matrices


class Muon(torch.optim.Optimizer):
    """For convolutions' kernels; those of one shape are orthogonalized together."""

    def __init__(self, kernels: Iterable[Tensor], lr: float, weight_decay: float):
        super().__init__(kernels, {"lr": lr, "weight_decay": weight_decay})

    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]
        (group,) = self.param_groups
        by_shape: dict[torch.Size, dict[Tensor, Tensor]] = defaultdict(dict)
        for kernel in group["params"]:
            if kernel.grad is not None:
                if not self.state[kernel]:
                    self.state[kernel]["velocity"] = torch.zeros_like(kernel)
                velocity = self.state[kernel]["velocity"].lerp_(kernel.grad, 1 - MOMENTUM)
                ahead = kernel.grad.lerp(velocity, MOMENTUM)  # Nesterov's.
                by_shape[kernel.shape][kernel] = ahead.permute(0, 2, 3, 1)  # As memory has it.
        for alike in by_shape.values():
            stacked = torch.stack(list(alike.values()))
            with torch.autocast(stacked.device.type, enabled=False):
                updates = orthogonalized(stacked.flatten(2))
            rate = group["lr"] * UPDATE_RMS * math.sqrt(max(updates.shape[1:]))
            for kernel, update in zip(alike, updates.reshape_as(stacked), strict=True):
                kernel.mul_(1 - group["lr"] * group["weight_decay"])
                kernel.sub_(update.permute(0, 3, 1, 2), alpha=rate)
