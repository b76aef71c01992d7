"""Trains RuSTaN's localization net."""

from pipeline.landing.bank import Bank
from pipeline.landing.rustan import Localiser, Sampler, train_rustan
from pipeline.recognition.optimiser import seeded
from pipeline.recognition.precision import choose_device
from pipeline.stages.landing import pooled, run_on_frames, weights_path
from pipeline.stages.trainers import training_of
from pipeline.stages.workspace import output, section, settings
from pipeline.store.weights import write_weights


def main() -> None:
    sampler = settings(Sampler, "rustan")
    rng, localiser = seeded(sampler), Localiser()
    with training_of("rustan", sampler):
        train_rustan(localiser, Bank(pooled()), sampler, choose_device(section("device")), rng)
    write_weights(weights_path("rustan"), localiser.state_dict(), {})


if __name__ == "__main__":
    run_on_frames(main, output("models", "rustan"))
