"""Hidden features of any classifier, from the same forward pass as its logits."""

from collections.abc import Iterator

import torch
from torch import Tensor, nn


def blocks(module: nn.Module) -> Iterator[nn.Module]:
    """What the model stacks: residual blocks in a CNN, encoder blocks in a ViT."""
    is_stack = isinstance(module, nn.Sequential | nn.ModuleList)
    for child in module.children():
        if is_stack and not isinstance(child, nn.Sequential | nn.ModuleList):
            yield child
        else:
            yield from blocks(child)


def _pooled(activation: Tensor) -> Tensor:
    """One value per channel: the mean over positions or tokens."""
    if activation.ndim == 4 and activation.shape[2] == activation.shape[3]:
        return activation.mean((2, 3))
    return activation.unsqueeze(1).flatten(1, -2).mean(1)


def logits_and_features(
    model: nn.Module, images: Tensor, layers: int
) -> tuple[Tensor, list[Tensor]]:
    """Features (n, width) after `layers - 1` evenly spaced blocks, then the head's input."""
    hidden: list[Tensor] = []
    head_input: list[Tensor] = []

    def after_block(_module: nn.Module, _inputs: object, output: object) -> None:
        if isinstance(output, Tensor) and output.ndim > 2:
            hidden.append(_pooled(output.float()))

    def before_layer(_module: nn.Module, inputs: tuple[Tensor, ...]) -> None:
        head_input[:] = inputs[:1]

    hooks = [block.register_forward_hook(after_block) for block in blocks(model)]
    hooks += [
        layer.register_forward_pre_hook(before_layer)
        for layer in model.modules()
        if isinstance(layer, nn.Linear | nn.Conv2d)
    ]
    try:
        logits = model(images)
    finally:
        for hook in hooks:
            hook.remove()
    last = _pooled(head_input[0].float())
    hidden = hidden or [last]
    # Not the last block, which in a CNN pools to the head's input.
    picks = torch.linspace(0, len(hidden) - 1, layers)[:-1].round().int().tolist()
    return logits, [*(hidden[pick] for pick in picks), last]
