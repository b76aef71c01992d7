"""Frames to judge the landing chain on, at airports that nothing is trained on."""

import math
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Literal

import numpy as np
import pandas as pd
from pydantic import Field

from pipeline.geometry.approach import Approach
from pipeline.geometry.camera import CameraSettings
from pipeline.geometry.cone import Cone
from pipeline.geometry.fictional import fictional_airports
from pipeline.geometry.runways import Runways
from pipeline.geometry.scenario import Poses, Scenario, plan
from pipeline.render.landing.batches import render
from pipeline.render.landing.shot import Conditions
from pipeline.store.frames import Frame
from pipeline.store.params import Count, NonNegative, Whole

Split = Literal["validation", "test"]

# Beyond the seeds that params accepts, so that no training airport can be one of these.
FIRST_SEED = 2**31
# For validation and test; the second style's test, training and validation; and weather pairs.
HELD_OUT = ("V", "T", "SD", "SR", "SV", "W")
FINAL = Cone(distance_nm=(0.08, 0.5), roll_deg=(0, 0))
THRESHOLD = Cone(
    distance_nm=(0.01, 0.15),
    lateral_deg=(-1, 1),
    crab_deg=(-4, 4),
    pitch_deg=(-10, -6),
    roll_deg=(-5, 5),
)
AWAY = Cone(distance_nm=(1, 3), crab_deg=(75, 90))
FLIGHT = Approach(
    start_nm=1.2, end_nm=0.08, fps=5, crosswind_kt=12, gust_kt=5, sideslip=0.4, pitch_deg=-4
)


class Trials(Conditions):
    airports: Count = 100
    cone_frames: Annotated[Count, Field(ge=10)] = 600
    sweep_frames: Count = 150
    angles_deg: Annotated[list[Annotated[NonNegative, Field(le=45)]], Field(min_length=1)] = [
        0,
        3,
        5,
        10,
        15,
        30,
    ]
    flights: Whole = 4
    camera: CameraSettings = CameraSettings(fov_horizontal_deg=30)
    seed: Annotated[Whole, Field(lt=2**31)] = 0


def held_out_airports(prefix: str, count: int, seed: int) -> Runways:
    made = fictional_airports(count, FIRST_SEED + len(HELD_OUT) * seed + HELD_OUT.index(prefix))
    return Runways(
        [(f"X{prefix}-{airport.split('-')[1]}", runway) for airport, runway in made.keys],
        made.corners,
    )


def sampled_poses(
    runways: Runways, camera: CameraSettings, cone: Cone, count: int, part: int
) -> pd.DataFrame:
    """Spread over as many runways as there are. Frame numbers seed the light and the camera."""
    poses = Poses(
        per_runway=math.ceil(count / len(runways.keys)), cone=cone, camera=camera, seed=part
    )
    table = plan(runways, poses).frames.sort_values("frame", kind="stable").head(count)
    return table.assign(frame=4 * table["frame"] + part)


def _still_poses(runways: Runways, trials: Trials, split: Split) -> pd.DataFrame:
    final = sampled_poses(runways, trials.camera, FINAL, trials.sweep_frames, 1)
    sides = np.resize([1, -1], len(final))
    parts = {"cone": sampled_poses(runways, trials.camera, Cone(), trials.cone_frames, 0)}
    if split == "test":
        parts |= {
            f"roll {angle:g}": final.assign(roll_deg=sides * angle) for angle in trials.angles_deg
        }
        parts["threshold"] = sampled_poses(
            runways, trials.camera, THRESHOLD, trials.sweep_frames, 2
        )
    else:
        parts["roll"] = final.assign(
            roll_deg=sides * np.resize(np.repeat(trials.angles_deg, 2), len(final))
        )
    parts["away"] = sampled_poses(
        runways, trials.camera, AWAY, math.ceil(trials.cone_frames / 6), 3
    )
    table = pd.concat(part.assign(subset=name) for name, part in parts.items())
    return table.sort_values(["airport", "runway"], kind="stable", ignore_index=True)


def _rendered(scenario: Scenario, trials: Trials, split: Split, tiles: Path) -> Iterator[Frame]:
    conditions = Conditions(**trials.model_dump(include=set(Conditions.model_fields)))
    frames = render(scenario, conditions, tiles, trials.seed)
    for frame, subset in zip(frames, scenario.frames["subset"], strict=True):
        yield replace(
            frame,
            id=f"{subset} {frame.id}",
            subset=subset,
            split=split,
            clear_image=None,
            depth=None,
        )


def render_flights(trials: Trials, tiles_folder: Path) -> Iterator[Frame]:
    """Whole approaches at test airports."""
    if trials.flights:
        runways = held_out_airports("T", trials.airports, trials.seed)
        names = ["/".join(runways.keys[rows[0]]) for rows in runways.by_airport.values()]
        flown = plan(
            runways, Poses(airports=names[: trials.flights], approach=FLIGHT, camera=trials.camera)
        )
        scenario = replace(flown, frames=flown.frames.assign(subset="flight"))
        yield from _rendered(scenario, trials, "test", tiles_folder)


def render_trials(trials: Trials, split: Split, tiles_folder: Path) -> Iterator[Frame]:
    """`subset` names each frame's trial. A sweep shows the same moments at every true roll."""
    runways = held_out_airports(split[0].upper(), trials.airports, trials.seed)
    stills = Scenario(
        _still_poses(runways, trials, split), runways, Poses(per_runway=1, camera=trials.camera)
    )
    yield from _rendered(stills, trials, split, tiles_folder)
    if split == "test":
        yield from render_flights(trials, tiles_folder)
