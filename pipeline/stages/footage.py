"""Reads labelled runway frames: LARD, COCO, LabelMe, Pascal VOC or YOLO."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from pipeline.ingest.archives import as_folder
from pipeline.ingest.decode import Decoded
from pipeline.ingest.runways import sources
from pipeline.ingest.runways.listing import Item, Listing, Source
from pipeline.stages.split import SplitName, frame_splits
from pipeline.stages.workspace import output, run, settings
from pipeline.store.errors import InputError, about, warn
from pipeline.store.files import atomic_folder
from pipeline.store.frames import Frame, write_frames
from pipeline.store.params import Settings


class FrameSource(Settings):
    path: Path
    group: re.Pattern[str] | None = None
    split: SplitName | None = None
    skip_unreadable: bool = False


class Footage(FrameSource):
    classes: dict[str, sources.Label] = {}


@contextmanager
def opened(where: str, path: Path) -> Iterator[Source]:
    with about(where):
        if path.is_file() and path.suffix.lower() in (".csv", ".json", ".yaml", ".txt", ".mp4"):
            raise InputError(
                f"name the folder that holds {path.name} and its pictures, so that DVC watches both"
            )
        with as_folder(path) as root:
            yield Source(root)


def store(
    name: str,
    chosen: FrameSource,
    listing: Listing,
    prepare: Callable[[Item, Decoded], Item] | None = None,
) -> None:
    groups = [sources.default_group(item.frame, chosen.group) for item in listing.items]
    splits = frame_splits(groups, [item.frame.split for item in listing.items], chosen.split)
    notes = list(listing.notes)
    trained = {group for group, split in zip(groups, splits, strict=True) if split == "train"}
    if shared := sorted(
        {group for group, split in zip(groups, splits, strict=True) if split == "test"} & trained
    ):
        notes.append(
            f"the source's own split has {len(shared)} groups, such as {shared[0]}, in both "
            "training and test"
        )
    if len(set(groups)) < 3 and not chosen.split:
        notes.append(
            "it has under three airports or videos, too few to split; set `group` or `split`"
        )
    skipped: list[InputError] = []

    def frames() -> Iterator[Frame]:
        runways = 0
        for frame, group, split in zip(
            sources.load_frames(listing, prepare), groups, splits, strict=True
        ):
            if isinstance(frame, Frame):
                runways += len(frame.objects)
                yield replace(frame, group=group, split=split)
            elif chosen.skip_unreadable:
                skipped.append(frame)
            else:
                raise InputError(
                    f"{frame}; `aerobust inspect` lists all such, and `skip_unreadable: true` "
                    "leaves them out"
                )
        if not runways:
            raise InputError(
                "; ".join(
                    [
                        "no frame shows a runway: check the pictures, the poses and their units",
                        *notes[:1],
                    ]
                )
            )

    with atomic_folder(output("data", "frames", name)) as folder:
        write_frames(
            folder, frames(), {"origin": listing.format, "notes": notes, "listed": len(groups)}
        )
    for note in notes + [
        f"{len(skipped)} frames were skipped, such as {error}" for error in skipped[:1]
    ]:
        warn(f"{name}: {note}")


def main(name: str) -> None:
    chosen = settings(Footage, "footage", name)
    with opened(f"footage.{name}", chosen.path) as source:
        if (listing := sources.list_labelled(source)) is None:
            raise InputError(
                f"{chosen.path} has no LARD, COCO, LabelMe, Pascal VOC or YOLO labels; frames "
                "with poses go under `flights`"
            )
        store(name, chosen, sources.with_our_labels(listing, chosen.classes))


if __name__ == "__main__":
    run(main)
