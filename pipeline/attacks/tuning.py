"""A faster copy of any model for input gradients and queries, checked against the original."""

import copy
from collections import Counter
from contextlib import suppress
from functools import partial

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torch.nn.utils.fusion import fuse_conv_bn_weights

from pipeline.recognition.classifier import parameter_count
from pipeline.recognition.precision import has_bfloat16, mixed_precision, speed_up_depthwise

# Below this size a model spends its time in Python, and tuning would cost more than it saves.
MIN_PARAMETERS = 200_000
# The largest error in a logit, as a share of the logits' spread, that a copy may show.
FLOAT32_TOLERANCE = 1e-3
BFLOAT16_TOLERANCE = 0.05


class Tuned(nn.Module):
    def __init__(self, model: nn.Module, *, bfloat16: bool):
        super().__init__()
        self.model, self.is_halved = model, bfloat16

    def forward(self, images: Tensor) -> Tensor:
        with mixed_precision(images.device, enabled=self.is_halved):
            logits: Tensor = self.model(images.contiguous(memory_format=torch.channels_last))
        return logits.float()


@torch.no_grad()
def tune(model: nn.Module, probe: Tensor, expected: Tensor, *, bfloat16: bool) -> nn.Module:
    """The fastest variant of `model`, in eval mode, that still gives `expected` on `probe`."""
    if parameter_count(model) < MIN_PARAMETERS:
        return model
    spread = (expected.amax(1) - expected.amin(1)).mean()

    def agrees(variant: nn.Module, tolerance: float) -> bool:
        return bool((variant(probe) - expected).abs().max() <= tolerance * spread)

    for halved in (True, False) if bfloat16 and has_bfloat16(probe.device) else (False,):
        for rewritten in (True, False):
            # A user's model may not survive copying, casting or another memory layout.
            with suppress(RuntimeError, TypeError, AttributeError):
                variant = _sharing_weights(model)
                heads = _rewrite_and_find_heads(
                    variant, probe, expected.shape[1], rewrite=rewritten
                )
                if rewritten and not agrees(variant, FLOAT32_TOLERANCE):
                    continue  # Something else reads a convolution's output before its norm.
                tuned = Tuned(_cast(variant, heads, bfloat16=halved), bfloat16=halved).eval()
                if agrees(tuned, BFLOAT16_TOLERANCE if halved else FLOAT32_TOLERANCE):
                    return tuned
    return model


def _sharing_weights(model: nn.Module) -> nn.Module:
    """A frozen copy whose parameters are new objects over the same memory."""
    frozen = {id(p): nn.Parameter(p.detach(), requires_grad=False) for p in model.parameters()}
    return copy.deepcopy(model, frozen)


def _rewrite_and_find_heads(
    model: nn.Module, probe: Tensor, class_count: int, *, rewrite: bool
) -> list[nn.Linear]:
    """Watch one forward pass; merge BatchNorms into their convolutions, and speed up the stem."""
    calls: list[tuple[nn.Module, Tensor, Tensor]] = []

    def record(module: nn.Module, inputs: tuple[Tensor, ...], output: Tensor) -> None:
        calls.extend((module, first, output) for first in inputs[:1])

    watched = [m for m in model.modules() if isinstance(m, nn.Conv2d | nn.BatchNorm2d | nn.Linear)]
    hooks = [module.register_forward_hook(record) for module in watched]
    model(probe[:1])
    for hook in hooks:
        hook.remove()

    uses = Counter(module for module, _, _ in calls)
    maker = {id(out): m for m, _, out in calls if isinstance(m, nn.Conv2d) and uses[m] == 1}
    names = {module: name for name, module in model.named_modules()}
    for norm, given, _ in calls if rewrite else []:
        if not isinstance(norm, nn.BatchNorm2d) or uses[norm] > 1 or id(given) not in maker:
            continue
        if norm.running_mean is not None and norm.running_var is not None:
            conv = maker[id(given)]
            conv.weight, conv.bias = fuse_conv_bn_weights(
                conv.weight,
                conv.bias,
                norm.running_mean,
                norm.running_var,
                norm.eps,
                norm.weight,
                norm.bias,
            )
            # timm keeps the activation inside its norm layers.
            model.set_submodule(names[norm], getattr(norm, "act", nn.Identity()))
    for layer in uses if rewrite else []:
        if type(layer) is nn.Conv2d and _is_strided_stem(layer):
            model.set_submodule(names[layer], _SpaceToDepthConv(layer))
    return [m for m, _, out in calls if type(m) is nn.Linear and out.shape == (1, class_count)]


def _is_strided_stem(layer: nn.Conv2d) -> bool:
    return (
        layer.in_channels <= 4
        and layer.stride[0] == layer.stride[1] > 1
        and (layer.groups, layer.dilation, layer.padding_mode) == (1, (1, 1), "zeros")
        and not isinstance(layer.padding, str)
    )


class _SpaceToDepthConv(nn.Module):
    """A strided convolution as an unstrided one over blocks of pixels.

    With three input channels the usual backward pass leaves most vector lanes idle.
    """

    def __init__(self, conv: nn.Conv2d):
        super().__init__()
        self.stride, self.kernel, self.bias = conv.stride[0], conv.kernel_size, conv.bias
        self.padding = [int(side) for side in conv.padding]
        whole_blocks = F.pad(
            conv.weight, [0, -self.kernel[1] % self.stride, 0, -self.kernel[0] % self.stride]
        )
        self.weight = nn.Parameter(
            F.pixel_unshuffle(whole_blocks, self.stride), requires_grad=False
        )

    def forward(self, images: Tensor) -> Tensor:
        margins = []
        for axis in (1, 0):
            size, before = images.shape[2 + axis], self.padding[axis]
            blocks = (size + 2 * before - self.kernel[axis]) // self.stride + self.weight.shape[
                2 + axis
            ]
            margins += [before, blocks * self.stride - size - before]
        padded = F.pad(images.to(self.weight.dtype), margins)
        return F.conv2d(F.pixel_unshuffle(padded, self.stride), self.weight, self.bias)


def _cast(model: nn.Module, heads: list[nn.Linear], *, bfloat16: bool) -> nn.Module:
    """Buffers and heads stay float32: 8 bits cannot hold a grey level or a narrow lead."""
    exact = {id(parameter) for head in heads for parameter in head.parameters()}
    for parameter in model.parameters():
        halve = bfloat16 and id(parameter) not in exact and parameter.is_floating_point()
        parameter.data = parameter.data.to(
            torch.bfloat16 if halve else parameter.dtype,
            memory_format=torch.channels_last if parameter.ndim == 4 else torch.preserve_format,
        )
    speed_up_depthwise(model)
    for head in heads:
        head.forward = partial(_float32_linear, head)  # type: ignore[method-assign]
    return model


def _float32_linear(layer: nn.Linear, features: Tensor) -> Tensor:
    with torch.autocast(features.device.type, enabled=False):
        return F.linear(features.float(), layer.weight, layer.bias)
