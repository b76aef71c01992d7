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
CHEAP_STEPS = ("Add", "Concat", "MaxPool", "Mul", "Relu", "Resize", "Sigmoid", "Split")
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


def _rough_nodes(graph: onnx.GraphProto, exact: set[str]) -> list[str]:
    """The convolutions that use no `exact` weight, and the cheap steps between two of them.

    Left in float32, each of those steps would cost two conversions.
    """
    weights = {each.name for each in graph.initializer} - exact
    convs = {n.name for n in graph.node if n.op_type == "Conv" and n.input[1] in weights}

    def reached(nodes: Iterable[onnx.NodeProto], source: str, target: str) -> set[str]:
        names, values = set(), set[str]()
        for node in nodes:
            is_fed = node.op_type in CHEAP_STEPS and values.intersection(getattr(node, source))
            if node.name in convs or is_fed:
                names.add(node.name)
                values.update(getattr(node, target))
        return names

    after, before = (
        reached(graph.node, "input", "output"),
        reached(graph.node[::-1], "output", "input"),
    )
    return sorted(after & before)


def _quantise(path: Path, exact: set[str], samples: Iterable[np.ndarray]) -> None:
    """Each layer is scaled to what the samples make it meet."""
    onnxruntime_library()
    from onnxruntime import quantization

    batches = iter(samples)

    class Reader:
        def get_next(self) -> dict[str, Any] | None:
            return next(({INPUT: np.ascontiguousarray(batch)} for batch in batches), None)

    logging.disable(logging.WARNING)  # It advises on every file.
    try:
        quantization.quantize_static(
            path,
            path,
            Reader(),
            op_types_to_quantize=["Conv", *CHEAP_STEPS],
            nodes_to_quantize=_rough_nodes(onnx.load(path).graph, exact),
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
        # By exclusion, since the exporter renames a weight that it merges with a BatchNorm.
        named = [*own.named_parameters(), *own.named_buffers()]
        exact = {name for name, weight in named if weight not in rough}
        _quantise(path, exact, samples)
