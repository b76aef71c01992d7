"""The one module that imports ultralytics, once its side effects are shut off."""

import os
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import torch
from PIL import Image
from torch import Tensor, nn

from pipeline.store.errors import InputError

# Its own settings folder holds no API key, and leaves the user's untouched.
_SETTINGS_FOLDER = TemporaryDirectory(prefix="aerobust-yolo-")
os.environ.pop("ULTRALYTICS_API_KEY", None)
os.environ.update(
    YOLO_OFFLINE="true",
    YOLO_AUTOINSTALL="false",
    YOLO_VERBOSE="false",
    YOLO_CONFIG_DIR=_SETTINGS_FOLDER.name,
)

_OPEN_PICTURE = Image.open

from ultralytics import YOLO, settings  # noqa: E402
from ultralytics.nn.modules import Conv  # noqa: E402
from ultralytics.nn.tasks import DetectionModel, torch_safe_load  # noqa: E402
from ultralytics.utils import torch_utils  # noqa: E402

# Its wrapper would try to install a codec for any unknown file. It also leaves OpenCV one thread,
# which suits us: torch fills the cores.
Image.open = _OPEN_PICTURE

STRIDES = (8, 16, 32)
# The layers of YOLOv8's backbone that its neck reads, and the neck's first layer.
BACKBONE_OUTPUTS, NECK_START = (4, 6, 9), 10


class Yolo(nn.Module):
    """YOLOv8 up to the last layer of its heads, on its own backbone or on another."""

    def __init__(
        self, size: str, class_count: int, backbone: tuple[nn.Module, list[int]] | None = None
    ):
        """`backbone` gives features at STRIDES, with those numbers of channels."""
        super().__init__()
        layers = DetectionModel(f"{size}.yaml", nc=class_count, verbose=False).model
        self.backbone = None
        if backbone:
            self.backbone, channels = backbone
            widths = [layers[index].cv2.conv.out_channels for index in BACKBONE_OUTPUTS]
            self.adapters = nn.ModuleList(
                Conv(*pair) for pair in zip(channels, widths, strict=True)
            )
            for index in range(NECK_START):
                layers[index] = nn.Identity()
        # Under ultralytics' own names, so that its weights load.
        self.model = layers

    @property
    def head(self) -> Any:
        return self.model[-1]

    def body(self) -> list[nn.Module]:
        """All that `forward` runs."""
        branches = [layer for branch in (*self.head.cv2, *self.head.cv3) for layer in branch[:2]]
        own: Any = [self.backbone.network, *self.adapters] if self.backbone else []
        return [*own, *self.model[:-1], *branches]

    def forward(self, images: Tensor) -> list[tuple[Tensor, Tensor]]:
        """At each stride, the features for boxes and the features for classes."""
        outputs: dict[int, Tensor] = {-1: images}
        if self.backbone:
            features = [
                adapt(x) for adapt, x in zip(self.adapters, self.backbone(images), strict=True)
            ]
            outputs = {-1: features[-1], **dict(zip(BACKBONE_OUTPUTS, features, strict=True))}
        layer: Any
        for layer in list(self.model)[NECK_START if self.backbone else 0 : -1]:
            inputs = outputs[layer.f] if isinstance(layer.f, int) else [outputs[i] for i in layer.f]
            outputs[-1] = outputs[layer.i] = layer(inputs)
        return [
            (boxes[1](boxes[0](outputs[index])), classes[1](classes[0](outputs[index])))
            for index, boxes, classes in zip(self.head.f, self.head.cv2, self.head.cv3, strict=True)
        ]


def read_checkpoint(path: Path) -> dict[str, Tensor]:
    """Unpickles a .pt file. ultralytics fetches a missing one if it publishes that name."""
    try:
        checkpoint, _ = torch_safe_load(str(path))
        return dict((checkpoint.get("ema") or checkpoint["model"]).float().state_dict())
    except Exception as error:  # The downloader and the unpickler each have errors of their own.
        raise InputError(
            f"weights: {path.name} cannot be fetched or read ({type(error).__name__})"
        ) from error


def stock_model(name: str) -> Any:
    """ultralytics' own interface, for comparisons."""
    torch_utils.NUM_THREADS = torch.get_num_threads()
    Path(_SETTINGS_FOLDER.name, "Ultralytics", "Arial.ttf").touch()  # Or it fetches one.
    switches = ("sync", "clearml", "comet", "dvc", "mlflow", "raytune", "tensorboard", "wandb")
    settings.update({key: False for key in switches if key in settings})
    return YOLO(name)


def trained_model(path: Path, tasks: tuple[str, ...]) -> Any:
    """A .pt file, which is unpickled, or its ONNX export."""
    try:
        model = stock_model(str(path.resolve()))
        task, _ = model.task, model.names  # An ONNX file is opened only now.
    except Exception as error:  # The unpickler and the runtime each have errors of their own.
        raise InputError(
            f"path: {path} is no model of ultralytics ({type(error).__name__}); give a `factory`"
        ) from error
    if task not in tasks:
        raise InputError(f"path: {path} is for the task '{task}', and not {' or '.join(tasks)}")
    return model
