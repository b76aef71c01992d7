"""A scenario as an Earth Studio project, with the LARD scenario file that labels its footage."""

from collections.abc import Iterable
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

import numpy as np
from ruamel.yaml import YAML

from pipeline.geometry.camera import Camera
from pipeline.geometry.earth import wrap_deg
from pipeline.geometry.scenario import Scenario
from pipeline.ingest.runways.earth_studio import WATERMARK_PX
from pipeline.ingest.runways.lard import LEVEL_PITCH_DEG
from pipeline.store.errors import InputError
from pipeline.store.files import write_json

STEP = {
    "transitionIn": {"type": "step"},
    "transitionOut": {"type": "step"},
    "transitionLinked": False,
}
MAX_ALTITUDE_M = 65_117_481
POSITION_RANGE = 71488366.22893658
CLOUD_DATES_MS = (1629759240000, 1630926000000)


def only_pinhole(scenario: Scenario, tool: str) -> Camera:
    """The one plain camera that an outside renderer can be set to."""
    camera = scenario.camera(scenario.frames["focal_px"].iloc[0])
    if scenario.frames["focal_px"].nunique() > 1 or not camera.is_centred_pinhole:
        raise InputError(
            f"{tool} needs a camera with one field of view, and no calibration or distortion"
        )
    return camera


def _span(low: float, high: float) -> dict[str, float]:
    return {"maxValueRange": high, "minValueRange": low}


def _track(
    kind: str, low: float, high: float, values: Iterable[float], **extra: Any
) -> dict[str, Any]:
    shares = [(float(value) - low) / (high - low) for value in values]
    keyframes = [
        {"time": i / max(1, len(shares) - 1), "value": share, **extra}
        for i, share in enumerate(shares)
    ]
    return {
        "type": kind,
        "value": {**_span(low, high), "relative": shares[0]},
        "keyframes": keyframes,
        "visible": True,
    }


def _group(kind: str, *attributes: dict[str, Any]) -> dict[str, Any]:
    return {"type": kind, "attributes": list(attributes)}


def _project(
    name: str, poses: np.ndarray, camera: Camera, times: list[datetime], fps: float
) -> dict[str, Any]:
    lon, lat, alt, yaw, pitch, roll = poses.T
    last, ones = len(poses) - 1, np.ones(len(poses))
    # Whole years around every frame, or some dates would fall outside the range.
    years_ms = [
        1000 * datetime(year, 1, 1, tzinfo=UTC).timestamp()
        for year in (min(times).year, max(times).year + 1)
    ]
    position = _group(
        "position",
        _track("longitude", -180, 180, lon),
        _track("latitude", -89.9999, 89.9999, lat),
        _track("altitude", 1, MAX_ALTITUDE_M, alt),
    )
    position |= {
        "value": {**_span(0, POSITION_RANGE), "relative": 0},
        "visible": True,
        "attributesLocked": True,
    }
    camera_group = _group(
        "cameraGroup",
        _group("cameraPositionGroup", position),
        _group(
            "cameraRotationGroup",
            _track("rotationX", -180, 180, yaw),
            _track("rotationY", 0, 180, pitch),
            _track("rotationZ", 0, 360, roll),
        ),
        _group("cameraLensGroup", _track("fov", 1, 179, camera.fov_vertical_deg * ones)),
    )
    environment = _group(
        "environmentGroup",
        {"type": "planet", "value": {"world": "earth"}, "visible": True},
        _track(
            "worldTime",
            int(years_ms[0]),
            int(years_ms[1]) - 1000,
            [1000 * time.timestamp() for time in times],
        ),
        _track("cloud", 0, 1, ones, **STEP),
        {"type": "clouddate", "value": {**_span(*CLOUD_DATES_MS), "relative": 0}, "visible": True},
        _track("buildingsEnabled", 0, 1, ones),
    )
    dimensions = {"width": camera.width, "height": camera.height}
    return {
        "modelVersion": 16,
        "settings": {
            "name": name,
            "frameRate": round(fps),
            "dimensions": dimensions,
            "duration": last,
            "timeFormat": "frames",
        },
        "scenes": [
            {
                "animationModel": {"roving": False, "logarithmic": False, "groupedPosition": True},
                "duration": last,
                "attributes": [camera_group, environment],
            }
        ],
        "playbackManager": {"range": {"start": 0, "end": last}},
    }


def write_earth_studio(scenario: Scenario, folder: Path, name: str) -> None:
    """The picture is made taller by a watermark band at top and bottom, which ingest cuts again."""
    if scenario.settings.earth != "sphere":
        raise InputError(
            "Earth Studio draws a spherical Earth: set `earth: sphere` in the scenario"
        )
    camera, frames = only_pinhole(scenario, "Earth Studio"), scenario.frames
    watermark = round(WATERMARK_PX * camera.height / 2048)
    poses = frames[["lon_deg", "lat_deg", "alt_m", "yaw_deg", "pitch_deg", "roll_deg"]].to_numpy(
        copy=True
    )
    poses[:, 3], poses[:, 4] = wrap_deg(poses[:, 3]), poses[:, 4] + LEVEL_PITCH_DEG
    local_times = scenario.local_times()
    # Solar time, from longitude: the sun's height is what matters, not the clock.
    world_times = [
        time.replace(tzinfo=UTC) - timedelta(hours=lon / 15)
        for time, lon in zip(local_times, poses[:, 0], strict=True)
    ]
    rendered = Camera.pinhole(camera.width, camera.height + 2 * watermark, camera.fy)
    approach = scenario.settings.approach
    write_json(
        folder / f"{name}.esp",
        _project(name, poses, rendered, world_times, approach.fps if approach else 25),
    )

    units = ("year", "month", "day", "hour", "minute", "second")
    content = {
        "airport": frames["airport"].iloc[0],
        "runways": list(frames["runway"].unique()),
        "image": {
            "width": camera.width,
            "height": camera.height,
            "fov": camera.fov_vertical_deg,
            "watermark_height": watermark,
        },
        "poses": [
            {
                "airport": airport,
                "runway": runway,
                "pose": pose,
                "time": {unit: getattr(time, unit) for unit in units},
            }
            for airport, runway, pose, time in zip(
                frames["airport"], frames["runway"], poses.tolist(), local_times, strict=True
            )
        ],
    }
    writer = YAML(typ="safe", pure=True)
    writer.version = (1, 1)  # LARD reads YAML 1.1, where some designators need quotes.
    writer.dump(content, folder / f"{name}.yaml")
