"""A site in clear air: the picture without its lamps, and the range to each pixel."""

from functools import cache

import cv2
import numpy as np

from pipeline.render.landing.daylight import Daylight, draw_sky
from pipeline.render.landing.noise import Picture, grey_to_rgb, resized, stock_noise, to_bytes
from pipeline.render.landing.site import RIDGE_SAMPLES, Ridge, Site
from pipeline.render.landing.texture import Texture
from pipeline.render.landing.tiles import HEIGHT_STEP_M
from pipeline.render.landing.view import View

SKY_RANGE_M = 400_000.0
GRAIN_REACH_M = 1500
GAIN_ONE = 200
# What stands up hides the ground behind it, so distant land keeps more contrast than its average.
LAND_SHARPENING = 1.0
WALL_SHADE = to_bytes(255 * (1 - 0.45 * np.arange(256) / (np.arange(256) + 5)))


@cache
def _grain() -> Texture:
    return Texture(to_bytes(128 + 7 * stock_noise(0.9)), (0, 0), (1.0, 0.35))


def _stand_up(colour: Picture, height_px: Picture) -> Picture:
    """Raise trees and buildings: each pixel is smeared upward by its height, in doubling steps."""
    for step in (1, 2, 4, 8, 16):
        reaches = cv2.subtract(height_px[step:], step - 1)  # type: ignore[call-overload]
        if reaches is None or not cv2.countNonZero(reaches):
            break
        cv2.copyTo(
            colour[step:].copy(),
            cv2.compare(reaches, height_px[:-step], cv2.CMP_GT),
            colour[:-step],
        )
        cv2.max(height_px[:-step], cv2.subtract(reaches, 1), height_px[:-step])  # type: ignore[call-overload]
    return cv2.multiply(colour, grey_to_rgb(cv2.LUT(height_px, WALL_SHADE)), scale=1 / 255)


def _land(view: View, site: Site, down: Picture) -> Picture:
    rows, columns = range(view.horizon, view.canvas.height), range(view.canvas.width)
    bands = view.sample(site.terrain.land, rows, columns, 2, cv2.BORDER_REFLECT, LAND_SHARPENING)
    land = np.vstack([band for _, band in bands])
    colour = cv2.cvtColor(land, cv2.COLOR_RGBA2RGB)
    if near := rows[np.searchsorted(down, view.height_m / GRAIN_REACH_M) :]:
        grain = np.vstack(
            [band for _, band in view.sample(_grain(), near, columns, 1, cv2.BORDER_WRAP)]
        )
        cv2.multiply(colour[-len(near) :], grey_to_rgb(grain), colour[-len(near) :], 1 / 128)
    px_per_step = down[:, None] * np.float32(HEIGHT_STEP_M * view.focal / view.height_m)
    return _stand_up(colour, cv2.convertScaleAbs(cv2.extractChannel(land, 3) * px_per_step))


def _light_and_haze(ground: Picture, distance_m: Picture, daylight: Daylight) -> None:
    clear = np.exp(-daylight.extinction_per_m * distance_m)[:, None, None]
    gain, airlight = (
        resized(to_bytes(column), ground.shape, cv2.INTER_NEAREST)
        for column in (GAIN_ONE * clear * daylight.ground, (1 - clear) * daylight.horizon)
    )
    cv2.add(cv2.multiply(ground, gain, scale=1 / GAIN_ONE), airlight, ground)


def _crest(view: View, ridge: Ridge, right: Picture) -> Picture:
    """How far the ridge stands above the horizon in each column, as a tangent."""
    samples = (view.bearing - np.arctan(right)) / (2 * np.pi) * RIDGE_SAMPLES
    return np.interp(samples % RIDGE_SAMPLES, np.arange(RIDGE_SAMPLES), ridge.tangents) * np.hypot(
        1, right
    )


def _draw_ridge(canvas: Picture, view: View, site: Site, ridge: Ridge, daylight: Daylight) -> None:
    right, down = view.tangents()
    crest, foot = _crest(view, ridge, right).astype(np.float32), view.height_m / ridge.distance_m
    top, bottom = np.searchsorted(down, [float(-crest.max() - 1 / view.focal), foot])
    if top >= bottom:
        return
    rows = down[top:bottom, None]
    # It rises out of the plain, not out of a line along the horizon.
    cover = (
        ((rows + crest) * view.focal + 0.5).clip(0, 1) * ((foot - rows) / (0.5 * foot)).clip(0, 1)
    ).astype(np.float32)
    across = np.broadcast_to((view.bearing - np.arctan(right)) * 700, cover.shape)
    relief = cv2.remap(
        stock_noise(1.3),
        across.astype(np.float32),
        (1100 * rows + 400 * crest + ridge.distance_m / 100),
        cv2.INTER_LINEAR,
        borderMode=cv2.BORDER_WRAP,
    )
    clear = np.exp(-daylight.extinction_per_m * ridge.distance_m)
    rock = clear * daylight.ground * ((190, 195, 205) if site.terrain.is_snowy else (88, 98, 76))
    slopes = cv2.transform(
        relief, np.column_stack([0.25 * rock, rock + (1 - clear) * 0.97 * daylight.horizon])
    )
    canvas[top:bottom] = cv2.blendLinear(
        cv2.convertScaleAbs(slopes), canvas[top:bottom], cover, 1 - cover
    )


def draw_scenery(view: View, site: Site, daylight: Daylight) -> Picture:
    canvas = np.empty((view.canvas.height, view.canvas.width, 3), np.uint8)
    if view.horizon:
        canvas[: view.horizon] = draw_sky(view, daylight)
    if len(down := view.tangents()[1][view.horizon :]):
        canvas[view.horizon :] = _land(view, site, down)
        view.lay(canvas, site.terrain.taxiways, samples=2)
        for strip in reversed(site.strips):
            view.lay(canvas, strip.texture, samples=4 if strip is site.strips[0] else 2)
        _light_and_haze(canvas[view.horizon :], view.height_m / down, daylight)
    for ridge in site.ridges:
        _draw_ridge(canvas, view, site, ridge, daylight)
    return view.photograph(canvas)


def range_m(view: View, site: Site) -> Picture:
    """At half the picture's size. Trees and buildings have the range of the ground behind them."""
    right, down = view.tangents(2)
    # Its inverse is linear down the picture, so it can be interpolated across the horizon.
    nearness = (
        down[:, None] / np.float32(view.height_m) / np.sqrt(1 + right**2 + down[:, None] ** 2)
    )
    for ridge in site.ridges:
        on_ridge = down[:, None] > -_crest(view, ridge, right).astype(np.float32)
        np.maximum(nearness, on_ridge * np.float32(1 / ridge.distance_m), out=nearness)
    return 1 / np.maximum(view.photograph(nearness, shrink=2), np.float32(1 / SKY_RANGE_M))
