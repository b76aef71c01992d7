"""`aerobust project`."""

from pathlib import Path

import numpy as np
import pandas as pd

from pipeline.geometry.earth import Earth, ecef_from_geodetic
from pipeline.geometry.projection import POSE_COLUMNS, in_camera_frame, project
from pipeline.geometry.runways import CORNERS
from pipeline.ingest.runways.calibration import read_calibration
from pipeline.ingest.runways.databases import read_runways
from pipeline.ingest.runways.poses import CAMERA_COLUMNS, check_poses, read_cameras
from pipeline.store.errors import InputError, about
from pipeline.store.sheets import read_sheet, write_sheet

CORNER_COLUMNS = [f"{corner}_{axis}" for corner in CORNERS for axis in "xy"]


def project_table(
    source: Path, database: Path, earth: Earth, out: Path, calibration: Path | None
) -> None:
    if out.exists() and (not out.is_file() or any(map(out.samefile, [source, database]))):
        raise InputError(f"--out: {out} is one of the inputs, or no plain file; name another")
    needed = ["airport", "runway", *POSE_COLUMNS, *([] if calibration else CAMERA_COLUMNS)]
    sheet, runways = read_sheet(source, needed), read_runways(database)
    sheet.require(needed)
    values = poses = sheet.numbers(POSE_COLUMNS)
    check_poses(sheet, poses, POSE_COLUMNS)
    with about(str(source)):
        rows = runways.rows(
            zip(sheet.text("airport").tolist(), sheet.text("runway").tolist(), strict=True)
        )
    corners_ecef = ecef_from_geodetic(runways.corners, earth)[rows]

    if calibration:
        pixels = (
            read_calibration(calibration)
            .camera()
            .pixels(in_camera_frame(poses, corners_ecef, earth))
        )
    else:
        values = np.hstack([poses, cameras := read_cameras(sheet)])
        pixels = project(poses, corners_ecef, earth, cameras[:, 1:], cameras[:, 0])

    # Numbers are written again, so that a decimal comma never lands in a comma-separated file.
    columns = {
        key if key in needed else heading or key: pd.Series(values[:, needed.index(key) - 2])
        if key in needed[2:]
        else sheet.cells[key]
        for key, heading in zip(sheet.cells.columns, sheet.headings, strict=True)
        if key not in CORNER_COLUMNS
    }
    added = map(pd.Series, np.round(pixels.reshape(-1, 8).T, 4))
    write_sheet(out.resolve(), columns | dict(zip(CORNER_COLUMNS, added, strict=True)))
