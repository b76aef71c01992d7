"""A second rendering style, which stands in for real footage where there is none, as at night.

Its ground tiles are its own, and it looks like an action camera's video: lamps bloom, shadows are
lifted, edges ring, and colour smears. No training frame is made or varied in this way.
"""

import math
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

from pipeline.geometry.camera import CameraSettings
from pipeline.geometry.cone import Cone
from pipeline.geometry.scenario import Poses, plan
from pipeline.render.landing.batches import render
from pipeline.render.landing.daylight import Light
from pipeline.render.landing.shot import Conditions
from pipeline.render.landing.trials import held_out_airports
from pipeline.store.frames import Frame, decode_picture

CAMERA = CameraSettings(fov_horizontal_deg=(35, 70))
CONE = Cone(distance_nm=(0.1, 2), roll_deg=(-4, 4))
GRADE = np.array([[1.18, 0.02, -0.12], [-0.1, 1.12, 0], [0.08, -0.22, 1.06]])
TONES = (255 * np.linspace(0, 1, 256) ** 0.75).astype(np.uint8)
JPEG_QUALITY = 55


def restyled(encoded: bytes) -> bytes:
    picture = decode_picture(encoded)
    bloom = cv2.GaussianBlur(cv2.threshold(picture, 190, 0, cv2.THRESH_TOZERO)[1], (0, 0), 2)
    graded = cv2.LUT(cv2.transform(cv2.addWeighted(picture, 0.85, bloom, 0.25, 0), GRADE), TONES)
    luma, *chroma = cv2.split(cv2.cvtColor(graded, cv2.COLOR_RGB2YCrCb))
    ringing = cv2.addWeighted(
        cv2.medianBlur(luma, 3), 1.9, cv2.GaussianBlur(luma, (0, 0), 2), -0.9, 0
    )
    merged = cv2.merge(
        [
            cv2.addWeighted(ringing, 0.6, luma, 0.4, 0),
            *(cv2.blur(plane, (7, 3)) for plane in chroma),
        ]
    )
    return cv2.imencode(
        ".jpg", cv2.cvtColor(merged, cv2.COLOR_YCrCb2BGR), [cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY]
    )[1].tobytes()


def second_style(
    prefix: str, airports: int, frames: int, light: Light, tiles_folder: Path
) -> Iterator[Frame]:
    """One `prefix` gives the same airports and poses in any light."""
    runways = held_out_airports(prefix, airports, 0)
    scenario = plan(
        runways, Poses(per_runway=math.ceil(frames / len(runways.keys)), cone=CONE, camera=CAMERA)
    )
    chosen = scenario.frames.sort_values("frame", kind="stable").head(frames).sort_index()
    for frame in render(
        replace(scenario, frames=chosen), Conditions(light={light: 1}), tiles_folder, 0
    ):
        yield replace(frame, image=restyled(frame.image), depth=None)
