"""LARD's label tables: version 1 has a row an image, and version 2 a row a runway in view."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from pipeline.geometry.cone import AIMING_POINT_M, lateral_seen_from
from pipeline.geometry.earth import Floats
from pipeline.geometry.runways import runway_key
from pipeline.ingest.runways.listing import Item, Listing, Source, outlined, split_named_in
from pipeline.store.frames import Frame
from pipeline.store.sheets import Sheet, has_columns, read_sheet

CORNER_LETTERS = {"v1": ("a", "b", "c", "d"), "v2": ("tl", "tr", "br", "bl")}
POSITIONS = (["lat_cam", "lon_cam", "alt_cam"], ["lat", "lon", "alt"])
PATH = ["along_track_distance", "vertical_path_angle", "lateral_path_angle"]
SUBSETS = ("nominal", "edge", "domain_adaptation")
LEVEL_PITCH_DEG = 90
# How far past the threshold the point lies from which each version sees its lateral angle.
LATERAL_FROM_M = {"v1": 3050, "v2": 0}


def _subset(kind: str, origin: str) -> str | None:
    """Real nominal and real edge cases must never be scored as one."""
    kind = kind.lower() or ("real" if "real" in origin.lower() else "")
    return (
        "_".join([kind, *(word for word in SUBSETS if word in origin.lower())]).strip("_") or None
    )


def _optional(values: Floats) -> list[float] | None:
    return None if np.isnan(values).all() else values.tolist()


def _rows(sheet: Sheet, version: str) -> Iterator[tuple[str, Frame, int]]:
    columns = [f"{axis}_{letter}" for letter in CORNER_LETTERS[version] for axis in "xy"]
    corners = sheet.numbers(columns, required=False).reshape(-1, 4, 2)
    sheet.require(["image", *columns])
    sheet.refuse("image", sheet.text("image") == "", "should name a picture")
    blank = np.isnan(corners).reshape(-1, 8)
    for column, missing in zip(columns, blank.T, strict=True):
        sheet.refuse(column, missing & ~blank.all(1), "should be a number")
    sizes = np.nan_to_num(sheet.pixel_counts(["width", "height"], required=False)).astype(int)
    watermarks, seconds = sheet.numbers(["watermark_height", "time_to_landing"], required=False).T
    attitude = sheet.numbers(["yaw", "pitch", "roll"], required=False) - (0, LEVEL_PITCH_DEG, 0)
    position = sheet.numbers(
        next((names for names in POSITIONS if names[0] in sheet), POSITIONS[0]), required=False
    )
    path = np.column_stack(
        [sheet.numbers(PATH, required=False), np.full(len(corners), np.nan), attitude[:, 1:]]
    )
    path[:, 1] = abs(path[:, 1])
    path[:, 2] = lateral_seen_from(path[:, 2], path[:, 0], LATERAL_FROM_M[version], AIMING_POINT_M)
    names = [
        "image",
        "airport",
        "runway",
        "type",
        "original_dataset",
        "weather",
        "night",
        "runway_in_cone",
    ]

    for row, texts in enumerate(zip(*(sheet.text(name).tolist() for name in names), strict=True)):
        image, airport, runway, kind, origin, weather, night, in_cone = texts
        airport, runway = runway_key(airport, runway)
        width, height = sizes[row].tolist()
        objects = (
            []
            if blank[row].all()
            else [outlined("runway", corners[row], np.nan_to_num(attitude[row, 2]))]
        )
        for found in objects:
            found["runway"] = runway or None
        if version == "v1" and objects:
            path[row, 2] = _lateral_deg(path[row], objects[0]["corners"], attitude[row, 2])
        frame = Frame(
            id="",
            width=width,
            height=height,
            objects=objects,
            split=split_named_in(origin) or ("test" if kind.lower() == "real" else None),
            subset=_subset(kind, origin),
            airport=airport or None,
            runway=None if in_cone.upper() == "OUT_OF_ODD" else runway or None,
            time_to_landing_s=None if np.isnan(seconds[row]) else seconds[row],
            pose=None if np.isnan(position[row]).any() else [*position[row], *attitude[row]],
            path=_optional(path[row]),
            light="night" if night.lower() in ("true", "1", "1.0", "yes") else "day",
            weather=weather.lower() or "clear",
        )
        yield image, frame, int(np.nan_to_num(watermarks[row]))


def _lateral_deg(path: Floats, corners: list[float] | None, roll_deg: float) -> float:
    """Version 1's lateral angle has the wrong sign at a third of its runways: ask the picture.

    From the right of the centreline, the far end shows to the right of the near one.
    """
    quad = np.reshape(corners or [], (4, 2))
    x, y = quad[:2].mean(0) - quad[2:].mean(0)
    roll = np.radians(np.nan_to_num(roll_deg))
    return float(np.copysign(path[2], x * np.cos(roll) - y * np.sin(roll)))


def read(source: Source) -> Listing | None:
    items: dict[str, Item] = {}
    versions = set()
    for table in source.with_suffix(".csv", ".tsv"):
        for version, letters in CORNER_LETTERS.items():
            header = [f"x_{letters[0]}", f"y_{letters[0]}"]
            if has_columns(table, *([name] for name in header)):
                versions.add(version)
                # The published sets have a table for each part, and another that repeats them all.
                items = _table(source, table, read_sheet(table, header), version) | items
    return (
        Listing(f"LARD {' and '.join(sorted(versions))}", [items[name] for name in sorted(items)])
        if versions
        else None
    )


def _table(source: Source, path: Path, sheet: Sheet, version: str) -> dict[str, Item]:
    items: dict[str, Item] = {}
    for image, frame, watermark in _rows(sheet, version):
        item = source.item(image, path, frame, watermark_px=watermark)
        if (earlier := items.get(item.frame.id)) is None:
            items[item.frame.id] = item
            continue
        first, second = (
            (item, earlier) if item.frame.runway and not earlier.frame.runway else (earlier, item)
        )
        first.frame.objects.extend(
            found for found in second.frame.objects if found not in first.frame.objects
        )
        items[item.frame.id] = first
    return items
