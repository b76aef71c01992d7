"""Any evasion attack of the Adversarial Robustness Toolbox, by its class name."""

import inspect
import random
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from pipeline.attacks.boundary import settle
from pipeline.attacks.budget import per_image, to_8_bit
from pipeline.attacks.settings import AttackSettings
from pipeline.attacks.victim import Victim, margin
from pipeline.store.errors import InputError

NEEDS_PROBABILITIES = {"NewtonFool", "SimBA"}
ONE_IMAGE_AT_A_TIME = {"SimBA", "ZooAttack"}


def attack_classes() -> dict[str, Any]:
    from art.attacks import EvasionAttack, evasion  # Takes seconds, so only when asked for.

    members = inspect.getmembers(evasion, inspect.isclass)
    return {name: kind for name, kind in members if issubclass(kind, EvasionAttack)}


def option_names(name: str) -> list[str]:
    """The class's arguments after the model."""
    return list(inspect.signature(attack_classes()[name]).parameters)[1:]


class _ForArt(nn.Module):
    def __init__(self, model: nn.Module, *, probabilities: bool):
        super().__init__()
        self.model, self.probabilities = model, probabilities

    def forward(self, images: Tensor) -> Tensor:
        logits: Tensor = self.model(images.float())  # HopSkipJump sends float64 under NumPy 2.
        return logits.softmax(1) if self.probabilities else logits


@contextmanager
def _seeded_from_torch() -> Iterator[None]:
    """ART takes no seed; it draws on the global generators."""
    numpy_state, python_state = np.random.get_state(), random.getstate()  # noqa: NPY002
    seed = int(torch.randint(2**31, ()))
    np.random.seed(seed)  # noqa: NPY002
    random.seed(seed)
    try:
        yield
    finally:
        np.random.set_state(numpy_state)  # noqa: NPY002
        random.setstate(python_state)


def run_art(
    victim: Victim,
    clean: Tensor,
    labels: Tensor,
    settings: AttackSettings,
    *,
    name: str,
    options: Mapping[str, Any],
) -> Tensor:
    from art.estimators.classification import PyTorchClassifier

    class_count = victim.logits(clean[:1]).shape[1]
    budget, accepted = settings.budget, option_names(name)
    # ART's own defaults suit MNIST, and its DeepFool is wrong with fewer gradients than classes.
    ours = {
        "norm": np.inf if budget.norm == "linf" else 2,
        "eps": budget.eps,
        "eps_step": settings.step_size or budget.step_size(settings.steps or 10),
        "max_iter": settings.steps,
        "confidence": settings.confidence,
        "batch_size": 1 if name in ONE_IMAGE_AT_A_TIME else 32,
        "nb_grads": class_count,
        "targeted": False,
        "verbose": False,
    }
    arguments = {k: v for k, v in ours.items() if k in accepted and v is not None} | dict(options)
    classifier = PyTorchClassifier(
        _ForArt(victim.fast, probabilities=name in NEEDS_PROBABILITIES),
        nn.CrossEntropyLoss(),
        tuple(clean.shape[1:]),
        class_count,
        clip_values=(0.0, 1.0),
        device_type="gpu" if clean.is_cuda else "cpu",
    )
    one_hot = np.eye(class_count, dtype=np.float32)[labels.cpu().numpy()]
    try:
        with _seeded_from_torch(), torch.enable_grad():
            made = attack_classes()[name](classifier, **arguments).generate(
                clean.cpu().numpy().copy(), one_hot
            )
    except Exception as error:  # ART refuses unsuitable models and options with any type.
        raise InputError(f"ART's {name} failed: {type(error).__name__}: {error}") from error
    if not isinstance(made, np.ndarray) or made.shape != clean.shape:
        raise InputError(f"ART's {name} makes a patch, not an adversarial copy of each image")

    images = torch.from_numpy(made).to(clean)
    images = images.where(images.isfinite(), clean)
    if "eps" in accepted:
        return budget.stored(clean, budget.project(clean, images))
    crossed = margin(victim.logits(images), labels) > 0
    settled = settle(victim, clean, labels, (images - clean) * per_image(crossed))
    return settled.where(per_image(crossed), to_8_bit(images))
