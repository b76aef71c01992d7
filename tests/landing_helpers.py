"""Scenes whose geometry is known exactly, and a detector that needs no training."""

import cv2
import numpy as np

from pipeline.geometry.camera import Camera, focal_length_px
from pipeline.geometry.quads import box_outline
from pipeline.geometry.warps import bounds
from pipeline.onboard.detections import BOX, CORNERS, RUNWAY, SPREADS, Detections

CAMERA = Camera.pinhole(640, 384, float(focal_length_px(640, 30)))
SIZE_M = (2500.0, 45.0)


def opencv_corners(state, camera=CAMERA, size_m=SIZE_M):
    """The runway's corners through cv2.projectPoints, sharing no code with the chain."""
    distance, lateral, height, *angles = state
    crab, pitch, roll = np.radians(angles)
    length, half = size_m[0], size_m[1] / 2
    # Right, down and forward, as a level camera on the centreline has them.
    points = np.array([(-half, 0, length), (half, 0, length), (half, 0, 0), (-half, 0, 0)])
    turns = [
        cv2.Rodrigues(np.array(axis, float))[0]
        for axis in ((0, crab, 0), (pitch, 0, 0), (0, 0, roll))
    ]
    camera_from_world = (turns[0] @ turns[1] @ turns[2]).T
    shift = -camera_from_world @ [lateral, -height, -distance]
    return cv2.projectPoints(
        points,
        cv2.Rodrigues(camera_from_world)[0],
        shift,
        camera.matrix,
        np.array(camera.distortion or [0.0] * 4),
    )[0][:, 0]


def runways(*quads, score=0.9, spread=0.3):
    corners = np.array(quads, float)
    return Detections(
        np.full(len(quads), RUNWAY),
        np.full(len(quads), score),
        bounds(corners),
        corners,
        np.full(corners.shape, spread),
    )


def picture_of(corners, size=(640, 384)):
    """White on black, by area."""
    large = np.zeros((8 * size[1], 8 * size[0], 3), np.uint8)
    cv2.fillConvexPoly(large, (8 * corners - 0.5).round().astype(np.int32), (255, 255, 255))
    return cv2.resize(large, size, interpolation=cv2.INTER_AREA)


def white_finder(windows):
    """Stands for the detector's network: reports the white shape of each window as a runway."""
    cells = np.zeros((len(windows), 1, SPREADS.stop))
    for row, window in zip(cells[:, 0], windows, strict=True):
        points = np.argwhere(window[..., 0] > 135)[:, ::-1]
        if len(points):
            low, high = points.min(0), points.max(0) + 1
            row[RUNWAY], row[BOX], row[SPREADS] = 0.9, [*low, *high], 0.5
            row[CORNERS] = box_outline(row[BOX]).ravel()
    return cells
