"""The detector's loss, for windows whose sources label different things."""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional as F
from torchvision.ops import generalized_box_iou_loss

from pipeline.landing.detector import BINS, FIRST_BIN, Cells, centre_and_half

# The longest side of the objects that each stride learns. The ranges overlap.
SIDES_PX = {8: (0, 56), 16: (36, 176), 32: (128, torch.inf)}
BOX_WEIGHT, BIN_WEIGHT, CORNER_WEIGHT, SPREAD_WEIGHT = 3.0, 0.4, 2.0, 0.05
MAX_CORNER_HALF_SIDES = 4.0


class Targets(NamedTuple):
    """The objects of a batch of windows, in one list."""

    windows: Tensor
    labels: Tensor
    boxes: Tensor
    corners: Tensor
    """(n, 4, 2), NaN where the source has none."""
    labelled: Tensor
    """(windows, labels): only where this is set does no object mean background."""


def assign(grid: Tensor, targets: Targets) -> tuple[Tensor, Tensor]:
    """Pairs of object and cell: the cells round each centre, each going to its nearest object.

    YOLOv8's own assigner ranks cells by overlap, which a thin marking never earns early on.
    """
    stride, size = grid[:, 2], targets.boxes[:, 2:] - targets.boxes[:, :2]
    least, most = torch.tensor(list(SIDES_PX.values()), device=grid.device)[
        stride.log2().long() - 3
    ].T
    longest = size.amax(1, keepdim=True)
    offsets = (grid[:, :2] - centre_and_half(targets.boxes)[0]).abs() / stride[:, None]
    reach = (size[:, None] / 4 / stride[:, None]).clamp(1, 1.5)
    objects, cells = ((offsets < reach).all(2) & (longest >= least) & (longest < most)).nonzero().T
    distance, place = (
        offsets[objects, cells].norm(dim=1),
        targets.windows[objects] * len(grid) + cells,
    )
    nearest = distance.new_full((len(targets.labelled) * len(grid),), torch.inf).scatter_reduce(
        0, place, distance, "amin"
    )
    wins = distance == nearest[place]
    return objects[wins], cells[wins]


def _iou(first: Tensor, second: Tensor) -> Tensor:
    shared = (
        (first[:, 2:].minimum(second[:, 2:]) - first[:, :2].maximum(second[:, :2]))
        .clamp(min=0)
        .prod(1)
    )
    areas = sum((boxes[:, 2:] - boxes[:, :2]).clamp(min=0).prod(1) for boxes in (first, second))
    return shared / (areas - shared + 1e-6)


def _bin_loss(own: Cells, boxes: Tensor) -> Tensor:
    """Distribution focal loss: cross-entropy with the two bins on either side of each edge."""
    place = own.grid[:, :2]
    reach = torch.cat([place - boxes[:, :2], boxes[:, 2:] - place], 1) / own.grid[:, 2:] - FIRST_BIN
    shares = (
        1 - (reach.clamp(0, BINS - 1)[..., None] - torch.arange(BINS, device=boxes.device)).abs()
    ).clamp(min=0)
    return -(shares * own.bins.log_softmax(-1)).sum(-1).mean(-1)


def _corner_loss(own: Cells, boxes: Tensor, corners: Tensor) -> Tensor:
    centre, half = centre_and_half(boxes)
    wanted = (corners - centre) / half
    is_known = (wanted.abs() < MAX_CORNER_HALF_SIDES).all(-1, keepdim=True)
    error = (own.shapes - wanted.nan_to_num()).abs()
    # The spread is a Laplace scale, fitted to the error that the predicted box adds as well.
    own_centre, own_half = centre_and_half(own.boxes().detach())
    whole_error = (own.shapes.detach() - (corners.nan_to_num() - own_centre) / own_half).abs()
    likelihood = own.log_spreads + (whole_error * (-own.log_spreads).exp()).clamp(max=30)
    return (is_known * (CORNER_WEIGHT * error + SPREAD_WEIGHT * likelihood)).mean((1, 2))


def detection_loss(cells: Cells, targets: Targets) -> Tensor:
    objects, places = assign(cells.grid, targets)
    windows, labels, boxes = (
        targets.windows[objects],
        targets.labels[objects],
        targets.boxes[objects],
    )
    own = Cells._make([*(column[windows, places] for column in cells[:-1]), cells.grid[places]])
    predicted = own.boxes()

    # Quality focal loss: a score learns its box's overlap, so that good boxes rank first.
    quality = torch.zeros_like(cells.logits)
    quality[windows, places, labels] = _iou(predicted.detach(), boxes)
    surprise = F.binary_cross_entropy_with_logits(cells.logits, quality, reduction="none")
    scores = surprise * (cells.logits.sigmoid() - quality).square() * targets.labelled[:, None]

    upright = torch.cat([predicted[:, :2], predicted[:, 2:].maximum(predicted[:, :2] + 0.01)], 1)
    places_loss = (
        BOX_WEIGHT * generalized_box_iou_loss(upright, boxes)
        + BIN_WEIGHT * _bin_loss(own, boxes)
        + _corner_loss(own, boxes, targets.corners[objects])
    )
    # A window's dozens of markings must not drown its one runway.
    group = windows * cells.logits.shape[-1] + labels
    weights = (4 / torch.bincount(group)[group]).sqrt()
    return (2 * scores.sum() + (weights * places_loss).sum()) / weights.sum().clamp(min=1)
