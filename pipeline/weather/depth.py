"""The range to each pixel of a frame that came without one."""

import math
from collections.abc import Callable
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from pipeline.geometry.camera import Camera, focal_length_px
from pipeline.geometry.cone import positions_from_paths
from pipeline.geometry.earth import Floats
from pipeline.geometry.projection import camera_from_enu
from pipeline.geometry.quads import box_outline, corners_of
from pipeline.render.landing.noise import resized
from pipeline.render.landing.scenery import SKY_RANGE_M
from pipeline.store.frames import Frame, decode_depth, decode_picture
from pipeline.store.shards import Pixels

Ranges = NDArray[np.float32]
DepthModel = Callable[[Pixels], Floats]
"""From a picture to a map of any size that grows in a straight line with 1 / range."""

USUAL_SIZE_M, USUAL_FOV_DEG = (2500.0, 45.0), 60.0
GRID_PX = 8


def _camera(frame: Frame) -> Camera:
    if frame.camera:
        return Camera.from_list(frame.width, frame.height, frame.camera)
    focal_px = float(focal_length_px(frame.width, USUAL_FOV_DEG))
    return Camera.pinhole(frame.width, frame.height, focal_px)


def _plane_from_pose(frame: Frame) -> Floats | None:
    """The way down in the camera's frame, over the camera's height: a ray's 1 / depth."""
    if not (frame.path and frame.camera) or np.isnan(np.take(frame.path, [0, 1, 4, 5])).any():
        return None
    height_m = positions_from_paths(np.array([frame.path]))[0, 2]
    return -camera_from_enu(np.array([0, *frame.path[4:]]))[:, 2] / max(height_m, 1)


def _plane_from_runway(frame: Frame, camera: Camera) -> Floats | None:
    """Its width gives the distance to its threshold, and its length that to its far end."""
    runways = [found for found in frame.objects if found["label"] == "runway"]
    if not runways:
        return None
    runway = max(runways, key=lambda found: found["box"][2] - found["box"][0])
    corners = corners_of(runway)
    if np.isnan(corners).any():
        corners = box_outline(runway["box"])
    rays = camera.rays(corners)
    length_m, width_m = runway.get("size_m") or USUAL_SIZE_M
    near_m = width_m / max(float(np.linalg.norm(rays[2] - rays[3])), 1e-4)
    points = np.array([rays[:2].mean(0), rays[2], rays[3]])
    return np.linalg.lstsq(points, 1 / np.array([near_m + length_m, near_m, near_m]))[0]


def _fitted_to_ground(relative: Floats, nearness: Floats, frame: Frame) -> Floats:
    """A depth model knows shapes and the plane knows metres; they meet on the runway's rows."""
    relative = resized(relative.astype(np.float32), nearness.shape)
    lowest = max((found["box"][3] for found in frame.objects), default=frame.height)
    rows = slice(math.ceil(lowest / frame.height * len(nearness)))
    is_ground = nearness[rows] > 0
    sky = np.quantile(relative, 0.02)
    if not is_ground.any() or (typical := np.median(relative[rows][is_ground]) - sky) <= 0:
        return nearness
    return (relative - sky) * np.median(nearness[rows][is_ground]) / typical


def ranges_of(frame: Frame, model: DepthModel | None = None) -> Ranges | None:
    """At half the frame's size. None if it has neither depth, a pose nor a runway."""
    if frame.depth:
        return decode_depth(frame.depth)
    camera = _camera(frame)
    plane = _plane_from_pose(frame)
    if plane is None and (plane := _plane_from_runway(frame, camera)) is None:
        return None
    columns, rows = (
        (np.arange(count) + 0.5) * side / count
        for side in (frame.width, frame.height)
        for count in [-(-side // GRID_PX)]
    )
    rays = camera.rays(np.dstack(np.meshgrid(columns, rows)))
    # Unlike the range, its inverse can be interpolated across the horizon.
    coarse = rays @ plane / np.linalg.norm(rays, axis=-1)
    nearness: Any = cv2.resize(coarse, (-(-frame.width // 2), -(-frame.height // 2)))
    if model:
        nearness = _fitted_to_ground(model(decode_picture(frame.image)), nearness, frame)
    return (1 / np.maximum(nearness, 1 / SKY_RANGE_M)).astype(np.float32)
