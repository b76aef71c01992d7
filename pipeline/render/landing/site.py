"""All that stays the same from frame to frame on the approach to one runway."""

from dataclasses import dataclass

import numpy as np

from pipeline.geometry.earth import Earth, Floats, ecef_from_geodetic
from pipeline.geometry.projection import camera_from_ecef
from pipeline.geometry.runways import RunwayFrame, runway_frame, size_m
from pipeline.render.landing import lights, markings
from pipeline.render.landing.lights import Lamps
from pipeline.render.landing.noise import Picture, Rng, patch
from pipeline.render.landing.pavement import pave
from pipeline.render.landing.terrain import Terrain, Tiles, build_terrain
from pipeline.render.landing.texture import Surface, Texture, rectangle_corners

RIDGE_SAMPLES = 1024


@dataclass(frozen=True)
class Strip:
    name: str
    corners: Floats
    """(4, 3) in the site, flattened onto the plane that is painted."""
    size_m: tuple[float, float]
    texture: Texture
    mark_labels: list[str]
    mark_corners: Floats
    lamps: Lamps


@dataclass(frozen=True)
class Ridge:
    distance_m: float
    tangents: Picture
    """Of the crest's elevation, all round the horizon."""


@dataclass(frozen=True)
class Site:
    frame: RunwayFrame
    earth: Earth
    up: Floats
    strips: list[Strip]
    terrain: Terrain
    approach_lamps: Lamps
    papi: Floats
    ridges: list[Ridge]
    """The farthest first."""

    def camera_at(self, pose: Floats) -> tuple[Floats, Floats]:
        """Its position in the site, and camera_from_site."""
        position = self.frame.from_ecef(ecef_from_geodetic(pose[:3], self.earth))
        return position, camera_from_ecef(pose) @ self.frame.runway_from_ecef.T


def _strip(name: str, corners: Floats, standard: markings.Standard, fine: bool, rng: Rng) -> Strip:
    length, width = size_m(corners)
    surface, marks = (
        Surface.through(corners, length, width),
        markings.layout(name, length, width, standard),
    )
    labelled = [mark for mark in marks if mark.label]
    return Strip(
        name,
        surface.to_site(rectangle_corners(0, length, -width / 2, width / 2)),
        (length, width),
        pave(marks, length, width, surface, fine, rng),
        [str(mark.label) for mark in labelled],
        surface.to_site(
            rectangle_corners(*np.reshape([mark.outline for mark in labelled], (-1, 4)).T)
        ),
        lights.runway_lamps(length, width, surface, rng),
    )


def _ridges(rng: Rng) -> list[Ridge]:
    relief = rng.choice([0.003, 0.012, 0.05, 0.12], p=[0.4, 0.33, 0.2, 0.07])
    ridges = []
    for distance_m, share in ((26_000, 1), (13_000, 0.7)):
        half = patch(1.9, (1, RIDGE_SAMPLES // 2), rng)[0]
        crest = np.roll(np.hstack([half, half[::-1]]), rng.integers(RIDGE_SAMPLES))
        ridges.append(
            Ridge(
                distance_m,
                relief * share * (0.6 + (crest - crest.mean()) / crest.std() / 2).clip(0),
            )
        )
    return ridges


def build_site(
    airport: str, runways: list[tuple[str, Floats]], earth: Earth, tiles: Tiles, rng: Rng
) -> Site:
    """`runways` are names and geodetic corners, the approached one first."""
    level = runway_frame(runways[0][1], earth)
    forward, _, rise = level.from_ecef(ecef_from_geodetic(runways[0][1][:2], earth)).mean(0)
    sin, cos = np.array([rise, forward]) / np.hypot(rise, forward)
    tilt = np.array([[cos, 0, sin], [0, 1, 0], [-sin, 0, cos]])
    frame = RunwayFrame(level.origin_ecef, tilt @ level.runway_from_ecef, level.heading_deg)

    is_american = airport.startswith("K") or (airport.startswith("X") and rng.random() < 0.4)
    standard: markings.Standard = "faa" if is_american else "icao"
    strips = [
        _strip(
            name, frame.from_ecef(ecef_from_geodetic(corners, earth)), standard, number == 0, rng
        )
        for number, (name, corners) in enumerate(runways)
    ]
    (length, width), surface = strips[0].size_m, strips[0].texture.surface
    return Site(
        frame,
        earth,
        tilt[:, 2],
        strips,
        build_terrain(tiles, [strip.corners[:, :2] for strip in strips], rng),
        lights.approach_lamps(surface, rng),
        lights.papi_places(markings.aiming_point(length, standard)[0], width, surface),
        _ridges(rng),
    )
