"""What a reader finds in a source of runway frames, before any picture is opened."""

import re
import unicodedata
from collections import defaultdict
from dataclasses import dataclass, field
from functools import cached_property
from itertools import takewhile
from pathlib import Path, PureWindowsPath

import numpy as np

from pipeline.geometry.earth import Floats
from pipeline.geometry.quads import order_corners
from pipeline.ingest.decode import SUFFIXES
from pipeline.ingest.layout import SPLIT_FOLDERS, list_files
from pipeline.store.frames import Frame, Object

SMALLEST_CORNER_COUNT = 2


@dataclass(frozen=True)
class Item:
    frame: Frame
    """Without its picture. Its size, if any, is the one that the labels were made at."""
    path: Path | None
    """None if the picture is missing."""
    watermark_px: int = 0
    video_frame: int | None = None
    is_normalised: bool = False
    """Whether coordinates are shares of the picture's size."""


@dataclass(frozen=True)
class Listing:
    format: str
    items: list[Item]
    notes: list[str] = field(default_factory=list)
    needs_poses_labelled: bool = False


def _folded(parts: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(unicodedata.normalize("NFC", part).lower() for part in parts)


@dataclass(frozen=True)
class Source:
    """The files under a folder. A label file can lead to no picture but these."""

    root: Path
    only: Path | None = None
    """One label file to read, in place of all."""

    @cached_property
    def files(self) -> list[Path]:
        return list_files(self.root)

    def with_suffix(self, *suffixes: str) -> list[Path]:
        return [
            path
            for path in ([self.only] if self.only else self.files)
            if path.suffix.lower() in suffixes
        ]

    @cached_property
    def images(self) -> list[Path]:
        return [path for path in self.files if path.suffix.lower() in SUFFIXES]

    @cached_property
    def _by_stem(self) -> dict[str, list[Path]]:
        found = defaultdict(list)
        for path in self.images:
            found[_folded((path.stem,))[0]].append(path)
        return found

    @cached_property
    def _image_folders(self) -> set[tuple[str, ...]]:
        return {_folded((path.parent.name,)) for path in self.images}

    def name(self, path: Path) -> str:
        return unicodedata.normalize("NFC", path.relative_to(self.root).as_posix())

    def find_image(self, written: str, label_file: Path) -> Path | None:
        """The picture that a label file names, though folders were moved or the suffix changed.

        Of those with its stem, the one whose path ends most alike, then the one nearest the label.
        """
        parts = _folded(PureWindowsPath(written.strip()).parts) or ("",)
        stem, suffix = Path(parts[-1]).stem, Path(parts[-1]).suffix
        candidates = self._by_stem.get(stem if suffix in SUFFIXES else parts[-1], [])
        # Videos number their frames alike: a missing picture must not be found in another's folder.
        folder = (*_folded(label_file.parent.relative_to(self.root).parts), *parts[:-1])[-1:]
        if folder in self._image_folders:
            candidates = [path for path in candidates if _folded((path.parent.name,)) == folder]
        if len(candidates) < 2:
            return next(iter(candidates), None)
        around = _folded(label_file.parent.parts)

        def likeness(path: Path) -> tuple[int, int, bool]:
            folders = _folded(path.parent.parts)
            shared_end = sum(
                takewhile(bool, map(str.__eq__, folders[::-1], parts[-2::-1], strict=False))
            )
            return (
                shared_end,
                len({*folders} & {*around}) - len({*folders} - {*around}),
                path.suffix.lower() == suffix,
            )

        best, second = sorted(candidates, key=likeness, reverse=True)[:2]
        return best if likeness(best) > likeness(second) else None

    def item(self, written: str, label_file: Path, frame: Frame, **options: object) -> Item:
        """An item named after its picture, and in the split that its path tells if it has none."""
        path = self.find_image(written, label_file)
        name = self.name(path) if path else PureWindowsPath(written).as_posix()
        split = frame.split or split_named_in(
            f"{self.name(label_file)}/{Path(name).parent.as_posix()}"
        )
        return Item(Frame(**vars(frame) | {"id": name, "split": split}), path, **options)  # type: ignore[arg-type]


def split_named_in(text: str) -> str | None:
    """As in `images/val`, `LARD_train_BIRK` or `instances_test2017.json`; the last one counts."""
    words = [word for word in re.findall("[a-z]+", text.lower()) if word in SPLIT_FOLDERS]
    return SPLIT_FOLDERS[words[-1]] if words else None


def frame_number(path: Path) -> int | None:
    """The last number in a file's name."""
    numbers = re.findall(r"\d+", path.stem)
    return int(numbers[-1]) if numbers else None


def outlined(
    label: str, points: Floats, roll_deg: float = 0, box: list[float] | None = None
) -> Object:
    """An object from the points (k, 2) around it. Four points are also its corners.

    They are put in order from geometry, unless some are unknown.
    """
    known = points[~np.isnan(points).any(1)]
    if box is None and len(known) < SMALLEST_CORNER_COUNT:
        raise ValueError(f"a {label} has too few points")
    found = Object(label=label, box=box or [*known.min(0).tolist(), *known.max(0).tolist()])
    if len(points) == 4 and len(known):
        found["corners"] = (
            (order_corners(points, roll_deg) if len(known) == 4 else points).ravel().tolist()
        )
    return found
