"""Rates of projection, `aerobust project`, rendering, export and ingest, in a scratch workspace."""

import hashlib
import os
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import psutil
import typer
from ruamel.yaml import YAML

from pipeline.geometry.earth import ecef_from_geodetic
from pipeline.geometry.projection import POSE_COLUMNS, project
from pipeline.geometry.scenario import Poses, plan
from pipeline.ingest.runways.databases import read_runways
from pipeline.profiles import profile_text

AEROBUST = str(Path(sys.executable).with_name("aerobust"))


def measured(*command: object, workers: int | None = None) -> tuple[float, float]:
    """Seconds from start to exit, and the peak memory of it and its workers in MB."""
    environment = os.environ | ({"AEROBUST_WORKERS": str(workers)} if workers else {})
    start, peak = time.perf_counter(), 0
    with psutil.Popen(
        [*map(str, command)], env=environment, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE
    ) as process:
        while process.poll() is None:
            try:
                peak = max(peak, sum(p.memory_info().rss for p in [process, *process.children()]))
                process.wait(0.1)
            except psutil.Error:
                continue
        if process.returncode:
            raise RuntimeError(process.stderr.read().decode())
    return time.perf_counter() - start, peak / 1e6


def stage(name: str, *arguments: str, workers: int | None = None) -> tuple[float, float]:
    return measured(sys.executable, "-m", f"pipeline.stages.{name}", *arguments, workers=workers)


def show(what: str, count: int, seconds: float, peak_mb: float | None = None) -> None:
    memory = f", peak {peak_mb:,.0f} MB" if peak_mb else ""
    print(
        f"{what}: {count:,} in {seconds:.2f} s, {count / seconds:,.1f} a second{memory}", flush=True
    )


def set_up(airports: int, seed: int) -> None:
    """The default profile, which has the settings for training, at more airports."""
    params = YAML().load(profile_text("default"))
    params["airports"]["fictional"] = {"fictional": airports, "seed": seed}
    params["footage"] = {"again": {"path": "exported"}}
    YAML().dump(params, Path("params.yaml"))
    stage("airports", "fictional")
    stage("scenario", "cone")


def time_projection(rows: int) -> None:
    runways = read_runways(Path("data/airports/fictional.json"))
    table = plan(runways, Poses(per_runway=rows // len(runways.keys) + 1)).frames.sample(
        rows, random_state=0
    )
    table = table[["airport", "runway", *POSE_COLUMNS]].assign(
        fov_vertical_deg=33.5, width=2448, height=2048
    )
    corners = ecef_from_geodetic(runways.corners, "wgs84")[
        runways.rows(table[["airport", "runway"]].itertuples(index=False))
    ]
    arguments = (
        table[POSE_COLUMNS].to_numpy(),
        corners,
        "wgs84",
        table[["width", "height"]].to_numpy(),
        np.full(rows, 33.5),
    )
    start = time.perf_counter()
    project(*arguments)
    show("projection, poses", rows, time.perf_counter() - start)
    table.to_csv("poses.csv", index=False)
    options = "--runways", "data/airports/fictional.json", "--earth", "wgs84", "--out", "out.csv"
    show("aerobust project, rows", rows, *measured(AEROBUST, "project", "poses.csv", *options))


def time_rendering(workers: int | None = None) -> tuple[int, str]:
    timing = stage("render", "rendered", workers=workers)
    count = len(pd.read_parquet("data/scenario/cone.parquet"))
    shards = sorted(Path("data/frames/rendered").iterdir())
    show(f"render and store, {workers or 'all'} workers, frames", count, *timing)
    print(f"  {sum(path.stat().st_size for path in shards) / count / 1e3:.0f} kB a frame")
    return count, hashlib.sha256(
        b"".join(hashlib.sha256(path.read_bytes()).digest() for path in shards)
    ).hexdigest()


def main(airports: int = 34, seed: int = 1) -> None:
    """34 airports give about 2,000 frames; the large run has ten times as many."""
    with TemporaryDirectory() as folder:
        os.chdir(folder)
        set_up(airports, seed)
        for rows in (2_000, 200_000):
            time_projection(rows)
        seconds, _ = stage("ground")
        print(f"ground, once for all scenarios: {seconds:.1f} s")
        count, digest = time_rendering()
        print(f"  the same bytes with one worker: {time_rendering(workers=1)[1] == digest}")
        show(
            "aerobust export to COCO, frames",
            count,
            *measured(AEROBUST, "export", "rendered", "--format", "coco", "--out", "exported"),
        )
        show("aerobust inspect, frames", count, *measured(AEROBUST, "inspect", "exported"))
        show("footage from COCO, frames", count, *stage("footage", "again"))
        set_up(10 * airports, seed + 1)
        time_rendering()


if __name__ == "__main__":
    typer.run(main)
