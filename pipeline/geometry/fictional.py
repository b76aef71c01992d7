"""Seeded airports that do not exist, with the sizes and layouts of ones that do."""

import numpy as np

from pipeline.geometry.earth import Floats, moved
from pipeline.geometry.runways import Runways, from_centreline

WIDTHS_M = (23, 30, 45, 60)
WIDTH_ODDS = (0.1, 0.25, 0.5, 0.15)
LENGTH_PER_WIDTH = (45, 70)
MAX_RISE_M = 8


def _strip(
    centre: Floats, offset_enu: Floats, heading_deg: float, rng: np.random.Generator
) -> Floats:
    width = rng.choice(WIDTHS_M, p=WIDTH_ODDS)
    heading = np.radians(heading_deg)
    half = (
        np.array([np.sin(heading), np.cos(heading), 0]) * width * rng.uniform(*LENGTH_PER_WIDTH) / 2
    )
    near, far = moved(centre, np.array([offset_enu - half, offset_enu + half]))
    return from_centreline(near[None], far[None], np.array([width]), np.zeros(1), np.zeros(1))[0]


def fictional_airports(count: int, seed: int) -> Runways:
    """Airport n is the same whatever the count. About half have a second runway."""
    keys, corners = [], []
    for number in range(count):
        rng = np.random.default_rng([seed, number])
        centre = np.array([rng.uniform(-50, 65), rng.uniform(-180, 180), rng.exponential(250) + 5])
        heading, layout = (
            rng.uniform(0, 360),
            rng.choice(["single", "parallel", "crossing"], p=[0.5, 0.3, 0.2]),
        )
        right = np.array([np.cos(np.radians(heading)), -np.sin(np.radians(heading)), 0])
        strips = [(heading, np.zeros(3), "L" if layout == "parallel" else "")]
        if layout == "parallel":
            stagger = np.cross(right, [0, 0, rng.uniform(-500, 500)])
            strips.append((heading, right * rng.uniform(210, 900) + stagger, "R"))
        elif layout == "crossing":
            strips.append(
                (
                    heading + rng.choice([-1, 1]) * rng.uniform(35, 80),
                    right * rng.uniform(-400, 400),
                    "",
                )
            )
        rise_m, variation_deg = rng.uniform(-MAX_RISE_M, MAX_RISE_M), rng.normal(0, 6)
        for strip_heading, offset, side in strips:
            placed = _strip(centre, offset, strip_heading, rng)
            placed[:, 2] = centre[2] + np.array([0.5, 0.5, -0.5, -0.5]) * rise_m
            keys.append(
                (
                    f"X{seed}-{number:03}",
                    f"{round((strip_heading + variation_deg) / 10 - 1) % 36 + 1:02}{side}",
                )
            )
            corners.append(placed)
    return Runways(keys, np.array(corners))
