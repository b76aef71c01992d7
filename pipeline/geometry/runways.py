"""Runways as four corners on the Earth, and the frame that each defines."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from pipeline.geometry.earth import (
    Earth,
    Floats,
    ecef_from_geodetic,
    enu_from_ecef,
    geodetic_from_ecef,
    matrices,
    moved,
    offsets_enu,
)
from pipeline.store.errors import InputError
from pipeline.store.params import nearest

CORNERS = ("far_left", "far_right", "near_right", "near_left")
Key = tuple[str, str]


def designator(text: object) -> str:
    """`1`, `01`, `1.0` and `RWY 01` name one runway."""
    name = str(text).strip().upper()
    match = re.fullmatch(r"(?:RWY?)?\s*(\d{1,2})(?:[.,]0+)?\s*([A-Z]?)", name)
    return f"{int(match[1]):02}{match[2]}" if match else name


def runway_key(airport: object, runway: object) -> Key:
    return str(airport).strip().upper(), designator(runway)


def reciprocal(name: str) -> str:
    """The designator of the other end; empty for a name that is not a designator."""
    if (match := re.fullmatch(r"(\d\d)([A-Z]?)", name)) is None:
        return ""
    return f"{(int(match[1]) + 17) % 36 + 1:02}{match[2].translate(str.maketrans('LR', 'RL'))}"


@dataclass(frozen=True)
class RunwayFrame:
    """Origin at the middle of the threshold; x level along the runway, y to the left, z up."""

    origin_ecef: Floats
    runway_from_ecef: Floats
    heading_deg: Floats

    def from_ecef(self, points_ecef: Floats) -> Floats:
        return np.einsum("...ij,...j->...i", self.runway_from_ecef, points_ecef - self.origin_ecef)

    def to_ecef(self, points_runway: Floats) -> Floats:
        return self.origin_ecef + np.einsum(
            "...i,...ij->...j", points_runway, self.runway_from_ecef
        )


def runway_frame(corners: Floats, earth: Earth) -> RunwayFrame:
    """For geodetic corners (..., 4, 3)."""
    points = ecef_from_geodetic(corners, earth)
    origin, far = points[..., 2:, :].mean(-2), points[..., :2, :].mean(-2)
    rotation = enu_from_ecef(geodetic_from_ecef(origin, earth))
    east, north, _ = np.einsum("...ij,...j->i...", rotation, far - origin)
    heading = np.arctan2(east, north)
    sin, cos, zero = np.sin(heading), np.cos(heading), 0 * heading
    runway_from_enu = matrices([[sin, cos, zero], [-cos, sin, zero], [zero, zero, zero + 1]])
    return RunwayFrame(origin, runway_from_enu @ rotation, np.degrees(heading) % 360)


def size_m(corners: Floats) -> tuple[float, float]:
    """Length and width, from corners (4, 3) in metres."""
    sides = np.linalg.norm(corners - np.roll(corners, -1, 0), axis=1)
    return float(sides[1::2].mean()), float(sides[::2].mean())


def with_sides_from_geometry(corners: Floats) -> Floats:
    """Puts left and right in order, for (n, 4, 3) whose first two corners are the far end."""
    frame = runway_frame(corners, "wgs84")
    leftward = frame.from_ecef(ecef_from_geodetic(corners, "wgs84").swapaxes(0, 1))[..., 1]
    far_swapped, near_swapped = leftward[0] < leftward[1], leftward[3] < leftward[2]
    order = np.stack([0 + far_swapped, 1 - far_swapped, 2 + near_swapped, 3 - near_swapped], 1)
    return np.take_along_axis(corners, order[..., None], 1)


def from_unordered_corners(corners: Floats, name: str) -> Floats:
    """Four corners in any order. The designator says which end is the threshold."""
    if not re.match(r"\d\d", name):
        raise InputError(f"'{name}' should be a designator such as 09L, to tell the two ends apart")
    level = offsets_enu(corners[0], corners)[:, :2]
    axis = np.linalg.svd(level - level.mean(0))[2][0]
    heading = np.radians(10 * int(name[:2]))
    if abs(agreement := axis @ [np.sin(heading), np.cos(heading)]) < 0.5:
        bearing = np.degrees(np.arctan2(*axis)) % 180
        raise InputError(f"the corners lie along {bearing:.0f} degrees, which does not fit {name}")
    return with_sides_from_geometry(corners[None, np.argsort(-level @ axis * agreement)])[0]


def from_centreline(
    near: Floats, far: Floats, width_m: Floats, near_inset_m: Floats, far_inset_m: Floats
) -> Floats:
    """Corners (n, 4, 3) from both pavement ends (n, 3), moved in to the displaced thresholds."""
    span = offsets_enu(near, far)
    length = np.hypot(span[:, 0], span[:, 1])
    left = np.stack([-span[:, 1], span[:, 0], 0 * length], 1) * (width_m / 2 / length)[:, None]
    start, end = span * (near_inset_m / length)[:, None], span * (1 - far_inset_m / length)[:, None]
    return moved(near[:, None], np.stack([end + left, end - left, start - left, start + left], 1))


@dataclass(frozen=True)
class Runways:
    """Landing directions, each with geodetic corners at its thresholds."""

    keys: list[Key]
    corners: Floats
    unusable: dict[Key, str] = field(default_factory=dict)
    """Runways that the source lists but does not place, and why."""

    @cached_property
    def _rows(self) -> dict[Key, int]:
        return {key: row for row, key in reversed(list(enumerate(self.keys)))}

    @cached_property
    def by_airport(self) -> dict[str, list[int]]:
        rows: dict[str, list[int]] = {}
        for (airport, _), row in sorted(self._rows.items()):
            rows.setdefault(airport, []).append(row)
        return rows

    def at(self, airport: str) -> list[int]:
        if (rows := self.by_airport.get(name := airport.strip().upper())) is not None:
            return rows
        if reasons := [why for key, why in self.unusable.items() if key[0] == name]:
            raise InputError(f"airport {name} cannot be used: {reasons[0]}")
        raise InputError(f"no airport is called '{airport}'; {nearest(name, self.by_airport)}")

    def row(self, airport: object, runway: object) -> int:
        if (key := runway_key(airport, runway)) in self._rows:
            return self._rows[key]
        if key in self.unusable:
            raise InputError(f"runway {' '.join(key)} cannot be used: {self.unusable[key]}")
        known = ", ".join(self.keys[row][1] for row in self.at(key[0]))
        raise InputError(f"{key[0]} has no runway '{runway}'; it has {known}")

    def rows(self, pairs: Iterable[tuple[object, object]]) -> NDArray[np.int_]:
        listed = list(pairs)
        found = {pair: self.row(*pair) for pair in dict.fromkeys(listed)}
        return np.array([found[pair] for pair in listed], int)

    def seen_from(self, row: int) -> list[tuple[str, Floats]]:
        """This runway, then each other strip of its airport by the end that faces the same way."""
        frame = runway_frame(self.corners[row], "wgs84")
        strips: dict[str, Floats] = {}
        for other in [row, *self.at(self.keys[row][0])]:
            name, corners = self.keys[other][1], self.corners[other]
            along = frame.from_ecef(ecef_from_geodetic(corners, "wgs84"))[:, 0]
            if along[:2].sum() < along[2:].sum():
                name, corners = reciprocal(name) or name, corners[[2, 3, 0, 1]]
            if name not in strips and reciprocal(name) not in strips:
                strips[name] = corners
        return list(strips.items())
