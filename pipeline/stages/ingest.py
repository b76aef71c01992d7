"""Reads a source of labelled images into shards."""

import re
from dataclasses import asdict
from pathlib import Path
from typing import Literal

from pipeline.ingest.archives import as_folder
from pipeline.ingest.samples import fitted_samples, group_names
from pipeline.ingest.survey import Fit, cautions, choose_rule, faults, survey
from pipeline.stages.workspace import ImageSide, output, run, section, settings
from pipeline.store.errors import InputError, about, warn
from pipeline.store.files import atomic_folder
from pipeline.store.params import Settings
from pipeline.store.shards import write_shards


class Source(Settings):
    path: Path
    image_px: ImageSide | None = None
    fit: Fit = "auto"
    group: re.Pattern[str] | None = None
    orientation: Literal["auto", "any", "fixed"] = "auto"
    skip_unreadable: bool = False


def main(name: str) -> None:
    source = settings(Source, "ingest", name)
    with about(f"ingest.{name}"), as_folder(source.path) as root:
        found = survey(root)
        if found.unreadable and not source.skip_unreadable:
            raise InputError(
                f"{found.unreadable[0]}; unreadable files in all: {len(found.unreadable)}. "
                "`aerobust inspect` lists them, and `skip_unreadable: true` leaves them out"
            )
        if problems := faults(found):
            raise InputError(f"{source.path}: {problems[0]}")
        rule, notes = choose_rule(found, source.image_px or section("image_px"), source.fit)
        notes += cautions(found)
        if found.unreadable:
            notes.append(
                f"{len(found.unreadable)} unreadable files were skipped, such as "
                f"{found.unreadable[0]}"
            )
        # Grey usually means SAR, where a shadow always falls away from the radar.
        any_orientation = (
            rule.channels == 3 if source.orientation == "auto" else source.orientation == "any"
        )
        facts = {
            "classes": list(found.classes),
            "shape": [rule.channels, rule.size_px, rule.size_px],
            "fit": asdict(rule),
            "any_orientation": any_orientation,
            "built_in": source.path.parent == output("data", "generate"),
            "skipped": len(found.unreadable),
            "notes": notes,
        }
        samples = fitted_samples(found.images, group_names(found.images, source.group), rule)
        with atomic_folder(output("data", "ingest", name)) as folder:
            write_shards(folder, samples, facts)
    for note in notes:
        warn(f"ingest.{name}: {note}")


if __name__ == "__main__":
    run(main)
