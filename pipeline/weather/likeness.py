"""FID, KID and IS, by torchmetrics, on a timm network's features."""

import warnings
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torchmetrics.image.fid import FrechetInceptionDistance
from torchmetrics.image.inception import InceptionScore
from torchmetrics.image.kid import KernelInceptionDistance

from pipeline.landing.layers import as_tensor
from pipeline.metrics.estimates import jackknife
from pipeline.recognition.precision import mixed_precision
from pipeline.recognition.zoo import build_network, look_up
from pipeline.store.results import Estimate
from pipeline.store.shards import Pixels
from pipeline.weather.scenes import shrunk

INPUT_PX, IMAGENET_CLASSES, FOLDS = 299, 1000, 5


class Describer:
    """A picture's pooled features, and its logits."""

    def __init__(self, name: str, weights: Mapping[str, Tensor], device: torch.device):
        torch.manual_seed(0)
        self.architecture, self.device = look_up(name), device
        self.network = build_network(self.architecture, IMAGENET_CLASSES, INPUT_PX, weights)
        self.network.to(device, memory_format=torch.channels_last).eval()  # type: ignore[call-overload]

    @torch.no_grad()
    def __call__(self, picture: Pixels) -> tuple[Tensor, Tensor]:
        image = as_tensor(shrunk(picture, (INPUT_PX, INPUT_PX))[None], self.device)
        mean, std = (
            image.new_tensor(x)[:, None, None]
            for x in (self.architecture.mean, self.architecture.std)
        )
        network: Any = self.network
        with mixed_precision(self.device):
            maps = network.forward_features((image - mean) / std)
            parts = network.forward_head(maps, pre_logits=True), network.forward_head(maps)
        return parts[0][0].float().cpu(), parts[1][0].float().cpu()


class _Given(nn.Module):
    """Stands for the metrics' own network: what they are handed is features already."""

    def __init__(self, width: int):
        super().__init__()
        self.num_features = width

    def forward(self, features: Tensor) -> Tensor:
        return features


def frechet_distance(true: Tensor, made: Tensor) -> float:
    # Both sets lie in a space no wider than their count. Distances are the same there, and quick.
    both = torch.cat([true, made]).double()
    points = both @ torch.linalg.qr(both.T).Q if len(both) < both.shape[1] else both
    metric = FrechetInceptionDistance(_Given(points.shape[1]))
    metric.update(points[: len(true)], real=True)
    metric.update(points[len(true) :], real=False)
    return float(metric.compute())


def kernel_distance(true: Tensor, made: Tensor) -> float:
    metric = KernelInceptionDistance(_Given(0), subsets=1, subset_size=min(len(true), len(made)))
    metric.update(true.double(), real=True)
    metric.update(made.double(), real=False)
    return float(metric.compute()[0])


def inception_score(logits: Tensor) -> float:
    metric = InceptionScore(_Given(0), splits=1)
    metric.update(logits)
    return float(metric.compute()[0])


def likeness(
    true: Tensor, made: Tensor, made_logits: Tensor, groups: tuple[Sequence[str], Sequence[str]]
) -> dict[str, Estimate]:
    """Intervals come from leaving out a fifth of each set's airports in turn."""
    true_folds, made_folds = (np.unique(each, return_inverse=True)[1] % FOLDS for each in groups)
    count = min(true_folds.max(), made_folds.max()) + 1
    subsets = [(true_folds != fold, made_folds != fold) for fold in range(-1, count * (count > 1))]
    subsets = [pair for pair in subsets if min(pair[0].sum(), pair[1].sum()) >= 2]
    torch.manual_seed(0)
    with warnings.catch_warnings(action="ignore"):  # Of memory, and of one split's deviation.
        figures = {
            "fid": [frechet_distance(true[a], made[b]) for a, b in subsets],
            "kid": [kernel_distance(true[a], made[b]) for a, b in subsets],
            "is": [inception_score(made_logits[b]) for _, b in subsets],
        }
    return {name: jackknife(values, len(made)) for name, values in figures.items() if values}
