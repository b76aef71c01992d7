"""`aerobust inspect`."""

import json
from collections import Counter
from pathlib import Path

from pipeline.ingest.archives import as_folder
from pipeline.ingest.survey import Survey, cautions, choose_rule, faults, survey
from pipeline.store.errors import InputError, printable


def show_source(path: Path, *, as_json: bool) -> None:
    try:
        with as_folder(path) as root:
            found = survey(root)
        blocking = found.unreadable + faults(found)
    except InputError as error:
        found, blocking = Survey([], [], []), [str(error)]
    notes = cautions(found)
    if len(found.classes) > 1:
        notes += choose_rule(found, size_px=1, fit="auto")[1]
    splits = Counter(image.entry.split for image in found.images if image.entry.split)
    listed = len(found.images) + len(found.unreadable)

    if as_json:
        summary = {"format": found.format, "images": listed, "classes": found.classes}
        print(json.dumps({**summary, "splits": splits, "problems": blocking + notes}, indent=1))
    elif listed:
        lines = [
            f"{found.format}: {listed} images in {len(found.classes)} classes",
            *(f"{count:8} {name}" for name, count in found.classes.items()),
            *(f"{split}: {count} images" for split, count in splits.items()),
            *(f"problem: {problem}" for problem in blocking),
            *(f"note: {note}" for note in notes),
        ]
        print(*map(printable, lines), sep="\n")
    if blocking:
        raise InputError(
            blocking[0] if blocking[0].startswith(str(path)) else f"{path}: {blocking[0]}"
        )
