"""Makes what judges synthesized weather: a classifier of its kind, and the features for FID."""

from pipeline.recognition.optimiser import Schedule, seeded
from pipeline.recognition.precision import choose_device
from pipeline.recognition.zoo import download_weights, look_up
from pipeline.stages.landing import run_after
from pipeline.stages.trainers import training_of
from pipeline.stages.weather_lane import PAIRS, natural_pairs
from pipeline.stages.workspace import output, section, settings
from pipeline.store.files import atomic_folder
from pipeline.store.weights import write_weights
from pipeline.weather.lessons import Pairs
from pipeline.weather.namer import Namer, train_namer

FOLDER = output("models", "judges")


class Judges(Schedule):
    features: str = "inception_v3.tv_in1k"
    pretrained: bool = True


def main() -> None:
    chosen = settings(Judges, "judges")
    with training_of("judges", chosen), atomic_folder(FOLDER) as folder:
        tensors = download_weights(look_up(chosen.features)) if chosen.pretrained else {}
        write_weights(folder / "features.safetensors", tensors, {"architecture": chosen.features})
        rng, namer = seeded(chosen), Namer()
        train_namer(
            namer, Pairs(natural_pairs("train")), chosen, choose_device(section("device")), rng
        )
        write_weights(folder / "namer.safetensors", namer.state_dict(), {})


if __name__ == "__main__":
    run_after(PAIRS, main, FOLDER)
