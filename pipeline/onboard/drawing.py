"""A frame with its result drawn on it."""

from typing import Any

import cv2
import numpy as np

from pipeline.geometry.quads import box_outline
from pipeline.store.frames import LABEL_COLOURS
from pipeline.store.shards import Pixels

SUBPIXEL_BITS = 4
WHITE, AMBER, BLACK = (255, 255, 255), (255, 190, 0), (0, 0, 0)


def _captions(record: dict[str, Any]) -> list[tuple[str, tuple[int, int, int]]]:
    lines = []
    if pose := record["pose"]:
        side = "right" if pose["lateral_m"] > 0 else "left"
        lines.append(
            f"{pose['distance_m']:.0f} m out, {pose['height_m']:.0f} m up, "
            f"{abs(pose['lateral_m']):.1f} m {side}"
        )
        lines.append(
            f"glide {pose['glide_deg']:.1f}, crab {pose['crab_deg']:.1f}, bank "
            f"{pose['roll_deg']:.1f} degrees"
        )
    if record["designator"]:
        lines.append(f"runway {record['designator']}")
    return [(line, WHITE) for line in lines] + [
        (alert.replace("_", " ").upper(), AMBER) for alert in record["alerts"]
    ]


def annotated(image: Pixels, record: dict[str, Any], min_score: float) -> Pixels:
    drawn, unit = image.copy(), max(1.0, image.shape[1] / 900)
    for found in reversed(record["detections"]):
        box = box_outline(found["box"])
        if found["score"] >= min_score and (
            found["label"] == "runway" or np.ptp(box, axis=0).min() >= 2
        ):
            outline = np.array(found["corners"] or box).clip(-1e5, 1e5)
            points = ((outline - 0.5) * 2**SUBPIXEL_BITS).round().astype(np.int32)
            cv2.polylines(
                drawn,
                [points],
                True,
                LABEL_COLOURS[found["label"]],
                round(unit),
                cv2.LINE_AA,
                SUBPIXEL_BITS,
            )
    style, line_px = (cv2.FONT_HERSHEY_SIMPLEX, 0.45 * unit), round(18 * unit)
    for number, (text, colour) in enumerate(_captions(record)):
        (width, _), _ = cv2.getTextSize(text, *style, 1)
        bottom = len(drawn) - number * line_px
        cv2.rectangle(drawn, (0, bottom - line_px), (width + line_px // 2, bottom), BLACK, -1)
        cv2.putText(
            drawn, text, (line_px // 4, bottom - line_px // 4), *style, colour, 1, cv2.LINE_AA
        )
    return drawn
