"""What other cameras, air and codecs would have made of a frame."""

import string

import cv2
import numpy as np

from pipeline.geometry.earth import Floats
from pipeline.store.shards import Pixels

CLUTTER_ODDS = 0.3
LEVELLING_ERROR_DEG = 1.0


def vary(image: Pixels, rng: np.random.Generator) -> Pixels:
    """Colour, contrast and sharpness. Nothing moves."""
    saturation, contrast = rng.uniform(0.3, 1.5), 1.2 - rng.random() ** 2
    colour = saturation * np.eye(3) + (1 - saturation) / 3 + rng.normal(0, 0.03, (3, 3))
    veil = (1 - min(contrast, 1)) * (
        rng.uniform(0.6, 1.5) * image[::16, ::16].mean() + rng.normal(0, 12, 3)
    )
    varied = cv2.transform(image, np.column_stack([contrast * colour, veil]))
    if (draw := rng.random()) < 0.45:
        soft = cv2.GaussianBlur(varied, (5, 5), rng.uniform(0.5, 1.2))
        sharpening = rng.uniform(0.3, 1.5)
        varied = (
            soft if draw < 0.25 else cv2.addWeighted(varied, 1 + sharpening, soft, -sharpening, 0)
        )
    if contrast < 0.6 and rng.random() < 0.5:  # A codec spares faint detail least.
        encoded = cv2.imencode(
            ".jpg", varied, [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(60, 95))]
        )[1]
        return np.asarray(cv2.imdecode(encoded, cv2.IMREAD_COLOR))
    return np.asarray(varied)


def clutter(image: Pixels, kept_boxes: Floats, rng: np.random.Generator) -> Pixels:
    """A patch of dials, struts, lettering and lamps that leaves these boxes as they were."""
    drawn, size = image.copy(), np.array(image.shape[1::-1])
    middle, reach, tone = rng.random(2) * size, rng.uniform(0.1, 0.35) * size, rng.uniform(40, 255)
    for _ in range(rng.integers(10, 70)):
        place, span = rng.normal(middle, reach), np.exp(rng.uniform(0.7, 3.8, 2))
        colour, start = (
            (tone * rng.random() + rng.normal(0, rng.choice([4, 50]), 3)).tolist(),
            place.astype(int).tolist(),
        )
        end, thickness = (
            (place + span * rng.choice([-1, 1], 2)).astype(int).tolist(),
            int(rng.integers(1, 4)),
        )
        match rng.integers(5):
            case 0:
                cv2.line(
                    drawn,
                    start,
                    (place + 2 * rng.normal(0, span)).astype(int).tolist(),
                    colour,
                    thickness,
                    cv2.LINE_AA,
                )
            case 1:
                cv2.rectangle(drawn, start, end, colour, int(rng.choice([-1, -1, thickness])))
            case 2:
                cv2.ellipse(
                    drawn,
                    start,
                    (span / 2).astype(int).tolist(),
                    rng.uniform(0, 180),
                    0,
                    360,
                    colour,
                    int(rng.choice([-1, thickness])),
                    cv2.LINE_AA,
                )
            case 3:
                cv2.fillConvexPoly(
                    drawn, rng.normal(place, span, (3, 2)).astype(np.int32), colour, cv2.LINE_AA
                )
            case _:
                text = "".join(rng.choice(list(string.ascii_uppercase + string.digits), 4))
                cv2.putText(
                    drawn, text, start, cv2.FONT_HERSHEY_SIMPLEX, rng.uniform(0.25, 0.9), colour
                )
    drawn = np.asarray(cv2.GaussianBlur(drawn, (3, 3), 0.7))
    for low, high in kept_boxes.reshape(-1, 2, 2):
        margin = 0.2 * (high - low) + 6
        (left, top), (right, bottom) = (
            (low - margin).clip(0).astype(int),
            (high + margin).astype(int),
        )
        drawn[top:bottom, left:right] = image[top:bottom, left:right]
    return drawn
