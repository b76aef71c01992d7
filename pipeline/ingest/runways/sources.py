"""Any source of runway frames: which format it has, and its frames in our schema."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from pathlib import PurePosixPath
from typing import Literal

from pipeline.ingest.decode import Decoded
from pipeline.ingest.runways import annotations, earth_studio, flights, lard
from pipeline.ingest.runways.listing import Item, Listing, Source
from pipeline.ingest.runways.pictures import Picture, finish, open_picture, with_video_frames
from pipeline.ingest.samples import group_of
from pipeline.store.errors import InputError
from pipeline.store.frames import LABELS, Frame
from pipeline.store.work import file_map

Label = Literal["runway", "marker", "centerline", "number", "ignore"]
LABELLED_READERS = (
    lard.read,
    annotations.read_coco,
    annotations.read_labelme,
    annotations.read_voc,
    annotations.read_yolo,
)
SYNONYMS = {"centreline": "centerline", "marking": "marker", "designator": "number"}


def list_labelled(source: Source) -> Listing | None:
    listing = next((listing for read in LABELLED_READERS if (listing := read(source))), None)
    if (
        listing
        and not source.only
        and (bare := sorted({*source.images} - {item.path for item in listing.items}))
    ):
        listing.notes.append(
            f"{len(bare)} pictures have no labels and are passed over, such as "
            f"{source.name(bare[0])}"
        )
    return listing


def list_flights(source: Source, recording: flights.Recording) -> Listing | None:
    return earth_studio.read(source) or flights.read(source, recording)


def class_counts(listing: Listing) -> dict[str, int]:
    return dict(
        sorted(
            Counter(
                found["label"] for item in listing.items for found in item.frame.objects
            ).items()
        )
    )


def with_our_labels(listing: Listing, renames: Mapping[str, Label]) -> Listing:
    """A source's only class is its runway, whatever it is called, unless it has a name of ours."""
    counts = class_counts(listing)
    if unknown := [name for name in renames if name not in counts]:
        raise InputError(
            f"classes: the source has no class '{unknown[0]}'; it has {', '.join(counts)}"
        )
    plain = {
        name: SYNONYMS.get(key := name.lower().strip().removesuffix("s"), key) for name in counts
    }
    fallback = "runway" if len(counts) == 1 else ""
    ours = {
        name: renames.get(name) or (plain[name] if plain[name] in LABELS else fallback)
        for name in counts
    }
    labelled = [label for label in LABELS if label in ours.values()]
    if "runway" not in labelled:
        raise InputError(
            f"no class is called runway; say which of [{', '.join(counts)}] is, as in "
            f"`classes: {{NAME: runway}}`"
        )
    notes = [
        (
            f"{counts[name]} boxes of class '{name}' are left out; `classes` can give them one "
            "of our labels"
        )
        for name in counts
        if not ours[name]
    ]
    items = []
    for item in listing.items:
        objects = [
            found | {"label": ours[found["label"]]}
            for found in item.frame.objects
            if ours[found["label"]] in LABELS
        ]
        items.append(replace(item, frame=replace(item.frame, objects=objects, labelled=labelled)))
    return replace(listing, items=items, notes=listing.notes + notes)


def default_group(frame: Frame, pattern: re.Pattern[str] | None) -> str:
    """Its airport, or else its name without the frame number, which names its video."""
    if pattern:
        return group_of(frame.id, pattern)
    path = PurePosixPath(frame.id)
    video = re.sub(r"[\W_]*\d+$", "", path.stem.partition(".rf.")[0].removesuffix("_jpg"))
    return frame.airport or video or path.parent.as_posix()


def load_frames(
    listing: Listing, prepare: Callable[[Item, Decoded], Item] | None = None
) -> Iterator[Frame | InputError]:
    """Each frame with its picture, or why its picture cannot be had."""

    def load(entry: tuple[Item, Picture]) -> Frame | InputError:
        item, picture = entry
        try:
            image = open_picture(item, picture)
        except InputError as error:
            return error
        return finish(prepare(item, image) if prepare else item, image, picture)

    return file_map(load, with_video_frames(listing.items), "frames", len(listing.items))
