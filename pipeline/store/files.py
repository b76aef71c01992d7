"""Atomic writes, and tables with their facts."""

import json
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pandas as pd
import psutil
import pyarrow as pa
import pyarrow.parquet as pq

from pipeline.store.stamps import METADATA_KEY, DamagedError, read_stamp, stamp

DRAFT = ".partial"
# Of the processes that train together on one machine, only the first keeps what it writes.
ANOTHER_WRITES = ContextVar("another_writes", default=False)


@contextmanager
def atomic(target: Path) -> Iterator[Path]:
    """Yield a path to write a file or folder at; it becomes `target` only on success."""
    target.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=target.parent, prefix=f"{DRAFT}-{os.getpid()}-") as scratch:
        draft = Path(scratch, target.name)
        yield draft
        if ANOTHER_WRITES.get():
            return
        if target.is_dir():  # Moved aside whole, since half of it could pass for all.
            target.rename(Path(scratch, f"{target.name}.old"))
        draft.replace(target)


def clear_abandoned_drafts(root: Path) -> None:
    """A process that was killed could not remove its own."""
    for draft in list(root.rglob(f"{DRAFT}-[0-9]*-*")):
        if not psutil.pid_exists(int(draft.name.split("-")[1])):
            shutil.rmtree(draft, ignore_errors=True)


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
        pq.write_table(
            table.replace_schema_metadata(stamp(facts or {})), draft, write_page_checksum=True
        )


def _facts(file: pq.ParquetFile, path: Path) -> dict[str, Any]:
    return read_stamp((file.schema_arrow.metadata or {}).get(METADATA_KEY.encode()), path)


@contextmanager
def open_table(path: Path) -> Iterator[pq.ParquetFile]:
    """Refuses a newer format, and damage wherever reading meets it."""
    try:
        with pq.ParquetFile(path, page_checksum_verification=True) as file:
            _facts(file, path)
            yield file
    except (pa.ArrowException, UnicodeDecodeError, OSError) as error:
        if isinstance(error, OSError) and error.errno:  # Arrow's own have no number.
            raise
        raise DamagedError(path) from error


def table_facts(path: Path) -> dict[str, Any]:
    with open_table(path) as file:
        return _facts(file, path)


def read_table(path: Path, columns: list[str] | None = None) -> pd.DataFrame:
    with open_table(path) as file:
        return file.read(columns).to_pandas()
