"""The rates of synthesis and of the generator, on new frames at 640 x 384."""

import time
from itertools import islice

import torch
import typer

from benchmarks.onboard import bundles, one_at_a_time
from pipeline.onboard.bundles import open_chain
from pipeline.stages.bundle import FOLDER
from pipeline.stages.landing import trial_frames, weights_path
from pipeline.stages.networks import network_of
from pipeline.stages.weather_lane import Synthesis, read_embedded
from pipeline.stages.workspace import settings
from pipeline.store.frames import decode_picture
from pipeline.weather.climate import load_climate
from pipeline.weather.synthesis import Order, synthesize


def main() -> None:
    frames = list(islice(trial_frames("test", "cone", "pairs"), 208))
    climate, prompts = (
        load_climate(weights_path("diffusion"), torch.device("cpu")),
        read_embedded("asked"),
    )
    orders = [Order(frame, n % len(prompts.texts), 0) for n, frame in enumerate(frames)]
    for count in (16, len(orders)):
        start = time.perf_counter()
        made = list(
            synthesize(climate, prompts, orders[:count], settings(Synthesis, "synthesis").steps)
        )
        print(
            f"synthesis, JPEG to JPEG: {len(made)} frames, "
            f"{len(made) / (time.perf_counter() - start):.1f} a second"
        )
    pictures = [decode_picture(frame.image)[None] for frame in frames]
    one_at_a_time("the generator in PyTorch", network_of("distil"), pictures)
    for folder in bundles(FOLDER):
        generator = open_chain(folder, callers=1)[0].distiller
        one_at_a_time(f"the generator of the {folder.name} bundle", generator, pictures)


if __name__ == "__main__":
    typer.run(main)
