"""Trains the detector further on the generator's weather: the baseline that restores nothing."""

from pipeline.landing.bank import Bank
from pipeline.landing.detector import load_detector, save_detector
from pipeline.landing.training import train_detector
from pipeline.recognition.optimiser import Schedule, seeded
from pipeline.recognition.precision import choose_device
from pipeline.stages.landing import frames_if_any, pooled, run_after, weights_path
from pipeline.stages.trainers import training_of
from pipeline.stages.weather_lane import PAIRS
from pipeline.stages.workspace import output, section, settings


def main() -> None:
    schedule, detector = settings(Schedule, "weathered"), load_detector(weights_path("mix"))
    sources = [
        (frames_if_any(PAIRS), 6),
        (frames_if_any(output("data", "synthesis", "rendered")), 1),
        (frames_if_any(output("data", "synthesis", "real_train")), 1),
        (pooled(), 1),
        (pooled("added"), 1),
    ]
    banks = [(bank, odds) for frames, odds in sources if len(bank := Bank(frames))]
    total, device = sum(odds for _, odds in banks), choose_device(section("device"))
    with training_of("weathered", schedule):
        shares = [(bank, odds / total) for bank, odds in banks]
        train_detector(detector, shares, schedule, device, seeded(schedule))
    save_detector(weights_path("weathered"), detector)


if __name__ == "__main__":
    run_after(PAIRS, main, output("models", "weathered"))
