"""Trains the ControlNet further under the diffusion-distillation loss: Table III's own row."""

from pipeline.recognition.optimiser import Schedule, seeded
from pipeline.recognition.precision import choose_device
from pipeline.stages.landing import run_after, weights_path
from pipeline.stages.networks import module_of
from pipeline.stages.trainers import training_of
from pipeline.stages.weather_lane import PAIRS, natural_pairs, read_embedded
from pipeline.stages.workspace import output, section, settings
from pipeline.weather.climate import load_climate, save_climate
from pipeline.weather.diffusion import train_climate
from pipeline.weather.lessons import Pairs


def main() -> None:
    schedule = settings(Schedule, "finetune")
    with training_of("finetune", schedule):
        climate = load_climate(weights_path("diffusion"), choose_device(section("device")))
        generator, pairs = module_of("distil"), Pairs(natural_pairs("train"))
        train_climate(
            climate, pairs, read_embedded("captions"), schedule, seeded(schedule), generator
        )
    save_climate(weights_path("finetune"), climate)


if __name__ == "__main__":
    run_after(PAIRS, main, output("models", "finetune"))
