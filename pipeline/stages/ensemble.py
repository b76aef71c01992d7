"""The UAV paper's test of the ensemble: it is shown examples that were made against one model."""

from itertools import product

from pipeline.metrics.estimates import under_attack
from pipeline.recognition.classifier import logits_of
from pipeline.stages.study import Study
from pipeline.stages.workspace import output, run, section
from pipeline.store.files import atomic_folder
from pipeline.store.results import ENSEMBLE, rows
from pipeline.store.shards import read_images, read_index, shard_facts
from pipeline.store.work import progress


def main(dataset: str, seed: str) -> None:
    study = Study(dataset, int(seed))
    ensemble = study.ensemble(section("ensemble"))
    cells = {
        cell: study.examples_folder(*cell)
        for cell in product(section("victims"), section("attack"))
    }
    attacked = {
        cell: list(read_index(path).query("split == 'test'")["id"]) for cell, path in cells.items()
    }
    clean = study.images_with_ids(max(attacked.values(), key=len))  # The others are its prefixes.
    was_right = logits_of(ensemble, clean.pixels).argmax(1) == clean.labels

    results, predictions = [], []
    for (victim, attack), ids in progress(attacked.items(), "ensemble"):
        examples, sources = cells[victim, attack], clean.part(slice(len(ids)))
        logits = logits_of(ensemble, read_images(examples, sources.ids))
        keys = {"model": ENSEMBLE, "attack": attack, "condition": victim}
        estimates = under_attack(was_right[: len(ids)], logits.argmax(1) == sources.labels)
        results += rows(estimates, defense=ENSEMBLE, level=shard_facts(examples)["level"], **keys)
        predictions.append(study.predictions(sources, logits, **keys))
    with atomic_folder(output("reports", "ensemble", dataset, seed)) as folder:
        study.write(folder, "ensemble", results, predictions)


if __name__ == "__main__":
    run(main)
