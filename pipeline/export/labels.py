"""Runway frames as YOLO, COCO or LARD data sets. Pictures are written as they are stored."""

import json
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path, PurePosixPath
from typing import Any, Literal

import numpy as np
import pandas as pd
from ruamel.yaml import YAML

from pipeline.geometry.cone import AIMING_POINT_M, lateral_seen_from, positions_from_paths
from pipeline.geometry.earth import METRES_PER_FOOT, METRES_PER_NM, Floats
from pipeline.geometry.projection import clip_to_picture
from pipeline.geometry.quads import MIRRORED_CORNERS, area, box_outline, corners_of
from pipeline.geometry.runways import CORNERS
from pipeline.geometry.warps import are_inside
from pipeline.ingest.runways.lard import (
    CORNER_LETTERS,
    LATERAL_FROM_M,
    LEVEL_PITCH_DEG,
    PATH,
    POSITIONS,
)
from pipeline.store.frames import LABELS, Frame, Object
from pipeline.store.sheets import write_sheet

FOLDERS = {"train": "train", "validation": "val", "test": "test"}


def _with_pictures(frames: Iterable[Frame], folder: Path) -> Iterator[tuple[Frame, PurePosixPath]]:
    """Writes each picture, under a name that is safe and its own; yields its path below images/."""
    taken: set[str] = set()
    for frame in frames:
        plain = re.sub(
            r"^images/((train|val|test)/)?|\.(jpe?g|png|tiff?|bmp|webp)$",
            "",
            frame.id,
            flags=re.IGNORECASE,
        )
        stem = re.sub(r"[^\w-]", "_", plain)[-120:]
        while stem.lower() in taken:
            stem = f"{len(taken)}_{stem}"
        taken.add(stem.lower())
        suffix = ".png" if frame.image.startswith(b"\x89PNG") else ".jpg"
        name = PurePosixPath(FOLDERS[frame.split or "train"], stem + suffix)
        (folder / "images" / name.parent).mkdir(parents=True, exist_ok=True)
        (folder / "images" / name).write_bytes(frame.image)
        # In every format a marking is a box, as it is when read.
        objects = [
            found if found["label"] == "runway" else found | {"corners": None}
            for found in frame.objects
        ]
        yield replace(frame, objects=objects), name


def _outline(found: Object, frame: Frame) -> Floats:
    """The visible part of a runway whose corners are known; otherwise the box."""
    if np.isnan(corners := corners_of(found)).any():
        return box_outline(found["box"])
    return clip_to_picture(corners, frame.width, frame.height)


def _inside(corners: Floats, frame: Frame) -> np.ndarray:
    return np.asarray(are_inside(corners, (frame.width, frame.height))[:, None])


def write_yolo(frames: Iterable[Frame], folder: Path, task: Literal["box", "pose", "mask"]) -> None:
    splits = set()
    for frame, name in _with_pictures(frames, folder):
        size, lines = np.array([frame.width, frame.height]), []
        for found in frame.objects:
            low, high = np.reshape(found["box"], (2, 2)) / size
            values = (
                (_outline(found, frame) / size).ravel()
                if task == "mask"
                else np.hstack([(low + high) / 2, high - low])
            )
            if task == "pose":
                # ultralytics drops a whole picture for one keypoint outside it.
                keypoints = np.where(
                    _inside(corners_of(found), frame),
                    np.column_stack([corners_of(found) / size, [2] * 4]),
                    0,
                )
                values = np.append(values, keypoints)
            lines.append(
                " ".join(
                    [
                        str(LABELS.index(found["label"])),
                        *(f"{value:.8g}" for value in values.round(8)),
                    ]
                )
                + "\n"
            )
        splits.add(name.parent.name)
        (folder / "labels" / name.parent).mkdir(parents=True, exist_ok=True)
        (folder / "labels" / name.with_suffix(".txt")).write_text("".join(lines), encoding="utf-8")
    data: dict[str, Any] = {
        split: f"images/{split}" for split in FOLDERS.values() if split in splits
    }
    data["names"] = dict(enumerate(LABELS))
    if task == "pose":
        data |= {"kpt_shape": [4, 3], "flip_idx": MIRRORED_CORNERS}
    YAML().dump(data, folder / "data.yaml")


