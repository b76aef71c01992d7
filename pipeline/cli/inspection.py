"""`aerobust inspect`."""

import json
import tarfile
import zipfile
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

from pipeline.ingest.archives import as_folder
from pipeline.ingest.runways import sources
from pipeline.ingest.runways.databases import looks_like_database, read_runways
from pipeline.ingest.runways.flights import Recording
from pipeline.ingest.runways.listing import Listing, Source
from pipeline.ingest.survey import cautions, choose_rule, faults, survey
from pipeline.store.errors import InputError, printable
from pipeline.store.sheets import read_text

MAX_PROBLEMS_SHOWN = 50
LABEL_SUFFIXES = (".csv", ".tsv", ".txt", ".json", ".yaml", ".yml", ".xml", ".dat")


@dataclass(frozen=True)
class Summary:
    format: str = "unknown"
    section: str = ""
    """Where in params.yaml such a source goes."""
    images: int = 0
    classes: dict[str, int] = field(default_factory=dict)
    splits: Counter[str] = field(default_factory=Counter)
    subsets: Counter[str] = field(default_factory=Counter)
    blocking: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def _class_folders(root: Path) -> Summary:
    found = survey(root)
    return Summary(
        found.format,
        "ingest",
        len(found.images) + len(found.unreadable),
        found.classes,
        Counter(image.entry.split for image in found.images if image.entry.split),
        blocking=found.unreadable + faults(found),
        notes=cautions(found)
        + (choose_rule(found, 1, "auto")[1] if len(found.classes) > 1 else []),
    )


def _runway_frames(listing: Listing) -> Summary:
    blocking, notes = [] if listing.items else ["no frame has a picture"], listing.notes
    try:
        if not listing.needs_poses_labelled:
            notes = sources.with_our_labels(listing, {}).notes
        blocking += [
            str(frame) for frame in sources.load_frames(listing) if isinstance(frame, InputError)
        ]
    except InputError as error:
        blocking.append(str(error))
    return Summary(
        listing.format,
        "flights" if listing.needs_poses_labelled else "footage",
        len(listing.items),
        sources.class_counts(listing),
        Counter(item.frame.split for item in listing.items if item.frame.split),
        Counter(item.frame.subset for item in listing.items if item.frame.subset),
        blocking,
        notes,
    )


def _database(path: Path) -> Summary:
    runways = read_runways(path)
    notes = [
        f"{count} runway ends cannot be used: {why}"
        for why, count in Counter(runways.unusable.values()).items()
    ]
    return Summary(
        "runway database",
        "scenario",
        classes={"airport": len(runways.by_airport), "runway": len(runways.keys)},
        notes=notes,
    )


def _listed(source: Source) -> Summary | None:
    # Neither the unit of angles nor a frame rate changes what is there to be read.
    listing = sources.list_labelled(source) or sources.list_flights(
        source, Recording(angles="degrees", fps=1e6)
    )
    return _runway_frames(listing) if listing else None


def _summarise(path: Path) -> Summary:
    if (
        path.is_file()
        and path.suffix.lower() in LABEL_SUFFIXES
        and not (zipfile.is_zipfile(path) or tarfile.is_tarfile(path))
    ):
        if looks_like_database(path):
            return _database(path)
        read_text(path)  # Says so if the file is not text that we can read.
        return _listed(Source(path.parent, only=path)) or Summary(
            blocking=["it holds no labels, poses or runways in a known format"]
        )
    with as_folder(path) as root:
        return _listed(Source(root)) or _class_folders(root)


def show_source(path: Path, *, as_json: bool) -> None:
    try:
        found = _summarise(path)
    except InputError as error:
        found = Summary(blocking=[str(error)])
    blocking = found.blocking[:MAX_PROBLEMS_SHOWN]
    if more := len(found.blocking) - len(blocking):
        blocking.append(f"and {more} more problems")

    if as_json:
        keys = ("format", "section", "images", "classes", "splits", "subsets")
        print(
            json.dumps(
                {key: getattr(found, key) for key in keys} | {"problems": blocking + found.notes},
                indent=1,
            )
        )
    elif found.section:
        lines = [
            (
                f"{found.format}: {found.images} images; belongs under `{found.section}` "
                "in params.yaml"
            ),
            *(f"{count:8} {name}" for name, count in found.classes.items()),
            *(f"{part}: {count} images" for part, count in (found.splits + found.subsets).items()),
            *(f"problem: {problem}" for problem in blocking),
            *(f"note: {note}" for note in found.notes),
        ]
        print(*map(printable, lines), sep="\n")
    if blocking:
        raise InputError(
            blocking[0] if blocking[0].startswith(str(path)) else f"{path}: {blocking[0]}"
        )
