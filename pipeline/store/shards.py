"""Labelled images as Parquet shards with PNG files inside."""

import io
import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import chain, count, islice
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import NDArray
from PIL import Image

from pipeline.store.errors import InputError
from pipeline.store.files import open_table, read_table, table_facts
from pipeline.store.stamps import stamp

Pixels = NDArray[np.uint8]

IMAGES_PER_SHARD = 4096
IMAGES_PER_ROW_GROUP = 128
SCHEMA = pa.schema(
    [(name, pa.string()) for name in ("id", "label", "split", "group")] + [("image", pa.binary())]
)


@dataclass(frozen=True)
class Sample:
    id: str
    label: str
    split: str | None
    """`train`, `validation` or `test`; None until the split stage decides."""
    group: str
    """Images of one group never fall in different splits."""
    image: bytes


def encode_png(pixels: Pixels) -> bytes:
    """Encode an image of shape (channels, height, width)."""
    image = Image.fromarray(pixels[0] if len(pixels) == 1 else pixels.transpose(1, 2, 0))
    buffer = io.BytesIO()
    image.save(buffer, "PNG", compress_level=1)
    return buffer.getvalue()


def decode_png(encoded: bytes) -> Pixels:
    return np.atleast_3d(np.asarray(Image.open(io.BytesIO(encoded)))).transpose(2, 0, 1)


def write_rows(
    folder: Path,
    rows: Iterable[dict[str, Any]],
    schema: pa.Schema,
    facts: dict[str, Any],
    rows_per_group: int,
) -> None:
    """Stream `rows` into shards in `folder`; every shard carries `facts`."""
    schema = schema.with_metadata(stamp(facts))
    remaining = iter(rows)
    for number in count():
        if (first := next(remaining, None)) is None:
            return
        shard = chain([first], islice(remaining, IMAGES_PER_SHARD - 1))
        path = folder / f"images-{number:05d}.parquet"
        with pq.ParquetWriter(path, schema, write_page_checksum=True) as writer:
            while group := list(islice(shard, rows_per_group)):
                writer.write_table(pa.Table.from_pylist(group, schema))


def write_shards(folder: Path, samples: Iterable[Sample], facts: dict[str, Any]) -> None:
    write_rows(folder, map(vars, samples), SCHEMA, facts, IMAGES_PER_ROW_GROUP)


def shard_paths(folder: Path) -> list[Path]:
    if not (paths := sorted(folder.glob("images-*.parquet"))):
        raise InputError(f"{folder} holds no images: run `dvc repro` or `dvc pull`")
    return paths


def shard_facts(folder: Path) -> dict[str, Any]:
    return table_facts(shard_paths(folder)[0])


def read_index(folder: Path) -> pd.DataFrame:
    """Every column but the images."""
    tables = [read_table(path, SCHEMA.names[:-1]) for path in shard_paths(folder)]
    return pd.concat(tables, ignore_index=True)


def read_images(folder: Path, ids: Sequence[str]) -> Pixels:
    """The images with these ids, in this order, as (n, channels, height, width).

    The array is backed by a temporary file, so a data set need not fit in memory.
    """
    position = {image_id: i for i, image_id in enumerate(ids)}
    shape = (len(ids), *shard_facts(folder)["shape"])
    if not position:
        return np.empty(shape, np.uint8)
    with TemporaryFile() as backing:
        for path in shard_paths(folder):
            with open_table(path) as shard:
                for batch in shard.iter_batches(IMAGES_PER_ROW_GROUP, columns=["id", "image"]):
                    for image_id, png in zip(batch["id"].to_pylist(), batch["image"], strict=True):
                        if image_id in position:
                            # Not through the map, where a full disk would end the process.
                            backing.seek(position.pop(image_id) * math.prod(shape[1:]))
                            backing.write(decode_png(png.as_py()).tobytes())
        if position:
            raise InputError(f"{folder} lacks {next(iter(position))}: run `dvc repro`")
        backing.flush()
        return np.memmap(backing, np.uint8, "r+", shape=shape)
