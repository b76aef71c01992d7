"""Table III's baselines, which add weather without diffusion: Pix2Pix and CycleGAN."""

import zlib
from collections.abc import Iterator
from dataclasses import replace
from typing import Literal

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from pipeline.landing.layers import as_pixels, as_tensor
from pipeline.landing.samples import Rng
from pipeline.onboard.clearing import in_whole_strides
from pipeline.recognition.classifier import device_of
from pipeline.recognition.optimiser import Optimiser, Schedule
from pipeline.recognition.precision import mixed_precision
from pipeline.render.landing.optics import photographed
from pipeline.render.landing.weather import KINDS
from pipeline.store.frames import Frame, decode_picture
from pipeline.store.shards import Pixels
from pipeline.weather.examples import Example, examples, stacked
from pipeline.weather.lessons import Pairs
from pipeline.weather.pix2pix import CLUE_CHANNELS, Generator, PatchGan, random_patches
from pipeline.weather.wording import STRENGTHS, Grade

# The papers' weights for L1 beside the GAN loss are 100 and 10.
GAN_WEIGHTS = {"pix2pix": 0.01, "cyclegan": 0.1}


class Translating(Schedule):
    method: Literal["pix2pix", "cyclegan"]


def labels_as_clues(weathers: list[tuple[str, Grade]], device: torch.device) -> Tensor:
    """They take no prompt, so they are told the kind and the grade."""
    clues = torch.zeros(len(weathers), CLUE_CHANNELS, 1, 1)
    for clue, (kind, grade) in zip(clues, weathers, strict=True):
        clue[[list(KINDS).index(kind), len(KINDS) + list(STRENGTHS).index(grade)]] = 4
    return clues.to(device)


def train_translator(
    adder: Generator, pairs: Pairs, chosen: Translating, device: torch.device, rng: Rng
) -> None:
    """In place. CycleGAN never sees a frame beside its own twin."""
    is_paired = chosen.method == "pix2pix"
    remover, on_clear = Generator(), PatchGan(3)
    on_weather = PatchGan(CLUE_CHANNELS + (6 if is_paired else 3))
    optimiser = Optimiser(nn.ModuleList([adder, remover, on_clear, on_weather]).to(device), chosen)

    def stream() -> Iterator[tuple[Example, Pixels]]:
        for example in (drawn := examples(pairs, rng)):
            yield example, (example if is_paired else next(drawn)).clear

    for drawn in optimiser.batches(chosen.method, rng, stream):
        batch, clears = zip(*drawn, strict=True)
        degraded, clear = (as_tensor(x, device) for x in (stacked(batch)[0], np.stack(clears)))
        clues = labels_as_clues([pairs.weathers[example.row] for example in batch], device)
        with mixed_precision(device):
            added = adder.translate(clear, clues)
            given, true, made = random_patches(clear, degraded, added)
            told = [clues.expand(-1, -1, *given.shape[2:]) / 4, *[given] * is_paired]
            gan = [*on_weather.losses(*(torch.cat([*told, x], 1) for x in (true, made)))]
            if is_paired:
                misfit = F.l1_loss(added, degraded)
            else:
                removed = remover.translate(degraded)
                gan += on_clear.losses(*random_patches(clear, removed))
                misfit = F.l1_loss(remover.translate(added), clear)
                misfit += F.l1_loss(adder.translate(removed, clues), degraded)
        optimiser.step(misfit + GAN_WEIGHTS[chosen.method] * torch.stack(gan).sum())
    adder.eval()


@torch.no_grad()
def translated(adder: Generator, frame: Frame, weather: tuple[str, Grade]) -> Frame:
    """The frame's clear twin in that weather, through the same camera as diffusion's frames."""
    device, clear = device_of(adder), frame.clear_image or frame.image

    def add(pictures: Pixels) -> np.ndarray:
        made = adder.translate(as_tensor(pictures, device), labels_as_clues([weather], device))
        return as_pixels(made).cpu().numpy()

    rng = np.random.default_rng(zlib.crc32(frame.id.encode()))
    picture = in_whole_strides(add, decode_picture(clear))
    return replace(frame, image=photographed(picture, rng), clear_image=clear)
