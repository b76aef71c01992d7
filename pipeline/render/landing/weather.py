"""Fog, haze, smoke, rain and snow, laid over a clear picture by the range to each pixel."""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from pipeline.render.landing.daylight import EXTINCTION_TIMES_VISIBILITY, Daylight
from pipeline.render.landing.noise import Picture, Rng, grey_to_rgb, patch, resized

MAX_PATH_M = 15_000  # Weather is a layer: a ray to the sky leaves it.


@dataclass(frozen=True)
class Kind:
    visibility_m: tuple[float, float]
    """At strength 0 and at strength 1."""
    airlight: tuple[float, float, float]
    """As a share of the horizon's brightness."""
    patchiness: float
    gloom: float
    """The share of daylight that it takes away at strength 1."""


KINDS = {
    "fog": Kind((8000, 300), (1, 1.01, 1.03), 0.15, 0.25),
    "haze": Kind((20_000, 2500), (1.03, 0.98, 0.88), 0.04, 0.1),
    "smoke": Kind((12_000, 800), (0.8, 0.7, 0.6), 0.5, 0.35),
    "rain": Kind((14_000, 2000), (0.72, 0.75, 0.79), 0.15, 0.45),
    "snow": Kind((9000, 700), (1, 1.02, 1.06), 0.12, 0.2),
}


@dataclass(frozen=True)
class Weather:
    kinds: tuple[str, ...]
    strength: float
    patches: Picture
    slant: float
    thickness: float = 1
    """Times the extinction that its kinds have at this strength."""

    def extinctions(self) -> Picture:
        ends = np.log([KINDS[kind].visibility_m for kind in self.kinds])
        visibility_m = np.exp(ends @ (1 - self.strength, self.strength))
        return self.thickness * EXTINCTION_TIMES_VISIBILITY / visibility_m

    @property
    def extinction_per_m(self) -> float:
        return float(self.extinctions().sum())


def draw_weather(
    name: str, strengths: tuple[float, float], least_visibility_m: float, rng: Rng
) -> Weather:
    """`name` is a kind, or several joined by +. Its strength is lowered to keep that visibility."""
    patches, slant = patch(1.9, (48, 40), rng), rng.normal(0, 0.25)
    for strength in np.linspace(rng.uniform(*strengths), strengths[0], 12):
        weather = Weather(
            tuple(name.split("+")),
            float(strength),
            (patches - patches.mean()) / patches.std(),
            slant,
        )
        if weather.extinction_per_m * least_visibility_m <= EXTINCTION_TIMES_VISIBILITY:
            break
    return weather


def with_visibility(weather: Weather, daylight: Daylight, visibility_m: float) -> Weather:
    """Thickened or thinned. It cannot make the air clearer than the day is."""
    wanted = EXTINCTION_TIMES_VISIBILITY / visibility_m - daylight.extinction_per_m
    return replace(weather, thickness=max(wanted / weather.extinction_per_m, 1e-3))


def airlight(weather: Weather, daylight: Daylight) -> Picture:
    tint = np.average([KINDS[kind].airlight for kind in weather.kinds], 0, weather.extinctions())
    return tint * (0.8 * daylight.horizon.mean() + 0.2 * daylight.horizon)


def veil(clear: Picture, range_m: Picture, weather: Weather, daylight: Daylight) -> Picture:
    """Koschmieder's law: what the air takes from the scene, it gives back as its own light."""
    kinds = [KINDS[kind] for kind in weather.kinds]
    patchiness = float(
        np.average([kind.patchiness for kind in kinds], weights=weather.extinctions())
    )
    density = resized(
        np.exp(patchiness * weather.patches - patchiness**2 / 2), range_m.shape, cv2.INTER_CUBIC
    )
    transmission = np.exp(
        np.minimum(range_m, MAX_PATH_M) * density * np.float32(-weather.extinction_per_m)
    )
    through = grey_to_rgb(resized(cv2.convertScaleAbs(transmission, alpha=255), clear.shape))
    lit = 1 - weather.strength * max(kind.gloom for kind in kinds)
    air = cv2.transform(cv2.bitwise_not(through), np.diag(airlight(weather, daylight) / 255))
    return cv2.add(cv2.multiply(clear, through, scale=lit / 255), air)


def precipitate(picture: Picture, weather: Weather, daylight: Daylight, rng: Rng) -> Picture:
    """Streaks and flakes close to the lens, in three layers from far and faint to near and bold."""
    if not (falling := [kind for kind in weather.kinds if kind in ("rain", "snow")]):
        return picture
    height, width = picture.shape[:2]
    layer, unit = np.zeros((height, width), np.uint8), width / 640
    for kind in falling:
        for nearness, count in ((1, 900), (2, 260), (3, 50)):
            starts = rng.uniform(
                -20, (width + 20, height + 20), (round(count * (0.15 + weather.strength)), 2)
            )
            if kind == "rain":
                travel = np.array([weather.slant, 1]) * rng.uniform(4, 11, (len(starts), 1))
            else:  # Flakes stream outward from where the aircraft is heading.
                travel = (starts - (width / 2, height / 3)) / width * 4
            segments = np.stack([starts, starts + nearness * unit * travel], 1).astype(np.int32)
            level, thickness = (
                (22 * nearness + 8, 1) if kind == "rain" else (60 * nearness + 30, nearness)
            )
            cv2.polylines(layer, list(segments), False, level, max(1, round(thickness * unit)))
    brightness = min(1, 0.2 + float(daylight.horizon.mean()) / 200)
    cover = grey_to_rgb(cv2.GaussianBlur(layer, (3, 3), 0.7))
    return cv2.add(picture, cv2.multiply(cv2.bitwise_not(picture), cover, scale=brightness / 255))
