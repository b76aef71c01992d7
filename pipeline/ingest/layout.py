"""Finding the images under a folder, and each one's class and split from its place."""

import os
import unicodedata
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from pipeline.ingest import mstar
from pipeline.ingest.decode import is_image_name
from pipeline.store.errors import InputError, printable

LITTER_FOLDERS = {"__MACOSX", "@eaDir", "$RECYCLE.BIN", "System Volume Information"}
SPLIT_FOLDERS = {
    **dict.fromkeys(["train", "training"], "train"),
    **dict.fromkeys(["val", "valid", "validation"], "validation"),
    **dict.fromkeys(["test", "testing"], "test"),
}

Parts = tuple[str, ...]


@dataclass(frozen=True)
class Entry:
    path: Path
    id: str
    """The path below the source, with forward slashes."""
    label: str | None
    split: str | None


def list_files(root: Path) -> list[Path]:
    """Sorted, without hidden files and litter."""

    def refuse(error: OSError) -> None:
        raise error

    found: list[Path] = []
    for parent, folders, files in os.walk(root, onerror=refuse):
        folders[:] = [f for f in folders if not f.startswith(".") and f not in LITTER_FOLDERS]
        if links := [f for f in folders if Path(parent, f).is_symlink()]:
            raise InputError(
                f"{Path(parent, links[0])} is a link to a folder, where DVC would miss changes: "
                "move the folder there, or link its files"
            )
        found += [Path(parent, name) for name in files if not name.startswith((".", "~$"))]
    return sorted(found, key=lambda path: _name(path, root))


def list_images(root: Path) -> list[Path]:
    """Without the previews that lie beside raw chips."""
    images = [path for path in list_files(root) if is_image_name(path)]
    chips = {path.with_suffix("") for path in images if mstar.has_chip_name(path)}
    return [p for p in images if mstar.has_chip_name(p) or p.with_suffix("") not in chips]


def _name(path: Path, root: Path) -> str:
    # macOS and Linux spell the same accented letter differently.
    return printable(unicodedata.normalize("NFC", path.relative_to(root).as_posix()))


def find_entries(root: Path) -> list[Entry]:
    """An entry for each image. One that lies outside every class folder has no label."""
    paths = list_images(root)
    ids = [_name(path, root) for path in paths]
    folders = [PurePosixPath(image_id).parts[:-1] for image_id in ids]
    place = _places(set(folders))
    return [
        Entry(path, image_id, *place.get(folder, (None, None)))
        for path, image_id, folder in zip(paths, ids, folders, strict=True)
    ]


def _names_below(folders: set[Parts], top: Parts) -> set[str]:
    return {f[len(top)] for f in folders if len(f) > len(top) and f[: len(top)] == top}


def _unwrap(folders: set[Parts], top: Parts, classes: frozenset[str] = frozenset()) -> Parts:
    """Step down through folders that only wrap others, as archives have."""
    while len(names := _names_below(folders, top)) == 1 and not names <= classes:
        inner = (*top, *names)
        if not _names_below(folders, inner):
            break
        top = inner
    return top


def _split_folders(names: set[str]) -> dict[str, str]:
    """`train` alone could be a class of vehicle, so a held-out folder must stand beside it."""
    splits = {name: SPLIT_FOLDERS[name.lower()] for name in names if name.lower() in SPLIT_FOLDERS}
    kinds = set(splits.values())
    if "train" not in kinds or len(kinds) == 1:
        return {}
    if "test" not in kinds:
        # The only held-out folder is the one that published figures refer to.
        return {name: "train" if split == "train" else "test" for name, split in splits.items()}
    return splits


def _places(folders: set[Parts]) -> dict[Parts, tuple[str | None, str | None]]:
    """Class and split for each folder that holds images."""
    top = _unwrap(folders, ())
    depth = len(top)
    inside = {f for f in folders if len(f) > depth and f[:depth] == top}
    if not (splits := _split_folders(_names_below(folders, top))):
        inner = _split_folders({f[depth + 1] for f in inside if len(f) > depth + 1})
        return {
            f: (f[depth], inner.get("".join(f[depth + 1 : depth + 2]), "train") if inner else None)
            for f in inside
        }
    places: dict[Parts, tuple[str | None, str | None]] = {}
    classes: frozenset[str] = frozenset()
    for name in sorted(splits, key=lambda name: (splits[name] != "train", name)):
        above = _unwrap(folders, (*top, name), classes)
        classes |= _names_below(folders, above)
        for folder in (f for f in inside if f[: len(above)] == above):
            places[folder] = (
                folder[len(above)] if len(folder) > len(above) else None,
                splits[name],
            )
    return places
