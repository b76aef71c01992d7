"""timm and torchvision architectures behind one set of calls."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import timm
import torchvision
from torch import Tensor, nn

from pipeline.store.errors import InputError
from pipeline.store.params import nearest

TORCHVISION_PREFIX = "torchvision/"
# These torchvision families work only at the size of their published weights.
FIXED_SIZE_FAMILIES = ("vit_", "maxvit_", "inception_")
FAMILIES_WITH_AUXILIARY_HEADS = ("inception_", "googlenet")


@dataclass(frozen=True)
class Architecture:
    name: str
    is_timm: bool
    mean: tuple[float, ...]
    std: tuple[float, ...]
    required_px: int | None = None
    takes_size: bool = False


def look_up(name: str) -> Architecture:
    """A bare name is timm's if timm has it; `torchvision/NAME` asks for torchvision's."""
    if timm.is_model(name) and not name.startswith(TORCHVISION_PREFIX):
        try:
            config = timm.get_pretrained_cfg(name) or timm.models.PretrainedCfg()
        except RuntimeError:
            tagged = timm.list_pretrained(f"{name.split('.')[0]}.*")
            raise InputError(f"timm has no weights '{name}'; {nearest(name, tagged)}") from None
        return Architecture(name, True, config.mean, config.std, takes_size=config.fixed_input_size)
    bare = name.removeprefix(TORCHVISION_PREFIX)
    if bare not in (known := torchvision.models.list_models(torchvision.models)):
        hint = nearest(name, [*timm.list_models(), *timm.list_pretrained(), *known])
        raise InputError(f"neither timm nor torchvision has '{name}'; {hint}")
    preset = _torchvision_weights(bare).transforms()
    required_px = preset.crop_size[0] if bare.startswith(FIXED_SIZE_FAMILIES) else None
    return Architecture(bare, False, tuple(preset.mean), tuple(preset.std), required_px)


def _torchvision_weights(name: str) -> Any:
    return torchvision.models.get_model_weights(name)["DEFAULT"]


def download_weights(architecture: Architecture) -> Mapping[str, Tensor]:
    try:
        if architecture.is_timm:
            return timm.create_model(architecture.name, pretrained=True).state_dict()
        weights = _torchvision_weights(architecture.name)
        network: nn.Module = torchvision.models.get_model(architecture.name, weights=weights)
        return network.state_dict()
    except Exception as error:  # Each hub client has errors of its own.
        raise InputError(
            f"the weights of {architecture.name} cannot be downloaded ({type(error).__name__}); "
            "name another architecture, or set `pretrained: false` to start from random weights"
        ) from error


def build_network(
    architecture: Architecture, class_count: int, input_px: int, pretrained: Mapping[str, Tensor]
) -> nn.Module:
    """A network with a new head, on `pretrained` weights unless there are none."""
    options: dict[str, Any] = {"num_classes": class_count}
    if architecture.is_timm:
        if architecture.takes_size:
            options["img_size"] = input_px
        if pretrained:
            # timm's own loader resamples position embeddings to the new size.
            overlay = {"state_dict": dict(pretrained), "custom_load": False}
            options |= {"pretrained": True, "pretrained_cfg_overlay": overlay}
        return timm.create_model(architecture.name, **options)
    if architecture.name.startswith(FAMILIES_WITH_AUXILIARY_HEADS):
        options |= {"aux_logits": False, "init_weights": False, "transform_input": True}
    network: nn.Module = torchvision.models.get_model(architecture.name, **options)
    if pretrained:
        own = network.state_dict()
        network.load_state_dict(
            {k: pretrained[k] if pretrained[k].shape == v.shape else v for k, v in own.items()}
        )
    return network
