"""Trains the runway detector on level frames."""

from pipeline.landing.bank import Bank
from pipeline.landing.detector import load_detector, save_detector
from pipeline.landing.training import train_detector
from pipeline.recognition.optimiser import Schedule, seeded
from pipeline.recognition.precision import choose_device
from pipeline.stages.landing import pooled, run_on_frames, weights_path
from pipeline.stages.trainers import training_of
from pipeline.stages.workspace import output, section, settings


def main() -> None:
    schedule, detector = settings(Schedule, "detector"), load_detector(weights_path("backbone"))
    with training_of("detector", schedule):
        train_detector(
            detector,
            [(Bank(pooled()), 1)],
            schedule,
            choose_device(section("device")),
            seeded(schedule),
        )
    save_detector(weights_path("detector"), detector)


if __name__ == "__main__":
    run_on_frames(main, output("models", "detector"))
