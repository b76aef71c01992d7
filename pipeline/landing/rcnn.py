"""torchvision's Faster R-CNN with FPN: the paper's ResNet-50, or a light one for small runways."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torchvision.models import ResNet50_Weights
from torchvision.models.detection import FasterRCNN, FasterRCNN_ResNet50_FPN_Weights
from torchvision.models.detection.anchor_utils import AnchorGenerator
from torchvision.models.detection.backbone_utils import resnet_fpn_backbone
from torchvision.models.detection.faster_rcnn import FastRCNNPredictor, TwoMLPHead
from torchvision.models.detection.image_list import ImageList
from torchvision.ops import FeaturePyramidNetwork, MultiScaleRoIAlign
from torchvision.transforms import Normalize

from pipeline.geometry.earth import Floats
from pipeline.landing.detector import Normalised
from pipeline.landing.layers import as_tensor, even_contrast
from pipeline.onboard.detections import BOX, MIN_SCORE, RUNWAY, SPREADS
from pipeline.recognition.precision import mixed_precision
from pipeline.recognition.zoo import download_weights, look_up
from pipeline.store.errors import InputError
from pipeline.store.shards import Pixels

PAPER_MODEL = "fasterrcnn_resnet50_fpn"
STRIDES, CHANNELS, BOX_FEATURES = (4, 8, 16), 48, 256
ANCHORS_PX = ((10,), (20,), (48,))
MAX_DETECTIONS = 20


class LightPyramid(nn.Module):
    out_channels = CHANNELS

    def __init__(self, name: str, weights: Mapping[str, Tensor]):
        super().__init__()
        self.body = Normalised(name, weights, STRIDES)
        self.fpn = FeaturePyramidNetwork(self.body.channels, CHANNELS)

    def forward(self, images: Tensor) -> dict[str, Tensor]:
        return self.fpn({str(level): x for level, x in enumerate(self.body(even_contrast(images)))})


class Reduced(nn.Module):
    """Runs a part in mixed precision and returns float32, which box arithmetic needs."""

    def __init__(self, part: nn.Module):
        super().__init__()
        self.part = part

    def forward(self, inputs: Any) -> Any:
        with mixed_precision(next(self.parameters()).device):
            return torch.utils._pytree.tree_map(Tensor.float, self.part(inputs))


def _light(name: str, weights: Mapping[str, Tensor]) -> Any:
    return FasterRCNN(
        LightPyramid(name, weights),
        rpn_anchor_generator=AnchorGenerator(ANCHORS_PX, ((0.5, 1, 2),) * len(STRIDES)),
        rpn_fg_iou_thresh=0.5,
        rpn_batch_size_per_image=128,
        rpn_pre_nms_top_n_train=60,
        rpn_post_nms_top_n_train=40,
        rpn_pre_nms_top_n_test=150,
        rpn_post_nms_top_n_test=100,
        box_roi_pool=MultiScaleRoIAlign(["0", "1", "2"], 7, 1, canonical_scale=64),
        box_head=TwoMLPHead(CHANNELS * 7**2, BOX_FEATURES),
        box_predictor=FastRCNNPredictor(BOX_FEATURES, 2),
        box_batch_size_per_image=24,
        box_positive_fraction=0.5,
    )


def _paper(weights: Mapping[str, Tensor]) -> Any:
    # COCO's weights have frozen statistics in the same places, under the same names.
    model = FasterRCNN(
        resnet_fpn_backbone(
            backbone_name="resnet50", weights=None, norm_layer=nn.BatchNorm2d, trainable_layers=5
        ),
        2,
    )
    model.load_state_dict(
        {name: tensor for name, tensor in weights.items() if "box_predictor" not in name},
        strict=False,
    )
    preset = ResNet50_Weights.DEFAULT.transforms()
    model.backbone = nn.Sequential(Normalize(preset.mean, preset.std), model.backbone)
    return model


def starting_weights(backbone: str) -> Mapping[str, Tensor]:
    if backbone != PAPER_MODEL:
        return download_weights(look_up(backbone))
    try:
        return FasterRCNN_ResNet50_FPN_Weights.COCO_V1.get_state_dict()
    except OSError as error:
        raise InputError(
            "the COCO weights cannot be downloaded; name a timm `backbone`, or set "
            "`pretrained: false`"
        ) from error


class Rcnn(nn.Module):
    """Pictures come at one size already, so torchvision's own resizing is passed by."""

    def __init__(self, backbone: str, weights: Mapping[str, Tensor] | None = None):
        super().__init__()
        model = (
            _paper(weights or {}) if backbone == PAPER_MODEL else _light(backbone, weights or {})
        )
        model.rpn.head, model.roi_heads.box_head = (
            Reduced(model.rpn.head),
            Reduced(model.roi_heads.box_head),
        )
        model.roi_heads.score_thresh, model.roi_heads.detections_per_img = MIN_SCORE, MAX_DETECTIONS
        self.backbone, self.rpn, self.heads = Reduced(model.backbone), model.rpn, model.roi_heads

    def forward(
        self, images: Tensor, boxes: list[Tensor] | None = None
    ) -> tuple[Any, dict[str, Tensor]]:
        """With true `boxes`, the loss; otherwise each picture's detections. Also the pyramid."""
        features, sizes = self.backbone(images), [tuple(images.shape[2:])] * len(images)
        targets = [
            {"boxes": own, "labels": own.new_ones(len(own), dtype=torch.long)}
            for own in boxes or ()
        ] or None
        proposals, proposal_losses = self.rpn(ImageList(images, sizes), features, targets)
        detections, box_losses = self.heads(features, proposals, sizes, targets)
        return sum(
            [*proposal_losses.values(), *box_losses.values()]
        ) if boxes else detections, features

    def box_features(
        self, features: dict[str, Tensor], boxes: list[Tensor], size: tuple[int, ...]
    ) -> Tensor:
        """What the classifier sees of each box, in the order of the pictures."""
        return self.heads.box_head(self.heads.box_roi_pool(features, boxes, [size] * len(boxes)))

    @torch.inference_mode()
    def rows(self, pictures: Pixels) -> Floats:
        """As a runner of the chain's detector gives them, without corners."""
        rows = np.zeros((len(pictures), MAX_DETECTIONS, SPREADS.stop))
        for own, found in zip(
            rows, self(as_tensor(pictures, next(self.parameters()).device))[0], strict=True
        ):
            count = len(found["scores"])
            own[:count, RUNWAY], own[:count, BOX] = (
                found["scores"].cpu().numpy(),
                found["boxes"].cpu().numpy(),
            )
        return rows
