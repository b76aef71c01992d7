"""Trains the generator again, with some of its settings changed."""

from typing import Any

from pipeline.stages.distil import distil
from pipeline.stages.landing import run_after, weights_path
from pipeline.stages.trainers import training_of
from pipeline.stages.weather_lane import PAIRS
from pipeline.stages.workspace import output, section, settings
from pipeline.store.params import checked
from pipeline.weather.distillation import Distilling


def changed(name: str) -> Distilling:
    changes = settings(dict[str, Any], "ablation", name)
    return checked(Distilling, section("distil") | changes, f"ablation.{name}")


def main(name: str) -> None:
    chosen = changed(name)
    with training_of(f"ablation.{name}", chosen):
        distil(chosen, weights_path("ablation", name))


if __name__ == "__main__":
    run_after(PAIRS, main, output("models", "ablation"))
