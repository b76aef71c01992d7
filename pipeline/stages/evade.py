"""Tests Feature Squeezing and DNR, and attacks each detector together with the ensemble."""

import copy
from collections.abc import Callable, Iterator
from itertools import product

import torch
from torch import Tensor

from pipeline.attacks.budget import Budget
from pipeline.attacks.orthogonal import orthogonal_pgd
from pipeline.defenses import trials
from pipeline.defenses.rivals import Rejection, Squeezing
from pipeline.metrics.detection import FALSE_ALARM_RATE, separation
from pipeline.metrics.estimates import rate
from pipeline.recognition.classifier import batches, logits_of, run_on, to_pixels, to_unit
from pipeline.stages.assess import Assess
from pipeline.stages.detect import Detect, load_detector, observe, reference_images
from pipeline.stages.study import Study
from pipeline.stages.workspace import Name, output, run, section, settings
from pipeline.store.files import atomic_folder
from pipeline.store.params import Count, Settings
from pipeline.store.plugins import plugin
from pipeline.store.results import ENSEMBLE, Row, rows
from pipeline.store.shards import shard_facts
from pipeline.store.work import progress

IMAGES_PER_CPU_CALL = 16


class Evade(Settings):
    steps: Count = 100
    test_images: Count = 100
    clean_images: Count = 500
    detectors: dict[Name, str] = {}


def _on_stored_examples(
    study: Study, guards: dict[str, Callable[[Tensor], Tensor]], limit: int
) -> Iterator[Row]:
    victims, attacks = section("victims"), list(section("attack"))

    def scores(images: Tensor) -> Tensor:
        return torch.stack([guard(images) for guard in guards.values()], 1)

    first = list(study.index.index[study.index["split"] == "test"][:limit])
    table, values = observe(study, scores, list(product(victims, attacks)), first)
    for attack, (column, name) in product(attacks, enumerate(guards)):
        chosen = trials.select(table, "test", [attack], victims)
        own = values[chosen.index.tolist(), column]
        level = shard_facts(study.examples_folder(victims[0], attack))["level"]
        figures = separation(own, chosen["kind"] == "adversarial", chosen["id"])
        yield from rows(figures, study="rivals", attack=attack, level=level, defense=name)


def main(dataset: str, seed: str) -> None:
    study, chosen = Study(dataset, int(seed)), settings(Evade, "evade")
    detecting, threat = settings(Detect, "detect"), settings(Assess, "assess")
    torch.manual_seed(study.seed)
    networks, reference = (
        list(study.models(detecting.models).values()),
        reference_images(study, detecting),
    )
    guards: dict[str, Callable[[Tensor], Tensor]] = {
        "extended": load_detector(study),
        "squeezing": Squeezing(networks),
        "dnr": Rejection(networks, reference.pixels, reference.labels),
    }
    model = study.ensemble(section("ensemble"))
    for name, function in chosen.detectors.items():
        guards[name] = plugin(function)(copy.deepcopy(model), *study.training_tensors())
    results, predictions = list(_on_stored_examples(study, guards, chosen.test_images)), []

    budget = Budget(threat.norm, threat.eps)
    harmless = study.images("test", max(chosen.clean_images, chosen.test_images))
    images = harmless.part(slice(chosen.test_images))
    was_right = logits_of(model, images.pixels).argmax(1) == images.labels
    size = IMAGES_PER_CPU_CALL * (1 if study.device.type == "cpu" else 8)
    for name, guard in guards.items():
        on_clean = run_on(guard, harmless.pixels, study.device)
        threshold = on_clean.quantile(1 - FALSE_ALARM_RATE, interpolation="higher")
        found = [
            orthogonal_pgd(
                model,
                guard,
                to_unit(images.pixels[part], study.device),
                images.labels[part].to(study.device),
                budget,
                chosen.steps,
            )[0]
            for part in progress(list(batches(len(images.ids), size)), name)
        ]
        pixels = to_pixels(torch.cat(found))
        logits, passes = logits_of(model, pixels), run_on(guard, pixels, study.device) <= threshold
        is_fooled = logits.argmax(1) != images.labels
        figures = {
            "success_rate": rate(is_fooled[was_right]),
            "success_at_5pct": rate((is_fooled & passes)[was_right]),
        }
        keys = {"attack": "orthogonal", "defense": name, "level": threat.eps}
        results += rows(figures, **keys)
        predictions.append(study.predictions(images, logits, passes=passes.numpy(), **keys))
    with atomic_folder(output("reports", "evade", dataset, seed)) as folder:
        study.write(folder, "evade", [{**row, "model": ENSEMBLE} for row in results], predictions)


if __name__ == "__main__":
    run(main)
