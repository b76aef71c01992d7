"""Makes ground tiles from the user's own aerial photographs, beside the built-in ones."""

from collections.abc import Iterator
from itertools import chain
from pathlib import Path

import numpy as np

from pipeline.ingest.archives import as_folder
from pipeline.ingest.decode import decode
from pipeline.ingest.fit import FitRule, fit, value_range
from pipeline.ingest.layout import list_images
from pipeline.render.landing.batches import read_tiles
from pipeline.render.landing.noise import Picture
from pipeline.render.landing.tiles import PHOTO_PX, PHOTOS, mosaic
from pipeline.stages.ground import write_tiles
from pipeline.stages.workspace import output, run, settings
from pipeline.store.errors import InputError, about
from pipeline.store.params import Settings

MAX_TILES = 32
PHOTOS_PER_TILE = 100


class Drape(Settings):
    path: Path
    leave_out: list[str] = ["runway", "airport", "airplane"]
    """Folders to pass over. A runway in the scenery would have no label."""


def _photo(path: Path) -> Picture:
    image = decode(path, path.name)
    ranges = {} if image.depth == "8-bit" else {image.depth: value_range(image)}
    return fit(image, FitRule(PHOTO_PX, 3, min(image.pixels.shape[:2]), ranges)).transpose(1, 2, 0)


def _mosaics(root: Path, leave_out: list[str]) -> Iterator[tuple[str, Picture]]:
    """A tile for each folder, so that like ground lies together."""
    folders: dict[Path, list[Path]] = {}
    for path in list_images(root):
        if path.parent.name.lower() not in map(str.lower, leave_out):
            folders.setdefault(path.parent, []).append(path)
    if not folders:
        raise InputError("there are no photographs there")
    rng, groups = np.random.default_rng(0), list(folders.values())
    for group in rng.permutation(len(groups))[:MAX_TILES]:
        chosen = rng.permutation(len(groups[group]))[:PHOTOS_PER_TILE]
        yield PHOTOS, mosaic([_photo(groups[group][number]) for number in chosen], rng)


def main(name: str) -> None:
    chosen = settings(Drape, "drape", name)
    built_in = (
        (kind, tile)
        for kind, tiles in read_tiles(output("data", "ground")).items()
        for tile in tiles
    )
    with about(f"drape.{name}"), as_folder(chosen.path) as root:
        write_tiles(
            output("data", "drape", name), chain(built_in, _mosaics(root, chosen.leave_out))
        )


if __name__ == "__main__":
    run(main)
