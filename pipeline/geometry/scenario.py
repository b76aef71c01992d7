"""A scenario: camera poses at some airports, with all that is needed to picture and label them."""

from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from pathlib import Path
from typing import Annotated, Self

import numpy as np
import pandas as pd
from pydantic import Field, model_validator

from pipeline.geometry.approach import Approach, fly
from pipeline.geometry.camera import Camera, CameraSettings
from pipeline.geometry.cone import Cone, poses_from_paths
from pipeline.geometry.earth import Earth
from pipeline.geometry.projection import POSE_COLUMNS, mounted
from pipeline.geometry.runways import Runways, runway_frame
from pipeline.store.errors import InputError
from pipeline.store.files import read_table, table_facts, write_table
from pipeline.store.params import Count, NonNegative, Settings, Whole

MAX_POSES = 5_000_000
Hour = Annotated[NonNegative, Field(le=24)]


class Poses(Settings):
    airports: list[str] = []
    """`LFBO` or `LFBO/14L`; none means all."""
    per_runway: Count | None = None
    approach: Approach | None = None
    cone: Cone = Cone()
    camera: CameraSettings = CameraSettings(fov_horizontal_deg=30)
    earth: Earth = "wgs84"
    dates: tuple[date, date] = (date(2024, 1, 1), date(2024, 12, 31))
    hours: tuple[Hour, Hour] = (10, 15)
    """Local solar time, for Earth Studio and X-Plane."""
    seed: Annotated[Whole, Field(lt=2**31)] = 0

    @model_validator(mode="after")
    def _has_one_kind(self) -> Self:
        if (self.per_runway is None) == (self.approach is None):
            raise ValueError("give either per_runway, to sample the cone, or approach, to fly one")
        return self


@dataclass(frozen=True)
class Scenario:
    frames: pd.DataFrame
    """airport, runway, frame, time_s, the camera's POSE_COLUMNS, and focal_px."""
    runways: Runways
    settings: Poses

    def camera(self, focal_px: float) -> Camera:
        lens = self.settings.camera.camera()
        return Camera(
            lens.width,
            lens.height,
            focal_px,
            focal_px * (lens.fy / lens.fx),
            lens.cx,
            lens.cy,
            lens.distortion,
        )

    def local_times(self) -> list[datetime]:
        """Each sampled pose draws a time of its own; a flown approach draws one to start at."""
        rng, (first, last) = np.random.default_rng(self.settings.seed), sorted(self.settings.dates)
        days = rng.integers((last - first).days + 1, size=len(self.frames))
        seconds = pd.Series(
            86400 * days
            + 3600 * rng.uniform(min(self.settings.hours), max(self.settings.hours), len(days))
        )
        if self.settings.approach:
            seconds = seconds.where(self.frames["frame"] == 0).ffill() + self.frames["time_s"]
        return [
            datetime.combine(first, time()) + timedelta(seconds=int(offset)) for offset in seconds
        ]


def runway_seed(seed: int, key: tuple[str, str]) -> list[int]:
    """By name, so that adding an airport changes no other."""
    return [seed, *"/".join(key).encode()]


def _chosen_rows(runways: Runways, names: list[str]) -> list[int]:
    rows = [
        row
        for airport, _, runway in (name.partition("/") for name in names or runways.by_airport)
        for row in ([runways.row(airport, runway)] if runway else runways.at(airport))
    ]
    return list(dict.fromkeys(rows))


def plan(runways: Runways, settings: Poses) -> Scenario:
    rows, tables = _chosen_rows(runways, settings.airports), []
    for row in rows:
        rng = np.random.default_rng(runway_seed(settings.seed, runways.keys[row]))
        times, paths = fly(settings.approach, rng) if settings.approach else (None, None)
        count = len(times) if times is not None else settings.per_runway or 0
        if count * len(rows) > MAX_POSES:
            raise InputError(
                f"{count:,} poses at {len(rows):,} runways is over {MAX_POSES:,}: list "
                "some `airports`"
            )
        paths = settings.cone.sample(count, rng) if paths is None else paths
        aircraft = poses_from_paths(
            paths, runway_frame(runways.corners[row], settings.earth), settings.earth
        )
        table = pd.DataFrame(
            mounted(aircraft, settings.camera, settings.earth), columns=POSE_COLUMNS
        )
        # A video keeps one lens.
        zooms = (
            count if isinstance(settings.camera.fov_horizontal_deg, tuple) and times is None else 1
        )
        focal_px = np.resize([settings.camera.camera(rng).fx for _ in range(zooms)], count)
        airport, runway = runways.keys[row]
        tables.append(
            table.assign(
                airport=airport,
                runway=runway,
                frame=range(count),
                time_s=np.nan if times is None else times,
                focal_px=focal_px,
            )
        )
    kept = [
        row
        for airport in dict.fromkeys(runways.keys[row][0] for row in rows)
        for row in runways.at(airport)
    ]
    return Scenario(
        pd.concat(tables, ignore_index=True),
        Runways([runways.keys[row] for row in kept], runways.corners[kept]),
        settings,
    )


def write_scenario(path: Path, scenario: Scenario) -> None:
    settings = scenario.settings.model_dump(mode="json", include=set(Poses.model_fields))
    facts = {
        "settings": settings,
        "keys": scenario.runways.keys,
        "corners": scenario.runways.corners.tolist(),
    }
    write_table(path, scenario.frames, facts)


def read_scenario(path: Path) -> Scenario:
    if "corners" not in (facts := table_facts(path)):
        raise InputError(f"{path} is not a scenario")
    runways = Runways(
        [(airport, name) for airport, name in facts["keys"]], np.array(facts["corners"])
    )
    return Scenario(read_table(path), runways, Poses(**facts["settings"]))
