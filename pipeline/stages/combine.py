"""Joins classifiers and defenses in an ensemble, and puts it to the tests."""

from typing import Annotated, Literal

import torch
from pydantic import Field
from torch import nn

from pipeline.defenses.ensemble import Ensemble, learned_weights
from pipeline.metrics.estimates import count
from pipeline.recognition.classifier import logits_of
from pipeline.stages.assess import assess
from pipeline.stages.study import Study
from pipeline.stages.workspace import Name, output, run, section, settings
from pipeline.store.files import atomic_folder
from pipeline.store.params import Settings
from pipeline.store.results import rows
from pipeline.store.shards import read_images, read_index


class Combine(Settings):
    members: Annotated[list[Name], Field(min_length=2)]
    weights: Literal["equal", "learned"] = "equal"


def members_of(study: Study, chosen: Combine) -> list[nn.Module]:
    return [
        study.defended(name) if name in section("defend") else study.models([name])[name]
        for name in chosen.members
    ]


def _learned(study: Study, members: list[nn.Module]) -> list[float]:
    """On validation images, clean and as the stored attacks left them; each half counts alike."""
    clean = study.images("validation")
    sets = [(clean.pixels, clean.labels)]
    for victim in section("victims"):
        for attack in section("attack"):
            folder = study.examples_folder(victim, attack)
            if ids := list(read_index(folder).query("split == 'validation'")["id"]):
                sets.append((read_images(folder, ids), study.images_with_ids(ids).labels))
    logits = [torch.cat([logits_of(member, pixels) for pixels, _ in sets]) for member in members]
    labels = torch.cat([labels for _, labels in sets])
    shares = torch.full((len(labels),), 1 / max(1, len(labels) - len(clean.labels)))
    shares[: len(clean.labels)] = 1 / len(clean.labels)
    return learned_weights(logits, labels, shares)


def main(dataset: str, seed: str, name: str) -> None:
    study, chosen = Study(dataset, int(seed)), settings(Combine, "combine", name)
    members = members_of(study, chosen)
    weights = [1 / len(members)] * len(members)
    if chosen.weights == "learned":
        weights = _learned(study, members)
    results, predictions = assess(study, Ensemble(members, weights), name, name)
    for member, weight in zip(chosen.members, weights, strict=True):
        results += rows({"weight": count(weight)}, model=name, defense=name, condition=member)
    with atomic_folder(output("reports", "combine", dataset, seed, name)) as folder:
        study.write(folder, "defenses", results, predictions)


if __name__ == "__main__":
    run(main)
