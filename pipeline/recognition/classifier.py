"""A classifier from [0, 1] images to logits, with its preprocessing inside."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.utils.flop_counter import FlopCounterMode

from pipeline.recognition.zoo import build_network, look_up
from pipeline.store.errors import InputError
from pipeline.store.shards import Pixels
from pipeline.store.weights import read_weights, write_weights

BATCH_SIZE = 32


@dataclass(frozen=True)
class Blueprint:
    """All that is needed to rebuild a classifier around its weights."""

    architecture: str
    classes: list[str]
    shape: list[int]
    """Channels, height and width of the images that it takes."""
    input_px: int
    """The size that the network sees, after resizing inside the model."""
    fit: dict[str, Any] = field(default_factory=dict)
    """The rule by which ingest made such images from files."""


class Classifier(nn.Module):
    """Normalising inside the model keeps attack budgets in pixel units."""

    mean: Tensor
    std: Tensor

    def __init__(self, blueprint: Blueprint, pretrained: Mapping[str, Tensor] | None = None):
        super().__init__()
        architecture = look_up(blueprint.architecture)
        self.blueprint = blueprint
        self.network = build_network(
            architecture, len(blueprint.classes), blueprint.input_px, pretrained or {}
        )
        self.register_buffer("mean", torch.tensor(architecture.mean).view(1, -1, 1, 1))
        self.register_buffer("std", torch.tensor(architecture.std).view(1, -1, 1, 1))

    def forward(self, images: Tensor) -> Tensor:
        size = (self.blueprint.input_px, self.blueprint.input_px)
        if images.shape[-2:] != size:
            images = F.interpolate(
                images, size, mode="bilinear", antialias=images.shape[-1] > 1.5 * size[0]
            )
        normalised = (images - self.mean) / self.std  # Also widens a grey image to three channels.
        logits: Tensor = self.network(normalised.contiguous(memory_format=torch.channels_last))
        return logits


def new_classifier(blueprint: Blueprint, pretrained: Mapping[str, Tensor]) -> Classifier:
    """A model to train, once it has shown that it can take images of this size."""
    try:
        model = Classifier(blueprint, pretrained).eval()
        with torch.no_grad():
            model(torch.zeros(1, *blueprint.shape))
    except (RuntimeError, AssertionError, ValueError) as error:
        raise InputError(
            f"{blueprint.architecture} does not work at {blueprint.input_px} px; "
            f"set `input_px` to a size that it takes, such as 224 ({error})"
        ) from error
    return model


def save_classifier(path: Path, model: Classifier) -> None:
    write_weights(path, model.state_dict(), asdict(model.blueprint))


def load_classifier(path: Path, device: torch.device) -> Classifier:
    tensors, facts = read_weights(path)
    model = Classifier(Blueprint(**facts))
    model.load_state_dict(tensors)
    model.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
    return model.eval().requires_grad_(False)


def device_of(model: nn.Module) -> torch.device:
    return next(model.parameters()).device


def to_unit(pixels: Pixels, device: torch.device) -> Tensor:
    return torch.from_numpy(np.array(pixels)).to(device).float() / 255


def to_pixels(images: Tensor) -> Pixels:
    return (images * 255).round().to(torch.uint8).cpu().numpy()


def batches(count: int, size: int = BATCH_SIZE) -> Iterator[slice]:
    return (slice(start, start + size) for start in range(0, count, size))


@torch.no_grad()
def run_on(function: Callable[[Tensor], Tensor], pixels: Pixels, device: torch.device) -> Tensor:
    """`function` over 8-bit images, a batch at a time; the results are on the CPU."""
    return torch.cat(
        [function(to_unit(pixels[rows], device)).cpu() for rows in batches(len(pixels))]
    )


def logits_of(model: nn.Module, pixels: Pixels) -> Tensor:
    """The float32 verdict on stored images, which every reported figure rests on."""
    return run_on(model, pixels, device_of(model))


def parameter_count(model: nn.Module) -> int:
    return sum(parameter.numel() for parameter in model.parameters())


def flops_per_image(model: Classifier) -> int:
    """A multiply-add counts as two operations."""
    # The counter cannot see inside fused attention, which an input that needs a gradient avoids.
    image = torch.zeros(1, *model.blueprint.shape, device=device_of(model), requires_grad=True)
    with sdpa_kernel(SDPBackend.MATH), FlopCounterMode(display=False) as counter:
        model(image)
    return int(counter.get_total_flops())
