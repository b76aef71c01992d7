"""The land around an airfield, and the taxiways and aprons on it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from pipeline.geometry.earth import Floats
from pipeline.render.landing.lights import BLUE, SODIUM, WHITE, Lamps
from pipeline.render.landing.noise import Picture, Rng, patch, resized
from pipeline.render.landing.texture import Texture, rectangle_corners
from pipeline.render.landing.tiles import (
    HEIGHT_STEP_M,
    PHOTOS,
    TEXEL_ACROSS_M,
    TEXEL_ALONG_M,
    TILE_SHAPE,
)

Tiles = Mapping[str, Sequence[Picture]]

REPEATS = (4, 2)
SHAPE = (TILE_SHAPE[0] * REPEATS[0], TILE_SHAPE[1] * REPEATS[1])
ORIGIN_M = (-6000.0, -SHAPE[1] * TEXEL_ACROSS_M / 2)
REGIONS_SHAPE = (256, 128)  # Square cells of 48 m.
# The ground cover that each landscape starts from, its odds, and the most forest and town on it.
LANDSCAPES = {
    "green": (0.24, 0.35, 0.3),
    "mixed": (0.24, 0.3, 0.35),
    "dry": (0.12, 0.08, 0.3),
    "scrub": (0.12, 0.2, 0.25),
    "forest": (0.1, 0, 0.2),
    "town": (0.18, 0.25, 0),
}
COAST_ODDS, SNOW_ODDS, PHOTO_ODDS = 0.4, 0.08, 0.7


@dataclass(frozen=True)
class Terrain:
    land: Texture
    """Its fourth channel is height."""
    taxiways: Texture
    lamps: Lamps
    is_snowy: bool


def _graded(tile: Picture, grade: Floats, snow: float, rng: Rng) -> Picture:
    """A tile in this site's colours, shifted. Snow lies thinner on what stands tall."""
    matrix = np.diag([*grade * (1 - snow), 1, 0])[:4]
    matrix[:3, 3], matrix[:3, 4] = -2.2 * snow, snow * np.array([232, 236, 244])
    return np.roll(cv2.transform(tile, matrix), rng.integers(TILE_SHAPE), (0, 1))


def _cover(land: Picture, tile: Picture, mask: Picture) -> None:
    for top in range(0, SHAPE[0], TILE_SHAPE[0]):
        for left in range(0, SHAPE[1], TILE_SHAPE[1]):
            part = np.s_[top : top + TILE_SHAPE[0], left : left + TILE_SHAPE[1]]
            cv2.copyTo(tile, mask[part], land[part])


def _mask(score: Picture) -> Picture:
    """Full size; set where a coarse score is positive."""
    fine = resized(cv2.convertScaleAbs(score.clip(-0.3, 0.3), alpha=400, beta=128), SHAPE)
    return cv2.threshold(fine, 128, 255, cv2.THRESH_BINARY)[1]


def _road(rng: Rng, alongside: bool) -> Floats:
    """Some run beside the runway and look much like one from afar."""
    start = rng.uniform((-5000, -2500), (5000, 2500))
    bearing = rng.normal(0, 0.12) if alongside else rng.uniform(0, np.pi)
    bearings = bearing + np.cumsum(rng.normal(0, rng.choice([0.01, 0.09]), 48))
    path = np.cumsum(
        rng.uniform(60, 220) * np.column_stack([np.cos(bearings), np.sin(bearings)]), 0
    )
    return path - path[24] + start


def _around(strip: Floats, beyond_m: float, aside_m: float) -> Floats:
    along = strip[0] - strip[3]
    along, left = (
        beyond_m * along / np.linalg.norm(along),
        aside_m * np.array([-along[1], along[0]]) / np.linalg.norm(along),
    )
    return strip + np.array([along + left, along - left, -along - left, -along + left])


