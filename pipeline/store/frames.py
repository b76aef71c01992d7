"""Runway frames as Parquet shards: one schema, whatever the source."""

import io
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import Any, NotRequired, TypedDict

import cv2
import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray
from PIL import Image

from pipeline.store.files import open_table, read_table
from pipeline.store.shards import Pixels, shard_paths, write_rows

LABELS = ("runway", "marker", "centerline", "number")
LABEL_COLOURS = dict(
    zip(LABELS, [(255, 45, 85), (0, 229, 255), (255, 230, 0), (77, 255, 77)], strict=True)
)
FRAMES_PER_ROW_GROUP = 32
DEPTH_STEPS_PER_E_FOLD = 1000


class Object(TypedDict):
    label: str
    box: list[float]
    """x0, y0, x1, y1 of the part that is in the picture."""
    corners: NotRequired[list[float] | None]
    """x, y of far left, far right, near right, near left, in the picture or not; or NaN."""
    runway: NotRequired[str | None]
    size_m: NotRequired[list[float] | None]
    """A runway's length and width."""


@dataclass(frozen=True, kw_only=True)
class Frame:
    id: str
    image: bytes = b""
    width: int = 0
    height: int = 0
    objects: list[Object] = field(default_factory=list)
    labelled: list[str] = field(default_factory=lambda: ["runway"])
    """The labels that the source gives. Only for these does no box mean no object."""
    split: str | None = None
    group: str = ""
    subset: str | None = None
    airport: str | None = None
    runway: str | None = None
    """The one being approached."""
    time_s: float | None = None
    time_to_landing_s: float | None = None
    pose: list[float] | None = None
    """The camera's latitude, longitude, altitude, yaw, pitch and roll."""
    path: list[float] | None = None
    """Distance in NM, then vertical, lateral, crab, pitch and roll angles. NaN where unknown."""
    camera: list[float] | None = None
    """fx, fy, cx, cy, then any distortion coefficients."""
    light: str | None = None
    weather: str | None = None
    weather_strength: float | None = None
    visibility_m: float | None = None
    clear_image: bytes | None = None
    """The same frame without its weather."""
    depth: bytes | None = None


_NUMBERS = pa.list_(pa.float64())
_OBJECT = pa.struct(
    {
        "label": pa.string(),
        "box": _NUMBERS,
        "corners": _NUMBERS,
        "runway": pa.string(),
        "size_m": _NUMBERS,
    }
)
PICTURE_COLUMNS = ("image", "clear_image", "depth")
_TYPES = {
    **dict.fromkeys(PICTURE_COLUMNS, pa.binary()),
    **dict.fromkeys(["width", "height"], pa.int32()),
    **dict.fromkeys(
        ["time_s", "time_to_landing_s", "weather_strength", "visibility_m"], pa.float64()
    ),
    **dict.fromkeys(["pose", "path", "camera"], _NUMBERS),
    "objects": pa.list_(_OBJECT),
    "labelled": pa.list_(pa.string()),
}
SCHEMA = pa.schema(
    [(column.name, _TYPES.get(column.name, pa.string())) for column in fields(Frame)]
)


def approached_runway(frame: Frame) -> Object | None:
    runways = (found for found in frame.objects if found["label"] == "runway")
    return next((found for found in runways if found.get("runway") == frame.runway), None)


def showing(frame: Frame, picture: Pixels) -> Frame:
    """The frame with exactly these RGB pixels."""
    return replace(frame, image=cv2.imencode(".png", picture[..., ::-1])[1].tobytes())


def without_weather(frame: Frame) -> Frame:
    return replace(frame, image=frame.clear_image or frame.image, clear_image=None)


def write_frames(folder: Path, frames: Iterable[Frame], facts: dict[str, Any]) -> None:
    write_rows(folder, map(vars, frames), SCHEMA, facts, FRAMES_PER_ROW_GROUP)


def read_frames(folder: Path, ids: Iterable[str] | None = None) -> Iterator[Frame]:
    """In stored order, a few in memory at a time."""
    wanted = None if ids is None else set(ids)
    for path in shard_paths(folder):
        with open_table(path) as shard:
            for group in range(shard.num_row_groups):
                if wanted is None or wanted.intersection(
                    shard.read_row_group(group, ["id"])["id"].to_pylist()
                ):
                    rows = shard.read_row_group(group).to_pylist()
                    yield from (Frame(**r) for r in rows if wanted is None or r["id"] in wanted)


def read_labels(folder: Path) -> Iterator[pd.DataFrame]:
    """Each shard without its pictures."""
    columns = [name for name in SCHEMA.names if name not in PICTURE_COLUMNS]
    return (read_table(path, columns) for path in shard_paths(folder))


def read_index(folder: Path) -> pd.DataFrame:
    """What frames are chosen by, in stored order."""
    columns = ["id", "split", "group", "subset"]
    return pd.concat([read_table(path, columns) for path in shard_paths(folder)], ignore_index=True)


def spread_over_groups(index: pd.DataFrame, count: int | None) -> pd.Index:
    """Up to `count` random rows, from each video or airport in turn. More only adds to them."""
    shuffled = index.sample(frac=1, random_state=0)
    return shuffled.groupby("group").cumcount().sort_values(kind="stable").index[:count]


def decode_picture(encoded: bytes) -> Pixels:
    """A stored picture as (height, width, 3) RGB."""
    flags = cv2.IMREAD_COLOR_RGB | cv2.IMREAD_IGNORE_ORIENTATION
    return np.asarray(cv2.imdecode(np.frombuffer(encoded, np.uint8), flags))


def encode_depth(range_m: NDArray[np.float32]) -> bytes:
    """Logarithmic, in steps of 0.1%, as a 16-bit PNG. A frame's is half its size."""
    steps = (np.log(range_m) * DEPTH_STEPS_PER_E_FOLD + 0.5).clip(0, 65535)
    return cv2.imencode(".png", steps.astype(np.uint16))[1].tobytes()


def decode_depth(encoded: bytes) -> NDArray[np.float32]:
    """Metres from the camera to what each pixel shows."""
    return np.exp(np.asarray(Image.open(io.BytesIO(encoded)), np.float32) / DEPTH_STEPS_PER_E_FOLD)
