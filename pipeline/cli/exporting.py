"""`aerobust export` and `aerobust fly`."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pandas as pd

from pipeline.export import labels, xplane
from pipeline.export.earth_studio import only_pinhole, write_earth_studio
from pipeline.geometry.scenario import read_scenario
from pipeline.ingest.runways.databases import write_lard_database
from pipeline.onboard.bundles import read_manifest
from pipeline.stages.workspace import output, section
from pipeline.store.errors import InputError, warn
from pipeline.store.files import atomic_folder
from pipeline.store.frames import read_frames
from pipeline.store.params import nearest
from pipeline.store.shards import shard_facts
from pipeline.store.sheets import write_sheet
from pipeline.store.work import progress


def _made(given: str, stage: str, suffix: str = "") -> Path:
    """What a stage wrote under this name, or at this path."""
    for path in (output("data", stage, given, suffix=suffix), Path(given)):
        if path.is_file() if suffix else path.is_dir():
            return path
    known = [path.stem for path in output("data", stage).glob(f"[!.]*{suffix}")]
    raise InputError(
        f"data/{stage} has no '{given}' (has `dvc repro` run?); {nearest(given, known)}"
    )


@contextmanager
def _new_folder(out: Path) -> Iterator[Path]:
    if out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise InputError(f"--out: {out} is not empty; name a new folder")
    with atomic_folder(out.resolve()) as folder:
        yield folder


def export_bundle(name: str, precision: str, out: Path) -> None:
    """Copies what `dvc repro` made and checked."""
    made = (
        output("models", "guarded", name)
        if name in section("ingest")
        else output("models", "bundle")
    )
    if name not in (names := [*section("ingest"), "landing"]):
        raise InputError(f"'{name}' is neither `landing` nor a data set; {nearest(name, names)}")
    if not (folder := made / precision).is_dir():
        raise InputError(
            f"{folder} is missing: list {precision} under bundle.precisions, and run `dvc repro`"
        )
    facts = read_manifest(folder, "classifier" if name in section("ingest") else "landing")
    if not facts["holds"]:
        check, lost = max(facts["lost"].items(), key=lambda pair: pair[1])
        raise InputError(
            f"{precision} loses {100 * lost:.1f} points ({check}), which is over "
            "bundle.tolerance; choose another precision"
        )
    with _new_folder(out) as draft:
        for path in folder.iterdir():
            shutil.copyfile(path, draft / path.name)


def export(name: str, kind: str, out: Path) -> None:
    with _new_folder(out) as folder:
        if kind == "earth-studio":
            path = _made(name, "scenario", ".parquet")
            scenario = read_scenario(path)
            write_earth_studio(scenario, folder, path.stem)
            write_lard_database(folder / "runways.json", scenario.runways)
            return
        if "origin" not in shard_facts(source := _made(name, "frames")):
            raise InputError(f"{source} does not hold runway frames")
        frames = progress(read_frames(source), "export")
        variant: Any = kind.partition("-")[2]
        if kind == "coco":
            labels.write_coco(frames, folder)
        elif kind.startswith("yolo"):
            labels.write_yolo(frames, folder, variant or "box")
        elif left_out := labels.write_lard(frames, folder, variant or "v1"):
            if not any(folder.iterdir()):
                raise InputError(f"LARD's format needs corners, and {source} has only boxes")
            warn(
                f"{left_out} frames are left out: LARD's format needs all four corners of a runway"
            )


def fly(name: str, out: Path, host: str, port: int, flying: xplane.Flying) -> None:
    scenario = read_scenario(_made(name, "scenario", ".parquet"))
    camera, rows = only_pinhole(scenario, "X-Plane"), []
    if not flying.screenshots.is_dir():
        raise InputError(f"--screenshots: {flying.screenshots} is not a folder")
    with _new_folder(out) as folder, xplane.connect(host, port, flying.timeout_s) as simulator:
        for number, (path, row) in enumerate(xplane.capture(simulator, scenario, camera, flying)):
            # Copied, so that a run that fails late has still lost no picture.
            shutil.copyfile(path, folder / (image := f"{number:06}.png"))
            rows.append({"image": image, **row})
        write_sheet(folder / "poses.csv", dict(pd.DataFrame(rows).items()))  # type: ignore[arg-type]
        write_lard_database(folder / "runways.json", scenario.runways)
