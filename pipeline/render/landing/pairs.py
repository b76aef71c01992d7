"""The same moments with and without weather, to train on and to test on."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Literal, NamedTuple

import numpy as np
from pydantic import Field

from pipeline.geometry.camera import CameraSettings
from pipeline.geometry.cone import Cone
from pipeline.geometry.scenario import Poses, Scenario
from pipeline.render.landing.batches import render
from pipeline.render.landing.daylight import Light
from pipeline.render.landing.shot import Conditions
from pipeline.render.landing.trials import AWAY, FINAL, held_out_airports, sampled_poses
from pipeline.render.landing.weather import KINDS
from pipeline.store.frames import Frame
from pipeline.store.params import Count, NonNegative, Settings, Whole

Split = Literal["train", "validation", "test"]

ROLL_DEG = 5  # As in the paper's Table II.
FRAMES_PER_AIRPORT = {"train": 12, "validation": 6, "test": 6}
SINGLE_KINDS = dict.fromkeys(KINDS, 1.0)
WITH_MIXTURES = SINGLE_KINDS | {"fog+rain": 1.0}
NEAR = Cone(distance_nm=(0.04, 0.6), roll_deg=(-15, 15))
ANYWHERE = Cone(distance_nm=(0.06, 3), roll_deg=(-20, 20), pitch_deg=(-12, 0))
WIDE_RANGE = CameraSettings(fov_horizontal_deg=(22, 70))


class Part(NamedTuple):
    cone: Cone
    share: float
    visibility: tuple[float, float] | None
    """In distances to the threshold. None leaves each kind its own visibility."""


TRAINING = {
    "natural": Part(ANYWHERE, 0.3, None),
    "final": Part(NEAR, 0.45, (0.8, 8)),
    "cone": Part(ANYWHERE, 0.18, (0.2, 8)),
    "away": Part(AWAY, 0.07, (0.2, 5)),
}
TESTING = {
    "final": Part(FINAL, 1, (1, 5)),
    "cone": Part(Cone(), 1, (1, 5)),
    # Under a ten-thousandth of the runway's light comes through.
    "hidden": Part(Cone(distance_nm=(0.5, 3)), 0.5, (0.15, 0.3)),
    "away": Part(AWAY, 0.5, (0.3, 5)),
    "natural": Part(Cone(distance_nm=(0.08, 1.5)), 1, None),
}


class Pairing(Settings):
    train_frames: Whole
    test_frames: Annotated[Count, Field(ge=6)] = 300
    """In each of the larger trials."""
    light: dict[Light, NonNegative] = {"day": 8, "dusk": 1, "night": 1}
    camera: CameraSettings = CameraSettings(fov_horizontal_deg=30)
    seed: Annotated[Whole, Field(lt=2**31)] = 0


def render_pairs(pairing: Pairing, split: Split, tiles_folder: Path) -> Iterator[Frame]:
    """`subset` names each frame's part. Each split has airports of its own."""
    count = pairing.train_frames if split == "train" else pairing.test_frames
    prefix = "W" if split == "train" else split[0].upper()
    parts = TRAINING if split == "train" else TESTING
    if split == "validation":  # For a threshold, and as the reference for synthesized weather.
        parts = {name: parts[name] for name in ("final", "natural")}
    for number, (name, part) in enumerate(parts.items()):
        camera = pairing.camera
        if split == "train" and name != "final":
            camera = WIDE_RANGE.model_copy(update={"width": camera.width, "height": camera.height})
        frames = max(1, round(part.share * count))
        runways = held_out_airports(prefix, -(-frames // FRAMES_PER_AIRPORT[split]), pairing.seed)
        poses = sampled_poses(runways, camera, part.cone, frames, 0)
        # Frame numbers seed the light and the weather, which no two parts should share.
        poses["frame"] += 4000 * (1 + number)
        if split != "train" and name == "final":
            poses["roll_deg"] = ROLL_DEG * np.resize([1, -1], len(poses))
        conditions = Conditions(
            light=pairing.light,
            weather=WITH_MIXTURES if part.visibility else SINGLE_KINDS,
            strength=(0.05, 1),
            min_visibility=0,
            visibility=part.visibility,
        )
        scenario = Scenario(
            poses.sort_values(["airport", "runway"], kind="stable", ignore_index=True),
            runways,
            Poses(per_runway=1, camera=camera),
        )
        for frame in render(scenario, conditions, tiles_folder, pairing.seed):
            yield replace(frame, id=f"{name} {frame.id}", subset=name, split=split)
