"""Parts that the landing networks share, and how the chain calls them."""

from collections.abc import Iterable
from functools import lru_cache

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torch.nn.utils.fusion import fuse_conv_bn_eval

from pipeline.geometry.earth import Floats
from pipeline.recognition.precision import has_bfloat16
from pipeline.store.shards import Pixels
from pipeline.store.work import is_one_of_many

CELL_PX, NEIGHBOURHOOD_PX = 8, 40
CONTRAST_FLOOR, EVEN_CONTRAST = 0.015, 0.15
# By class: in other blocks, a BatchNorm of the same name does not follow the convolution.
CONVS_AND_NORMS = {
    **dict.fromkeys(["Block", "Conv", "ConvNormAct"], ("conv", "bn")),
    **dict.fromkeys(["MobileNetV3Features", "EfficientNetFeatures"], ("conv_stem", "bn1")),
    "ConvBnAct": ("conv", "bn1"),
}


def as_tensor(pictures: Pixels, device: torch.device) -> Tensor:
    """(n, height, width, 3) bytes to (n, 3, height, width) in [0, 1], channels last."""
    return torch.from_numpy(np.ascontiguousarray(pictures)).to(device).permute(0, 3, 1, 2) / 255


def as_pixels(images: Tensor) -> Tensor:
    """The inverse of `as_tensor`."""
    return (255 * images).add_(0.5).clamp_(0, 255).permute(0, 2, 3, 1).to(torch.uint8).contiguous()


@lru_cache(64)
@torch.inference_mode(False)  # Training may meet a size that the chain has cached.
def _smoothing(side_px: int, device: torch.device) -> tuple[Tensor, Tensor]:
    """Along one axis, pixels to the means round coarse cells, and back. Faster than pooling."""
    centres = torch.arange(CELL_PX / 2, side_px, CELL_PX, device=device)
    apart = (torch.arange(side_px, device=device) + 0.5 - centres[:, None]).abs()
    near, between = (apart < NEIGHBOURHOOD_PX / 2).float(), (CELL_PX - apart.T).clamp(min=0)
    return near / near.sum(1, keepdim=True), between / between.sum(1, keepdim=True)


def even_contrast(images: Tensor) -> Tensor:
    """Keep each neighbourhood's mean colour, and bring its detail to one strength.

    Haze, dusk and a dirty windscreen scale the detail, so this undoes much of them, and much of
    the difference between rendered and real frames.
    """
    with torch.autocast(images.device.type, enabled=False):
        planes = images.contiguous()
        # An exported graph must make them for each size that it meets.
        smoothing = _smoothing.__wrapped__ if torch.onnx.is_in_onnx_export() else _smoothing
        (down, rows), (across, columns) = (
            smoothing(side, images.device) for side in images.shape[2:]
        )
        mean = rows @ (down @ planes @ across.T) @ columns.T
        detail = planes - mean
        strength = down @ detail.abs().mean(1, keepdim=True) @ across.T
        gain = rows @ (EVEN_CONTRAST / (strength + CONTRAST_FLOOR)) @ columns.T
        return torch.addcmul(mean, detail, gain).contiguous(memory_format=torch.channels_last)


class Block(nn.Module):
    def __init__(self, inputs: int, outputs: int, stride: int, dilation: int = 1):
        super().__init__()
        self.conv, self.bn = (
            nn.Conv2d(inputs, outputs, 3, stride, dilation, dilation, bias=False),
            nn.BatchNorm2d(outputs),
        )

    def forward(self, x: Tensor) -> Tensor:
        return F.relu(self.bn(self.conv(x)))


def plain_cnn(widths_and_strides: Iterable[tuple[int, int]], inputs: int = 3) -> nn.Sequential:
    blocks = []
    for width, stride in widths_and_strides:
        blocks.append(Block(inputs, width, stride))
        inputs = width
    return nn.Sequential(*blocks)


def fold_norms(network: nn.Module) -> list[nn.Conv2d]:
    """Merges each block's BatchNorm into its convolution, in place; returns those."""
    folded = []
    for block in network.modules():
        first, second = CONVS_AND_NORMS.get(type(block).__name__, ("", ""))
        conv, norm = getattr(block, first, None), getattr(block, second, None)
        if isinstance(conv, nn.Conv2d) and isinstance(norm, nn.BatchNorm2d):
            folded.append(fuse_conv_bn_eval(conv, norm))
            setattr(block, first, folded[-1])
            # timm's BatchNorm also holds the activation.
            setattr(block, second, getattr(norm, "act", nn.Identity()))
    return folded


class Runner:
    """A finished network as the chain calls it: bytes in, numbers out. It takes over the module."""

    def __init__(self, network: nn.Module, device: torch.device, *, is_exact: bool = False):
        self.halves = has_bfloat16(device) and not is_exact
        self.network, self.device = network.eval().requires_grad_(False), device
        for conv in fold_norms(network):
            conv.to(torch.bfloat16 if self.halves else torch.float32)  # Once, not at every call.
        network.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]

    @torch.inference_mode()
    def __call__(self, pictures: Pixels) -> Floats:
        if is_one_of_many() and torch.get_num_threads() > 1:
            torch.set_num_threads(1)  # For this thread alone.
        # Not `mixed_precision`, which also sets flags that all threads share.
        with torch.autocast(self.device.type, torch.bfloat16, self.halves):
            return self.network(as_tensor(pictures, self.device)).cpu().numpy()
