"""A runway's texture: its surface, paint, wear and tyre marks."""

import math
from functools import cache

import cv2
import numpy as np

from pipeline.render.landing.markings import Box, Mark
from pipeline.render.landing.noise import Picture, Rng, patch, resized
from pipeline.render.landing.texture import Surface, Texture

# Strokes on a grid 4 wide and 8 tall, as x and y digits, with y up.
GLYPHS = {
    "0": ["10 01 07 18 38 47 41 30 10"],
    "1": ["16 28 20"],
    "2": ["06 07 18 38 47 45 01 00 40"],
    "3": ["08 48 25 44 41 30 10 01"],
    "4": ["30 38 02 42"],
    "5": ["48 08 05 35 44 41 30 00"],
    "6": ["38 05 01 10 30 41 44 35 05"],
    "7": ["08 48 10"],
    "8": ["14 05 07 18 38 47 45 34 14 03 01 10 30 41 43 34"],
    "9": ["10 43 47 38 18 07 04 13 43"],
    "L": ["08 00 40"],
    "R": ["00 08 38 47 45 34 04", "24 40"],
    "C": ["46 47 38 18 07 01 10 30 41 42"],
}
SOLID = np.ones((1, 1), np.float32)
YELLOW = (215, 180, 60)


@cache
def glyph(character: str) -> Picture:
    """Paint coverage, upright, with a stroke a quarter of its width."""
    picture = np.zeros((240, 80), np.uint8)
    for stroke in GLYPHS.get(character, []):
        points = [(10 + 15 * int(x), 228 - 27 * int(y)) for x, y in map(tuple, stroke.split())]
        cv2.polylines(picture, [np.array(points)], False, 255, 21)
    return picture.astype(np.float32) / 255


def _coverage(cell_edges: Picture, count: int) -> tuple[slice, Picture]:
    """The texels that some cells touch, and the share (texels, cells) of each that each covers."""
    edges = np.arange(max(0, math.floor(cell_edges[0])), min(count, math.ceil(cell_edges[-1])) + 1)
    overlaps = np.diff(edges[:, None].clip(cell_edges[:-1], cell_edges[1:]), axis=0)
    return slice(edges[0], edges[-1]), overlaps.astype(np.float32)


def _paint_box(paint: Texture, box: Box, pattern: Picture = SOLID) -> None:
    """By exact area, so that a stroke narrower than a texel keeps its weight."""
    spans = (np.reshape(box, (2, 2)).T - paint.origin_m) / paint.texel_m
    (rows, along), (columns, across) = (
        _coverage(np.linspace(low, high, pattern.shape[axis] + 1), paint.pixels.shape[axis])
        for axis, (low, high) in enumerate(spans.T)
    )
    paint.pixels[rows, columns] = np.maximum(
        paint.pixels[rows, columns], 255 * along @ pattern @ across.T + 0.5
    )


def _before_threshold(
    colour: Texture, paint: Texture, pad_m: float, width_m: float, rng: Rng
) -> None:
    """Arrows up to a displaced threshold, or a blast pad's chevrons."""
    if rng.random() < 0.5:
        for tip in np.arange(-20, 35 - pad_m, -60):
            _paint_box(paint, (tip - 30, tip, -0.4, 0.4))
            for side in (-1, 1):
                paint.stroke([(tip - 12, 2.5 * side), (tip, 0)], 0.6, [255])
        return
    half = width_m / 2 - 1
    for tip in np.arange(-8, half - pad_m, -30):
        for side in (-1, 1):
            colour.stroke([(tip - half, half * side), (tip, 0)], 0.9, [*YELLOW, 255])


def pave(
    marks: list[Mark], length_m: float, width_m: float, surface: Surface, fine: bool, rng: Rng
) -> Texture:
    # Whole texels from threshold to threshold and from edge to edge keep the corners sharp.
    along_m, across_m = (
        side / max(1, round(side / texel))
        for side, texel in zip((length_m, width_m), (1, 0.2) if fine else (2, 0.45), strict=True)
    )
    pad_rows = round(rng.choice([3, 60, rng.uniform(60, 280)]) / along_m)
    shoulder = round(rng.choice([0.6, rng.uniform(2, 9), rng.uniform(5, 16)]) / across_m)
    rows, columns = (
        round(length_m / along_m) + 2 * pad_rows,
        round(width_m / across_m) + 2 * shoulder,
    )
    origin, texel = (-pad_rows * along_m, -width_m / 2 - shoulder * across_m), (along_m, across_m)

    # Shade is smooth along the runway, so it is made at a quarter of the rows.
    x = np.linspace(origin[0], length_m - origin[0], rows // 4, dtype=np.float32)[:, None]
    y = np.linspace(origin[1], -origin[1], columns, dtype=np.float32)
    shape = (len(x), columns)
    grey = rng.choice([rng.uniform(50, 125), rng.uniform(125, 205)], p=[0.6, 0.4])
    shade = grey * (
        1
        + 0.045 * resized(patch(1.1, (400, 60), rng), shape)
        + 0.03 * resized(patch(0.6, (12, 200), rng), shape)
    )
    shade[:, abs(y) > width_m / 2] *= rng.uniform(0.6, 1.55)
    shade[(x[:, 0] < 0) | (x[:, 0] > length_m)] *= rng.uniform(0.65, 1.35)
    for _ in range(rng.integers(7)):  # Repairs.
        top, left = rng.integers(len(x)), rng.integers(columns)
        shade[top : top + rng.integers(4, 90), left : left + rng.integers(5, columns)] *= (
            rng.uniform(0.82, 1.18)
        )
    landings = rng.uniform(0, 0.5) + sum(
        rng.uniform(0.3, 1) * np.exp(-(((x - middle) / rng.uniform(250, 450)) ** 2))
        for middle in (480, length_m - 480)
    )
    tracks = np.exp(-(((abs(y) - width_m / 13) / (width_m * rng.uniform(0.1, 0.22))) ** 2))
    streaks = 1 + 0.35 * resized(patch(0.6, (14, 220), rng), shape)
    unrubbed = 1 - (rng.uniform(0.05, 0.85) * landings * tracks * streaks).clip(0, 0.85)

    tint = np.array([1, 1, 1]) + rng.normal(0.015, 0.025) * np.array([1, 0.2, -1.4])
    channels = [cv2.convertScaleAbs(shade * unrubbed, alpha=share) for share in tint]
    colour = Texture(
        resized(cv2.merge([*channels, np.full(shape, 255, np.uint8)]), (rows, columns)),
        origin,
        texel,
        surface,
    )

    paint = Texture(np.zeros((rows, columns), np.uint8), origin, texel)
    for mark in marks:
        for place, box in enumerate(mark.boxes):
            # Rows run away from the pilot and columns to the left: an upright glyph is turned
            # round.
            pattern = (
                np.rot90(glyph(mark.text[place]), 0 if mark.upside_down else 2)
                if mark.text
                else SOLID
            )
            _paint_box(paint, box, pattern)
    _before_threshold(colour, paint, pad_rows * along_m, width_m, rng)
    worn = (1 - 0.6 * rng.random() ** 2 + 0.07 * resized(patch(0.8, (500, 120), rng), shape)).clip(
        0, 1
    ) * unrubbed
    cover = cv2.multiply(
        paint.pixels, resized(cv2.convertScaleAbs(worn, alpha=255), (rows, columns)), scale=1 / 255
    )
    headroom = cv2.bitwise_not(colour.pixels)
    cv2.add(
        colour.pixels,
        cv2.multiply(headroom, cv2.merge([cover] * 4), scale=0.95 / 255),
        dst=colour.pixels,
    )
    return colour
