"""A picture that lies on a plane, with the prefiltered copies that a grazing view needs."""

from dataclasses import dataclass, field
from typing import Self

import cv2
import numpy as np
from numpy.typing import ArrayLike

from pipeline.geometry.earth import Floats
from pipeline.render.landing.noise import Picture, as_colour, resized

SUBTEXEL_BITS = 4


@dataclass(frozen=True)
class Surface:
    """Where points (x along, y to the left, in metres) on a flat thing lie in the site."""

    axes: Floats = field(default_factory=lambda: np.diag([1.0, 1.0, 0.0]))
    """Columns: the plane's two directions and its origin."""
    plane_from_metres: Floats = field(default_factory=lambda: np.eye(3))

    @classmethod
    def through(cls, corners_site: Floats, length_m: float, width_m: float) -> Self:
        """Stretches a rectangle onto a runway's corners, which are rarely quite one."""
        centre = corners_site.mean(0)
        directions = np.linalg.svd(corners_site - centre)[2][:2]
        rectangle, in_plane = (
            rectangle_corners(0, length_m, -width_m / 2, width_m / 2),
            (corners_site - centre) @ directions.T,
        )
        homography = cv2.getPerspectiveTransform(
            rectangle.astype(np.float32), in_plane.astype(np.float32)
        )
        return cls(np.column_stack([*directions, centre]), np.asarray(homography, float))

    def to_site(self, points_m: Floats) -> Floats:
        plane = points_m @ self.plane_from_metres[:, :2].T + self.plane_from_metres[:, 2]
        return plane / plane[..., 2:] @ self.axes.T


def rectangle_corners(near: ArrayLike, far: ArrayLike, right: ArrayLike, left: ArrayLike) -> Floats:
    """(..., 4, 2), in a runway's order."""
    corners = np.array([[far, left], [far, right], [near, right], [near, left]], float)
    return np.moveaxis(corners, (0, 1), (-2, -1))


@dataclass(frozen=True)
class Texture:
    """Rows run along x and columns along y."""

    pixels: Picture
    origin_m: tuple[float, float]
    texel_m: tuple[float, float]
    surface: Surface = field(default_factory=Surface)
    _levels: dict[tuple[int, int], Picture] = field(default_factory=dict)

    def level(self, along: int, across: int) -> Picture:
        """Halved this many times on each axis: a mip-map, with the axes kept apart."""
        if along == across == 0:
            return self.pixels
        if (along, across) not in self._levels:
            finer = self.level(along, across - 1) if across else self.level(along - 1, 0)
            shape = np.maximum(1, np.array(finer.shape[:2]) // ((1, 2) if across else (2, 1)))
            self._levels[along, across] = resized(finer, shape.tolist())
        return self._levels[along, across]

    @property
    def metres_from_texels(self) -> Floats:
        return np.array(
            [
                [0, self.texel_m[0], self.origin_m[0]],
                [self.texel_m[1], 0, self.origin_m[1]],
                [0, 0, 1],
            ]
        )

    @property
    def outline_site(self) -> Floats:
        (near, right), (far, left) = (
            self.origin_m,
            np.multiply(self.pixels.shape[:2], self.texel_m) + self.origin_m,
        )
        return self.surface.to_site(rectangle_corners(near, far, right, left))

    def _fixed_point(self, points_m: ArrayLike) -> Picture:
        texels = (np.subtract(points_m, self.origin_m) / self.texel_m - 0.5)[..., ::-1]
        return np.round(texels * 2**SUBTEXEL_BITS).astype(np.int32)

    def fill(self, polygon_m: ArrayLike, colour: Floats | list[float]) -> None:
        cv2.fillPoly(
            self.pixels, [self._fixed_point(polygon_m)], as_colour(colour), shift=SUBTEXEL_BITS
        )

    def stroke(self, path_m: ArrayLike, width_m: float, colour: Floats | list[float]) -> None:
        """Texels are not square, so a line of even width is filled as a polygon."""
        path = np.asarray(path_m, float)
        heading = np.gradient(path, axis=0)
        side = (
            heading[:, ::-1]
            * (1, -1)
            * (width_m / 2 / np.linalg.norm(heading, axis=1, keepdims=True))
        )
        self.fill(np.vstack([path + side, (path - side)[::-1]]), colour)
