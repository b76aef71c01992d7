"""The reactive defense: a score that is positive when an image should be flagged."""

import math
from collections.abc import Mapping, Sequence
from typing import Self

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from pipeline.attacks.budget import Budget, length, per_image, steepest
from pipeline.defenses.layer_scores import log_sum_exp
from pipeline.defenses.signals import Signals


def mean_log_odds(log_odds: Tensor) -> Tensor:
    """(n, members) to (n,): the log-odds of the mean probability, which does not saturate."""
    # Not logsigmoid, which ONNX takes in two steps that do saturate.
    return log_sum_exp(-F.softplus(-log_odds)) - log_sum_exp(-F.softplus(log_odds))


class Detector(nn.Module):
    """Images to the log-odds of an attack, less the alarm's threshold. All of it is torch."""

    weight: Tensor
    bias: Tensor
    threshold: Tensor

    def __init__(self, signals: Signals, weight: Tensor, bias: Tensor, threshold: Tensor):
        super().__init__()
        self.signals = signals
        for name, tensor in (("weight", weight), ("bias", bias), ("threshold", threshold)):
            self.register_buffer(name, tensor.to(signals.probe_noise))

    @classmethod
    def from_tensors(
        cls,
        networks: Sequence[nn.Module],
        tensors: Mapping[str, Tensor],
        *,
        layers: int,
        neighbours: int,
    ) -> Self:
        """The inverse of `state_dict`."""
        inner = {name.removeprefix("signals."): tensor for name, tensor in tensors.items()}
        signals = Signals.from_tensors(networks, inner, layers=layers, neighbours=neighbours)
        return cls(signals, tensors["weight"], tensors["bias"], tensors["threshold"])

    def from_signals(self, signals: Tensor) -> Tensor:
        return (
            mean_log_odds(F.linear(signals.to(self.weight), self.weight, self.bias))
            - self.threshold
        )

    def forward(self, images: Tensor) -> Tensor:
        return self.from_signals(self.signals(images))


def noisy_copies(clean: Tensor, adversarial: Tensor) -> Tensor:
    """Harmless 8-bit images with as much Gaussian noise as each attack added."""
    # Scaled before it is rounded: plain rounding would erase noise weaker than a grey level.
    sizes = length(adversarial - clean, "l2")
    noise = per_image(sizes) * steepest(torch.randn_like(clean), "l2")
    return Budget("l2", math.inf).stored(clean, clean + noise)
