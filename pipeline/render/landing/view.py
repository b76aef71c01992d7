"""One camera's view of a site.

The scene is drawn for a level camera at the same place, in whose picture (the canvas) every row of
ground has one depth. One warp then gives the real camera's attitude and lens.
"""

import math
from collections.abc import Iterator
from functools import lru_cache

import cv2
import numpy as np

from pipeline.geometry.camera import Camera
from pipeline.geometry.earth import Floats
from pipeline.geometry.projection import visible_outline
from pipeline.render.landing.noise import Picture, paste, resized
from pipeline.render.landing.texture import Texture
from pipeline.store.errors import InputError

MAX_CANVAS_PER_PICTURE = 12
MIN_HEIGHT_M = 0.5
# From one band of rows to the next, a pixel's length on the ground about halves.
BAND_GROWTH = 1.45
LENS_GRID_PX = 8


def _indices_from_edges(scale_x: float, scale_y: float, left: float = 0, top: float = 0) -> Floats:
    """From our coordinates, scaled, to OpenCV's, which count pixel centres."""
    return np.array(
        [[scale_x, 0, -left * scale_x - 0.5], [0, scale_y, -top * scale_y - 0.5], [0, 0, 1]]
    )


def _edges_from_indices(scale_x: float, scale_y: float, left: float = 0, top: float = 0) -> Floats:
    return np.array(
        [[1 / scale_x, 0, left + 0.5 / scale_x], [0, 1 / scale_y, top + 0.5 / scale_y], [0, 0, 1]]
    )


