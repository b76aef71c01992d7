"""Pairs as diffusion learns from them: a latent, what the ControlNet sees, and a caption."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cache
from itertools import islice
from typing import NamedTuple

import torch
from torch import Tensor

from pipeline.landing.bank import Bank
from pipeline.landing.samples import Rng
from pipeline.recognition.optimiser import shuffled_forever
from pipeline.store.errors import InputError
from pipeline.store.frames import Frame, decode_depth, decode_picture, encode_depth
from pipeline.store.shards import Pixels
from pipeline.weather.codecs import LayerCodec, VaeCodec
from pipeline.weather.depth import ranges_of
from pipeline.weather.layer import mixed
from pipeline.weather.scenes import Scene
from pipeline.weather.wording import Grade, Named, grade_of, read_prompt

LOT = 64
MIXING_ODDS = 0.5


class Pairs(Bank):
    """Frames of one kind of weather each, with their clear twins and their depth."""

    def __init__(self, frames: Iterable[Frame]):
        self.weathers: list[tuple[str, Grade]] = []
        super().__init__(map(self._noted, frames), runways_only=True)

    def _noted(self, frame: Frame) -> Frame:
        self.weathers.append((str(frame.weather), grade_of(frame.weather_strength or 0)))
        if frame.depth:
            return frame
        if (range_m := ranges_of(frame)) is None:
            raise InputError(f"{frame.id} has no pose and no runway to tell its depth by")
        return replace(frame, depth=encode_depth(range_m))

    def scene(self, row: int) -> Scene:
        return Scene(
            decode_picture(self.stored(row, "clear_image")), decode_depth(self.stored(row, "depth"))
        )


class Lesson(NamedTuple):
    row: int
    latent: Tensor
    hint: Pixels
    caption: int


def lessons(
    pairs: Pairs,
    codec: LayerCodec | VaeCodec,
    captions: Sequence[str],
    device: torch.device,
    rng: Rng,
) -> Callable[[], Iterator[Lesson]]:
    """Layers add up, so they also give every mixture of two kinds, which no pair need show."""
    wordings: dict[frozenset[tuple[str, Grade]], list[int]] = defaultdict(list)
    for number, caption in enumerate(captions):
        wordings[frozenset(read_prompt(caption))].append(number)
    has_layers = isinstance(codec, LayerCodec)

    def encoded(rows: Sequence[int]) -> list[tuple[Tensor, Pixels]]:
        seen, kinds = list(map(pairs.scene, rows)), [pairs.weathers[row][0] for row in rows]
        latents = codec.encode(seen, [pairs.picture(row) for row in rows], kinds, device).cpu()
        return list(zip(latents, (scene.hint(codec.hint_px) for scene in seen), strict=True))

    @cache
    def layers(lot: int) -> list[tuple[Tensor, Pixels]]:
        """Small and slow to fit. Lots are fixed, so that a resumed run fits the same ones."""
        return encoded(range(len(pairs))[LOT * lot : LOT * (lot + 1)])

    def stream() -> Iterator[Lesson]:
        order = shuffled_forever(len(pairs), rng)
        while rows := list(islice(order, LOT)):
            drawn = [layers(row // LOT)[row % LOT] for row in rows] if has_layers else encoded(rows)
            for row, (latent, hint), other in zip(rows, drawn, rng.permutation(LOT), strict=True):
                named: Named = (pairs.weathers[row],)
                second = pairs.weathers[rows[other]]
                if has_layers and second[0] != named[0][0] and rng.random() < MIXING_ODDS:
                    latent, named = mixed(latent, drawn[other][0]), (*named, second)
                yield Lesson(row, latent, hint, int(rng.choice(wordings[frozenset(named)])))

    return stream
