"""Two detectors that need no adversarial example: Feature Squeezing, and Deep Neural Rejection."""

from collections.abc import Sequence

import cv2
import numpy as np
import torch
from sklearn.svm import SVC
from torch import Tensor, nn
from torch.nn import functional as F

from pipeline.defenses.layer_scores import squared_distances
from pipeline.recognition.classifier import device_of, run_on, to_pixels, to_unit
from pipeline.recognition.features import logits_and_features
from pipeline.store.shards import Pixels
from pipeline.store.work import thread_map

# From Xu et al. (2018), for ImageNet: bits kept; and non-local means' strength, patch and search.
BITS, DENOISING = 5, (4, 3, 11)
LATE_LAYERS, LAYERS, FOLDS = 3, 6, 3


def _denoised(image: Pixels) -> np.ndarray:
    channels_last = np.ascontiguousarray(image.transpose(1, 2, 0))
    return np.atleast_3d(cv2.fastNlMeansDenoising(channels_last, None, *DENOISING)).transpose(
        2, 0, 1
    )


def squeezed(images: Tensor) -> list[Tensor]:
    """Gradients pass straight through what has none, so that an attacker is not misled."""
    levels, plain = 2**BITS - 1, images.detach()
    smooth = to_unit(np.stack(list(thread_map(_denoised, to_pixels(plain)))), images.device)
    padded = F.pad(images, (1, 0, 1, 0), mode="replicate")
    quads = torch.stack(
        [
            padded[..., y:, x:][..., : images.shape[2], : images.shape[3]]
            for y in (0, 1)
            for x in (0, 1)
        ]
    )
    return [
        images + ((plain * levels).round() / levels - plain),
        quads.topk(2, dim=0).values[1],  # Of the two middle values the upper, as in SciPy.
        images + (smooth - plain),
    ]


class Squeezing(nn.Module):
    """How far any squeezer moves any network's probabilities."""

    def __init__(self, networks: Sequence[nn.Module]):
        super().__init__()
        self.networks = nn.ModuleList(networks)

    def forward(self, images: Tensor) -> Tensor:
        copies, shifts = torch.cat([images, *squeezed(images)]), []
        for network in self.networks:
            votes = network(copies).softmax(1).unflatten(0, (-1, len(images)))
            shifts.append((votes[1:] - votes[0]).abs().sum(2).amax(0))
        return torch.stack(shifts).amax(0)


class Svm(nn.Module):
    """One RBF machine for each class against the rest, in torch so that it has gradients."""

    def __init__(self, points: Tensor, labels: Tensor, class_count: int, cost: float):
        super().__init__()
        self.origin = nn.Buffer(points.mean(0))
        self.points = nn.Buffer(points - self.origin)
        self.gamma = 1 / float(self.points.square().sum(1).mean() + 1e-12)
        kernel = self._kernel(points).double().numpy()
        weight, bias = np.zeros((class_count, len(points))), np.full(class_count, -1.0)
        for label in labels.unique().tolist() if len(labels.unique()) > 1 else ():
            fitted = SVC(C=cost, kernel="precomputed").fit(kernel, (labels == label).numpy())
            weight[label, fitted.support_], bias[label] = fitted.dual_coef_[0], fitted.intercept_[0]
        self.weight, self.bias = (nn.Buffer(torch.tensor(x).float()) for x in (weight, bias))

    def _kernel(self, points: Tensor) -> Tensor:
        return (-self.gamma * squared_distances(points - self.origin, self.points)).exp()

    def forward(self, points: Tensor) -> Tensor:
        return F.linear(self._kernel(points), self.weight, self.bias)


class Rejection(nn.Module):
    """Sotgiu et al. (2020): machines on late layers, and one on their scores. Higher when no class
    claims the image.
    """

    def __init__(self, networks: Sequence[nn.Module], pixels: Pixels, labels: Tensor):
        super().__init__()
        self.networks, device = nn.ModuleList(networks), device_of(networks[0])
        with torch.no_grad():
            widths = [each.shape[1] for each in self._features(to_unit(pixels[:1], device))]
        layers = run_on(lambda x: torch.cat(self._features(x), 1), pixels, device).split(widths, 1)
        class_count, folds = int(labels.max()) + 1, labels.argsort(stable=True).argsort() % FOLDS
        held_out = torch.zeros(len(labels), len(layers), class_count)
        for number, features in enumerate(layers):
            for is_out in (folds == fold for fold in folds.unique()):
                machine = Svm(features[~is_out], labels[~is_out], class_count, 10)
                held_out[is_out, number] = machine(features[is_out])
        self.by_layer = nn.ModuleList(Svm(each, labels, class_count, 10) for each in layers)
        self.combiner = Svm(held_out.flatten(1), labels, class_count, 1)
        self.to(device)

    def _features(self, images: Tensor) -> list[Tensor]:
        return [
            features
            for network in self.networks
            for features in logits_and_features(network, images, LAYERS)[1][-LATE_LAYERS:]
        ]

    def forward(self, images: Tensor) -> Tensor:
        pairs = zip(self.by_layer, self._features(images), strict=True)
        return -self.combiner(torch.cat([machine(each) for machine, each in pairs], 1)).amax(1)
