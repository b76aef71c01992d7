"""Every stage through `dvc repro`, and every command, in a new workspace: seconds and memory."""

import os
import re
import shutil
import subprocess
import sys
import threading
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import chdir, suppress
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile
from typing import Any

import pandas as pd
import psutil
import typer
from ruamel.yaml import YAML

from benchmarks.runways import AEROBUST, measured
from pipeline.export.annotated import video_sink
from pipeline.geometry.projection import POSE_COLUMNS
from pipeline.stages.__main__ import LIBRARIES
from pipeline.store.frames import decode_picture, read_frames

SIZES = re.compile(r"images_per_class|per_runway|(\w+_)?(frames|images)")
SAMPLE_S = 1
Timing = tuple[str, float, float]
app = typer.Typer()


def scaled(section: Any, times: int) -> Any:
    """That many times the images and frames; the same steps and epochs."""
    if not isinstance(section, dict):
        return section
    return {
        key: value * times if SIZES.fullmatch(key) and type(value) is int else scaled(value, times)
        for key, value in section.items()
    }


def memory_mb() -> float:
    """Of all processes in the workspace, with each shared page counted once."""
    total = 0
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            if process.pid != os.getpid() and Path(process.cwd()) == Path.cwd():
                total += process.memory_full_info().pss
    return total / 1e6


def stages() -> Iterator[Timing]:
    """A stage's time includes DVC's own, up to the start of the next."""
    seconds, peaks, running, done = Counter(), Counter(), ["dvc"], threading.Event()

    def watch() -> None:
        while not done.wait(SAMPLE_S):
            peaks[running[-1]] = max(peaks[running[-1]], memory_mb())

    environment = os.environ | {"PYTHONPROFILEIMPORTTIME": "1", "PYTHONUNBUFFERED": "1"}
    threading.Thread(target=watch, daemon=True).start()
    with TemporaryFile("w+") as log:
        last = time.perf_counter()
        with subprocess.Popen(
            ["dvc", "repro"], env=environment, stdout=subprocess.PIPE, stderr=log, text=True
        ) as dvc:
            for line in dvc.stdout:
                before, last = last, time.perf_counter()
                seconds[running[-1]] += last - before
                running += re.findall(r"Running stage '(\w+)", line)
                print(line * line.startswith("Running"), end="", file=sys.stderr, flush=True)
        done.set()
        log.seek(0)
        if dvc.returncode:
            raise RuntimeError("".join(line for line in log if "import time" not in line)[-3000:])
        imports_us = sum(map(int, re.findall(r"import time: +(\d+)", log.read())))
    yield from ((name, seconds[name], peaks[name]) for name in seconds)
    yield "dvc repro", seconds.total(), max(peaks.values())
    preloaded_s, _ = measured(sys.executable, "-c", f"import {', '.join(LIBRARIES)}")
    yield "of which imports", imports_us / 1e6 + preloaded_s, 0
    yield "dvc repro again", *measured("dvc", "repro")


def commands() -> Iterator[Timing]:
    """On the workspace's own data, which is as large as its stages' was."""
    shutil.unpack_archive("data/generate/sar.zip", "chips")
    with video_sink(video := Path("frames.mp4"), 30) as add:
        for frame in read_frames(Path("data/frames/rendered")):
            add(video, decode_picture(frame.image))
    poses = pd.read_parquet("data/scenario/cone.parquet")[["airport", "runway", *POSE_COLUMNS]]
    poses.assign(fov_vertical_deg=30, width=640, height=384).to_csv("poses.csv", index=False)
    for command in (
        "--help",
        "inspect chips",
        "export rendered --format coco --out coco",
        "inspect coco",
        "project poses.csv --runways data/airports/fictional.json --earth wgs84 --out out.csv",
        "classify chips --dataset sar",
        "export sar --format onnx --out guard",
        "classify chips --bundle guard",
        "predict frames.mp4",
        "export landing --format onnx --out chain",
        "predict frames.mp4 --bundle chain",
        "gate",
        "upgrade",
        "profile default",
    ):
        yield command.partition(" --out")[0][:40], *measured(AEROBUST, *command.split())


def study(folder: Path, profile: str, times: int, seed: int) -> Iterator[Timing]:
    yield "init", *measured(AEROBUST, "init", folder, "--profile", profile)
    with chdir(folder):
        params = scaled(YAML(typ="safe").load(Path("params.yaml")), times)
        for entry in (*params["generate"].values(), *params["airports"].values()):
            entry["seed"] = entry.get("seed", 0) + seed
        params["gates"] = {"any": {"study": "recognition", "metric": "accuracy", "at_least": 0}}
        YAML().dump(params, Path("params.yaml"))
        yield from stages()
        yield from commands()


@app.command()
def main(
    profile: str = "smoke", times: str = "1,10", seed: int = 5, keep: Path | None = None
) -> None:
    """`times` lists the sizes of input, as multiples of the profile's. `keep` holds workspaces."""
    tables = {}
    with TemporaryDirectory() as scratch:
        for size in times.split(","):
            rows = []
            for row in study((keep or Path(scratch)) / size, profile, int(size), seed):
                rows.append(row)
                print(f"{size}x {row[0]}: {row[1]:.1f} s, {row[2]:.0f} MB", file=sys.stderr)
            tables[f"{size}x"] = pd.DataFrame(rows, columns=["", "s", "MB"]).set_index("")
    print(pd.concat(tables, axis=1).to_string(float_format="{:.1f}".format))


if __name__ == "__main__":
    app()
