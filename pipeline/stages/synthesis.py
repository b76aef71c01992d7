"""Puts the prompts' weather on clear frames: rendered ones, and the user's real ones."""

from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

import numpy as np

from pipeline.recognition.precision import choose_device
from pipeline.stages.landing import run_after, weights_path
from pipeline.stages.pool import frames_in
from pipeline.stages.weather_lane import CLUES_FILE, PAIRS, Synthesis, read_embedded
from pipeline.stages.workspace import output, section, settings
from pipeline.store.errors import about
from pipeline.store.files import atomic_folder
from pipeline.store.frames import Frame, read_frames, write_frames
from pipeline.store.work import progress
from pipeline.weather.climate import load_climate
from pipeline.weather.synthesis import Order, Synthesized, synthesize


def _orders(frames: Iterable[Frame], total: int, wanted: int, seed: int) -> Iterator[Order]:
    """`wanted` of the frames, evenly spaced, each under the next prompt."""
    rows = set(np.linspace(0, total, min(wanted, total), endpoint=False).astype(int).tolist())
    chosen = (frame for row, frame in enumerate(frames) if row in rows)
    for number, frame in enumerate(chosen):
        yield Order(frame, number % len(section("prompts")), seed)


def _write(folder: Path, made: Iterable[Synthesized]) -> None:
    folder.mkdir()
    with (folder / CLUES_FILE).open("wb") as clues:

        def frames() -> Iterator[Frame]:
            for frame, clue in progress(made, "synthesis"):
                clues.write(clue.contiguous().numpy().tobytes())
                yield frame

        write_frames(folder, frames(), {"origin": "synthesized", "notes": []})


def main() -> None:
    chosen, device = settings(Synthesis, "synthesis"), choose_device(section("device"))
    climate, prompts = load_climate(weights_path("diffusion"), device), read_embedded("asked")
    depth = None
    if chosen.depth_model:
        from pipeline.weather.pretrained import depth_model  # Seconds to import.

        with about("synthesis"):
            depth = depth_model(chosen.depth_model, device)
    sources: dict[str, tuple[Callable[[], Iterator[Frame]], int]] = {
        "rendered": (lambda: read_frames(PAIRS), chosen.frames),
        "real_train": (lambda: frames_in("train", real=True), chosen.real_frames),
        "real_test": (lambda: frames_in("test", real=True), chosen.real_frames),
    }
    with atomic_folder(output("data", "synthesis")) as folder:
        for name, (frames, wanted) in sources.items():
            orders = _orders(frames(), sum(1 for _ in frames()), wanted, chosen.seed)
            _write(folder / name, synthesize(climate, prompts, orders, chosen.steps, depth))


if __name__ == "__main__":
    run_after(PAIRS, main, output("data", "synthesis"))
