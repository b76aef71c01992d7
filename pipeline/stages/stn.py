"""Trains the plain spatial transformer, a baseline for RuSTaN."""

from pipeline.landing.bank import Bank
from pipeline.landing.detector import load_detector
from pipeline.landing.rustan import Localiser
from pipeline.landing.stn import train_stn
from pipeline.recognition.optimiser import Schedule, seeded
from pipeline.recognition.precision import choose_device
from pipeline.stages.landing import pooled, run_on_frames, weights_path
from pipeline.stages.trainers import training_of
from pipeline.stages.workspace import output, section, settings
from pipeline.store.weights import write_weights


def main() -> None:
    schedule, detector = settings(Schedule, "stn"), load_detector(weights_path("detector"))
    rng, localiser = seeded(schedule), Localiser()
    with training_of("stn", schedule):
        train_stn(
            localiser, detector, Bank(pooled()), schedule, choose_device(section("device")), rng
        )
    write_weights(weights_path("stn"), localiser.state_dict(), {})


if __name__ == "__main__":
    run_on_frames(main, output("models", "stn"))
