"""Gathers frames with weather beside their clear twins: rendered, and flown in a simulator."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import chain
from typing import Literal, get_args

import numpy as np
from scipy.spatial import KDTree

from pipeline.geometry.earth import Floats, ecef_from_geodetic
from pipeline.geometry.projection import camera_from_ecef
from pipeline.render.landing.pairs import Pairing, Split, render_pairs
from pipeline.stages.landing import has_frames, leave_idle
from pipeline.stages.workspace import Name, output, run, settings
from pipeline.store.errors import InputError, about
from pipeline.store.files import atomic_folder
from pipeline.store.frames import Frame, read_frames, write_frames
from pipeline.store.params import Settings
from pipeline.store.work import shared_processes
from pipeline.weather.wording import STRENGTHS, Grade

# Two poses count as one if they differ by less than this, with a radian counted as RADIAN_M.
SAME_POSE_M, RADIAN_M = 0.5, 500.0


class Flown(Settings):
    """Two entries of `flights` that replay the same poses."""

    clear: Name
    degraded: Name
    weather: Literal["fog", "haze", "smoke", "rain", "snow"]
    strength: Grade


class Pairs(Pairing):
    flown: list[Flown] = []


def _place(frame: Frame) -> Floats:
    pose = np.array(frame.pose)
    return np.hstack([ecef_from_geodetic(pose[:3], "wgs84"), *RADIAN_M * camera_from_ecef(pose)])


def flown_pairs(flown: Flown) -> Iterator[Frame]:
    """Only where the clear frame is a training frame, so that no test view is learnt."""
    clear, degraded = (output("data", "frames", name) for name in (flown.clear, flown.degraded))
    places = {frame.id: _place(frame) for frame in read_frames(clear) if frame.split == "train"}
    if not places:
        raise InputError(f"{flown.clear} has no training frame; give it `split: train`")
    ids, tree, matched = list(places), KDTree(list(places.values())), 0
    for frame in read_frames(degraded):
        apart_m, row = tree.query(_place(frame))
        if apart_m <= SAME_POSE_M:
            twin, matched = next(read_frames(clear, [ids[row]])), matched + 1
            if (twin.width, twin.height) != (frame.width, frame.height):
                raise InputError(f"{flown.clear} and {flown.degraded} differ in picture size")
            yield replace(
                twin,
                id=f"{flown.degraded} {frame.id}",
                image=frame.image,
                clear_image=twin.image,
                subset="natural",
                weather=flown.weather,
                weather_strength=float(np.mean(STRENGTHS[flown.strength])),
            )
    if not matched:
        raise InputError(f"no frame of {flown.degraded} has the pose of one of {flown.clear}")


@shared_processes()
def main() -> None:
    pairs, ground = settings(Pairs, "pairs"), output("data", "ground")
    for split in get_args(Split):
        if not (has_frames() and (pairs.train_frames or pairs.flown)):
            leave_idle(output("data", "pairs", split))
            continue
        sources = [render_pairs(pairs, split, ground)]
        if split == "train":
            sources = sources * bool(pairs.train_frames) + list(map(flown_pairs, pairs.flown))
        with about("pairs"), atomic_folder(output("data", "pairs", split)) as folder:
            write_frames(folder, chain(*sources), {})


if __name__ == "__main__":
    run(main)
