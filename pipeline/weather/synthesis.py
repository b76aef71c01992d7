"""Putting prompted weather on clear frames."""

import zlib
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial
from itertools import chain
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from pipeline.landing.layers import as_pixels, as_tensor
from pipeline.recognition.precision import device_map
from pipeline.render.landing.optics import photographed
from pipeline.store.frames import Frame, decode_picture, without_weather
from pipeline.store.work import in_lots
from pipeline.weather.climate import Climate
from pipeline.weather.codecs import LayerCodec
from pipeline.weather.depth import DepthModel, ranges_of
from pipeline.weather.layer import visibility_m
from pipeline.weather.pix2pix import as_clue
from pipeline.weather.scenes import Scene, Scenes
from pipeline.weather.wording import STRENGTHS, Embedded, read_prompt

LOT = 16
CLUES_KEPT = 4


class Order(NamedTuple):
    frame: Frame
    prompt: int
    seed: int


class Synthesized(NamedTuple):
    frame: Frame
    """With its prompt as `subset`."""
    clues: Tensor


@torch.no_grad()
def _synthesize_lot(
    climate: Climate,
    prompts: Embedded,
    steps: int,
    depth_model: DepthModel | None,
    orders: list[Order],
) -> list[Synthesized]:
    device, codec, made = climate.device, climate.codec, []
    lot = [
        (order._replace(frame=clear), Scene(decode_picture(clear.image), range_m))
        for order in orders
        if (range_m := ranges_of(clear := without_weather(order.frame), depth_model)) is not None
    ]
    if not lot:
        return []
    rngs = [
        np.random.default_rng([seed, prompt, zlib.crc32(frame.id.encode())])
        for (frame, prompt, seed), _ in lot
    ]
    latents, noises = climate.sample(
        climate.noise(rngs),
        prompts.words[[order.prompt for order, _ in lot]].to(device, torch.float32),
        as_tensor(np.stack([scene.hint(codec.hint_px) for _, scene in lot]), device),
        steps,
    )
    for (order, scene), latent, noise, rng in zip(lot, latents, noises, rngs, strict=True):
        picture = as_pixels(codec.decode(latent[None], Scenes.of([scene], device)))[0]
        named = read_prompt(text := prompts.texts[order.prompt])
        frame = replace(
            order.frame,
            image=photographed(codec.finish(latent, picture.cpu().numpy(), scene, rng), rng),
            clear_image=order.frame.image,
            subset=text,
            weather="+".join(kind for kind, _ in named),
            weather_strength=max(float(np.mean(STRENGTHS[grade])) for _, grade in named),
            visibility_m=float(visibility_m(latent[None]))
            if isinstance(codec, LayerCodec)
            else None,
        )
        kept = np.linspace(0, steps - 1, CLUES_KEPT).round().astype(int).tolist()
        made.append(Synthesized(frame, as_clue(noise[kept]).half().cpu()))
    return made


def synthesize(
    climate: Climate,
    prompts: Embedded,
    orders: Iterable[Order],
    steps: int | None = None,
    depth_model: DepthModel | None = None,
) -> Iterator[Synthesized]:
    """Labels carry over. A frame with nothing to tell its depth by is left out."""
    steps = steps or climate.codec.sampling_steps
    work = partial(_synthesize_lot, climate, prompts, steps, depth_model)
    return chain.from_iterable(device_map(work, in_lots(orders, LOT), climate.device))
