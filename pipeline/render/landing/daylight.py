"""The time of day, and the sky that goes with it."""

import math
from dataclasses import dataclass
from typing import Literal

import cv2
import numpy as np

from pipeline.geometry.earth import Floats
from pipeline.render.landing.noise import Picture, Rng, resized, stock_noise
from pipeline.render.landing.view import View

Light = Literal["day", "dusk", "night"]

SKY_SHRINK = 3
# Meteorological visibility is where contrast falls to 5%.
EXTINCTION_TIMES_VISIBILITY = 3.0


@dataclass(frozen=True)
class Daylight:
    light: Light
    ground: Floats
    """What sunlit colours are multiplied by."""
    horizon: Floats
    zenith: Floats
    cloud: Floats
    sun: Floats
    sun_bearing: float
    sun_elevation: float
    cloud_cover: float
    cloud_origin: Floats
    extinction_per_m: float
    """Of clear air."""
    lamp_power: float
    runway_lamps_on: bool


def draw_daylight(light: Light, rng: Rng) -> Daylight:
    cover = float(rng.choice([0, rng.uniform(0.15, 0.7), 1], p=[0.25, 0.45, 0.3]))
    grey = cover**2 * rng.uniform(0.7, 1)

    def mixed(clear: tuple[float, ...], overcast: tuple[float, ...]) -> Floats:
        return (np.multiply(clear, 1 - grey) + np.multiply(overcast, grey)) * rng.normal(
            1, 0.015, 3
        )

    if light == "day":
        dull = rng.uniform(0.65, 1.05)
        ground = mixed((1.06, 1.02, 0.94), (0.74 * dull, 0.76 * dull, 0.78 * dull)) * rng.uniform(
            0.8, 1.1
        )
        horizon = mixed((192, 208, 226), (198 * dull, 202 * dull, 208 * dull)) * rng.uniform(
            0.85, 1.1
        )
        zenith, cloud = (
            np.array([84, 134, 204]) * rng.uniform(0.8, 1.25),
            mixed((240, 240, 242), (214 * dull, 216 * dull, 222 * dull)),
        )
        sun, elevation_deg, power = (
            np.array([255, 248, 225]),
            rng.uniform(10, 65),
            0.5 + 2.5 * rng.random() ** 2,
        )
    elif light == "dusk":
        left = rng.uniform(0.45, 1)
        ground, horizon = (
            left * mixed((0.46, 0.38, 0.36), (0.3, 0.31, 0.36)),
            left * mixed((205, 160, 135), (130, 130, 148)),
        )
        zenith, cloud = (
            left * np.array([62, 84, 140]),
            left * mixed((190, 140, 130), (112, 112, 130)),
        )
        sun, elevation_deg, power = np.array([255, 160, 70]), rng.uniform(-2, 5), 1.7
    else:
        moon = rng.uniform(0.5, 1.8)
        ground, horizon = (
            moon * np.array([0.06, 0.07, 0.1]),
            moon * mixed((20, 22, 34), (36, 29, 28)),
        )
        zenith, cloud = moon * np.array([4, 6, 14]), moon * np.array([22, 21, 25])
        sun, elevation_deg, power = np.zeros(3), 45, 3.5
    return Daylight(
        light,
        ground,
        horizon,
        zenith,
        cloud,
        sun * (1 - 0.85 * grey),
        sun_bearing=rng.uniform(-np.pi, np.pi),
        sun_elevation=math.radians(elevation_deg),
        cloud_cover=cover,
        cloud_origin=rng.uniform(0, 512, 2),
        extinction_per_m=EXTINCTION_TIMES_VISIBILITY
        / math.exp(rng.uniform(math.log(18e3), math.log(120e3))),
        lamp_power=power * rng.uniform(0.6, 1.3),
        runway_lamps_on=light != "day" or rng.random() < 0.15 + 0.35 * grey,
    )


def draw_sky(view: View, daylight: Daylight) -> Picture:
    """The canvas above the horizon. It is smooth, so it is worked out small."""
    right, down = view.tangents(SKY_SHRINK)
    up = np.maximum(-down[: -(-view.horizon // SKY_SHRINK), None], 1e-3)
    sin, cos = math.sin(view.bearing), math.cos(view.bearing)
    x, y = cos + right * sin, sin - right * cos  # Each column's direction in the site.
    inverse_length = 1 / np.sqrt(1 + right**2 + up**2)
    elevation = up * inverse_length

    # Clouds lie on a dome: a flat layer would shrink to noise at the horizon.
    reach = 34 * inverse_length / (elevation + 0.09)
    places = (
        reach * axis + float(origin)
        for axis, origin in zip((x, y), daylight.cloud_origin, strict=True)
    )
    density = cv2.remap(stock_noise(1.55), *places, cv2.INTER_LINEAR, borderMode=cv2.BORDER_WRAP)  # type: ignore[call-overload]
    thickness = density + 5.6 * (daylight.cloud_cover - 0.55)
    opacity = (1.3 * thickness).clip(0, 1)
    clear_of_haze = 1 - np.exp(-elevation * (0.7e-3 / daylight.extinction_per_m + 2))
    toward_sun = inverse_length * (
        math.cos(daylight.sun_elevation)
        * (x * math.cos(daylight.sun_bearing) + y * math.sin(daylight.sun_bearing))
        + math.sin(daylight.sun_elevation) * up
    )
    off_sun = 1.00005 - toward_sun
    weights = [
        1 - clear_of_haze,
        clear_of_haze * (1 - opacity),
        clear_of_haze * opacity * (1 - 0.11 * (density + 0.5 * thickness.clip(0, 2))),
        0.004 / (off_sun + 0.012) + (1 - opacity) * 1.5e-4 / off_sun,
    ]
    colours = np.column_stack([daylight.horizon, daylight.zenith, daylight.cloud, daylight.sun])
    small = cv2.convertScaleAbs(
        cv2.transform(cv2.merge([w.astype(np.float32) for w in weights]), colours)
    )
    return resized(small, [SKY_SHRINK * side for side in small.shape[:2]])[
        : view.horizon, : view.canvas.width
    ]
