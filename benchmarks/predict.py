"""`aerobust predict` from start to exit, on new approaches. Run it after `dvc repro`."""

from pathlib import Path
from tempfile import TemporaryDirectory

import typer

from benchmarks.runways import AEROBUST, measured, show
from pipeline.export.annotated import picture_sink, video_sink
from pipeline.geometry.approach import Approach
from pipeline.geometry.camera import CameraSettings
from pipeline.geometry.fictional import fictional_airports
from pipeline.geometry.scenario import Poses, plan
from pipeline.render.landing.batches import render
from pipeline.render.landing.shot import Conditions
from pipeline.store.frames import decode_picture


def film(path: Path, width: int, height: int, fps: float) -> int:
    """An approach from 1.5 NM, and its last frame as a picture. Returns how many frames it has."""
    runways = fictional_airports(1, seed=77)
    poses = Poses(
        airports=["/".join(runways.keys[0])],
        approach=Approach(start_nm=1.5, end_nm=0.1, fps=fps, crosswind_kt=10, gust_kt=4),
        camera=CameraSettings(width=width, height=height, fov_horizontal_deg=30),
    )
    scenario = plan(runways, poses)
    with video_sink(path, fps) as add:
        for frame in render(scenario, Conditions(), Path("data/ground"), 0):
            add(path, picture := decode_picture(frame.image))
    with picture_sink(path.with_suffix(".jpg")) as save:
        save(path, picture)
    return len(scenario.frames)


def main() -> None:
    with TemporaryDirectory() as scratch:
        video, out = Path(scratch, "approach.mp4"), Path(scratch, "out.jsonl")
        options = ("--fov", 30, "--runway-size", "2500x45", "--out", out)
        for width, height, fps in ((640, 384, 1), (640, 384, 10), (1920, 1080, 3)):
            count = film(video, width, height, fps)
            show(
                f"a video at {width} x {height}",
                count,
                *measured(AEROBUST, "predict", video, *options),
            )
        show("one picture", 1, *measured(AEROBUST, "predict", video.with_suffix(".jpg"), *options))


if __name__ == "__main__":
    typer.run(main)
