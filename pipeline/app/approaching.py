"""What the workbench does with the landing chain."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from pipeline.geometry.camera import Camera, CameraSettings, focal_length_px
from pipeline.geometry.cone import Cone
from pipeline.geometry.scenario import Poses, plan
from pipeline.geometry.warps import affine, turn
from pipeline.ingest.streams import Shot, open_stream
from pipeline.onboard.chain import Approach, Briefing, cleared_picture
from pipeline.onboard.drawing import annotated
from pipeline.onboard.records import record_of
from pipeline.onboard.tracking import sightings
from pipeline.onboard.windows import cut
from pipeline.render.landing.batches import batches, render_batch
from pipeline.render.landing.shot import Conditions
from pipeline.render.landing.trials import held_out_airports
from pipeline.stages.calibration import workspace_chain
from pipeline.stages.workspace import output
from pipeline.store.errors import InputError
from pipeline.store.frames import Frame, approached_runway, decode_picture
from pipeline.store.shards import Pixels

FOV_DEG, MIN_SCORE, MAX_FRAMES = 30.0, 0.1, 9000
chain = cache(workspace_chain)


class Steps(NamedTuple):
    given: Pixels
    cleared: Pixels
    level: Pixels
    drawn: Pixels
    record: dict[str, Any]


def rendered(path: dict[str, float], conditions: Conditions, airport: int) -> Frame:
    """At an airport that nothing was trained on. `path` has a value for each range of a cone."""
    runways = held_out_airports("T", 1, airport)
    poses = Poses(
        airports=["/".join(runways.keys[0])],
        per_runway=1,
        cone=Cone(**{key: (value, value) for key, value in path.items()}),
        camera=CameraSettings(fov_horizontal_deg=FOV_DEG),
    )
    return render_batch(
        next(batches(plan(runways, poses), conditions, output("data", "ground"), 0))
    )[0]


def _run(shots: Iterator[Shot], fov_deg: float | None, briefing: Briefing) -> Iterator[Steps]:
    networks, calibration, limits = chain()
    approach = Approach(calibration)
    for shot, sighting in sightings(calibration.chain(networks), calibration.reliable_score, shots):
        size, cleared = shot.pixels.shape[1::-1], cleared_picture(networks, calibration, sighting)
        camera = (
            Camera.pinhole(size[0], size[1], float(focal_length_px(size[0], fov_deg)))
            if fov_deg
            else None
        )
        verdict = approach.judge(
            sighting, replace(briefing, camera=camera, limits=limits), shot.time_s
        )
        record, middle = record_of(sighting, verdict, calibration, MIN_SCORE), np.divide(size, 2)
        level = cut(cleared, affine(turn(sighting.roll_deg or 0), middle, middle), size)
        yield Steps(
            shot.pixels,
            cleared,
            level,
            annotated(cleared, record, calibration.reliable_score),
            record,
        )


def on_frame(frame: Frame) -> Steps:
    size = (runway := approached_runway(frame)) and runway.get("size_m")
    briefing = Briefing(size_m=(size[0], size[1]) if size else None, designator=frame.runway)
    return next(
        _run(iter([Shot(frame.id, 0, None, decode_picture(frame.image))]), FOV_DEG, briefing)
    )


def on_file(
    path: Path, fov_deg: float | None, size_m: tuple[float, float] | None
) -> Iterator[Steps]:
    def readable(shot: Shot | InputError) -> Shot:
        if isinstance(shot, InputError):
            raise shot
        return shot

    shots = map(readable, islice(open_stream(str(path)).shots, MAX_FRAMES))
    return _run(shots, fov_deg, Briefing(size_m=size_m))
