"""Attacks on the runway detector: on a frame's pixels, and by a patch painted on the ground."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from pipeline.attacks.budget import Budget, to_8_bit
from pipeline.attacks.gradient import climb
from pipeline.attacks.patch import ANY_COLOUR
from pipeline.geometry.earth import Floats
from pipeline.geometry.quads import box_outline, corners_of
from pipeline.geometry.warps import affine, bounds, inverse, turn, warped
from pipeline.landing.bank import OUTLINE_POINTS, Labels, labels_of
from pipeline.landing.detector import Cells, Detector, centre_and_half
from pipeline.landing.layers import as_pixels, as_tensor
from pipeline.landing.refiner import Refiner
from pipeline.landing.rustan import differentiable_cut
from pipeline.landing.samples import Rng, Scene
from pipeline.onboard.detections import RUNWAY
from pipeline.onboard.refinement import FAR, NEAR, PATCH_PX, patches
from pipeline.onboard.windows import WINDOW_PX
from pipeline.recognition.precision import mixed_precision
from pipeline.store.frames import Frame, approached_runway, decode_picture
from pipeline.store.shards import Pixels
from pipeline.store.work import progress

Goal = Literal["hide", "shift"]

# The far end is to seem this many of the threshold's widths from where it is.
SHIFT_WIDTHS = 0.3
SEEN_WEIGHT = 0.05
# The patch lies on the centreline, short of the threshold. Paint is neither black nor blinding.
PATCH_WIDTH_M, PATCH_FROM_M, PATCH_TO_M = 80.0, -260.0, -10.0
PATCH_TEXELS = 48
ALBEDO = (0.08, 0.95)
SAMPLES_PER_PX = 3
FRAMES_PER_STEP = 2


@dataclass(frozen=True)
class Target:
    """What the attacker holds. With the refiner, it attacks the whole chain."""

    detector: Detector
    refiner: Refiner | None
    device: torch.device


def _lie(truth: Labels, sign: float | None) -> Labels:
    """The runway as the attacker wants it seen; by default, as if from nearer the centreline."""
    level_from_image = affine(turn(np.nan_to_num(truth.roll_deg)))
    corners = warped(level_from_image, truth.corners[0])
    lean = corners[FAR, 0].mean() - corners[NEAR, 0].mean()
    corners[FAR, 0] += (sign or -np.sign(lean)) * SHIFT_WIDTHS * np.ptp(corners[NEAR, 0])
    moved = warped(inverse(level_from_image), corners)[None]
    return replace(truth, corners=moved, outlines=moved.repeat(OUTLINE_POINTS // 4, 1))


def _detector_miss(cells: Cells, wanted: Tensor) -> Tensor:
    """How far the surest cells' far end is from the lie's, in widths of the threshold.

    Nothing else is asked of the boxes, or the budget would go on making them better.
    """
    centre, half = centre_and_half(cells.boxes())
    x = (centre + half * cells.shapes)[..., 0] - wanted[:, None, :, 0]
    lean = (x[..., FAR].mean(-1) - x[..., NEAR].mean(-1)).abs()
    scores = cells.logits[..., RUNWAY]
    widths = wanted[:, NEAR, 0].diff().abs()[:, 0].clamp(min=1)
    unseen = F.softplus(-scores.amax(1))  # A lie that is not seen misleads nobody.
    return (((4 * scores.detach()).softmax(1) * lean).sum(1) / widths + SEEN_WEIGHT * unseen).mean()


def _refiner_miss(refiner: Refiner, image: Tensor, truth: Labels, lie: Labels, rng: Rng) -> Tensor:
    """The same. Its patches lie where the detector puts the corners: somewhere on the way."""
    level_from_image = affine(turn(np.nan_to_num(lie.roll_deg)))
    true, wanted = (warped(level_from_image, each.corners[0]) for each in (truth, lie))
    misses = []
    for view, shown in patches(RUNWAY, true + 0.5 * rng.random() * (wanted - true)):
        window = differentiable_cut(image, (view @ level_from_image)[None], PATCH_PX)
        points = refiner(window)[0, RUNWAY, shown, :2] - image.new_tensor(
            warped(view, wanted[shown])
        )
        misses.append((points @ image.new_tensor(inverse(view)[0, :2])).mean())
    far, near = misses
    return (far - near).abs() / max(1, np.ptp(true[NEAR, 0]))


def harm(
    target: Target, image: Tensor, frame: Frame, goal: Goal, rng: Rng, sign: float | None = None
) -> Tensor:
    """How well one picture (1, 3, height, width) serves the goal, over looks like the chain's."""
    runway = approached_runway(frame)
    truth = labels_of(replace(frame, objects=[runway] if runway else []))
    if not len(truth.labels):
        return 0 * image.sum()
    scene = Scene(np.zeros((frame.height, frame.width, 3), np.uint8), truth, 0, rng, mirrors=False)
    first = scene.around_runway() if goal == "hide" else scene.close_up()
    views = np.stack([x.window_from_image for x in (first, scene.close_up(), scene.close_up())])
    pictures = differentiable_cut(image.expand(len(views), -1, -1, -1), views, WINDOW_PX)
    with mixed_precision(target.device):
        cells = target.detector.cells(pictures)
    if goal == "hide":
        return -cells.logits[..., RUNWAY].logsumexp(1).sum()
    lie = _lie(truth, sign)
    miss = _detector_miss(
        cells, image.new_tensor(np.stack([warped(v, lie.corners[0]) for v in views]))
    )
    if target.refiner is not None:
        miss = miss + _refiner_miss(target.refiner, image, truth, lie, rng)
    return -miss


