"""What is in front of a camera in the cockpit: nose, panel, windscreen frame and reflections."""

import cv2
import numpy as np

from pipeline.render.landing.daylight import Daylight
from pipeline.render.landing.noise import Picture, Rng, as_colour, patch, resized

SHAPE = (180, 320)  # All of it is out of focus.


def _point(x: float, y: float) -> tuple[int, int]:
    return round(x * SHAPE[1]), round(y * SHAPE[0])


def _instruments(layer: Picture, centre: float, top: float, rng: Rng) -> None:
    for column in range(-3, 4):
        for row in range(2):
            x, y = centre + 0.07 * column, top + 0.08 + 0.12 * row
            if rng.random() < 0.6:
                cv2.circle(layer, _point(x, y), 8, as_colour([*[rng.uniform(50, 150)] * 3, 255]), 1)
                cv2.line(
                    layer, _point(x, y), _point(*rng.normal((x, y), 0.012)), (190, 190, 190, 255)
                )
            elif rng.random() < 0.6:
                cv2.rectangle(
                    layer,
                    _point(x - 0.03, y - 0.04),
                    _point(x + 0.03, y + 0.05),
                    as_colour([*rng.uniform(20, 150, 3), 255]),
                    -1,
                )


def draw_cockpit(shape: tuple[int, int], daylight: Daylight, rng: Rng) -> Picture:
    """RGBA with premultiplied alpha."""
    layer: Picture = np.zeros((*SHAPE, 4), np.uint8)
    lit = daylight.ground

    def paint(grey: float) -> tuple[float, ...]:
        return as_colour([*lit * grey * rng.normal(1, 0.03, 3), 255])

    def dome(x: float, top: float, half_width: float, colour: tuple[float, ...]) -> None:
        cv2.ellipse(
            layer,
            _point(x, top + 0.4),
            _point(half_width, 0.4),
            rng.normal(0, 3),
            0,
            360,
            colour,
            -1,
        )

    for _ in range(rng.integers(4)):  # Reflections in the glass.
        glare = rng.uniform(10, 45)
        cv2.ellipse(
            layer,
            _point(*rng.random(2)),
            _point(*rng.uniform(0.005, (0.04, 0.2))),
            rng.uniform(-30, 30),
            0,
            360,
            as_colour([*lit * glare, glare]),
            -1,
        )
    layer = cv2.blur(layer, (7, 7))
    centre, top = rng.uniform(0.3, 0.7), rng.uniform(0.74, 0.93)
    if rng.random() < 0.75:
        if rng.random() < 0.15:  # A propeller blade, half smeared away.
            cv2.ellipse(
                layer,
                _point(centre, top + 0.05),
                _point(0.25, 0.025),
                rng.uniform(0, 180),
                0,
                360,
                (8, 8, 8, 110),
                -1,
            )
        dome(centre, top, rng.uniform(0.4, 0.8), paint(rng.uniform(110, 235)))
    if rng.random() < 0.7:
        dome(
            centre + rng.normal(0, 0.1),
            top + rng.uniform(0.03, 0.12),
            rng.uniform(0.5, 1.3),
            paint(rng.uniform(8, 40)),
        )
        if rng.random() < 0.4:
            _instruments(layer, centre, top + 0.1, rng)
    for edge, inward in ((0, 1), (1, -1)):
        if rng.random() < 0.3:
            head, foot = (edge + inward * rng.uniform(-0.08, 0.16) for _ in range(2))
            cv2.line(
                layer,
                _point(head, -0.1),
                _point(foot, 1.1),
                paint(int(rng.choice([20, 60, 190]))),
                int(rng.integers(12, 45)),
            )
    if rng.random() < 0.15:
        cv2.line(
            layer,
            _point(-0.1, rng.uniform(-0.1, 0.08)),
            _point(1.1, rng.uniform(-0.1, 0.08)),
            paint(rng.uniform(15, 130)),
            26,
        )
    if rng.random() < 0.2:  # A wiper.
        cv2.line(layer, _point(rng.random(), 1.02), _point(rng.random(), top), paint(18), 3)
    sheen = resized(
        cv2.convertScaleAbs(patch(1.7, (24, 20), rng), alpha=26, beta=215), SHAPE, cv2.INTER_CUBIC
    )
    layer = cv2.multiply(layer, cv2.cvtColor(sheen, cv2.COLOR_GRAY2RGBA), scale=1 / 255)
    return resized(cv2.GaussianBlur(layer, (0, 0), 1.3), shape)
