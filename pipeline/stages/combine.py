"""Joins classifiers and defenses in an ensemble, and puts it to the tests."""

import copy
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
from pipeline.store.errors import InputError
from pipeline.store.files import atomic_folder
from pipeline.store.params import Settings
from pipeline.store.plugins import plugin
from pipeline.store.results import rows
from pipeline.store.shards import read_images, read_index


class Combine(Settings):
    members: Annotated[list[Name], Field(min_length=1)]
    weights: Literal["equal", "learned"] = "equal"
    function: str | None = None


def combined(study: Study, chosen: Combine, weights: list[float]) -> nn.Module:
    """The user's function, if there is one, makes the defense out of that ensemble."""
    ensemble = Ensemble(list(map(study.member, chosen.members)), weights).eval()
    if not chosen.function:
        return ensemble
    torch.manual_seed(study.seed)
    defense = plugin(chosen.function)(copy.deepcopy(ensemble), *study.training_tensors())
    if not isinstance(defense, nn.Module):
        raise InputError(f"{chosen.function} should return a torch module")
    return defense.to(study.device).eval()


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
    members = list(map(study.member, chosen.members))
    weights = [1 / len(members)] * len(members)
    if chosen.weights == "learned":
        weights = _learned(study, members)
    results, predictions = assess(study, combined(study, chosen, weights), name, name)
    for member, weight in zip(chosen.members, weights, strict=True):
        results += rows({"weight": count(weight)}, model=name, defense=name, condition=member)
    with atomic_folder(output("reports", "combine", dataset, seed, name)) as folder:
        study.write(folder, "defenses", results, predictions)


if __name__ == "__main__":
    run(main)
