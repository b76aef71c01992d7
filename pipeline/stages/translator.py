"""Trains one of the baselines that add weather without diffusion."""

from pipeline.recognition.optimiser import seeded
from pipeline.recognition.precision import choose_device
from pipeline.stages.landing import run_after, weights_path
from pipeline.stages.trainers import training_of
from pipeline.stages.weather_lane import PAIRS, natural_pairs
from pipeline.stages.workspace import output, section, settings
from pipeline.store.weights import write_weights
from pipeline.weather.lessons import Pairs
from pipeline.weather.pix2pix import Generator
from pipeline.weather.translators import Translating, train_translator


def main(name: str) -> None:
    chosen, device = settings(Translating, "translator", name), choose_device(section("device"))
    rng, generator = seeded(chosen), Generator()
    with training_of(f"translator.{name}", chosen):
        train_translator(generator, Pairs(natural_pairs("train")), chosen, device, rng)
    write_weights(weights_path("translator", name), generator.state_dict(), {})


if __name__ == "__main__":
    run_after(PAIRS, main, output("models", "translator"))
