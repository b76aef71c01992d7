"""What the workbench does with the classifiers."""

from contextlib import ExitStack
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from pipeline.attacks import attack
from pipeline.attacks.methods import METHODS
from pipeline.defenses.ensemble import Ensemble
from pipeline.defenses.guarded import Guarded
from pipeline.ingest.archives import as_folder
from pipeline.ingest.fit import FitRule, read_fitted
from pipeline.ingest.survey import survey
from pipeline.recognition.classifier import logits_of, run_on, to_pixels, to_unit
from pipeline.recognition.features import blocks
from pipeline.recognition.own import matched_classes
from pipeline.stages.deployed import chosen_study, load_guarded
from pipeline.stages.study import Study
from pipeline.stages.workspace import section
from pipeline.store.errors import InputError
from pipeline.store.results import ENSEMBLE
from pipeline.store.shards import Pixels

MAP_DEPTHS = 4
MAX_BATCH_IMAGES = 5000
# A live attack must end while the user waits.
EFFORTS: dict[str, dict[str, int]] = {
    "fgsm": {},
    "pgd": {"steps": 10},
    "apgd": {"steps": 20},
    "deepfool": {},
    "cw": {"steps": 20},
    "square": {"steps": 300},
    "hopskipjump": {"queries": 400},
}


class Opinion(NamedTuple):
    probabilities: dict[str, float]
    score: float
    """The detector's; positive for an attack."""


@cache
def bench(dataset: str) -> tuple[Study, Guarded]:
    study = chosen_study(dataset)
    return study, load_guarded(study)


def read(dataset: str, path: Path) -> Pixels:
    return read_fitted(FitRule(**bench(dataset)[0].facts["fit"]), path)


def opinion(dataset: str, image: Pixels) -> Opinion:
    study, guarded = bench(dataset)
    *chances, score = run_on(guarded, image[None], study.device)[0].tolist()
    return Opinion(dict(zip(study.facts["classes"], chances, strict=True)), score)


def attacked(dataset: str, image: Pixels, victim: str, method: str, grey_levels: int) -> Pixels:
    """Away from what the victim makes of the image. A smallest-change attack has no budget."""
    study = bench(dataset)[0]
    model = study.ensemble(section("ensemble")) if victim == ENSEMBLE else study.member(victim)
    budget = {"eps": grey_levels / 255} if METHODS[method].is_bounded else {}
    label, clean = logits_of(model, image[None]).argmax(1), to_unit(image[None], study.device)
    return to_pixels(attack(model, clean, label, method, **budget, **EFFORTS[method]))[0]


def votes(dataset: str, clean: Pixels, adversarial: Pixels) -> pd.DataFrame:
    study = bench(dataset)[0]
    models = {name: study.member(name) for name in [*section("ensemble"), *section("defend")]}
    rows = []
    for name, model in [*models.items(), (ENSEMBLE, study.ensemble(section("ensemble")))]:
        chances, classes = logits_of(model, np.stack([clean, adversarial])).softmax(1).max(1)
        pairs = zip(classes.tolist(), chances.tolist(), strict=True)
        rows.append(
            [name, *(f"{study.facts['classes'][each]} {chance:.0%}" for each, chance in pairs)]
        )
    return pd.DataFrame(rows, columns=["Model", "Clean", "Attacked"])


def _as_grid(activation: Tensor) -> Tensor:
    """(2, channels, height, width), from a CNN's map or a ViT's tokens."""
    if activation.ndim == 4:
        return (
            activation
            if activation.shape[2] == activation.shape[3]
            else activation.permute(0, 3, 1, 2)
        )
    side = int(activation.shape[1] ** 0.5)
    return activation[:, -side * side :].mT.unflatten(2, (side, side))


@torch.no_grad()
def feature_maps(dataset: str, name: str, clean: Pixels, adversarial: Pixels) -> list[np.ndarray]:
    """At a few depths, (3, height, width): the strength for each image, and of their difference."""
    study = bench(dataset)[0]
    model = study.member(next(iter(section("ensemble"))) if name == ENSEMBLE else name)
    model = model.members[0] if isinstance(model, Ensemble) else model
    outputs: list[Tensor] = []
    with ExitStack() as hooks:
        for block in blocks(model):
            hooks.enter_context(block.register_forward_hook(lambda *call: outputs.append(call[2])))
        model(to_unit(np.stack([clean, adversarial]), study.device))
    grids = [_as_grid(each) for each in outputs if isinstance(each, Tensor) and each.ndim > 2]
    grids = [grid for grid in grids if grid.shape[3] > 1]
    picks = np.unique(
        np.linspace(0, len(grids) - 1, min(MAP_DEPTHS, len(grids))).round().astype(int)
    )
    return [torch.cat([grids[n], grids[n].diff(dim=0)]).norm(dim=1).cpu().numpy() for n in picks]


def batch(dataset: str, archive: Path | None) -> pd.DataFrame:
    """A row for each image of an archive of class folders, or of the test split."""
    study, guarded = bench(dataset)
    classes = study.facts["classes"]
    if archive is None:
        test = study.images("test", MAX_BATCH_IMAGES)
        pixels, labels = test.pixels, [classes[label] for label in test.labels.tolist()]
    else:
        with as_folder(archive) as root:
            found = survey(root)
            if found.unreadable or not 0 < len(found.images) <= MAX_BATCH_IMAGES:
                hint = f"it should hold class folders with 1 to {MAX_BATCH_IMAGES} images in all"
                raise InputError((found.unreadable or [hint])[0])
            names = matched_classes(list(found.classes), classes)
            pixels = np.stack([read(dataset, image.entry.path) for image in found.images])
            labels = [names[str(image.entry.label)] for image in found.images]
    verdicts = run_on(guarded, pixels, study.device)
    predictions = [classes[each] for each in verdicts[:, :-1].argmax(1).tolist()]
    return pd.DataFrame(
        {"label": labels, "prediction": predictions, "flagged": verdicts[:, -1] > 0}
    )
