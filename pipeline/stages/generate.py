"""Draws a built-in data set, as a zip of class folders like any that a user might bring."""

import zipfile
from pathlib import Path
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from pipeline.render import aerial, sar
from pipeline.stages.workspace import output, run, section, settings
from pipeline.store.files import atomic
from pipeline.store.params import Count, Settings, Whole
from pipeline.store.shards import encode_png
from pipeline.store.work import file_map

KINDS = {"optical": (aerial.CLASSES, aerial.draw), "sar": (sar.CLASSES, sar.draw)}


class Generated(Settings):
    kind: Literal["optical", "sar"]
    images_per_class: Annotated[Count, Field(ge=3)] = 150
    seed: Whole = 0


def archive_path(name: str) -> Path:
    return output("data", "generate", name, suffix=".zip")


def main(name: str) -> None:
    chosen, size_px = settings(Generated, "generate", name), section("image_px")
    classes, draw = KINDS[chosen.kind]
    cells = [(label, number) for label in classes for number in range(chosen.images_per_class)]

    def picture(cell: tuple[str, int]) -> bytes:
        rng = np.random.default_rng([chosen.seed, classes.index(cell[0]), cell[1]])
        return encode_png(draw(cell[0], size_px, rng))

    with atomic(archive_path(name)) as draft, zipfile.ZipFile(draft, "w") as archive:
        for (label, number), png in zip(
            cells, file_map(picture, cells, "draw", len(cells)), strict=True
        ):
            archive.writestr(zipfile.ZipInfo(f"{label}/{number:05d}.png"), png)  # Undated.


if __name__ == "__main__":
    run(main)
