"""Trains climatic diffusion on the pairs."""

from pipeline.recognition.optimiser import Schedule, seeded
from pipeline.recognition.precision import choose_device
from pipeline.stages.landing import run_after, weights_path
from pipeline.stages.trainers import training_of
from pipeline.stages.weather_lane import PAIRS, Foundation, natural_pairs, read_embedded
from pipeline.stages.workspace import output, section, settings
from pipeline.store.errors import about
from pipeline.weather.climate import from_scratch, from_stable_diffusion, save_climate
from pipeline.weather.diffusion import train_climate
from pipeline.weather.lessons import Pairs


def main() -> None:
    schedule, captions = settings(Schedule, "diffusion"), read_embedded("captions")
    rng, checkpoint = seeded(schedule), settings(Foundation, "foundation").stable_diffusion
    with about("foundation"):
        climate = (
            from_stable_diffusion(checkpoint)
            if checkpoint
            else from_scratch(captions.words.shape[-1])
        )
    with training_of("diffusion", schedule):
        climate.to(choose_device(section("device")))
        train_climate(climate, Pairs(natural_pairs("train")), captions, schedule, rng)
    save_climate(weights_path("diffusion"), climate)


if __name__ == "__main__":
    run_after(PAIRS, main, output("models", "diffusion"))
