"""Trains the detector further on turned frames: the baseline that needs no transformer."""

from typing import Annotated

from pydantic import Field

from pipeline.landing.bank import Bank
from pipeline.landing.detector import load_detector, save_detector
from pipeline.landing.training import train_detector
from pipeline.recognition.optimiser import Schedule, seeded
from pipeline.recognition.precision import choose_device
from pipeline.stages.landing import pooled, run_on_frames, weights_path
from pipeline.stages.trainers import training_of
from pipeline.stages.workspace import output, section, settings
from pipeline.store.params import Positive


class Rotated(Schedule):
    roll_deg: Annotated[Positive, Field(le=45)] = 30


def main() -> None:
    schedule, detector = settings(Rotated, "rotated"), load_detector(weights_path("detector"))
    device = choose_device(section("device"))
    with training_of("rotated", schedule):
        train_detector(
            detector, [(Bank(pooled()), 1)], schedule, device, seeded(schedule), schedule.roll_deg
        )
    save_detector(weights_path("rotated"), detector)


if __name__ == "__main__":
    run_on_frames(main, output("models", "rotated"))
