"""Where the paint lies on a runway, under the FAA's rules or ICAO's. Metres from the threshold."""

from dataclasses import dataclass
from typing import Literal

from pipeline.geometry.earth import METRES_PER_FOOT as FT
from pipeline.geometry.runways import reciprocal

Standard = Literal["faa", "icao"]
Box = tuple[float, float, float, float]
"""Near, far, right and left, where y runs to the left."""


@dataclass(frozen=True)
class Rules:
    stripe_length: float
    stripe_width: float
    digit_height: float
    digit_width: float
    dash: float
    gap: float
    bar_spacing: float
    first_bar: float
    bar_counts: tuple[int, ...]


RULES = {
    "faa": Rules(
        150 * FT,
        5.75 * FT,
        60 * FT,
        20 * FT,
        120 * FT,
        80 * FT,
        500 * FT,
        520 * FT,
        (3, 2, 2, 2, 1, 1),
    ),
    "icao": Rules(30, 1.8, 9, 3, 30, 20, 150, 150, (3, 3, 2, 2, 1, 1)),
}
STRIPES_START_M, CLEARANCE_M, LINE_WIDTH_M = 6.0, 12.0, 0.9
# By least width: threshold stripes on each side of the centreline.
STRIPES_A_SIDE = ((55, 8), (40, 6), (28, 4), (21, 3), (0, 2))
# By least length: where ICAO's aiming point starts, its length and width, and the gap between its
# bars.
AIMING_POINTS = (
    (2400, 400, 55, 9, 20),
    (1200, 300, 45, 7, 18),
    (800, 250, 35, 6, 9),
    (0, 150, 30, 4, 6),
)


@dataclass(frozen=True)
class Mark:
    """One painted thing, and the label that it gets, if any."""

    label: str | None
    boxes: list[Box]
    text: str = ""
    """For a designator, a character in each box."""
    upside_down: bool = False

    @property
    def outline(self) -> Box:
        near, far, right, left = zip(*self.boxes, strict=True)
        return min(near), max(far), min(right), max(left)


def _pair(
    near: float, length: float, inner: float, width: float, count: int, gap: float
) -> list[Mark]:
    """A group of bars on each side of the centreline."""
    offsets = [inner + bar * (width + gap) for bar in range(count)]
    return [
        Mark("marker", [(near, near + length, y, y + width) for y in offsets]),
        Mark("marker", [(near, near + length, -y - width, -y) for y in offsets]),
    ]


def aiming_point(length_m: float, standard: Standard) -> tuple[float, float, float, float]:
    if standard == "faa" and length_m >= 1200:
        return 1020 * FT, 150 * FT, 30 * FT, 72 * FT
    return next(row[1:] for row in AIMING_POINTS if length_m >= row[0])


def designator_mark(name: str, start: float, standard: Standard) -> Mark:
    """The letter comes first; the digits stand side by side beyond it."""
    rules, boxes = RULES[standard], []
    digits, letter = (name[:2].lstrip("0") if standard == "faa" else name[:2]), name[2:3]
    if letter:
        boxes.append(
            (start, start + rules.digit_height, -rules.digit_width / 2, rules.digit_width / 2)
        )
        start += rules.digit_height + 6
    pitch = 1.75 * rules.digit_width
    for place in range(len(digits)):
        middle = pitch * ((len(digits) - 1) / 2 - place)
        boxes.append(
            (
                start,
                start + rules.digit_height,
                middle - rules.digit_width / 2,
                middle + rules.digit_width / 2,
            )
        )
    return Mark("number", boxes, letter + digits)


def _one_end(
    name: str, length_m: float, width_m: float, standard: Standard
) -> tuple[list[Mark], float]:
    """The marks of one landing direction, and where its centreline starts."""
    rules, half = RULES[standard], width_m / 2
    count = next(count for least, count in STRIPES_A_SIDE if width_m >= least)
    stripe = min(rules.stripe_width, (half - 1.5) / (2 * count))
    marks = [Mark(None, [(0, 1.8 if standard == "icao" else 10 * FT, -half, half)])]
    marks += _pair(STRIPES_START_M, rules.stripe_length, stripe, stripe, count, stripe)
    free_from = STRIPES_START_M + rules.stripe_length + CLEARANCE_M
    if reciprocal(name):
        marks.append(designator_mark(name, free_from, standard))
        free_from = marks[-1].outline[1] + CLEARANCE_M

    start, length, width, gap = aiming_point(length_m, standard)
    squeeze = min(1, (half - 1.5) / (gap / 2 + width))  # Narrow runways keep the pattern, smaller.
    if start + length < length_m / 2:
        marks += _pair(start, length, squeeze * gap / 2, squeeze * width, 1, 0)
    for row, bars in enumerate(rules.bar_counts if length_m >= 900 and width_m >= 28 else ()):
        near = rules.first_bar + row * rules.bar_spacing
        clear_of_aim = near + 22.5 < start - 50 or near > start + length + 50
        if clear_of_aim and near < length_m / 2 - 270:
            marks += _pair(near, 22.5, squeeze * gap / 2, squeeze * 1.8, bars, squeeze * 1.5)
    return [mark for mark in marks if mark.outline[1] < length_m / 2], free_from


def layout(name: str, length_m: float, width_m: float, standard: Standard) -> list[Mark]:
    rules, half = RULES[standard], width_m / 2
    marks, first_dash = _one_end(name, length_m, width_m, standard)
    other_end, last_dash = _one_end(reciprocal(name), length_m, width_m, standard)
    for mark in other_end:
        turned = [
            (length_m - far, length_m - near, -left, -right)
            for near, far, right, left in mark.boxes
        ]
        marks.append(Mark(None if mark.text else mark.label, turned, mark.text, upside_down=True))

    line = LINE_WIDTH_M if width_m >= 28 else LINE_WIDTH_M / 2
    marks.append(Mark(None, [(0, length_m, half - line, half), (0, length_m, -half, line - half)]))
    room = length_m - first_dash - last_dash + rules.gap
    dashes = max(0, round(room / (rules.dash + rules.gap)))
    starts = [first_dash + room * dash / dashes for dash in range(dashes)]
    return marks + [
        Mark("centerline", [(x, x + room / dashes - rules.gap, -line / 2, line / 2)])
        for x in starts
    ]
