"""A classifier and its detector as one module, in which a network that both need runs once."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from pipeline.defenses.detector import Detector
from pipeline.defenses.ensemble import combine
from pipeline.recognition.classifier import Classifier


class Guarded(nn.Module):
    def __init__(self, members: Sequence[nn.Module], weights: Sequence[float], detector: Detector):
        super().__init__()
        self.members, self.weights, self.detector = nn.ModuleList(members), list(weights), detector
        self.watched = nn.ModuleList(detector.signals.networks)

    def bodies(self) -> list[nn.Module]:
        return [each.network for each in self.modules() if isinstance(each, Classifier)]

    def forward(self, images: Tensor) -> Tensor:
        """(n, classes + 1): the probabilities, then a score that is positive for an attack."""
        signals, logits = self.detector.signals.read(images)
        known = dict(zip(self.watched, logits, strict=True))
        votes = [known[member] if member in known else member(images) for member in self.members]
        score = self.detector.from_signals(signals)
        return torch.cat([combine(votes, self.weights).exp().clamp(max=1), score[:, None]], 1)
