"""`attack`: checks the input, prepares the model and runs a method over groups of images."""

import math
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
from torch import Tensor, nn

from pipeline.attacks.budget import Budget, per_image, to_8_bit
from pipeline.attacks.methods import Method, resolve
from pipeline.attacks.settings import AttackSettings
from pipeline.attacks.tuning import tune
from pipeline.attacks.victim import Victim
from pipeline.store.errors import InputError

# An attack keeps a dozen arrays the size of its group of images.
VALUES_PER_GROUP, VALUES_PER_GPU_GROUP = 2**22, 2**24
PROBE_IMAGES = 2


def attack(
    model: nn.Module, images: Tensor, labels: Tensor, method: str, **settings: Any
) -> Tensor:
    """Untargeted adversarial copies of `images`, which survive being saved as 8-bit files.

    `model` maps float (n, channels, height, width) images in [0, 1] to logits, and is left as it
    was. `method` is `fgsm`, `bim`, `pgd`, `apgd`, `cw`, `deepfool`, `square`, `hopskipjump` or the
    class name of an ART evasion attack. `settings` are the fields of `AttackSettings`, and for an
    ART attack also the arguments of its class.
    """
    chosen, checked, notes = resolve(method, settings, "attack")
    for note in notes:
        warnings.warn(note, stacklevel=2)
    _check_images(images, labels)
    if not len(images) or checked.eps == 0:
        return images.detach().clone()

    device = next(model.parameters(), images).device
    rng_devices = [device] if device.type == "cuda" else []
    with (
        torch.inference_mode(False),
        torch.no_grad(),
        _eval_mode(model),
        torch.random.fork_rng(rng_devices),
    ):
        victim = _prepare(model, images[:PROBE_IMAGES].to(device, torch.float32), labels, checked)
        torch.manual_seed(checked.seed)
        values = VALUES_PER_GPU_GROUP if device.type == "cuda" else VALUES_PER_GROUP
        groups = min(len(images), math.ceil(images.numel() / values))
        results = [
            _attack_group(
                victim,
                clean.to(device, torch.float32, copy=True).contiguous(),
                truth.to(device, torch.long, copy=True),
                chosen,
                checked,
            ).to(images.device, torch.promote_types(images.dtype, torch.float32))
            for clean, truth in zip(
                images.tensor_split(groups), labels.tensor_split(groups), strict=True
            )
        ]
    return torch.cat(results)


def _check_images(images: Tensor, labels: Tensor) -> None:
    if not isinstance(images, Tensor) or images.ndim != 4 or not images.is_floating_point():
        raise InputError("images should be a float tensor (n, channels, height, width) in [0, 1]")
    if (
        not isinstance(labels, Tensor)
        or labels.shape != images.shape[:1]
        or labels.is_floating_point()
    ):
        raise InputError(f"labels should be a tensor of {len(images)} class indices, one an image")
    if images.numel():
        low, high = (float(bound) for bound in images.detach().aminmax())
        if not -1e-6 <= low <= high <= 1 + 1e-6:
            raise InputError(
                f"images should lie in the range [0, 1] but span [{low:.3g}, {high:.3g}]: "
                "divide by 255, and normalise inside the model"
            )


@contextmanager
def _eval_mode(model: nn.Module) -> Iterator[None]:
    modes = {module: module.training for module in model.modules()}
    model.eval()
    try:
        yield
    finally:
        for module, training in modes.items():
            module.training = training


def _prepare(model: nn.Module, probe: Tensor, labels: Tensor, settings: AttackSettings) -> Victim:
    logits = model(probe)
    if not isinstance(logits, Tensor) or logits.ndim != 2 or logits.shape[1] < 2:
        raise InputError(
            "the model should return a tensor of logits (n, classes), for two or more classes"
        )
    if labels.min() < 0 or labels.max() >= logits.shape[1]:
        raise InputError(f"labels should lie in 0 to {logits.shape[1] - 1}, the model's classes")
    return Victim(model, tune(model, probe, logits, bfloat16=settings.precision == "auto"))


def _attack_group(
    victim: Victim, clean: Tensor, labels: Tensor, method: Method, settings: AttackSettings
) -> Tensor:
    unchanged = to_8_bit(clean)
    budget = (
        settings.budget if method.is_bounded else Budget(settings.norm, settings.eps or math.inf)
    )
    if not budget.contains(clean, unchanged).all():
        raise InputError(
            f"rounding these images to 8 bits already takes more than eps {budget.eps:g}"
        )
    if method.is_bounded:
        return method.run(victim, clean, labels, settings)
    # The smallest change that makes an already misclassified image wrong is none.
    right = ~victim.fooled(unchanged, labels, among=victim.margin(unchanged, labels) > 0)
    result = unchanged.clone()
    if right.any():
        result[right] = method.run(victim, unchanged[right], labels[right], settings)
    return result.where(per_image(budget.contains(clean, result)), unchanged)
