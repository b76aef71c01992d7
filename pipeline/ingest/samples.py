"""The second pass over a source: fitted 8-bit images with their groups."""

import re
from collections.abc import Iterator

from pipeline.ingest.decode import File, decode
from pipeline.ingest.fit import FitRule, fit
from pipeline.ingest.layout import Entry
from pipeline.ingest.survey import Surveyed
from pipeline.store.errors import InputError
from pipeline.store.shards import Sample, encode_png
from pipeline.store.work import file_map


def group_names(images: list[Surveyed], pattern: re.Pattern[str] | None) -> list[str]:
    """Each image's group: what `pattern` finds in its path. Groups that share a picture merge."""
    names = [group_of(image.entry.id, pattern) for image in images]
    merged_into: dict[str, str] = {}

    def final(name: str) -> str:
        while name in merged_into:
            name = merged_into[name]
        return name

    first_with: dict[str, str] = {}
    for image, name in zip(images, names, strict=True):
        kept, other = final(first_with.setdefault(image.digest, name)), final(name)
        if kept != other:
            merged_into[other] = kept
    return [final(name) for name in names]


def group_of(image_id: str, pattern: re.Pattern[str] | None) -> str:
    if pattern is None:
        return image_id
    if (match := pattern.search(image_id)) is None:
        raise InputError(f"the `group` pattern {pattern.pattern} finds nothing in {image_id}")
    return "/".join(match.groups("")) if pattern.groups else match[0]


def fitted_samples(images: list[Surveyed], groups: list[str], rule: FitRule) -> Iterator[Sample]:
    def convert(found: tuple[Entry, File, str]) -> Sample:
        entry, file, group = found
        encoded = encode_png(fit(decode(file, entry.id), rule))
        return Sample(entry.id, str(entry.label), entry.split, group, encoded)

    entries = [image.entry for image in images]
    files = zip(entries, (File(entry.path) for entry in entries), groups, strict=True)
    return file_map(convert, files, "store", len(images))
