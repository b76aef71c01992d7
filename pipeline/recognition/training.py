"""Fine-tuning a classifier."""

import math
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from pipeline.recognition.classifier import device_of, to_unit
from pipeline.recognition.epochs import steps_left
from pipeline.recognition.parallel import Batches, average_gradients, own_rows
from pipeline.recognition.precision import mixed_precision, prepare_to_train
from pipeline.store.errors import InputError
from pipeline.store.params import Count, NonNegative, Positive
from pipeline.store.shards import Pixels

WARM_UP_SHARE = 0.1
MAX_SHIFT_SHARE = 1 / 16
MAX_GAIN_CHANGE = 0.2


class Recipe(Batches):
    epochs: Count = 10
    lr: Positive = 3e-4
    """AdamW's peak rate, reached after a tenth of the steps and then lowered along a cosine."""
    weight_decay: NonNegative = 0.05


def augment(images: Tensor, *, any_orientation: bool) -> Tensor:
    """Shift each image and vary its gain; mirror and turn it too if it has no natural way up.

    Whole-pixel moves only: interpolation would blur the training images and not the test images.
    """
    count, _, height, width = images.shape
    margin = round(width * MAX_SHIFT_SHARE)
    padded = F.pad(images, [margin] * 4, mode="reflect")
    offsets = torch.randint(2 * margin + 1, (count, 2)).tolist()
    moved = []
    for image, (top, left), pose in zip(
        padded, offsets, torch.randint(8, (count,)).tolist(), strict=True
    ):
        view = image[:, top : top + height, left : left + width]
        if any_orientation:
            view = (view.flip(2) if pose >= 4 else view).rot90(pose, (1, 2))
        moved.append(view)
    gain = 1 + MAX_GAIN_CHANGE * (2 * torch.rand(count, 1, 1, 1) - 1)
    return (torch.stack(moved) * gain.to(images.device)).clamp(0, 1)


def shuffled_batches(count: int, batch_size: int, epochs: int) -> list[Tensor]:
    """Rows for each step, in batches of even size: a last batch of one would break BatchNorm."""
    per_epoch = min(math.ceil(count / batch_size), count // 2)
    return [rows for _ in range(epochs) for rows in torch.randperm(count).tensor_split(per_epoch)]


def own_batch(
    pixels: Pixels, labels: Tensor, rows: Tensor, device: torch.device, any_orientation: bool
) -> tuple[Tensor, Tensor]:
    """Every process varies the whole batch, so that together they see what one alone would."""
    images = augment(to_unit(pixels[rows.numpy()], device), any_orientation=any_orientation)
    return own_rows(images), own_rows(labels[rows]).to(device)


def train(
    model: nn.Module, pixels: Pixels, labels: Tensor, recipe: Recipe, *, any_orientation: bool
) -> None:
    """Train in place, drawing on torch's global seed. The last epoch's weights are kept."""
    device = device_of(model)
    prepare_to_train(model)
    order = shuffled_batches(len(pixels), recipe.batch_size, recipe.epochs)
    steps = len(order)
    groups: list[dict[str, Any]] = [
        {"params": [p for p in model.parameters() if p.ndim > 1]},
        {"params": [p for p in model.parameters() if p.ndim <= 1], "weight_decay": 0},
    ]
    optimizer = torch.optim.AdamW(
        groups,
        lr=recipe.lr,
        weight_decay=recipe.weight_decay,
        fused=True,
    )
    for step in steps_left("train", steps, steps // recipe.epochs, model, [optimizer]):
        images, truth = own_batch(pixels, labels, order[step], device, any_orientation)
        with mixed_precision(device):
            logits = model(images)
        # No label smoothing: it flattens the loss around each image, so that weak attacks fail
        # and the model looks more robust than it is.
        loss = F.cross_entropy(logits.float(), truth)
        if not loss.isfinite():
            raise InputError(f"training diverged; lower `lr` from {recipe.lr:g}")
        optimizer.zero_grad()
        loss.backward()
        average_gradients(model.parameters())
        nn.utils.clip_grad_norm_(model.parameters(), 1.0, foreach=True)
        for group in optimizer.param_groups:
            group["lr"] = recipe.lr * _rate_share(step, steps)
        optimizer.step()
    model.eval()


def _rate_share(step: int, steps: int) -> float:
    warm_up = math.ceil(WARM_UP_SHARE * steps)
    if step < warm_up:
        return (step + 1) / warm_up
    return 0.5 * (1 + math.cos(math.pi * (step - warm_up) / max(1, steps - warm_up)))
