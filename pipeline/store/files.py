"""Atomic writes, and the format version that every artifact carries."""

import json
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from pipeline.store.errors import InputError

FORMAT_VERSION = 1
METADATA_KEY = "aerobust"


@contextmanager
def atomic(target: Path) -> Iterator[Path]:
    """Yield a path to write a file or folder at; it becomes `target` only on success."""
    target.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=target.parent, prefix=".partial-") as scratch:
        draft = Path(scratch, target.name)
        yield draft
        if target.is_dir():
            shutil.rmtree(target)
        draft.replace(target)


@contextmanager
def atomic_folder(target: Path) -> Iterator[Path]:
    with atomic(target) as draft:
        draft.mkdir()
        yield draft


def stamp(facts: dict[str, Any]) -> dict[str, str]:
    """Metadata as one JSON string: several keys would be stored in a random order."""
    return {METADATA_KEY: json.dumps({"format": FORMAT_VERSION, **facts}, sort_keys=True)}


def read_stamp(text: str | bytes | None, path: Path) -> dict[str, Any]:
    if text is None:
        raise InputError(f"{path} was not written by aerobust")
    facts: dict[str, Any] = json.loads(text)
    if (version := facts.pop("format")) > FORMAT_VERSION:
        raise InputError(f"{path} has format {version}: upgrade aerobust to read it")
    return facts


def write_json(path: Path, content: object) -> None:
    with atomic(path) as draft:
        draft.write_text(json.dumps(content, indent=1, allow_nan=False) + "\n", encoding="utf-8")


def write_table(path: Path, frame: pd.DataFrame, facts: dict[str, Any] | None = None) -> None:
    table = pa.Table.from_pandas(frame, preserve_index=False)
    with atomic(path) as draft:
        pq.write_table(table.replace_schema_metadata(stamp(facts or {})), draft)


def table_facts(path: Path) -> dict[str, Any]:
    """What was stored with a Parquet file. Refuses a damaged file or a newer format."""
    try:
        metadata = pq.read_schema(path).metadata or {}
    except pa.ArrowInvalid as error:
        raise InputError(f"{path} is damaged; `dvc checkout --force` restores it") from error
    return read_stamp(metadata.get(METADATA_KEY.encode()), path)


def read_table(path: Path, columns: list[str] | None = None) -> pd.DataFrame:
    table_facts(path)
    return pd.read_parquet(path, columns=columns)
