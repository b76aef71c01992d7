"""The format version that every artifact carries."""

import json
from pathlib import Path
from typing import Any

from pipeline.store.errors import InputError

FORMAT_VERSION = 1
METADATA_KEY = "aerobust"


def stamped(facts: dict[str, Any]) -> dict[str, Any]:
    return {"format": FORMAT_VERSION, **facts}


def stamp(facts: dict[str, Any]) -> dict[str, str]:
    """Metadata as one JSON string: several keys would be stored in a random order."""
    return {METADATA_KEY: json.dumps(stamped(facts), sort_keys=True)}


class DamagedError(InputError):
    def __init__(self, path: Path):
        super().__init__(f"{path} is damaged; `dvc checkout --force` restores it")


def read_stamp(text: str | bytes | None, path: Path) -> dict[str, Any]:
    if text is None:
        raise InputError(f"{path} was not written by aerobust")
    try:
        facts: dict[str, Any] = json.loads(text)
        version = int(facts.pop("format"))
    except (ValueError, KeyError) as error:
        raise DamagedError(path) from error
    if version > FORMAT_VERSION:
        raise InputError(f"{path} has format {version}: upgrade aerobust to read it")
    return facts
