"""A first pass over a source: what is there, what is wrong, and the rule to fit it by."""

import hashlib
from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

import numpy as np
import pandas as pd

from pipeline.ingest.decode import File, decode
from pipeline.ingest.fit import FitRule, value_range
from pipeline.ingest.layout import Entry, find_entries
from pipeline.store.errors import InputError
from pipeline.store.work import file_map

Fit = Literal["auto", "resize", "crop"]
SIZE_LEAK = "image size alone predicts the class"


@dataclass(frozen=True)
class Surveyed:
    entry: Entry
    height: int
    width: int
    is_grey: bool
    depth: str
    value_range: tuple[float, float] | None
    digest: str
    is_chip: bool


@dataclass(frozen=True)
class Survey:
    images: list[Surveyed]
    unreadable: list[str]
    unlabelled: list[str]

    @property
    def classes(self) -> dict[str, int]:
        return dict(sorted(Counter(str(image.entry.label) for image in self.images).items()))

    @property
    def format(self) -> str:
        kind = "raw MSTAR chips" if any(i.is_chip for i in self.images) else "class folders"
        return f"{kind}, split" if any(i.entry.split for i in self.images) else kind


def survey(root: Path) -> Survey:
    """Decode every image once, keeping only facts about it."""
    files = [(entry, File(entry.path)) for entry in find_entries(root)]
    results = list(file_map(_look_at, files, "read", len(files)))
    readable = [result for result in results if isinstance(result, Surveyed)]
    return Survey(
        images=[image for image in readable if image.entry.label is not None],
        unreadable=[result for result in results if isinstance(result, str)],
        unlabelled=[image.entry.id for image in readable if image.entry.label is None],
    )


def _look_at(found: tuple[Entry, File]) -> Surveyed | str:
    entry, file = found
    try:
        image = decode(file, entry.id)
    except InputError as error:
        return str(error)
    pixels = np.ascontiguousarray(image.pixels)
    first_band = pixels[..., :1]
    is_grey = pixels.shape[2] == 1 or all(
        np.array_equal(pixels[rows], first_band[rows].repeat(3, axis=-1), equal_nan=True)
        for rows in (len(pixels) // 2, slice(None))  # One row settles most colour images.
    )
    return Surveyed(
        replace(entry, label=image.label or entry.label),
        height=pixels.shape[0],
        width=pixels.shape[1],
        is_grey=is_grey,
        depth=image.depth,
        value_range=None if image.depth == "8-bit" else value_range(image),
        digest=hashlib.sha256((first_band if is_grey else pixels).tobytes()).hexdigest(),
        is_chip=image.label is not None,
    )


def faults(found: Survey) -> list[str]:
    """Why the source cannot be used, apart from unreadable files."""
    if len(found.classes) < 2:
        listed = f"only the class '{next(iter(found.classes))}'" if found.classes else "no class"
        return [f"found {listed}; images belong in one folder per class, with two or more classes"]
    ids = Counter(image.entry.id for image in found.images)
    trained = {i.entry.label for i in found.images if i.entry.split in (None, "train")}
    return [
        *(
            f"two files are named {name} but for how an accent is stored"
            for name in ids
            if ids[name] > 1
        ),
        *(f"class '{name}' has no training image" for name in found.classes if name not in trained),
    ]


def cautions(found: Survey) -> list[str]:
    """What the user should know about a source that can be used."""
    notes = []
    if found.unlabelled:
        notes.append(
            f"{len(found.unlabelled)} images lie outside the class folders and are passed over, "
            f"such as {found.unlabelled[0]}"
        )
    first_with: dict[str, str] = {}
    copies = [
        f"{image.entry.id} and {original}"
        for image in found.images
        if (original := first_with.setdefault(image.digest, image.entry.id)) != image.entry.id
    ]
    if copies:
        notes.append(
            f"identical images: {len(copies)}, such as {copies[0]}; "
            "copies never stand on both sides of a split"
        )
    return notes


def size_predicts_class(found: Survey) -> bool:
    """Guess each image's class from the others of its size, and compare with a blind guess."""
    counts = pd.crosstab(
        [f"{image.width}x{image.height}" for image in found.images],
        [image.entry.label for image in found.images],
    ).to_numpy()
    ranked = np.sort(counts, axis=1)
    best, runner_up = ranked[:, -1], ranked[:, -2]
    # Leaving the image itself out costs its class one vote; a tie then counts as half.
    right = best * np.select([best == 1, best > runner_up + 1, best == runner_up + 1], [0, 1, 0.5])
    total = counts.sum()
    blind = counts.sum(axis=0).max() / total
    margin = max(0.1 * (1 - blind), 2 * np.sqrt(blind * (1 - blind) / total))
    return bool(right.sum() / total > blind + margin)


def choose_rule(found: Survey, size_px: int, fit: Fit) -> tuple[FitRule, list[str]]:
    """The rule for the whole data set, and what to tell the user about it."""
    short_sides = [min(image.height, image.width) for image in found.images]
    leaks = size_predicts_class(found)
    # Chips cut to fit their target differ a little; photos from two cameras differ too much.
    crops = fit == "crop" or (fit == "auto" and leaks and max(short_sides) <= 2 * min(short_sides))
    notes = []
    if leaks and crops:
        notes.append(f"{SIZE_LEAK}, so each image is cropped to its centre {min(short_sides)} px")
    elif leaks:
        notes.append(f"{SIZE_LEAK}, and resizing can pass that to the model; `fit: crop` does not")
    ranges: dict[str, tuple[float, float]] = {}
    for image in found.images:
        if image.value_range is not None:
            low, high = ranges.get(image.depth, image.value_range)
            ranges[image.depth] = min(low, image.value_range[0]), max(high, image.value_range[1])
    channels = 1 if all(image.is_grey for image in found.images) else 3
    return FitRule(size_px, channels, min(short_sides) if crops else None, ranges), notes
