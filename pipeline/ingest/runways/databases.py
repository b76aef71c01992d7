"""Runways from LARD's database, OurAirports' runways.csv or X-Plane's apt.dat."""

import json
from pathlib import Path

import numpy as np

from pipeline.geometry.earth import METRES_PER_FOOT, Floats, ecef_from_geodetic, offsets_enu
from pipeline.geometry.runways import (
    Key,
    Runways,
    from_centreline,
    runway_key,
    with_sides_from_geometry,
)
from pipeline.store.errors import MALFORMED, InputError
from pipeline.store.files import write_json
from pipeline.store.sheets import has_columns, read_sheet, read_text

COORDINATES = ("latitude", "longitude", "altitude")
END_COLUMNS = ("latitude_deg", "longitude_deg", "elevation_ft", "displaced_threshold_ft")
MIN_LENGTH_M, MAX_LENGTH_M = 30, 10_000


def read_runways(path: Path) -> Runways:
    """The format follows from the suffix: .json, .dat, or else a table."""
    if not path.is_file():
        raise InputError(f"{path} is not a file of runways")
    reader = {".json": _lard, ".dat": _apt_dat}.get(path.suffix.lower(), _ourairports)
    if not (runways := reader(path)).keys:
        raise InputError(f"{path} places no runway")
    return runways


def looks_like_database(path: Path) -> bool:
    with path.open("rb") as file:
        start = file.read(2**14)
    is_lards = b'"coordinate"' in start and b'"A"' in start
    return path.suffix.lower() == ".dat" or is_lards or has_columns(path, ["le_latitude_deg"])


def _lard(path: Path) -> Runways:
    """C and D are the threshold, but either can be the left one."""
    keys, corners, place = [], [], "the top level"
    try:
        for airport, runways in json.loads(read_text(path)).items():
            for name, letters in runways.items():
                place = f"{airport} {name}"
                keys.append(runway_key(airport, name))
                corners.append(
                    [
                        [float(letters[c]["coordinate"][axis]) for axis in COORDINATES]
                        for c in "ABCD"
                    ]
                )
                if not (np.abs(corners[-1]) <= (90, 360, 9000)).all():
                    raise ValueError("a coordinate is out of range")
    except json.JSONDecodeError as error:
        raise InputError(f"{path} is not valid JSON: {error}") from None
    except InputError:
        raise
    except MALFORMED as error:
        raise InputError(
            f"{path} is not laid out as LARD's runway database is, at {place} ({error!r})"
        ) from None
    return Runways(
        keys, with_sides_from_geometry(np.array(corners)) if keys else np.empty((0, 4, 3))
    )


def write_lard_database(path: Path, runways: Runways) -> None:
    """In LARD's key order, which its own reader relies on."""
    database: dict[str, dict[str, object]] = {}
    for (airport, name), corners in zip(runways.keys, runways.corners, strict=True):
        positions = ecef_from_geodetic(corners, "sphere").tolist()
        database.setdefault(airport, {})[name] = {
            letter: {
                "position": dict(zip("xyz", position, strict=True)),
                "coordinate": dict(zip(COORDINATES, corner, strict=True)),
            }
            for letter, position, corner in zip("ABCD", positions, corners.tolist(), strict=True)
        }
    write_json(path, database)


def _from_ends(
    names: list[tuple[Key, Key]], ends: Floats, widths_m: Floats, closed: list[bool]
) -> Runways:
    """Both directions of strips whose ends (n, 2, 4) are a place and a displacement in metres."""
    flaws = {
        "it is closed": np.array(closed, bool),
        "the file does not place both its ends": ~(abs(ends[..., :2]) <= (90, 180)).all((1, 2)),
        "the file gives it no elevation": np.isnan(ends[..., 2]).any(1),
        "the file gives it no width": ~(widths_m > 0),
    }
    span = offsets_enu(
        *np.nan_to_num(ends[..., :3]).clip((-90, -180, -500), (90, 180, 9000)).swapaxes(0, 1)
    )
    length_m = np.linalg.norm(span[:, :2], axis=1) - ends[..., 3].sum(1)
    flaws["its thresholds are implausibly near or far apart"] = ~(
        (length_m > MIN_LENGTH_M) & (length_m < MAX_LENGTH_M)
    )
    unusable = {
        key: why
        for why, rows in reversed(flaws.items())
        for row in np.flatnonzero(rows)
        for key in names[row]
    }
    good = np.flatnonzero(~np.any(list(flaws.values()), 0))
    if not len(good):
        return Runways([], np.empty((0, 4, 3)), unusable)
    near, far = ends[good, 0], ends[good, 1]
    corners = from_centreline(near[:, :3], far[:, :3], widths_m[good], near[:, 3], far[:, 3])
    keys = [names[row][end] for end in (0, 1) for row in good]
    return Runways(keys, np.concatenate([corners, corners[:, [2, 3, 0, 1]]]), unusable)


def _ourairports(path: Path) -> Runways:
    columns = [f"{end}_{column}" for end in ("le", "he") for column in END_COLUMNS]
    needed = [
        "airport_ident",
        "le_ident",
        "he_ident",
        "width_ft",
        *(c for c in columns if "displaced" not in c),
    ]
    sheet = read_sheet(path, needed)
    sheet.require(needed)
    values = sheet.numbers([*columns, "width_ft"], required=False)
    ends = values[:, :-1].reshape(-1, 2, 4) * (1, 1, METRES_PER_FOOT, METRES_PER_FOOT)
    ends[..., 2] = np.where(np.isnan(ends[..., 2]), ends[:, ::-1, 2], ends[..., 2])
    ends[..., 3] = np.nan_to_num(ends[..., 3])
    names = [
        (runway_key(airport, low), runway_key(airport, high))
        for airport, low, high in zip(
            *(sheet.text(column).tolist() for column in needed[:3]), strict=True
        )
    ]
    closed = sheet.text("closed").str.lower().isin(["1", "1.0", "true", "yes"]).tolist()
    return _from_ends(names, ends, values[:, -1] * METRES_PER_FOOT, closed)


def _apt_dat(path: Path) -> Runways:
    """Land runways only. The format has one elevation for a whole airport."""
    names, ends, widths = [], [], []
    airport, elevation_m = "", np.nan
    # Only ASCII fields are read; airports' names come in several encodings.
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        for number, line in enumerate(file, 1):
            if not (fields := line.split()) or fields[0] not in ("1", "16", "17", "100"):
                continue
            try:
                if fields[0] != "100":
                    airport, elevation_m = fields[4], float(fields[1]) * METRES_PER_FOOT
                    continue
                ends.append(
                    [
                        [
                            float(fields[i + 1]),
                            float(fields[i + 2]),
                            elevation_m,
                            float(fields[i + 3]),
                        ]
                        for i in (8, 17)
                    ]
                )
                names.append((runway_key(airport, fields[8]), runway_key(airport, fields[17])))
                widths.append(float(fields[1]))
            except IndexError, ValueError:
                raise InputError(
                    f"{path}, line {number}: not a whole row of type {fields[0]}"
                ) from None
    return _from_ends(names, np.reshape(ends, (-1, 2, 4)), np.array(widths), [False] * len(names))
