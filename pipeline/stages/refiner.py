"""Trains the network that places corners exactly."""

from pipeline.landing.bank import Bank
from pipeline.landing.refiner import Refiner, rows_with_corners, train_refiner
from pipeline.recognition.optimiser import Schedule, seeded
from pipeline.recognition.precision import choose_device
from pipeline.stages.landing import leave_idle, pooled, run_on_frames, weights_path
from pipeline.stages.trainers import training_of
from pipeline.stages.workspace import output, section, settings
from pipeline.store.weights import write_weights


def main() -> None:
    schedule = settings(Schedule, "refiner")
    rng, refiner = seeded(schedule), Refiner()
    bank = Bank(pooled())
    if not rows_with_corners(bank):
        leave_idle(output("models", "refiner"))
        return
    with training_of("refiner", schedule):
        train_refiner(refiner, bank, schedule, choose_device(section("device")), rng)
    write_weights(weights_path("refiner"), refiner.state_dict(), {})


if __name__ == "__main__":
    run_on_frames(main, output("models", "refiner"))
