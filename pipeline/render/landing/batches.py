"""Rendering a whole scenario, a batch of frames to a worker process."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path

import cv2
import numpy as np

from pipeline.geometry.camera import Camera
from pipeline.geometry.cone import paths_from_poses
from pipeline.geometry.earth import Earth, Floats
from pipeline.geometry.projection import POSE_COLUMNS
from pipeline.geometry.runways import Key, runway_frame
from pipeline.geometry.scenario import Scenario, runway_seed
from pipeline.render.landing.shot import Conditions, draw_look, shoot
from pipeline.render.landing.site import Site, build_site
from pipeline.render.landing.terrain import Tiles
from pipeline.render.landing.view import View
from pipeline.store.cluster import Needs
from pipeline.store.errors import InputError, about
from pipeline.store.frames import Frame
from pipeline.store.shards import read_images, read_index
from pipeline.store.work import process_map, progress, shard_map

FRAMES_PER_BATCH = 64
SITE, LOOK, FRAME = range(3)


@dataclass(frozen=True)
class Place:
    """All that decides a site."""

    key: Key
    strips: tuple[tuple[str, tuple[float, ...]], ...]
    earth: Earth
    tiles_folder: Path
    seed: int

    def rng(self, purpose: int, frame: int = 0) -> np.random.Generator:
        """Each frame's randomness follows from its name alone, whichever worker renders it."""
        return np.random.default_rng([purpose, frame, *runway_seed(self.seed, self.key)])


@dataclass(frozen=True)
class Batch:
    place: Place
    conditions: Conditions
    numbers: list[int]
    poses: Floats
    cameras: list[Camera]
    times_s: list[float] | None


@lru_cache(1)
def read_tiles(folder: Path) -> Tiles:
    index = read_index(folder)
    return {
        str(kind): [
            np.ascontiguousarray(tile.transpose(1, 2, 0))
            for tile in read_images(folder, list(rows["id"]))
        ]
        for kind, rows in index.groupby("label")
    }


@lru_cache(1)
def site_of(place: Place) -> Site:
    strips = [(name, np.reshape(corners, (4, 3))) for name, corners in place.strips]
    return build_site(
        place.key[0], strips, place.earth, read_tiles(place.tiles_folder), place.rng(SITE)
    )


def render_batch(batch: Batch) -> list[Frame]:
    cv2.setNumThreads(1)  # The workers already fill the cores.
    place, (airport, runway) = batch.place, batch.place.key
    site, frames, look = site_of(place), [], None
    paths = paths_from_poses(
        batch.poses, runway_frame(np.reshape(place.strips[0][1], (4, 3)), place.earth), place.earth
    )
    for row, (number, pose, camera) in enumerate(
        zip(batch.numbers, batch.poses, batch.cameras, strict=True)
    ):
        frame_id = f"{airport}_{runway}_{number:05}"
        with about(frame_id):
            view = View(camera, *site.camera_at(pose))
        shape = camera.height, camera.width
        if batch.times_s is None:
            look = draw_look(
                batch.conditions,
                shape,
                float(np.linalg.norm(view.position)),
                place.rng(LOOK, number),
            )
        elif batch.conditions.visibility:
            raise InputError("visibility: a flown approach has no one distance; use `strength`")
        elif look is None:  # On a flown approach the runway may well start out hidden.
            look = draw_look(batch.conditions, shape, 0, place.rng(LOOK))
        frames.append(
            replace(
                shoot(view, site, look, frame_id, place.rng(FRAME, number)),
                group=airport,
                airport=airport,
                runway=runway,
                time_s=batch.times_s[row] if batch.times_s else None,
                pose=pose.tolist(),
                path=paths[row].tolist(),
                camera=camera.as_list(),
            )
        )
    return frames


def batches(
    scenario: Scenario, conditions: Conditions, tiles_folder: Path, seed: int
) -> Iterator[Batch]:
    for _, rows in scenario.frames.groupby(["airport", "runway"], sort=False):
        row = scenario.runways.row(*rows[["airport", "runway"]].iloc[0])
        strips = tuple(
            (name, tuple(corners.ravel())) for name, corners in scenario.runways.seen_from(row)
        )
        place = Place(
            scenario.runways.keys[row], strips, scenario.settings.earth, tiles_folder, seed
        )
        for start in range(0, len(rows), FRAMES_PER_BATCH):
            part = rows.iloc[start : start + FRAMES_PER_BATCH]
            cameras = [scenario.camera(focal_px) for focal_px in part["focal_px"]]
            times_s = part["time_s"].tolist() if scenario.settings.approach else None
            yield Batch(
                place,
                conditions,
                part["frame"].tolist(),
                part[POSE_COLUMNS].to_numpy(),
                cameras,
                times_s,
            )


def render(
    scenario: Scenario, conditions: Conditions, tiles_folder: Path, seed: int
) -> Iterator[Frame]:
    work = batches(scenario, conditions, tiles_folder, seed)
    rendered = shard_map(render_batch, work, process_map, Needs(folders=(tiles_folder,)))
    return progress(
        (frame for frames in rendered for frame in frames), "render", len(scenario.frames)
    )
