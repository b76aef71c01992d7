"""The runway detector: YOLOv8, with four corners and their expected errors for every object."""

import logging
import math
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import NamedTuple

import timm
import torch
from torch import Tensor, nn

from pipeline.landing.layers import even_contrast
from pipeline.landing.yolo import STRIDES, Yolo
from pipeline.recognition.precision import speed_up_depthwise
from pipeline.recognition.zoo import look_up
from pipeline.store.errors import InputError
from pipeline.store.frames import LABELS
from pipeline.store.weights import read_weights, write_weights

BINS = 16
# YOLOv8's bins start at 0, which cannot describe a marking thinner than the cells' spacing.
FIRST_BIN = -1
BOX_CORNERS = ((-1, -1), (1, -1), (1, 1), (-1, 1))
PRIOR_SCORE = 0.005
MIN_HALF_SIDE_PX = 1.0


@dataclass(frozen=True)
class Blueprint:
    size: str
    backbone: str | None
    labelled: Sequence[str] = ()
    """The labels that it has been trained on."""
    has_corners: bool = False
    real_frames: int = 0


class Cells(NamedTuple):
    """What each cell of each stride predicts: (pictures, cells, ...)."""

    logits: Tensor
    bins: Tensor
    """(..., 4, BINS): the distance to the left, top, right and bottom edge, in strides."""
    shapes: Tensor
    """(..., 4, 2): corners from the box's centre, in its half sides."""
    log_spreads: Tensor
    grid: Tensor
    """(cells, 3): x, y and stride."""

    def boxes(self) -> Tensor:
        steps = torch.arange(BINS, device=self.bins.device) + FIRST_BIN
        reach = (self.bins.softmax(-1) * steps).sum(-1) * self.grid[..., 2:]
        return torch.cat(
            [self.grid[..., :2] - reach[..., :2], self.grid[..., :2] + reach[..., 2:]], -1
        )


def centre_and_half(boxes: Tensor) -> tuple[Tensor, Tensor]:
    """Each (..., 1, 2), to broadcast over corners."""
    low, high = boxes[..., None, :2], boxes[..., None, 2:]
    return (low + high) / 2, ((high - low) / 2).clamp(min=MIN_HALF_SIDE_PX)


class Normalised(nn.Module):
    """A timm network's features at these strides, from pictures in [0, 1]."""

    def __init__(
        self, name: str, weights: Mapping[str, Tensor], strides: tuple[int, ...] = STRIDES
    ):
        super().__init__()
        architecture = look_up(name)
        try:
            self.network = timm.create_model(name, features_only=True)
            self.levels = [
                self.network.feature_info.reduction().index(stride) for stride in strides
            ]
        except RuntimeError, ValueError:
            raise InputError(
                f"{name} is not a timm network with features at strides {strides}"
            ) from None
        if weights:
            overlay = {"state_dict": dict(weights), "custom_load": False}
            logging.getLogger("timm").setLevel(
                logging.ERROR
            )  # It warns that the classifier is unused.
            self.network = timm.create_model(
                name, features_only=True, pretrained=True, pretrained_cfg_overlay=overlay
            )
        speed_up_depthwise(self.network)
        self.channels = [self.network.feature_info.channels()[level] for level in self.levels]
        self.mean, self.std = (
            nn.Buffer(torch.tensor(values).view(3, 1, 1))
            for values in (architecture.mean, architecture.std)
        )

    def forward(self, images: Tensor) -> list[Tensor]:
        features = self.network((images - self.mean) / self.std)
        return [features[level] for level in self.levels]


class Detector(nn.Module):
    def __init__(self, blueprint: Blueprint, backbone_weights: Mapping[str, Tensor] | None = None):
        super().__init__()
        self.blueprint = blueprint
        backbone = (
            Normalised(blueprint.backbone, backbone_weights or {}) if blueprint.backbone else None
        )
        self.yolo = Yolo(
            blueprint.size, len(LABELS), (backbone, backbone.channels) if backbone else None
        )
        # Corners read the box's features: the pose head's own 16 channels are too few.
        self.corners = nn.ModuleList()
        for boxes, classes in zip(self.yolo.head.cv2, self.yolo.head.cv3, strict=True):
            self.corners.append(layer := nn.Conv2d(boxes[-1].in_channels, 16, 1))
            layer.weight.data.zero_()
            assert layer.bias is not None
            layer.bias.data = torch.cat(
                [torch.tensor(BOX_CORNERS).flatten(), torch.full((8,), -2.0)]
            )
            boxes[-1].bias.data = -0.3 * torch.arange(BINS).repeat(4)
            classes[-1].bias.data.fill_(math.log(PRIOR_SCORE))

    def cells(self, images: Tensor) -> Cells:
        head, columns, grids = self.yolo.head, [], []
        for level, (for_boxes, for_classes) in enumerate(self.yolo(even_contrast(images))):
            # 16 bits cannot hold a position to a fraction of a pixel.
            with torch.autocast(images.device.type, enabled=False):
                for_boxes = for_boxes.float()
                parts = (
                    head.cv3[level][-1](for_classes.float()),
                    head.cv2[level][-1](for_boxes),
                    self.corners[level](for_boxes),
                )
            columns.append(torch.cat(parts, 1).permute(0, 2, 3, 1).flatten(1, 2))
            y, x = torch.meshgrid(
                *(torch.arange(side) + 0.5 for side in for_boxes.shape[2:]), indexing="ij"
            )
            grids.append(STRIDES[level] * torch.stack([x, y, torch.ones_like(x)], -1).flatten(0, 1))
        logits, bins, shapes, log_spreads = torch.cat(columns, 1).split(
            [len(LABELS), 4 * BINS, 8, 8], -1
        )
        return Cells(
            logits,
            bins.unflatten(-1, (4, BINS)),
            shapes.unflatten(-1, (4, 2)),
            log_spreads.unflatten(-1, (4, 2)),
            torch.cat(grids).to(images.device),
        )

    def forward(self, images: Tensor) -> Tensor:
        """Rows in the layout of `onboard.detections`."""
        cells = self.cells(images)
        centre, half = centre_and_half(boxes := cells.boxes())
        corners, spreads = centre + half * cells.shapes, half * cells.log_spreads.clamp(max=3).exp()
        return torch.cat(
            [cells.logits.sigmoid(), boxes, corners.flatten(2), spreads.flatten(2)], -1
        )


def save_detector(path: Path, detector: Detector) -> None:
    write_weights(path, detector.state_dict(), asdict(detector.blueprint))


def load_detector(path: Path) -> Detector:
    tensors, facts = read_weights(path)
    detector = Detector(Blueprint(**facts))
    detector.load_state_dict(tensors)
    return detector.eval()