@lru_cache(4)
def _lens_grid(camera: Camera, shrink: int) -> Floats:
    """Rays at the middles of coarse cells, with one more cell all round the picture."""
    cell = LENS_GRID_PX * shrink
    x, y = (
        (np.arange(-1, side // cell + 2) + 0.5) * cell for side in (camera.width, camera.height)
    )
    return camera.rays(np.dstack(np.meshgrid(x, y)))


class View:
    def __init__(self, camera: Camera, position_site: Floats, camera_from_site: Floats):
        self.camera, self.position, self.camera_from_site = camera, position_site, camera_from_site
        self.height_m, self.focal = float(position_site[2]), camera.fx
        if self.height_m < MIN_HEIGHT_M:
            raise InputError("the camera is below the runway's plane")
        self.bearing = math.atan2(camera_from_site[2, 1], camera_from_site[2, 0])
        sin, cos = math.sin(self.bearing), math.cos(self.bearing)
        self.level_from_site = np.array([[sin, -cos, 0], [0, 0, -1], [cos, sin, 0]])
        level_from_camera = self.level_from_site @ camera_from_site.T

        border = camera.border_rays @ level_from_camera.T
        reach = self.focal * border[:, :2] / np.maximum(border[:, 2:], 1e-3)
        # On even pixels, so that half-size layers line up and the horizon falls between two rows.
        low, high = 2 * np.floor(reach.min(0) / 2 - 1), 2 * np.ceil(reach.max(0) / 2 + 1)
        width, height = map(int, high - low)
        if width * height > MAX_CANVAS_PER_PICTURE * camera.width * camera.height:
            raise InputError("the camera looks too steeply down, or too wide, for an approach view")
        self.canvas = Camera(width, height, self.focal, self.focal, -low[0], -low[1])
        self.horizon = int(np.clip(self.canvas.cy, 0, height))
        """The first row of ground."""
        self._canvas_from_level = self.canvas.matrix
        self._canvas_from_camera = self._canvas_from_level @ level_from_camera

    def in_camera_frame(self, points_site: Floats) -> Floats:
        return (points_site - self.position) @ self.camera_from_site.T

    def tangents(self, step: float = 1) -> tuple[Picture, Picture]:
        """Rightward for the canvas's columns and downward for its rows, every `step` pixels."""
        right, down = (
            (
                (np.arange(math.ceil(side / step), dtype=np.float32) + 0.5) * step
                - np.float32(centre)
            )
            / np.float32(self.focal)
            for side, centre in (
                (self.canvas.width, self.canvas.cx),
                (self.canvas.height, self.canvas.cy),
            )
        )
        return right, down

    def sample(
        self,
        texture: Texture,
        rows: range,
        columns: range,
        samples: int,
        border: int,
        sharpen: float = 0,
    ) -> Iterator[tuple[slice, Picture]]:
        """The texture as the canvas sees it, in bands of rows that each use one of its levels.

        Each pixel averages `samples` points, one above the other.
        """
        axes = texture.surface.axes - np.outer(self.position, (0, 0, 1))
        canvas_from_texels = (
            self._canvas_from_level
            @ self.level_from_site
            @ axes
            @ texture.surface.plane_from_metres
            @ texture.metres_from_texels
        )
        texels_from_canvas = np.linalg.pinv(canvas_from_texels)  # Singular when seen edge on.
        (a, b, c), (d, e, f), (g, h, i) = texels_from_canvas.tolist()
        x, top = (columns.start + columns.stop) / 2, rows.start
        while top < rows.stop:
            bottom = min(rows.stop, top + max(2, int((top - self.canvas.cy) * (BAND_GROWTH - 1))))
            y = (top + bottom) / 2
            w = g * x + h * y + i or 1e-12
            across, along = (a * x + b * y + c) / w, (d * x + e * y + f) / w
            # How many texels one sample spans, on each axis of the texture.
            span_along = max(abs(d - g * along), abs(e - h * along) / samples) / abs(w)
            span_across = max(abs(a - g * across), abs(b - h * across) / samples / 4) / abs(w)
            level = texture.level(
                *(
                    min(12, round(math.log2(max(1, span))))
                    for span in (span_along / 2**sharpen, span_across)
                )
            )
            to_level = _indices_from_edges(
                *(level.shape[k] / texture.pixels.shape[k] for k in (1, 0))
            )
            band = cv2.warpPerspective(
                level,
                to_level @ texels_from_canvas @ _edges_from_indices(1, samples, columns.start, top),
                (len(columns), (bottom - top) * samples),
                flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
                borderMode=border,
            )
            for _ in range(samples.bit_length() - 1):
                band = cv2.addWeighted(band[0::2], 0.5, band[1::2], 0.5, 0)
            yield slice(top, bottom), band
            top = bottom

    def lay(self, canvas: Picture, decal: Texture, samples: int) -> None:
        """Paste a texture with premultiplied alpha onto the canvas."""
        outline = visible_outline(
            (decal.outline_site - self.position) @ self.level_from_site.T, self.canvas
        )
        if len(outline) < 3:
            return
        (left, top), (right, bottom) = (
            np.floor(outline.min(0)).astype(int).tolist(),
            np.ceil(outline.max(0)).astype(int).tolist(),
        )
        rows, columns = (
            range(max(0, top), min(bottom, len(canvas))),
            range(max(0, left), min(right, canvas.shape[1])),
        )
        if rows and columns:
            bands = [
                band for _, band in self.sample(decal, rows, columns, samples, cv2.BORDER_CONSTANT)
            ]
            paste(canvas[rows.start : rows.stop, columns.start : columns.stop], np.vstack(bands))

    def photograph(self, layer: Picture, shrink: int = 1) -> Picture:
        """A layer of the canvas as the real camera sees it; both are `shrink` times smaller."""
        camera, to_layer = (
            self.camera,
            _indices_from_edges(1 / shrink, 1 / shrink) @ self._canvas_from_camera,
        )
        width, height = -(-camera.width // shrink), -(-camera.height // shrink)
        if not camera.distortion:
            rays_from_pixels = np.linalg.inv(camera.matrix)
            warp = to_layer @ rays_from_pixels @ _edges_from_indices(1 / shrink, 1 / shrink)
            flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
            return cv2.warpPerspective(
                layer, warp, (width, height), flags=flags, borderMode=cv2.BORDER_REPLICATE
            )
        grid = _lens_grid(camera, shrink) @ to_layer.T
        coarse = (grid[..., :2] / np.maximum(grid[..., 2:], 1e-3)).astype(np.float32)
        fine = resized(coarse, [LENS_GRID_PX * side for side in coarse.shape[:2]])[
            LENS_GRID_PX:, LENS_GRID_PX:
        ]
        return cv2.remap(
            layer,
            fine[:height, :width, 0],
            fine[:height, :width, 1],
            cv2.INTER_LINEAR,
            borderMode=cv2.BORDER_REPLICATE,
        )
