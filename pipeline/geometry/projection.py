"""From a pose to pixels.

A pose is six numbers: latitude, longitude, altitude in metres, then yaw (clockwise from true
north), pitch (up from level) and roll (right wing down) in degrees, applied in that order.
"""

import numpy as np

from pipeline.geometry.camera import Camera, CameraSettings, focal_length_px, pinhole_tangents
from pipeline.geometry.earth import (
    Earth,
    Floats,
    ecef_from_geodetic,
    enu_from_ecef,
    matrices,
    moved,
)
from pipeline.geometry.runways import size_m
from pipeline.store.frames import Object

POSE_COLUMNS = ["lat_deg", "lon_deg", "alt_m", "yaw_deg", "pitch_deg", "roll_deg"]
POSES_PER_CHUNK = 4096  # Keeps the intermediate arrays in cache.


def camera_from_enu(attitudes_deg: Floats) -> Floats:
    """Rotations (..., 3, 3) whose rows are the camera's right, down and forward."""
    angles = np.radians(np.moveaxis(attitudes_deg, -1, 0))
    (sin_y, sin_p, sin_r), (cos_y, cos_p, cos_r) = np.sin(angles), np.cos(angles)
    level_right = np.array([cos_y, -sin_y, 0 * cos_y])
    level_down = np.array([sin_y * sin_p, cos_y * sin_p, -cos_p])
    right, down = cos_r * level_right + sin_r * level_down, cos_r * level_down - sin_r * level_right
    return matrices([list(right), list(down), [sin_y * cos_p, cos_y * cos_p, sin_p]])


def attitude_deg(rotations: Floats) -> Floats:
    """The inverse of `camera_from_enu`."""
    forward = rotations[..., 2, :]
    yaw, pitch = (
        np.arctan2(forward[..., 0], forward[..., 1]),
        np.arcsin(forward[..., 2].clip(-1, 1)),
    )
    roll = np.arctan2(-rotations[..., 0, 2], -rotations[..., 1, 2])
    return np.degrees(np.stack([yaw, pitch, roll], -1))


def camera_from_ecef(poses: Floats) -> Floats:
    return camera_from_enu(poses[..., 3:]) @ enu_from_ecef(poses[..., :3])


def mounted(aircraft_poses: Floats, camera: CameraSettings, earth: Earth) -> Floats:
    """The camera's own poses."""
    if not any(camera.mount_m + camera.mount_deg):
        return aircraft_poses
    body_from_enu = camera_from_enu(aircraft_poses[:, 3:])
    forward, right, down = camera.mount_m
    places = moved(aircraft_poses[:, :3], np.array([right, down, forward]) @ body_from_enu, earth)
    camera_from_body = (
        camera_from_enu(np.array(camera.mount_deg, float)) @ camera_from_enu(np.zeros(3)).T
    )
    return np.hstack([places, attitude_deg(camera_from_body @ body_from_enu)])


def in_camera_frame(poses: Floats, points_ecef: Floats, earth: Earth) -> Floats:
    """Poses (n, 6) and points (n, k, 3), to points (n, k, 3)."""
    result = np.empty(points_ecef.shape)
    for start in range(0, len(poses), POSES_PER_CHUNK):
        rows = slice(start, start + POSES_PER_CHUNK)
        rays = points_ecef[rows] - ecef_from_geodetic(poses[rows, :3], earth)[:, None]
        result[rows] = rays @ camera_from_ecef(poses[rows]).swapaxes(1, 2)
    return result


def project(
    poses: Floats, points_ecef: Floats, earth: Earth, sizes_px: Floats, fov_vertical_deg: Floats
) -> Floats:
    """Pixels (n, k, 2), for a plain camera of its own width and height (n, 2) at each pose."""
    focal_px = focal_length_px(sizes_px[:, 1], fov_vertical_deg)
    return (
        pinhole_tangents(in_camera_frame(poses, points_ecef, earth)) * focal_px[:, None, None]
        + sizes_px[:, None] / 2
    )


def _clip(polygon: Floats, normal: Floats, offset: float) -> Floats:
    """The part of a convex polygon where `point @ normal >= offset`."""
    slack = polygon @ normal - offset
    if (slack >= 0).all():
        return polygon
    kept = []
    for i, j in enumerate([*range(1, len(polygon)), 0]):
        if slack[i] >= 0:
            kept.append(polygon[i])
        if (slack[i] >= 0) != (slack[j] >= 0):
            kept.append(polygon[i] + (polygon[j] - polygon[i]) * slack[i] / (slack[i] - slack[j]))
    return np.reshape(kept, (-1, polygon.shape[1]))


def clip_to_picture(polygon: Floats, width: float, height: float) -> Floats:
    for normal, offset in (((1, 0), 0), ((0, 1), 0), ((-1, 0), -width), ((0, -1), -height)):
        polygon = _clip(polygon, np.array(normal), offset)
    return polygon


def bounding_box(polygon: Floats) -> Floats:
    """x0, y0, x1, y1; NaN for an empty polygon."""
    return np.hstack([polygon.min(0), polygon.max(0)]) if len(polygon) else np.full(4, np.nan)


def visible_outline(polygon_camera: Floats, camera: Camera) -> Floats:
    """The part of a flat convex shape that is in the picture, as pixels (k, 2)."""
    (left, top, _), (right, bottom, _) = camera.border_rays.min(0), camera.border_rays.max(0)
    polygon = _clip(polygon_camera, np.array([0, 0, 1]), 1.001)
    for normal in ((1, 0, -left), (-1, 0, right), (0, 1, -top), (0, -1, bottom)):
        polygon = _clip(polygon, np.array(normal), 0)
    if camera.distortion and len(polygon):  # The lens bends straight edges.
        rays = polygon / polygon[:, 2:]
        polygon = 2 * np.linspace(rays, np.roll(rays, -1, 0), 16, endpoint=False, axis=1).reshape(
            -1, 3
        )
    pixels = camera.pixels(polygon)
    return clip_to_picture(pixels[~np.isnan(pixels[:, 0])], camera.width, camera.height)


def visible_boxes(quads_camera: Floats, camera: Camera) -> Floats:
    """Boxes (n, 4) around the visible part of small flat shapes (n, 4, 3); NaN where none is."""
    pixels, size = camera.pixels(quads_camera), np.array([camera.width, camera.height])
    low, high = pixels.min(1), pixels.max(1)
    inside = ((low >= 0) & (high <= size)).all(1)
    outside = ((high < 0) | (low > size)).any(1) | np.isnan(pixels[..., 0]).all(1)
    boxes = np.where(inside[:, None], np.hstack([low, high]), np.nan)
    for row in np.flatnonzero(~inside & ~outside):
        boxes[row] = bounding_box(visible_outline(quads_camera[row], camera))
    return boxes


def runway_object(name: str, corners_camera: Floats, camera: Camera) -> Object | None:
    """A runway's label, or None if no part of it is in the picture."""
    box = bounding_box(visible_outline(corners_camera, camera))
    if not (box[2:] > box[:2]).all():
        return None
    corners = camera.pixels(corners_camera).ravel().tolist()
    return Object(
        label="runway",
        box=box.tolist(),
        corners=corners,
        runway=name,
        size_m=list(size_m(corners_camera)),
    )
