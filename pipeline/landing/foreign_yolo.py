"""A detector that the user trained with ultralytics: what it finds, and how to blind it."""

import copy
from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from pipeline.attacks.budget import Budget
from pipeline.attacks.gradient import climb
from pipeline.landing.layers import as_pixels, as_tensor
from pipeline.onboard.detections import MIN_SCORE
from pipeline.onboard.foreign import Finder
from pipeline.store.shards import Pixels


def finder_of(model: Any, input_px: int | None) -> Finder:
    """Through ultralytics' own letterbox and suppression. Four keypoints are taken as corners."""

    def find(picture: Pixels) -> Iterator[dict[str, Any]]:
        options = {"conf": MIN_SCORE, "verbose": False, **({"imgsz": input_px} if input_px else {})}
        result = model.predict(picture[..., ::-1].copy(), **options)[0]
        points = result.keypoints.xy.tolist() if result.keypoints is not None else None
        for row, (*box, score, label) in enumerate(result.boxes.data.tolist()):
            corners = points[row] if points and len(points[row]) == 4 else None
            yield {
                "label": result.names[int(label)],
                "score": score,
                "box": box,
                "corners": corners,
            }

    return find


def hidden_from(
    model: Any, picture: Pixels, input_px: int | None, budget: Budget, steps: int
) -> Pixels:
    """PGD on every cell's class scores, through a letterbox that passes gradients."""
    network = copy.deepcopy(model.model).float().eval().requires_grad_(False)
    clean = as_tensor(picture[None], next(network.parameters()).device)
    zoom = (input_px or np.max(model.overrides.get("imgsz", 640))) / max(picture.shape[:2])
    height, width = (round(zoom * side) for side in picture.shape[:2])
    margins = [
        each for side in (width, height) for each in (-side % 32 // 2, (-side % 32 + 1) // 2)
    ]

    def doubt(image: Tensor) -> Tensor:
        boxed = F.pad(
            F.interpolate(image, (height, width), mode="bilinear"), margins, value=114 / 255
        )
        raw = network(boxed)[1]
        raw = raw.get("one2one", raw)
        return -raw["scores"].flatten().logsumexp(0)

    torch.manual_seed(0)
    return as_pixels(budget.stored(clean, climb(doubt, clean, budget, steps)))[0].cpu().numpy()
