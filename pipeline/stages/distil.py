"""Trains the generator that clears the weather in the chain."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from pipeline.landing.bank import Bank
from pipeline.landing.detector import load_detector
from pipeline.landing.rustan import Localiser
from pipeline.recognition.optimiser import seeded
from pipeline.recognition.precision import choose_device
from pipeline.stages.landing import frames_if_any, run_after, weights_path
from pipeline.stages.trainers import training_of
from pipeline.stages.weather_lane import CLUES_FILE, PAIRS
from pipeline.stages.workspace import output, section, settings
from pipeline.store.frames import read_frames
from pipeline.store.weights import read_weights, write_weights
from pipeline.weather.distillation import Distilling, Source, train_generator
from pipeline.weather.pix2pix import CLUE_CHANNELS, CLUE_PX, Generator

CLEAR_SHARE = 0.2
SYNTHESIZED = ("rendered", "real_train")


def sources(chosen: Distilling) -> Iterator[Source]:
    """Clear frames, the user's real ones among them, teach the generator what to leave alone."""
    folders = [output("data", "synthesis", name) for name in SYNTHESIZED]
    pairs, banks = Bank(read_frames(PAIRS)), [Bank(frames_if_any(folder)) for folder in folders]
    total = sum(map(len, banks))
    share = chosen.synthesized_share if total else 0
    yield Source(pairs, (1 - CLEAR_SHARE) * (1 - share))
    for folder, bank in zip(folders, banks, strict=True):
        if len(bank):
            stored = np.memmap(folder / CLUES_FILE, np.float16, "r")
            clues = stored.reshape(len(bank), -1, CLUE_CHANNELS, CLUE_PX, CLUE_PX)
            own = (1 - CLEAR_SHARE) * share * len(bank) / total
            yield Source(bank, own, clues=clues if chosen.diffusion_loss else None)
    clear = [bank for bank in (pairs, banks[-1]) if len(bank)]
    yield from (Source(bank, CLEAR_SHARE / len(clear), has_weather=False) for bank in clear)


def distil(chosen: Distilling, target: Path) -> None:
    detector, device = load_detector(weights_path("mix")), choose_device(section("device"))
    localiser = Localiser()
    localiser.load_state_dict(read_weights(weights_path("rustan"))[0])
    rng, generator = seeded(chosen), Generator()
    train_generator(generator, list(sources(chosen)), (detector, localiser), chosen, device, rng)
    write_weights(target, generator.state_dict(), {})


def main() -> None:
    chosen = settings(Distilling, "distil")
    with training_of("distil", chosen):
        distil(chosen, weights_path("distil"))


if __name__ == "__main__":
    run_after(PAIRS, main, output("models", "distil"))
