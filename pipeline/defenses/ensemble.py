"""The proactive defense: a weighted mean of the members' class probabilities."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn


def combine(member_logits: Sequence[Tensor], weights: Sequence[float]) -> Tensor:
    """The log of that mean: the same decision, and logits that can be attacked."""
    log_probabilities = torch.stack([logits.float().log_softmax(1) for logits in member_logits])
    shares = log_probabilities.new_tensor(weights) / sum(weights)
    return (log_probabilities + shares.log()[:, None, None]).logsumexp(0)


class Ensemble(nn.Module):
    def __init__(self, members: Sequence[nn.Module], weights: Sequence[float]):
        super().__init__()
        self.members, self.weights = nn.ModuleList(members), list(weights)

    def forward(self, images: Tensor) -> Tensor:
        return combine([member(images) for member in self.members], self.weights)
