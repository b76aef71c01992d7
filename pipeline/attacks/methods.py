"""The table of attacks, and the check of a method's name and settings."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import torch
from torch import Tensor

from pipeline.attacks import art_bridge, gradient
from pipeline.attacks.budget import Norm
from pipeline.attacks.carlini import carlini_wagner
from pipeline.attacks.deepfool import deepfool
from pipeline.attacks.hopskipjump import hopskipjump
from pipeline.attacks.settings import AttackSettings
from pipeline.attacks.square import square
from pipeline.attacks.victim import Victim
from pipeline.store.errors import InputError, about
from pipeline.store.params import checked, nearest, refuse_unknown
from pipeline.store.plugins import plugin, plugin_file


@dataclass(frozen=True)
class Method:
    run: Callable[[Victim, Tensor, Tensor, AttackSettings], Tensor]
    reads: tuple[str, ...]
    """The settings that it uses, beside those that all do."""
    default_norm: Norm = "linf"
    is_bounded: bool = True
    """Whether it spends a budget; the others seek the smallest change that works."""


READ_BY_ALL = ("norm", "eps", "seed", "precision")
ITERATIVE = ("steps", "step_size", "stop_early", "loss", "rival")
METHODS = {
    "fgsm": Method(gradient.fgsm, ("stop_early", "loss", "rival")),
    "bim": Method(gradient.bim, ITERATIVE),
    "pgd": Method(gradient.pgd, ITERATIVE),
    "apgd": Method(gradient.apgd, ITERATIVE),
    "square": Method(square, ("steps", "stop_early")),
    "cw": Method(carlini_wagner, ("steps", "step_size", "confidence"), is_bounded=False),
    "deepfool": Method(deepfool, ("steps", "candidates"), "l2", is_bounded=False),
    "hopskipjump": Method(hopskipjump, ("steps", "queries", "probe_px"), "l2", is_bounded=False),
}
NEED_NO_GRADIENT = ("square", "hopskipjump")
ART_NAMES = {"steps": "max_iter", "step_size": "eps_step", "confidence": "confidence"}


def _run_own(
    victim: Victim,
    clean: Tensor,
    labels: Tensor,
    settings: AttackSettings,
    *,
    name: str,
    options: dict[str, Any],
) -> Tensor:
    """Whatever the user's function returns is brought inside the budget, and to 8 bits."""
    budget, given = (
        settings.budget,
        settings.model_dump(include={"steps", "step_size"}, exclude_none=True),
    )
    with torch.enable_grad():
        made = plugin(name)(victim.exact, clean.clone(), labels, eps=budget.eps, **given, **options)
    if not isinstance(made, Tensor) or made.shape != clean.shape or not made.isfinite().all():
        raise InputError(f"{name} should return a tensor of images like those that it is given")
    return budget.stored(clean, budget.project(clean, made.detach().to(clean)))


def resolve(
    name: str, given: Mapping[str, Any], where: str, also_known: Iterable[str] = ()
) -> tuple[Method, AttackSettings, list[str]]:
    """The method, its checked settings, and a note on each setting that it has no use for."""
    own, known = dict(given), [*AttackSettings.model_fields, *also_known]
    if ":" in name:
        with about(where):
            plugin_file(name)
        options = {key: own.pop(key) for key in given if key not in AttackSettings.model_fields}
        known += options
        method = Method(partial(_run_own, name=name, options=options), ("steps", "step_size"))
    elif name in METHODS:
        method = METHODS[name]
    else:
        if name not in (classes := art_bridge.attack_classes()):
            hint = nearest(name.lower() if name.lower() in METHODS else name, [*METHODS, *classes])
            raise InputError(f"{where}: no attack is called '{name}'; {hint}")
        accepted = art_bridge.option_names(name)
        known += accepted
        options = {key: own.pop(key) for key in given if key not in AttackSettings.model_fields}
        run = partial(art_bridge.run_art, name=name, options=options)
        reads = tuple(ours for ours, theirs in ART_NAMES.items() if theirs in accepted)
        method = Method(run, reads, is_bounded="eps" in accepted)
    refuse_unknown(given, known, f"{where}.")
    checked(AttackSettings, {"norm": method.default_norm, **own}, where)
    used = {key: value for key, value in own.items() if key in READ_BY_ALL + method.reads}
    notes = [
        f"{where}.{key} is ignored: {name} has no use for it"
        for key in own
        if own[key] and key not in used
    ]
    return method, AttackSettings(**{"norm": method.default_norm, **used}), notes