def _airside(land: Texture, length_m: float, side: float, rng: Rng) -> tuple[Texture, list[Lamps]]:
    """A taxiway beside the runway with its links, and an apron with buildings behind it."""
    offset = side * rng.uniform(95, 190)
    depth = side * rng.uniform(80, 260)
    reach = abs(offset + depth) + 60
    taxiways = Texture(
        np.zeros((int(length_m + 200) // 128 * 32 + 32, int(reach) // 16 * 32 + 32, 4), np.uint8),
        (-100, -reach),
        (4, 1),
    )
    grey, width = rng.uniform(70, 185), rng.uniform(14, 28)

    def paving() -> list[float]:
        return [*np.multiply((1.02, 1, 0.96), grey * rng.uniform(0.88, 1.12)), 255]

    start, end = (
        (10, length_m - 10)
        if rng.random() < 0.75
        else np.sort(rng.uniform(0, length_m, 2)) + np.array([0, 50])
    )
    lamps = []
    for y in [offset, -offset * rng.uniform(0.8, 1)][: 1 + (rng.random() < 0.25)]:
        taxiways.stroke([(start, y), (end, y)], width, paving())
        for x in [start, end, *rng.uniform(start, end, rng.integers(1, 6))]:
            lead = rng.choice([0, 1.7, -1.7]) * abs(y) if start + 350 < x < end - 350 else 0
            taxiways.stroke([(x - lead, 0), (x, y)], 1.2 * width, paving())
        lamps.append(
            Lamps.at(np.arange(start, end, 60)[:, None], [y - width / 2, y + width / 2], BLUE, 0.16)
        )
    for x in (0, length_m):
        if rng.random() < 0.4:  # A turning pad.
            left, right = rng.uniform(15, 75, 2)
            taxiways.fill(
                rectangle_corners(x - rng.uniform(0, 90), x + rng.uniform(30, 90), -right, left),
                paving(),
            )
    near = rng.uniform(0, 0.6) * length_m
    far = near + rng.uniform(0.15, 0.4) * length_m
    taxiways.fill(rectangle_corners(near, far, offset, offset + depth), paving())
    for x, y in rng.uniform((near, 0.3), (far, 0.95), (rng.integers(12), 2)) * (1, depth) + (
        0,
        offset,
    ):
        for span in ((16, 0), (0, 15)):  # Parked aircraft.
            taxiways.stroke(
                [(x - span[0], y - span[1]), (x + span[0], y + span[1])], 4, [240, 240, 240, 255]
            )
    for x in rng.uniform(near, far, rng.integers(4, 14)):
        y = offset + depth + side * rng.uniform(10, 120)
        hangar = rectangle_corners(x, x + rng.uniform(30, 120), y, y + side * rng.uniform(25, 80))
        land.fill(
            hangar,
            [*rng.uniform(140, 245) + rng.normal(0, 4, 3), rng.uniform(8, 22) / HEIGHT_STEP_M],
        )
    return taxiways, [*lamps, Lamps.at(np.arange(near, far, 70), offset + depth, SODIUM, 2)]


def build_terrain(tiles: Tiles, strips_m: Sequence[Floats], rng: Rng) -> Terrain:
    """`strips_m` are the runways' corners (4, 2) in the site, the approached one first."""
    base = str(rng.choice(list(LANDSCAPES), p=[odds for odds, _, _ in LANDSCAPES.values()]))
    _, most_forest, most_town = LANDSCAPES[base]
    snow = rng.uniform(0.55, 0.9) if rng.random() < SNOW_ODDS else 0.0
    grade = rng.uniform(0.85, 1.15) * (
        1 + rng.normal(0.01, 0.04) * np.array([1, 0, 0.8]) + rng.normal(0, 0.02, 3)
    )
    has_photos = PHOTOS in tiles and rng.random() < PHOTO_ODDS

    def tile(kind: str, tint: Sequence[float] | Floats = (1, 1, 1)) -> Picture:
        choices = tiles[PHOTOS if has_photos and kind not in ("grass", "water") else kind]
        return _graded(
            choices[int(rng.integers(len(choices)))], grade * tint, snow * (kind != "water"), rng
        )

    def region(share: float) -> Picture:
        field = patch(1.6, REGIONS_SHAPE, rng)
        return field - np.quantile(field[::4, ::4], 1 - share)

    land = Texture(np.tile(tile(base), (*REPEATS, 1)), ORIGIN_M, (TEXEL_ALONG_M, TEXEL_ACROSS_M))
    town = region(rng.uniform(0.02, most_town)) if most_town else region(0.8)
    _cover(land.pixels, tile("town" if most_town else "mixed"), _mask(town if most_town else -town))
    if most_forest:
        _cover(land.pixels, tile("forest"), _mask(region(rng.uniform(0, most_forest))))
    roads = [_road(rng, alongside=number < 3) for number in range(rng.integers(6, 16))]
    for road in roads:
        land.stroke(
            road,
            int(rng.choice([6, 9, 24])),
            [*np.multiply((1.02, 1, 0.95), rng.uniform(85, 190)), 0],
        )

    cell_m = SHAPE[0] * TEXEL_ALONG_M / REGIONS_SHAPE[0]
    x, y = np.meshgrid(
        *(
            origin + cell_m * (np.arange(count) + 0.5)
            for origin, count in zip(ORIGIN_M, REGIONS_SHAPE, strict=True)
        ),
        indexing="ij",
    )
    if rng.random() < COAST_ODDS:
        seaward = rng.choice([np.pi, rng.uniform(0, 2 * np.pi)]) + rng.normal(0, 0.3)
        water = (
            x * np.cos(seaward) + y * np.sin(seaward) - rng.uniform(100, 1800)
        ) / 900 + 0.7 * patch(1.6, REGIONS_SHAPE, rng)
    else:
        water = region(rng.uniform(0, 0.04))
    _cover(land.pixels, tile("scrub", (1.2, 1.2, 1.2)), _mask(water + 0.04))
    _cover(land.pixels, tile("water", rng.uniform(0.6, 1.7) * rng.normal(1, 0.07, 3)), _mask(water))

    mown = Texture(np.zeros(SHAPE, np.uint8), land.origin_m, land.texel_m)
    for strip in strips_m:
        mown.fill(_around(strip, rng.uniform(60, 450), rng.uniform(50, 260)), [255])
    dryness = rng.uniform(0.5, 1) if base in ("dry", "scrub") else rng.uniform(-0.15, 0.6)
    _cover(land.pixels, tile("grass", 1 + dryness * np.array([0.5, 0.24, 0.55])), mown.pixels)
    free_side = -np.sign(sum(strip[:, 1].mean() for strip in strips_m[1:])) or rng.choice([-1, 1])
    taxiways, lamps = _airside(land, strips_m[0][0, 0], float(free_side), rng)

    dark = (water > 0) | (resized(mown.pixels, REGIONS_SHAPE) > 0)
    cells = rng.choice(
        x.size, 2500, p=(odds := np.where(dark, 0, 0.02 + (town > 0)).ravel() + 1e-9) / odds.sum()
    )
    colours = np.where(rng.random((len(cells), 1)) < rng.uniform(0.2, 0.8), SODIUM, WHITE)
    along, left = (axis.ravel()[cells] + rng.uniform(-24, 24, len(cells)) for axis in (x, y))
    lamps.append(Lamps.at(along, left, colours, rng.lognormal(-0.7, 0.9, (len(cells), 1))))
    return Terrain(land, taxiways, Lamps.joined(lamps), is_snowy=snow > 0)
