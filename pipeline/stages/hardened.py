"""Trains the chain's detector further on windows that PGD has made hard."""

from typing import Self

from pydantic import model_validator

from pipeline.attacks.budget import Budget
from pipeline.attacks.settings import check_distance
from pipeline.landing.bank import Bank
from pipeline.landing.detector import load_detector, save_detector
from pipeline.landing.training import Adversary, train_detector
from pipeline.recognition.optimiser import Schedule, seeded
from pipeline.recognition.precision import choose_device
from pipeline.stages.landing import pooled, run_on_frames, weights_path
from pipeline.stages.trainers import training_of
from pipeline.stages.workspace import output, section, settings
from pipeline.store.params import Count, Positive

REAL_SHARE = 0.3


class Hardened(Schedule):
    eps: Positive = 4 / 255
    attack_steps: Count = 2

    @model_validator(mode="after")
    def _in_pixel_units(self) -> Self:
        check_distance(self.eps, "linf", "eps")
        return self


def main() -> None:
    chosen, detector = settings(Hardened, "hardened"), load_detector(weights_path("mix"))
    first, added = Bank(pooled()), Bank(pooled("added"))
    banks = [(first, 1 - REAL_SHARE), (added, REAL_SHARE)] if len(added) else [(first, 1.0)]
    adversary = Adversary(Budget("linf", chosen.eps), chosen.attack_steps)
    device = choose_device(section("device"))
    with training_of("hardened", chosen):
        train_detector(detector, banks, chosen, device, seeded(chosen), adversary=adversary)
    save_detector(weights_path("hardened"), detector)


if __name__ == "__main__":
    run_on_frames(main, output("models", "hardened"))
