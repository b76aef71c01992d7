"""Logs of poses: X-Plane's Data.txt, and tables from FlightGear, MSFS, Prepar3D and others."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np
import pandas as pd

from pipeline.geometry.earth import METRES_PER_FOOT, Floats
from pipeline.store.errors import InputError
from pipeline.store.sheets import Sheet, column_key, read_sheet, read_text

Simulator = Literal["auto", "xplane", "flightgear", "msfs", "prepar3d"]
Angles = Literal["auto", "degrees", "radians"]

# For each part of a pose: our name, then X-Plane's, FlightGear's and SimConnect's.
COLUMNS = [
    ["lat_deg", "latitude_deg", "position_latitude_deg", "plane_latitude", "latitude", "lat"],
    ["lon_deg", "longitude_deg", "position_longitude_deg", "plane_longitude", "longitude", "lon"],
    [
        "alt_m",
        "altitude_m",
        "alt_ftmsl",
        "cg_ftmsl",
        "alt_ft",
        "altitude_ft",
        "position_altitude_ft",
        "plane_altitude",
    ],
    [
        "yaw_deg",
        "hding_true",
        "heading_deg",
        "orientation_heading_deg",
        "plane_heading_degrees_true",
    ],
    ["pitch_deg", "orientation_pitch_deg", "plane_pitch_degrees"],
    ["roll_deg", "bank_deg", "orientation_roll_deg", "plane_bank_degrees"],
]
ALL_COLUMNS = [name for names in COLUMNS for name in names]
TIME_COLUMNS = [
    "time_s",
    "totl_time",
    "real_time",
    "sim_time_elapsed_sec",
    "elapsed_sec",
    "simulation_time",
]
CAMERA_COLUMNS = ["fov_vertical_deg", "width", "height"]
LARD_LIKE_PITCH_DEG = 60


@dataclass(frozen=True)
class PoseLog:
    poses: Floats
    times_s: Floats | None
    sheet: Sheet


def check_poses(sheet: Sheet, poses: Floats, columns: list[str]) -> None:
    sheet.refuse(columns[0], abs(poses[:, 0]) > 90, "is not a latitude")
    sheet.refuse(columns[1], abs(poses[:, 1]) > 360, "is not a longitude")
    like_lard = len(poses) and np.median(poses[:, 4]) > LARD_LIKE_PITCH_DEG
    wrong = poses[:, 4] > LARD_LIKE_PITCH_DEG if like_lard else abs(poses[:, 4]) > 90
    sheet.refuse(columns[4], wrong, "is not a pitch with 0 for level; from LARD's, subtract 90")


def read_cameras(sheet: Sheet) -> Floats:
    """(rows, 3), in the order of CAMERA_COLUMNS."""
    fov_deg = sheet.numbers(CAMERA_COLUMNS[:1])
    sheet.refuse(CAMERA_COLUMNS[0], abs(fov_deg[:, 0] - 90) >= 90, "should lie between 0 and 180")
    return np.hstack([fov_deg, sheet.pixel_counts(CAMERA_COLUMNS[1:])])


def is_data_txt(path: Path) -> bool:
    return path.suffix.lower() == ".txt" and b"pitch,__deg" in path.read_bytes()


def _data_txt(path: Path) -> Sheet:
    """X-Plane writes a new header whenever the ticked columns change."""
    rows: dict[int, dict[str, str]] = {}
    keys: list[str] = []
    for number, line in enumerate(read_text(path).split("\n"), 1):
        cells = [cell.strip() for cell in line.split("|")[:-1]]
        if cells and any(character.isalpha() for character in cells[0]):
            keys = [column_key(cell) for cell in cells]
        elif cells and len(cells) == len(keys):  # The last line is often cut short.
            rows[number] = dict(zip(keys, cells, strict=True))
    cells_by_line = pd.DataFrame.from_dict(rows, orient="index", dtype="str").fillna("")
    used = [
        name for names in COLUMNS if (name := next((n for n in names if n in cells_by_line), None))
    ]
    return Sheet(
        path, cells_by_line[(cells_by_line[used] != "").all(axis=1)], list(cells_by_line.columns)
    )


def read_pose_log(path: Path, simulator: Simulator, angles: Angles) -> PoseLog:
    sheet = _data_txt(path) if is_data_txt(path) else read_sheet(path, ALL_COLUMNS)
    columns = [next((name for name in names if name in sheet), names[0]) for names in COLUMNS]
    poses = sheet.numbers(columns)
    if not len(poses):
        raise InputError(f"{path} holds no pose")
    if not columns[2].endswith("_m"):
        poses[:, 2] *= METRES_PER_FOOT

    has_simconnect_names = columns[4] == "plane_pitch_degrees"
    if has_simconnect_names and angles == "auto" and abs(poses[:, 3:]).max() <= 2 * np.pi + 1e-3:
        raise InputError(
            f"{path}: SimConnect gives radians unless asked for degrees, whatever the column is "
            "called, and these angles could be either; set `angles` to radians or degrees"
        )
    if angles == "radians":
        poses[:, 3:] = np.degrees(poses[:, 3:])
    if simulator in ("msfs", "prepar3d") or (simulator == "auto" and has_simconnect_names):
        poses[:, 4:] *= -1  # There, nose down and left wing down are positive.
    check_poses(sheet, poses, columns)

    if (clock := next((name for name in TIME_COLUMNS if name in sheet), None)) is None:
        return PoseLog(poses, None, sheet)
    times_s = sheet.numbers([clock])[:, 0]
    sheet.refuse(clock, np.diff(times_s, prepend=-np.inf) < 0, "is earlier than the row before")
    return PoseLog(poses, times_s - times_s[0], sheet)


def poses_at(log: PoseLog, times_s: Floats) -> Floats:
    """Interpolated the short way round 360 degrees; NaN outside the log."""
    assert log.times_s is not None
    smooth = log.poses.copy()
    smooth[:, [1, 3, 5]] = np.unwrap(smooth[:, [1, 3, 5]], period=360, axis=0)
    within = (times_s >= -1e-3) & (times_s <= log.times_s[-1] + 1e-3)
    return np.column_stack(
        [np.where(within, np.interp(times_s, log.times_s, column), np.nan) for column in smooth.T]
    )
