"""Writing a module as ONNX, with its costly parts in float32, bfloat16 or INT8."""

import copy
import logging
import warnings
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import torch
from torch import Tensor, nn
from torch.utils._pytree import tree_map_only

from pipeline.landing.layers import fold_norms
from pipeline.onboard.runtimes import Precision, onnxruntime_library

INPUT, OUTPUT, OPSET = "pictures", "output", 18
Parts = Callable[[Any], Sequence[nn.Module]]
"""Of a network, those that may lose precision. What scales pixels or places corners may not."""


class FromBytes(nn.Module):
    """The file takes 8-bit pictures (n, height, width, channels), as callers have them."""

    def __init__(self, network: nn.Module):
        super().__init__()
        self.network = network

    def forward(self, pictures: Tensor) -> Tensor:
        return self.network(pictures.permute(0, 3, 1, 2).float() / 255)


def _halve(part: nn.Module) -> None:
    part.bfloat16()
    part.register_forward_pre_hook(lambda _, given: tree_map_only(Tensor, Tensor.bfloat16, given))
    part.register_forward_hook(lambda *call: tree_map_only(Tensor, Tensor.float, call[2]))


def _quantise(path: Path, weights: set[str], samples: Iterable[np.ndarray]) -> None:
    """The layers that use these weights, scaled to what the samples make them meet."""
    onnxruntime_library()
    from onnxruntime import quantization

    batches = iter(samples)

    class Reader:
        def get_next(self) -> dict[str, Any] | None:
            return next(({INPUT: np.ascontiguousarray(batch)} for batch in batches), None)

    nodes = [node for node in onnx.load(path).graph.node if weights.intersection(node.input)]
    logging.disable(logging.WARNING)  # It advises on every file.
    try:
        quantization.quantize_static(
            path,
            path,
            Reader(),
            op_types_to_quantize=["Conv"],
            nodes_to_quantize=[node.name for node in nodes],
            per_channel=True,
            activation_type=quantization.QuantType.QUInt8,
        )
    finally:
        logging.disable(logging.NOTSET)


def write_onnx(
    path: Path,
    network: nn.Module,
    costly: Parts,
    samples: Sequence[np.ndarray],
    precision: Precision,
    *,
    any_size: bool = False,
) -> None:
    """`samples` are batches like those that it will be given."""
    own = FromBytes(copy.deepcopy(network).cpu()).eval().requires_grad_(False)
    fold_norms(own)
    parts = costly(own.network)
    for part in parts if precision == "bfloat16" else ():
        _halve(part)
    axes = {0: "n", 1: "height", 2: "width"} if any_size else {0: "n"}
    with warnings.catch_warnings(action="ignore"), torch.no_grad():
        # Tracing takes a second, where the newer exporter takes far longer.
        torch.onnx.export(
            own,
            (torch.from_numpy(samples[0][[0, 0]]),),
            path,
            dynamo=False,
            input_names=[INPUT],
            output_names=[OUTPUT],
            dynamic_axes={INPUT: axes, OUTPUT: {0: "n"}},
            opset_version=OPSET,
        )
    model = onnx.load(path)
    model.graph.output[0].type.tensor_type.ClearField("shape")  # It holds the traced sizes.
    onnx.save(model, path)
    if precision == "int8":
        rough = {weight for part in parts for weight in part.parameters()}
        _quantise(
            path, {name for name, weight in own.named_parameters() if weight in rough}, samples
        )
