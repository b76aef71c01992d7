"""Atomic writes, and tables with their facts."""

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
from pipeline.store.stamps import METADATA_KEY, read_stamp, stamp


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
