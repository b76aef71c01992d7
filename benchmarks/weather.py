"""The rates of synthesis and of the generator, on new frames at 640 x 384."""

import time
from itertools import islice

import numpy as np
import torch
import typer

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
    generator, times_ms = network_of("distil"), []
    for frame in frames:
        pictures, start = decode_picture(frame.image)[None], time.perf_counter()
        generator(pictures)
        times_ms.append(1000 * (time.perf_counter() - start))
    print(
        "the generator in PyTorch: p50 {:.1f} ms, p99 {:.1f} ms".format(
            *np.percentile(times_ms[3:], [50, 99])
        )
    )


if __name__ == "__main__":
    typer.run(main)
