"""The proactive defense: a weighted mean of the members' class probabilities."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

EM_ROUNDS = 200
ATTACK_TEMPERATURE = 4


def combine(member_logits: Sequence[Tensor], weights: Sequence[float]) -> Tensor:
    """The log of that mean: the same decision, and logits that can be attacked."""
    log_probabilities = torch.stack([logits.float().log_softmax(1) for logits in member_logits])
    shares = log_probabilities.new_tensor(weights) / sum(weights)
    return (log_probabilities + shares.log()[:, None, None]).logsumexp(0)


def learned_weights(member_logits: Sequence[Tensor], labels: Tensor, shares: Tensor) -> list[float]:
    """The weights under which the labels are likeliest, by EM. Each image counts its share."""
    chances = torch.stack(
        [each.double().softmax(1)[range(len(labels)), labels] for each in member_logits]
    )
    weights = chances.new_ones(len(chances), 1)
    for _ in range(EM_ROUNDS):
        credit = weights * (chances + 1e-12)
        weights = (credit / credit.sum(0) * shares).sum(1, keepdim=True) / shares.sum()
    return weights[:, 0].clamp(min=1e-6).tolist()


class Ensemble(nn.Module):
    def __init__(self, members: Sequence[nn.Module], weights: Sequence[float]):
        super().__init__()
        self.members, self.weights = nn.ModuleList(members), list(weights)

    def forward(self, images: Tensor) -> Tensor:
        """The answer is exact, but an attack gets the gradient of a softer vote.

        The true one all but ignores a confident member, so an attack would stall at a tie with it,
        and the ensemble would seem far more robust than it is.
        """
        votes = [member(images) for member in self.members]
        exact = combine(votes, self.weights)
        if self.training or not images.requires_grad or len(votes) == 1:
            return exact
        softened = [vote.float() / ATTACK_TEMPERATURE for vote in votes]
        soft = ATTACK_TEMPERATURE * combine(softened, self.weights)
        return exact.detach() + (soft - soft.detach())
