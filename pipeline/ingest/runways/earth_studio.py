"""Footage from Google Earth Studio, with a LARD scenario file, a tracking file, or both."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from pipeline.geometry.camera import Camera, focal_length_px
from pipeline.geometry.earth import enu_from_ecef, geodetic_from_ecef
from pipeline.geometry.projection import attitude_deg
from pipeline.geometry.runways import runway_key
from pipeline.ingest.runways.annotations import json_files, reading
from pipeline.ingest.runways.lard import LEVEL_PITCH_DEG
from pipeline.ingest.runways.listing import Item, Listing, Source, frame_number
from pipeline.store.frames import Frame
from pipeline.store.params import read_yaml

WATERMARK_PX = 300


def _planned(content: dict[str, Any]) -> tuple[list[Frame], int]:
    """Any of LARD's three layouts. Each describes the picture after its watermark is cut."""
    image = content["image"]
    watermark = int(image.get("watermark_height", content.get("watermark", {}).get("height", 0)))
    fov_deg = image.get("fov_y") or image.get("fov") or content["camera"]["fov"]
    focal_px = float(focal_length_px(image["height"], fov_deg))
    camera = Camera.pinhole(int(image["width"]), int(image["height"]) + 2 * watermark, focal_px)
    frames = []
    for entry in content["poses"]:
        lon, lat, alt, yaw, pitch, roll = map(float, entry["pose"])
        airport, runway = runway_key(entry.get("airport", ""), entry.get("runway", ""))
        pose = [lat, lon, alt, yaw, pitch - LEVEL_PITCH_DEG, roll]
        frames.append(
            Frame(
                id="",
                width=camera.width,
                height=camera.height,
                camera=camera.as_list(),
                pose=pose,
                airport=airport or None,
                runway=runway or None,
            )
        )
    return frames, watermark


def _tracked(content: dict[str, Any]) -> list[Frame]:
    from scipy.spatial.transform import Rotation

    entries, width, height = content["cameraFrames"], int(content["width"]), int(content["height"])
    positions, turns = (
        np.array([[e[key][axis] for axis in "xyz"] for e in entries], float)
        for key in ("position", "rotation")
    )
    places = geodetic_from_ecef(positions, "sphere")
    if abs(places[:, 2]).max() > 1e5:
        raise ValueError("it is in local coordinates; export it again with global ones")
    ecef_from_camera = Rotation.from_euler("XYZ", turns, degrees=True).as_matrix()
    poses = np.hstack(
        [places, attitude_deg((enu_from_ecef(places) @ ecef_from_camera).swapaxes(1, 2))]
    )
    cameras = [
        Camera.pinhole(width, height, float(focal_length_px(height, entry["fovVertical"])))
        for entry in entries
    ]
    return [
        Frame(id="", width=width, height=height, camera=camera.as_list(), pose=pose)
        for camera, pose in zip(cameras, poses.tolist(), strict=True)
    ]


def pair_by_number(
    source: Source, name: str, frames: dict[int, Frame], images: list[Path]
) -> tuple[list[Item], list[str]]:
    """Never by position in the folder, where one stray file would shift every later label."""
    numbered: dict[int | None, list[Path]] = {}
    for image in images:
        numbered.setdefault(frame_number(image), []).append(image)
    items, gaps = [], []
    for number, frame in frames.items():
        if len(numbered.get(number, [])) == 1:
            (image,) = numbered.pop(number)
            items.append(Item(replace(frame, id=source.name(image)), image))
        else:
            gaps.append(number)
    notes = [
        (
            f"{name}: {len(gaps)} poses have no picture of their own and are left out: frames "
            f"{', '.join(map(str, gaps[:10]))}"
        )
    ] * bool(gaps)
    if strays := [source.name(image) for paths in numbered.values() for image in paths]:
        notes.append(
            f"{name}: {len(strays)} pictures match no pose by their number and are left out, "
            f"such as {strays[0]}"
        )
    return items, notes


def read(source: Source) -> Listing | None:
    shots: dict[Path, tuple[list[Frame], int]] = {}
    for path in source.with_suffix(".yaml", ".yml"):
        if b"poses:" in path.read_bytes():
            with reading(source, path, "a LARD scenario"):
                shots[path.with_suffix("")] = _planned(read_yaml(path))
    for path, content in json_files(source, "cameraFrames", "Earth Studio tracking"):
        with reading(source, path, "Earth Studio tracking"):
            # The tracking file says where the camera really was; the scenario says at which runway.
            tracked = _tracked(content)
            planned, watermark = shots.get(
                path.with_suffix(""), (tracked, WATERMARK_PX * tracked[0].height // 2648)
            )
            if len(planned) != len(tracked):
                raise ValueError(f"it has {len(tracked)} frames, and its scenario {len(planned)}")
            frames = [
                replace(seen, airport=plan.airport, runway=plan.runway)
                for seen, plan in zip(tracked, planned, strict=True)
            ]
            shots[path.with_suffix("")] = (
                frames,
                round(watermark * tracked[0].height / planned[0].height),
            )
    if not shots:
        return None

    items, notes = [], []
    for stem, (frames, watermark) in shots.items():
        images = [image for image in source.images if image.is_relative_to(stem.parent)]
        named = [image for image in images if image.stem.rpartition("_")[0] == stem.name]
        alone = sum(other.is_relative_to(stem.parent) for other in shots) == 1
        paired, problems = pair_by_number(
            source, source.name(stem), dict(enumerate(frames)), images if alone else named
        )
        items += [replace(item, watermark_px=watermark) for item in paired]
        notes += problems
    return Listing("Earth Studio", items, notes, needs_poses_labelled=True)
