"""Trains one defense, starting from the classifiers that it names."""

import copy
import zlib
from typing import Annotated, Self

import torch
from pydantic import Field, model_validator

from pipeline.defenses.robust_training import JOINT_METHODS, Hardening, harden
from pipeline.recognition.classifier import save_classifier
from pipeline.stages.study import Study
from pipeline.stages.trainers import training_of
from pipeline.stages.workspace import Name, output, run, settings
from pipeline.store.files import atomic_folder

CHECK_IMAGES = 256
# Copies of one model must differ at the start, or GAL's cosine is 1 and has no gradient.
JITTER = 0.05


class Defend(Hardening):
    members: Annotated[list[Name], Field(min_length=1, max_length=10)]

    @model_validator(mode="after")
    def _has_enough_members(self) -> Self:
        if self.method in JOINT_METHODS and len(self.members) < 2:
            raise ValueError(f"{self.method} needs two or more `members`; a name may repeat")
        return self


def main(dataset: str, seed: str, name: str) -> None:
    study, chosen = Study(dataset, int(seed)), settings(Defend, "defend", name)
    torch.manual_seed(zlib.crc32(f"{seed} {name}".encode()))
    with training_of(f"defend.{name}", chosen):
        members = [copy.deepcopy(study.models([member])[member]) for member in chosen.members]
        for number, member in enumerate(members):
            for weight in (
                member.parameters() if chosen.members.count(chosen.members[number]) > 1 else ()
            ):
                weight.mul_(1 + JITTER * torch.randn_like(weight))
        training, validation = study.images("train"), study.images("validation", CHECK_IMAGES)
        harden(
            members,
            (training.pixels, training.labels),
            (validation.pixels, validation.labels),
            chosen,
            any_orientation=study.facts["any_orientation"],
        )
    with atomic_folder(output("models", "defend", dataset, seed, name)) as folder:
        for number, member in enumerate(members):
            save_classifier(folder / f"{number}.safetensors", member)


if __name__ == "__main__":
    run(main)
