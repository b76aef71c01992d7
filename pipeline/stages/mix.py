"""Trains the chain's detector further, with real frames as a fixed share of each batch."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

from pydantic import Field

from pipeline.landing.bank import Bank
from pipeline.landing.detector import load_detector, save_detector
from pipeline.landing.training import train_detector
from pipeline.recognition.optimiser import Schedule, seeded
from pipeline.recognition.precision import choose_device
from pipeline.stages.landing import has_frames, pooled, run_on_frames, weights_path
from pipeline.stages.trainers import training_of
from pipeline.stages.workspace import output, section, settings
from pipeline.store.frames import read_index, spread_over_groups
from pipeline.store.params import Count, Positive


class Mixing(Schedule):
    real_share: Annotated[Positive, Field(lt=1)] = 0.5
    real_frames: Count | None = None


def mix_in(mixing: Mixing, target: Path) -> None:
    """With no real frames, the detector is passed on as it is."""
    detector = load_detector(weights_path("detector"))
    if has_frames("added"):
        rows = spread_over_groups(read_index(output("data", "pool", "added")), mixing.real_frames)
        real = Bank(frame for row, frame in enumerate(pooled("added")) if row in rows)
        banks = [(real, mixing.real_share), (Bank(pooled()), 1 - mixing.real_share)]
        train_detector(detector, banks, mixing, choose_device(section("device")), seeded(mixing))
        detector.blueprint = replace(detector.blueprint, real_frames=len(real))
    save_detector(target, detector)


def main() -> None:
    mixing = settings(Mixing, "mix")
    with training_of("mix", mixing):
        mix_in(mixing, weights_path("mix"))


if __name__ == "__main__":
    run_on_frames(main, output("models", "mix"))
