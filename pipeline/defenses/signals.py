"""Everything that a detector of adversarial images sees of an image, as one vector."""

from collections.abc import Mapping, Sequence
from typing import Self

import torch
from torch import Tensor, nn

from pipeline.defenses.layer_scores import SCORES, LayerScores
from pipeline.recognition.classifier import batches, device_of, to_unit
from pipeline.recognition.features import logits_and_features
from pipeline.store.shards import Pixels

PROBE_NOISE_STD = 4 / 255
FLOOR = 1e-3  # Keeps logarithms of margins and shifts finite.


class Signals(nn.Module):
    """Columns: each network's scores, by score and then by layer; after those, the behaviour.

    Behaviour is each network's logit margin and its sensitivity to noise, both sorted, since any
    of the networks may be the one under attack; and how far the networks disagree.
    """

    probe_noise: Tensor

    def __init__(
        self,
        networks: Sequence[nn.Module],
        scores: Sequence[Sequence[LayerScores]],
        probe_noise: Tensor,
    ):
        super().__init__()
        self.networks = list(networks)  # A plain list: their weights are stored elsewhere.
        self.layers = len(scores[0])
        self.scores = nn.ModuleList(layer for network in scores for layer in network)
        self.register_buffer("probe_noise", probe_noise)
        self.to(device_of(networks[0]))

    @classmethod
    @torch.no_grad()
    def fit(
        cls,
        networks: Sequence[nn.Module],
        pixels: Pixels,
        labels: Tensor,
        *,
        layers: int,
        neighbours: int,
    ) -> Self:
        scores = []
        for network in networks:
            by_batch = [
                logits_and_features(network, to_unit(pixels[rows], device_of(network)), layers)[1]
                for rows in batches(len(pixels))
            ]
            by_layer = [torch.cat(parts).cpu() for parts in zip(*by_batch, strict=True)]
            scores.append([LayerScores.fit(features, labels, neighbours) for features in by_layer])
        return cls(networks, scores, PROBE_NOISE_STD * torch.randn(pixels.shape[1:]))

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

        def layer(number: int) -> LayerScores:
            prefix = f"scores.{number}."
            own = {k.removeprefix(prefix): v for k, v in tensors.items() if k.startswith(prefix)}
            return LayerScores(own, neighbours)

        scores = [[layer(n * layers + i) for i in range(layers)] for n in range(len(networks))]
        return cls(networks, scores, tensors["probe_noise"])

    def columns(self, network: int, score: str) -> list[int]:
        first = (network * len(SCORES) + SCORES.index(score)) * self.layers
        return list(range(first, first + self.layers))

    def behaviour_columns(self) -> list[int]:
        first = len(self.scores) * len(SCORES)
        return list(range(first, first + 2 * len(self.networks) + 1))

    def forward(self, images: Tensor) -> Tensor:
        return self.read(images)[0]

    def read(self, images: Tensor) -> tuple[Tensor, list[Tensor]]:
        """With each network's logits."""
        both, all_logits = torch.cat([images, (images + self.probe_noise).clamp(0, 1)]), []
        scores, margins, shifts, probabilities = [], [], [], []
        for number, network in enumerate(self.networks):
            outputs, features = logits_and_features(network, both, self.layers)
            logits, when_noisy = outputs.chunk(2)
            all_logits.append(logits)
            by_layer = [
                self.scores[number * self.layers + i](layer.chunk(2)[0], logits.argmax(1))
                for i, layer in enumerate(features)
            ]
            # All three scores have long upper tails, which would dominate a linear model.
            scores.append(torch.stack(by_layer, 2).flatten(1).log1p())
            best_two = logits.topk(2).values
            margins.append(best_two[:, 0] - best_two[:, 1])
            probabilities.append(logits.softmax(1))
            shifts.append((when_noisy.softmax(1) - probabilities[-1]).abs().sum(1))
        votes = torch.stack(probabilities)
        disagreement = (votes - votes.mean(0)).abs().sum(2).mean(0)[:, None]
        ranked = [
            (torch.stack(values, 1).sort(1).values + FLOOR).log() for values in (margins, shifts)
        ]
        return torch.cat([*scores, *ranked, disagreement], 1), all_logits
