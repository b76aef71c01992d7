"""Airfield lighting: where the lamps stand, and how they show in a picture."""

from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np
from numpy.typing import ArrayLike

from pipeline.geometry.earth import Floats
from pipeline.render.landing.noise import Picture, Rng, resized
from pipeline.render.landing.texture import Surface
from pipeline.render.landing.view import View

WHITE, YELLOW, RED = (1, 0.93, 0.78), (1, 0.75, 0.2), (1, 0.1, 0.06)
GREEN, BLUE, SODIUM = (0.12, 1, 0.45), (0.15, 0.3, 1), (1, 0.62, 0.25)
# Each PAPI unit is white when seen from above its angle; the first is nearest the runway.
PAPI_ANGLES_DEG = np.array([3.5, 3.17, 2.83, 2.5])
PAPI_POWER = 3.0
LEVEL_AT_1_KM = 330
# Flatter than the inverse square, as a camera's tone curve makes it look.
FALL_OFF = 1.25
MARGIN_PX = 24


@dataclass(frozen=True)
class Lamps:
    places: Floats
    """(n, 3), in the site."""
    colours: Floats
    """(n, 3), scaled by power."""

    @classmethod
    def at(
        cls,
        x: ArrayLike,
        y: ArrayLike,
        colour: ArrayLike,
        power: ArrayLike = 1,
        surface: Surface | None = None,
    ) -> Self:
        points = np.stack(np.broadcast_arrays(np.asarray(x, float), np.asarray(y, float)), -1)
        colours = np.broadcast_to(np.multiply(colour, power), (*points.shape[:-1], 3))
        return cls((surface or Surface()).to_site(points.reshape(-1, 2)), colours.reshape(-1, 3))

    @classmethod
    def joined(cls, parts: list[Lamps]) -> Self:
        return cls(
            np.vstack([part.places for part in parts]), np.vstack([part.colours for part in parts])
        )

    def dimmed(self, share: float) -> Lamps:
        return Lamps(self.places, self.colours * share)


def runway_lamps(length_m: float, width_m: float, surface: Surface, rng: Rng) -> Lamps:
    """Edge, threshold and end lights; on a wide runway also centreline and touchdown zone."""
    half = width_m / 2
    edge = np.linspace(0, length_m, int(length_m // 60) + 2)[:, None]
    caution = (edge > length_m - min(600, length_m / 3))[..., None]
    row = np.linspace(-half, half, int(width_m // 3) + 1)
    parts = [
        Lamps.at(edge, [-half - 1.5, half + 1.5], np.where(caution, YELLOW, WHITE), 0.8, surface),
        Lamps.at(-1, row, GREEN, 1.1, surface),
        Lamps.at(length_m + 1, row[::2], RED, 1.2, surface),
    ]
    if width_m >= 40 or rng.random() < 0.3:
        centre = np.arange(15, length_m, 30)
        to_go = length_m - centre
        is_red = (to_go < 300) | ((to_go < 900) & (np.arange(len(centre)) % 2 == 1))
        parts.append(Lamps.at(centre, 0, np.where(is_red[:, None], RED, WHITE), 0.4, surface))
        if rng.random() < 0.5:
            zone = np.arange(30, min(900, length_m / 2), 60)[:, None]
            parts.append(
                Lamps.at(zone, np.outer([-1, 1], [9, 10.5, 12]).ravel(), WHITE, 0.25, surface)
            )
    return Lamps.joined(parts)


def approach_lamps(surface: Surface, rng: Rng) -> Lamps:
    """A simple system, CAT I with Calvert crossbars, or CAT II with red side rows."""
    kind = rng.choice(["simple", "calvert", "cat2"])
    reach, spacing = (420, 60) if kind == "simple" else (900, 30)
    line = -np.arange(spacing, reach + 1, spacing)[:, None]
    parts = [
        Lamps.at(line, np.linspace(-2, 2, 3 if kind == "calvert" else 5), WHITE, 0.45, surface)
    ]
    for distance in (150, 300, 450, 600, 750) if kind == "calvert" else (300,):
        half = 9 + distance / 50
        parts.append(
            Lamps.at(-distance, np.linspace(-half, half, round(half)), WHITE, 0.6, surface)
        )
    if kind == "cat2":
        parts.append(
            Lamps.at(line[:9], np.outer([-1, 1], [9, 10.5, 12]).ravel(), RED, 0.5, surface)
        )
    return Lamps.joined(parts)


def papi_places(distance_m: float, width_m: float, surface: Surface) -> Floats:
    return Lamps.at(distance_m, width_m / 2 + 15 + 9 * np.arange(4), WHITE, surface=surface).places


def papi_lamps(places: Floats, camera_site: Floats, up_site: Floats) -> Lamps:
    sight = camera_site - places
    seen_from_deg = np.degrees(np.arcsin(sight @ up_site / np.linalg.norm(sight, axis=1)))
    return Lamps(
        places, PAPI_POWER * np.where((seen_from_deg > PAPI_ANGLES_DEG)[:, None], WHITE, RED)
    )


def shine(picture: Picture, view: View, lamps: Lamps, extinction_per_m: float, halo: float) -> None:
    """Add the lamps, each dimmed by its distance and by the air, with a glow of strength `halo`."""
    points = view.in_camera_frame(lamps.places)
    pixels = view.camera.pixels(points) - 0.5
    size = np.array(picture.shape[1::-1])
    seen = ((pixels >= 0) & (pixels < size - 1)).all(1)
    if not seen.any():
        return
    pixels, range_m = pixels[seen], np.linalg.norm(points[seen], axis=1)
    # Lamps outshine the air around them, so they carry about twice as far as unlit things.
    level = (
        LEVEL_AT_1_KM * (view.focal / range_m) ** FALL_OFF * np.exp(-extinction_per_m * range_m / 2)
    )
    light = (lamps.colours[seen] * np.minimum(level, 5000)[:, None]).astype(np.float32)

    corner = pixels.astype(int)
    low, high = (
        np.maximum(corner.min(0) - MARGIN_PX, 0),
        np.minimum(corner.max(0) + MARGIN_PX, size),
    )
    width, height = high - low
    layer = np.zeros(height * width * 3, np.float32)
    (x, y), (right, down) = (corner - low).T, (pixels - corner).T.astype(np.float32)
    for dx, dy, share in (
        (0, 0, (1 - right) * (1 - down)),
        (1, 0, right * (1 - down)),
        (0, 1, (1 - right) * down),
        (1, 1, right * down),
    ):
        cells = 3 * ((y + dy) * width + x + dx)[:, None] + np.arange(3)
        np.add.at(layer, cells.ravel(), (light * share[:, None]).ravel())
    sharp = cv2.GaussianBlur(layer.reshape(height, width, 3), (5, 5), 0.6)
    glow = cv2.convertScaleAbs(
        cv2.GaussianBlur(cv2.pyrDown(cv2.pyrDown(sharp)), (0, 0), 1.3), alpha=halo
    )
    window = picture[low[1] : high[1], low[0] : high[0]]
    window[:] = cv2.add(window, cv2.add(cv2.convertScaleAbs(sharp), resized(glow, window.shape)))
