"""Reading the number painted on a runway."""

from typing import NamedTuple

import numpy as np

from pipeline.geometry.earth import Floats
from pipeline.onboard.detections import NUMBER, Detections
from pipeline.onboard.looks import Network
from pipeline.onboard.windows import designator_window
from pipeline.store.shards import Pixels

DESIGNATORS = [f"{number:02}{letter}" for number in range(1, 37) for letter in ("", "L", "C", "R")]
MIN_NUMBER_SCORE = 0.4
SURE = 0.97


class Reading(NamedTuple):
    name: str
    probability: float
    centre: Floats


def fits(read: str, designator: str) -> bool:
    """The letter is painted nearest, and passes out of view first, so digits alone fit any."""
    return designator.startswith(read)


def read_designators(reader: Network, image: Pixels, found: Detections) -> list[Reading]:
    """Only those that it is sure of: from afar a designator is a smudge."""
    numbers = found[(found.labels == NUMBER) & (found.scores >= MIN_NUMBER_SCORE)]
    if not len(numbers):
        return []
    logits = reader(np.stack([designator_window(image, corners) for corners in numbers.corners]))
    probabilities = 1 / np.exp(logits - logits.max(1, keepdims=True)).sum(1)
    return [
        Reading(DESIGNATORS[index], float(probability), corners.mean(0))
        for index, probability, corners in zip(
            logits.argmax(1), probabilities, numbers.corners, strict=True
        )
        if probability >= SURE
    ]
