"""How unusual one layer's features are beside those of clean training images."""

import math
from typing import Self

import torch
from torch import Tensor, nn

SCORES = ("lid", "kde", "mahalanobis")
MIN_SQUARED_DISTANCE = 1e-12
LEAST_RADIUS_SHARE = 0.2


def squared_distances(points: Tensor, others: Tensor) -> Tensor:
    squared = points.square().sum(1, keepdim=True) - 2 * points @ others.T + others.square().sum(1)
    return squared.clamp(min=MIN_SQUARED_DISTANCE)


def log_sum_exp(values: Tensor) -> Tensor:
    """Over the last axis. Written out, since ONNX Runtime's own overflows beside an infinity."""
    largest = values.detach().amax(-1, keepdim=True)
    return (values - largest).exp().sum(-1).log() + largest[..., 0]


def shrunk_covariance(centred: Tensor) -> Tensor:
    """Ledoit and Wolf's estimate: there are often fewer images than features."""
    count, width = centred.shape
    sample = centred.T @ centred / count
    target = torch.eye(width).to(sample) * sample.trace() / width
    noise = (centred.square().sum(1).square().mean() - sample.square().sum()) / count
    shrinkage = (noise / (sample - target).square().sum()).nan_to_num(1).clamp(1e-6, 1)
    return sample.lerp(target, shrinkage)


class LayerScores(nn.Module):
    """LID, KDE and Mahalanobis scores; differentiable, and higher when more suspicious."""

    origin: Tensor
    bank: Tensor
    bank_labels: Tensor
    bandwidth: Tensor
    whitening: Tensor
    class_means: Tensor

    def __init__(self, fitted: dict[str, Tensor], neighbours: int):
        super().__init__()
        for name, tensor in fitted.items():
            self.register_buffer(name, tensor)
        self.neighbours = min(neighbours, len(self.bank))

    @classmethod
    def fit(cls, features: Tensor, labels: Tensor, neighbours: int) -> Self:
        """`labels` must hold every class."""
        # Centred, or a large common offset would swamp float32 distances.
        origin = features.double().mean(0)
        bank = features.double() - origin
        means = torch.stack([bank[labels == label].mean(0) for label in labels.unique()])
        covariance = shrunk_covariance(bank - means[labels])
        variances, axes = torch.linalg.eigh(covariance)
        whitening = axes * variances.clamp(min=MIN_SQUARED_DISTANCE).rsqrt()
        nearest = squared_distances(bank, bank).fill_diagonal_(math.inf).amin(1)
        fitted = {
            "origin": origin,
            "bank": bank,
            "bandwidth": nearest.median().sqrt() / 2,
            "whitening": whitening,
            "class_means": means @ whitening,
        }
        return cls({**{k: v.float() for k, v in fitted.items()}, "bank_labels": labels}, neighbours)

    def forward(self, features: Tensor, predicted: Tensor) -> Tensor:
        """(n, 3), in the order of SCORES."""
        centred = features - self.origin
        squared = squared_distances(centred, self.bank)

        # A reference image's distance to itself is rounding noise, which the logarithm would show.
        nearest = squared.topk(self.neighbours, largest=False).values
        log_radii = nearest.maximum((LEAST_RADIUS_SHARE * self.bandwidth) ** 2).log() / 2
        lid = 1 / (log_radii[:, -1:] - log_radii).mean(1).clamp(min=1e-6)

        same_class = self.bank_labels == predicted[:, None]
        kernels = (-squared / (2 * self.bandwidth**2)).masked_fill(~same_class, -math.inf)
        negative_log_density = same_class.float().sum(1).log() - log_sum_exp(kernels)

        mahalanobis = squared_distances(centred @ self.whitening, self.class_means).amin(1) / 2
        return torch.stack([lid, negative_log_density, mahalanobis], 1)