def perturbed(
    target: Target, frame: Frame, goal: Goal, budget: Budget, steps: int, rng: Rng
) -> Pixels:
    clean = as_tensor(decode_picture(frame.image)[None], target.device)
    found = climb(
        lambda image: harm(target, image, frame, goal, rng), clean, budget, steps, momentum=0.75
    )
    return as_pixels(budget.stored(clean, found))[0].cpu().numpy()


def painted(patch: Tensor, frame: Frame) -> Tensor:
    """The frame with the patch (1, 3, texels, texels) on the ground, lit as the runway's paint is.

    The runway's four corners fix where its plane lies in the picture.
    """
    picture = decode_picture(frame.image)
    image, runway = as_tensor(picture[None], patch.device), approached_runway(frame)
    if runway is None or np.isnan(corners := corners_of(runway)).any():
        return image
    length, width = runway["size_m"] or (0, 0)
    on_ground = box_outline((-width / 2, length, width / 2, 0))
    homography = cv2.getPerspectiveTransform(
        on_ground.astype(np.float32), corners.astype(np.float32)
    )
    # Its last entry is 1, so depths are positive at the threshold.
    image_from_ground = np.asarray(homography, float)
    outline = box_outline((-PATCH_WIDTH_M / 2, PATCH_TO_M, PATCH_WIDTH_M / 2, PATCH_FROM_M))
    seen = np.column_stack([outline, np.ones(4)]) @ image_from_ground.T
    box: Floats = np.array([0, 0, frame.width, frame.height], float)
    if (seen[:, 2] > 0).all():  # Otherwise the camera is above it.
        box = bounds(seen[:, :2] / seen[:, 2:]).clip(0, (frame.width, frame.height) * 2)
    left, top, right, bottom = *np.floor(box[:2]).astype(int), *np.ceil(box[2:]).astype(int)
    if right <= left or bottom <= top:
        return image
    x, y = np.meshgrid(
        np.arange(left, right) + 0.5,
        top + (np.arange(SAMPLES_PER_PX * (bottom - top)) + 0.5) / SAMPLES_PER_PX,
    )
    rays = np.dstack([x, y, np.ones_like(x)]) @ inverse(image_from_ground).T
    ground = rays[..., :2] / np.maximum(rays[..., 2:], 1e-9)  # The sky lands far outside.
    grid = (2 * (ground - outline[0]) / (outline[2] - outline[0]) - 1).clip(-9, 9)
    paint = torch.cat(
        [ALBEDO[0] + (ALBEDO[1] - ALBEDO[0]) * patch, torch.ones_like(patch[:, :1])], 1
    )
    layer = F.grid_sample(paint, torch.from_numpy(grid[None]).to(patch), align_corners=False)
    layer = F.avg_pool2d(layer, (SAMPLES_PER_PX, 1))
    layer = F.pad(layer, (left, frame.width - right, top, frame.height - bottom))
    (x0, y0), (x1, y1) = np.reshape(runway["box"], (2, 2)).astype(int)
    white = float(np.quantile(picture[y0 : y1 + 1, x0 : x1 + 1], 0.99)) / 255
    return image * (1 - layer[:, 3:]) + white * layer[:, :3]


def random_ground_patch(device: torch.device) -> Tensor:
    """The control: blocks coarse enough to be seen from the air."""
    blocks = torch.rand(1, 3, PATCH_TEXELS // 4, PATCH_TEXELS // 4).round()
    return F.interpolate(blocks, scale_factor=4).to(device)


def train_ground_patch(
    target: Target, frames: Sequence[Frame], goal: Goal, steps: int, rng: Rng
) -> Tensor:
    """One patch for a whole approach, under changes of exposure."""
    counted = progress(range(steps), f"patch to {goal}", steps)

    def objective(patch: Tensor) -> Tensor:
        next(counted)
        chosen = [frames[row] for row in rng.integers(len(frames), size=FRAMES_PER_STEP)]
        shots = ((rng.uniform(0.85, 1.1) * painted(patch, each)).clamp(0, 1) for each in chosen)
        pairs = zip(shots, chosen, strict=True)
        return torch.stack([harm(target, *pair, goal, rng, sign=1) for pair in pairs])

    start = torch.full((1, 3, PATCH_TEXELS, PATCH_TEXELS), 0.5, device=target.device)
    options = {"step_size": min(0.25, 6 / steps), "momentum": 0.9}
    return to_8_bit(climb(objective, start, ANY_COLOUR, steps, start=start, **options))