def write_coco(frames: Iterable[Frame], folder: Path) -> None:
    """A corner outside the picture is a keypoint that is labelled but not visible."""
    images, annotations = defaultdict(list), defaultdict[str, list[dict[str, Any]]](list)
    for number, (frame, name) in enumerate(_with_pictures(frames, folder), 1):
        split = name.parent.name
        images[split].append(
            {
                "id": number,
                "file_name": f"images/{name}",
                "width": frame.width,
                "height": frame.height,
            }
        )
        for found in frame.objects:
            (x0, y0, x1, y1), corners, outline = (
                found["box"],
                corners_of(found),
                _outline(found, frame),
            )
            visibility = np.where(np.isnan(corners[:, :1]), 0, 1 + _inside(corners, frame))
            annotations[split].append(
                {
                    "id": len(annotations[split]) + 1,
                    "image_id": number,
                    "category_id": LABELS.index(found["label"]) + 1,
                    "bbox": np.round([x0, y0, x1 - x0, y1 - y0], 4).tolist(),
                    "area": round(area(outline), 4),
                    "iscrowd": 0,
                    "segmentation": [outline.round(4).ravel().tolist()],
                    "keypoints": np.hstack([np.nan_to_num(corners).round(4), visibility])
                    .ravel()
                    .tolist(),
                    "num_keypoints": int((visibility > 0).sum()),
                }
            )
    skeleton = [[1, 2], [2, 3], [3, 4], [4, 1]]
    categories = [
        {"id": n, "name": label, "keypoints": CORNERS, "skeleton": skeleton}
        for n, label in enumerate(LABELS, 1)
    ]
    for split, listed in images.items():
        with (folder / f"{split}.json").open("w", encoding="utf-8") as file:
            json.dump(
                {
                    "info": {},
                    "images": listed,
                    "annotations": annotations[split],
                    "categories": categories,
                },
                file,
            )


def _lard_row(
    frame: Frame, name: PurePosixPath, found: Object | None, version: str
) -> dict[str, Any]:
    is_approached = found is None or found.get("runway") in (None, frame.runway)
    path = np.array(frame.path if frame.path and is_approached else [np.nan] * 6, float)
    pose = frame.pose or [np.nan] * 4 + (frame.path or [np.nan] * 6)[4:]
    position = positions_from_paths(path[None])[0]
    corners = corners_of(found) if found else np.full((4, 2), np.nan)
    row = {
        "image": f"images/{name}",
        "height": frame.height,
        "width": frame.width,
        "type": "real" if (frame.subset or "").startswith("real") else "aerobust",
        "original_dataset": "_".join(filter(None, [frame.subset, name.parent.name])),
        "scenario": frame.group,
        "airport": frame.airport,
        "runway": (found and found.get("runway")) or frame.runway,
        "time_to_landing": frame.time_to_landing_s,
        "weather": None if frame.weather == "clear" else frame.weather,
        "night": frame.light == "night",
        "time": None,
        **(dict(zip(POSITIONS[0], pose[:3], strict=True)) if version == "v2" else {}),
        "slant_distance": np.linalg.norm(position) / METRES_PER_NM,
        PATH[0]: path[0],
        "height_above_runway": position[2] / METRES_PER_FOOT,
        PATH[2]: lateral_seen_from(path[2], path[0], AIMING_POINT_M, LATERAL_FROM_M[version]),
        PATH[1]: path[1],
        "yaw": pose[3],
        "pitch": pose[4] + LEVEL_PITCH_DEG,
        "roll": pose[5],
        "watermark_height": 0,
        **(
            {"runway_in_cone": "UNKNOWN" if is_approached else "OUT_OF_ODD"}
            if version == "v2"
            else {}
        ),
    }
    columns = [f"{axis}_{letter.upper()}" for letter in CORNER_LETTERS[version] for axis in "xy"]
    return row | dict(zip(columns, corners.round(4).ravel(), strict=True))


def write_lard(frames: Iterable[Frame], folder: Path, version: Literal["v1", "v2"]) -> int:
    """Returns how many frames it left out: the format needs all four corners of a runway."""
    rows, left_out = [], 0

    def has_corners(frame: Frame) -> bool:
        nonlocal left_out
        usable = not any(np.isnan(corners_of(found)).any() for found in runways(frame))
        left_out += not usable
        return usable

    def runways(frame: Frame) -> list[Object]:
        return [found for found in frame.objects if found["label"] == "runway"][
            : 1 if version == "v1" else None
        ]

    for frame, name in _with_pictures(filter(has_corners, frames), folder):
        rows += [_lard_row(frame, name, found, version) for found in runways(frame) or [None]]  # type: ignore[list-item]
    if rows:
        write_sheet(folder / "labels.csv", dict(pd.DataFrame(rows).items()), ";")  # type: ignore[arg-type]
    return left_out
