"""Draws the renderer's tiles of ground cover."""

from collections.abc import Iterable
from pathlib import Path
from typing import Annotated

from pydantic import Field

from pipeline.render.landing.noise import Picture
from pipeline.render.landing.tiles import TILE_SHAPE, built_in_tiles
from pipeline.stages.workspace import output, run, settings
from pipeline.store.files import atomic_folder
from pipeline.store.params import Count, Settings, Whole
from pipeline.store.shards import Sample, encode_png, write_shards
from pipeline.store.work import progress


class Ground(Settings):
    variants: Annotated[Count, Field(le=16)] = 2
    seed: Whole = 0


def write_tiles(target: Path, tiles: Iterable[tuple[str, Picture]]) -> None:
    samples = (
        Sample(f"{kind}/{number}", kind, None, kind, encode_png(tile.transpose(2, 0, 1)))
        for number, (kind, tile) in enumerate(progress(tiles, "tiles"))
    )
    with atomic_folder(target) as folder:
        write_shards(folder, samples, {"shape": [4, *TILE_SHAPE]})


def main() -> None:
    chosen = settings(Ground, "ground")
    write_tiles(output("data", "ground"), built_in_tiles(chosen.variants, chosen.seed))


if __name__ == "__main__":
    run(main)
