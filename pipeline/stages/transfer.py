"""PGD of growing radius against one model, shown to every model and to the ensemble."""

from collections import defaultdict
from collections.abc import Callable
from typing import Annotated, Any, Self

import pandas as pd
import torch
from pydantic import Field, model_validator
from torch import Tensor, nn

from pipeline.attacks.settings import check_distance
from pipeline.defenses.ensemble import combine
from pipeline.metrics.estimates import under_attack
from pipeline.recognition.classifier import logits_of
from pipeline.stages.attack import attacked_batches
from pipeline.stages.study import Study
from pipeline.stages.workspace import output, run, section, settings
from pipeline.store.files import atomic_folder
from pipeline.store.params import Count, Positive, Settings
from pipeline.store.results import ENSEMBLE, Row, rows
from pipeline.store.shards import Pixels


class Sweep(Settings):
    radii: Annotated[list[Positive], Field(min_length=1)]
    steps: Count = 10
    test_images: Count = 100

    @model_validator(mode="after")
    def _radii_are_budgets(self) -> Self:
        for radius in self.radii:
            check_distance(radius, "linf", "one of the radii")
        return self


def sweep_radii(
    study: Study,
    sweep: Sweep,
    target: tuple[str, nn.Module],
    judge: Callable[[Pixels], dict[str, Tensor]],
    *,
    stop_early: bool,
    queries: int | None = None,
) -> tuple[list[Row], list[pd.DataFrame]]:
    """Attack `target` at each radius, and score all the logits that `judge` gives, by name.

    With `queries`, by Square in place of PGD.
    """
    method = "square" if queries else "pgd"
    images = study.images("test", sweep.test_images)
    clean = judge(images.pixels)
    results, predictions = [], []
    for radius in sorted({0.0, *sweep.radii}):
        parts = defaultdict(list)
        label = f"radius {radius * 255:.3g}/255"
        options: dict[str, Any] = {
            "seed": study.seed,
            "eps": radius,
            "steps": queries or sweep.steps,
            "stop_early": stop_early,
        }
        for _, pixels in (
            attacked_batches(target[1], images, method, label, **options) if radius else []
        ):
            for name, logits in judge(pixels).items():
                parts[name].append(logits)
        for name, before in clean.items():
            after = torch.cat(parts[name]) if radius else before
            keys = {"model": name, "attack": method, "condition": target[0], "level": radius}
            estimates = under_attack(
                before.argmax(1) == images.labels, after.argmax(1) == images.labels
            )
            results += rows(estimates, defense=ENSEMBLE if name == ENSEMBLE else "none", **keys)
            predictions.append(study.predictions(images, after, **keys))
    return results, predictions


def main(dataset: str, seed: str, victim: str) -> None:
    study, weights = Study(dataset, int(seed)), section("ensemble")
    models = study.models(section("train"))

    def judge(pixels: Pixels) -> dict[str, Tensor]:
        logits = {name: logits_of(model, pixels) for name, model in models.items()}
        return logits | {
            ENSEMBLE: combine([logits[name] for name in weights], list(weights.values()))
        }

    found = sweep_radii(
        study, settings(Sweep, "transfer"), (victim, models[victim]), judge, stop_early=False
    )
    with atomic_folder(output("reports", "transfer", dataset, seed, victim)) as folder:
        study.write(folder, "transfer", *found)


if __name__ == "__main__":
    run(main)
