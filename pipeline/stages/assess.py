"""Puts one defense to every test: stored examples, direct attacks, a patch, and natural faults."""

from collections.abc import Iterator
from itertools import product
from typing import Annotated, Self

import numpy as np
import pandas as pd
import torch
from pydantic import Field, model_validator
from torch import Tensor, nn

from pipeline.attacks.budget import Norm
from pipeline.attacks.corruptions import CORRUPTIONS, corrupted
from pipeline.attacks.patch import placed, random_patch, train_patch
from pipeline.attacks.settings import check_distance
from pipeline.attacks.suite import GRADIENT, SQUARE, Effort, masking_probes, worst_case
from pipeline.metrics.estimates import count, rate, under_attack
from pipeline.recognition.classifier import logits_of, parameter_count, to_pixels, to_unit
from pipeline.stages.study import Images, Study
from pipeline.stages.transfer import Sweep, sweep_radii
from pipeline.stages.workspace import output, run, section, settings
from pipeline.store.files import atomic_folder
from pipeline.store.params import Count, Positive
from pipeline.store.results import Row, rows
from pipeline.store.shards import Pixels, read_images, read_index, shard_facts

PROBED_IMAGES, PATCH_IMAGES = 32, 256


class Assess(Effort):
    norm: Norm = "linf"
    eps: Positive = 4 / 255
    test_images: Count = 100
    patch_area: Annotated[Positive, Field(le=0.3)] = 0.05
    patch_steps: Count = 200

    @model_validator(mode="after")
    def _in_pixel_units(self) -> Self:
        check_distance(self.eps, self.norm, "eps")
        return self


class _Tester:
    """Scores a model on copies of the test images, and keeps what it said of each."""

    def __init__(self, study: Study, model: nn.Module, *, has_gradients: bool):
        self.has_gradients = has_gradients
        self.study, self.model, self.test = study, model, study.images("test")
        self.predictions: list[pd.DataFrame] = []
        self.was_right = self.is_right(self.test.pixels, study="defenses")

    def is_right(self, pixels: Pixels, **keys: object) -> Tensor:
        """`pixels` are copies of the first test images."""
        images, logits = self.test.part(slice(len(pixels))), logits_of(self.model, pixels)
        self.predictions.append(self.study.predictions(images, logits, **keys))
        return logits.argmax(1) == images.labels

    def rows(self, pixels: Pixels, **keys: object) -> list[Row]:
        figures = under_attack(self.was_right[: len(pixels)], self.is_right(pixels, **keys))
        return rows(figures, **keys)


def _transferred(tester: _Tester) -> Iterator[Row]:
    """The UAV paper's protocol. An attack's test images are the first of the test split."""
    for victim, attack in product(section("victims"), section("attack")):
        folder = tester.study.examples_folder(victim, attack)
        pixels = read_images(folder, list(read_index(folder).query("split == 'test'")["id"]))
        keys = {"attack": attack, "condition": victim, "level": shard_facts(folder)["level"]}
        yield from tester.rows(pixels, study="shown", **keys)


def _direct(tester: _Tester, images: Images, chosen: Assess) -> Iterator[Row]:
    study, budget = tester.study, {"norm": chosen.norm, "eps": chosen.eps}
    clean, labels = to_unit(images.pixels, study.device), images.labels.to(study.device)
    worst, stood = worst_case(
        tester.model,
        clean,
        labels,
        chosen,
        seed=study.seed,
        has_gradients=tester.has_gradients,
        **budget,
    )
    yield from tester.rows(to_pixels(worst), study="direct", attack="worst", level=chosen.eps)
    if not tester.has_gradients:
        return
    signs = masking_probes(tester.model, clean[:PROBED_IMAGES], labels[:PROBED_IMAGES], **budget)
    signs["square_wins"] = stood[GRADIENT] & ~stood[SQUARE]
    yield from rows({name: rate(shown.cpu()) for name, shown in signs.items()}, study="masking")
    yield from rows(
        {"accuracy": rate(stood[GRADIENT].cpu())}, study="direct", attack=GRADIENT, level=chosen.eps
    )


def _physical(tester: _Tester, images: Images, chosen: Assess) -> Iterator[Row]:
    """The patch is made on validation images, and meets the same placings as its control."""
    study, area = tester.study, chosen.patch_area
    known, clean = study.images("validation", PATCH_IMAGES), to_unit(images.pixels, study.device)
    torch.manual_seed(study.seed)
    lessons = to_unit(known.pixels, study.device), known.labels.to(study.device)
    patches = {"random patch": random_patch(clean, area)}
    if tester.has_gradients:
        patches["patch"] = train_patch(tester.model, *lessons, area, chosen.patch_steps)
    for name, patch in patches.items():
        torch.manual_seed(study.seed)
        pixels = to_pixels(placed(patch, clean, area))
        yield from tester.rows(pixels, study="physical", attack=name, level=area)
    for kind, (_, amounts) in CORRUPTIONS.items():
        for grade in range(1, len(amounts) + 1):
            pixels = corrupted(images.pixels, kind, grade, np.random.default_rng(study.seed))
            yield from tester.rows(pixels, study="natural", condition=kind, level=grade)


def assess(
    study: Study,
    model: nn.Module,
    name: str,
    defense: str,
    *,
    has_examples: bool = True,
    has_gradients: bool = True,
) -> tuple[list[Row], list[pd.DataFrame]]:
    chosen, tester = settings(Assess, "assess"), _Tester(study, model, has_gradients=has_gradients)
    images = tester.test.part(slice(chosen.test_images))
    curve, on_curve = sweep_radii(
        study,
        settings(Sweep, "adaptive"),
        (name, model),
        lambda pixels: {name: logits_of(model, pixels)},
        stop_early=True,  # No other model sees these examples.
        queries=None if has_gradients else chosen.queries,
    )
    figures = {"accuracy": rate(tester.was_right), "parameters": count(parameter_count(model))}
    results = [
        *rows(figures, study="defenses"),
        *({**row, "study": "adaptive"} for row in curve),
        *(_transferred(tester) if has_examples else ()),
        *_direct(tester, images, chosen),
        *_physical(tester, images, chosen),
    ]
    tables = [*tester.predictions, *(table.assign(study="adaptive") for table in on_curve)]
    return (
        [{**row, "model": name, "defense": defense} for row in results],
        [table.assign(model=name) for table in tables],
    )


def main(dataset: str, seed: str, name: str) -> None:
    study = Study(dataset, int(seed))
    found = assess(study, study.defended(name), name, name)
    with atomic_folder(output("reports", "assess", dataset, seed, name)) as folder:
        study.write(folder, "defenses", *found)


if __name__ == "__main__":
    run(main)
