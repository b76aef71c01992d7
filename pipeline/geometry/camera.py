"""Cameras. Axes are right, down, forward; pixel (0, 0) is the top-left corner of the picture."""

from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Self

import numpy as np
from pydantic import Field, model_validator

from pipeline.geometry.earth import Floats
from pipeline.store.params import Count, Number, Positive, Settings

Triple = tuple[Number, Number, Number]
FieldOfView = Annotated[Positive, Field(ge=1, le=150)]
MIN_DEPTH_M = 1.0


def focal_length_px(side_px: Floats | float, fov_deg: Floats | float) -> Floats:
    return np.asarray(side_px / 2 / np.tan(np.radians(fov_deg) / 2))


@dataclass(frozen=True)
class Camera:
    width: int
    height: int
    fx: float
    fy: float
    cx: float
    cy: float
    distortion: tuple[float, ...] = ()
    """OpenCV's k1, k2, p1, p2, and then k3 to k6 if there are any."""

    @classmethod
    def pinhole(cls, width: int, height: int, focal_px: float) -> Self:
        return cls(width, height, focal_px, focal_px, width / 2, height / 2)

    @classmethod
    def from_list(cls, width: int, height: int, values: list[float]) -> Self:
        fx, fy, cx, cy, *distortion = values
        return cls(width, height, fx, fy, cx, cy, tuple(distortion))

    def as_list(self) -> list[float]:
        return [self.fx, self.fy, self.cx, self.cy, *self.distortion]

    @property
    def matrix(self) -> Floats:
        return np.array([[self.fx, 0, self.cx], [0, self.fy, self.cy], [0, 0, 1]])

    @property
    def fov_vertical_deg(self) -> float:
        return float(2 * np.degrees(np.arctan(self.height / 2 / self.fy)))

    @property
    def is_centred_pinhole(self) -> bool:
        return self == Camera.pinhole(self.width, self.height, self.fy)

    def _radial(self, squared_radius: Floats) -> Floats:
        k1, k2, _, _, k3, k4, k5, k6 = (*self.distortion, 0, 0, 0, 0)[:8]
        return np.polyval([k3, k2, k1, 1], squared_radius) / np.polyval(
            [k6, k5, k4, 1], squared_radius
        )

    @cached_property
    def max_radius(self) -> float:
        """Past this tangent the lens model folds back, and would show what is out of view."""
        if not self.distortion:
            return np.inf
        radii = np.linspace(0, 8, 4001)
        folds = np.flatnonzero(np.diff(radii * self._radial(radii**2)) <= 0)
        return float(radii[folds[0]]) if len(folds) else np.inf

    def pixels(self, points_camera: Floats) -> Floats:
        """(..., 3) to (..., 2). NaN for a point behind the camera, or beyond the lens model."""
        tangents = pinhole_tangents(points_camera)
        if self.distortion:
            x, y, (p1, p2) = tangents[..., 0], tangents[..., 1], self.distortion[2:4]
            squared = x**2 + y**2
            radial = np.where(squared <= self.max_radius**2, self._radial(squared), np.nan)
            tangents = np.stack(
                [
                    x * radial + 2 * p1 * x * y + p2 * (squared + 2 * x**2),
                    y * radial + 2 * p2 * x * y + p1 * (squared + 2 * y**2),
                ],
                -1,
            )
        return tangents * (self.fx, self.fy) + (self.cx, self.cy)

    def rays(self, pixels: Floats) -> Floats:
        """The inverse of `pixels`, at depth 1."""
        rays = np.ones((*pixels.shape[:-1], 3))
        rays[..., :2] = (pixels - (self.cx, self.cy)) / (self.fx, self.fy)
        if self.distortion:
            # From the radial terms' own inverse, the small tangential ones need few corrections.
            radii = np.linspace(0, min(8, self.max_radius), 4001)
            wanted, bent = rays[..., :2].copy(), radii * self._radial(radii**2)
            for _ in range(6):
                radius = np.linalg.norm(wanted, axis=-1, keepdims=True) + 1e-12
                rays[..., :2] = wanted / radius * np.interp(radius, bent[:-1], radii[:-1])
                wanted += np.nan_to_num(pixels - self.pixels(rays)) / (self.fx, self.fy)
        return rays

    @cached_property
    def border_rays(self) -> Floats:
        steps, (w, h) = np.linspace(0, 1, 9 if self.distortion else 2), (self.width, self.height)
        border = [(w * s, y) for s in steps for y in (0, h)] + [
            (x, h * s) for s in steps for x in (0, w)
        ]
        return self.rays(np.array(border, float))


def pinhole_tangents(points_camera: Floats) -> Floats:
    depth = points_camera[..., 2:]
    return points_camera[..., :2] / np.where(depth >= MIN_DEPTH_M, depth, np.nan)


class CameraSettings(Settings):
    """A field of view or an OpenCV calibration, and how the camera sits on the aircraft."""

    width: Annotated[Count, Field(ge=32, le=8192)] = 640
    height: Annotated[Count, Field(ge=32, le=8192)] = 384
    fov_horizontal_deg: FieldOfView | tuple[FieldOfView, FieldOfView] | None = None
    """One angle, or a range from which each frame draws its own."""
    fov_vertical_deg: FieldOfView | None = None
    matrix: tuple[Triple, Triple, Triple] | None = None
    distortion: list[Number] = []
    mount_m: Triple = (0, 0, 0)
    """Forward, right and down from the aircraft's reference point."""
    mount_deg: Triple = (0, 0, 0)
    """Yaw, pitch and roll on the aircraft."""

    @model_validator(mode="after")
    def _has_one_lens(self) -> Self:
        if [self.fov_horizontal_deg, self.fov_vertical_deg, self.matrix].count(None) != 2:
            raise ValueError("give one of fov_horizontal_deg, fov_vertical_deg and matrix")
        if len(self.distortion) not in (0, 4, 5, 8):
            raise ValueError("distortion takes OpenCV's 4, 5 or 8 coefficients")
        if self.matrix and (
            min(self.matrix[0][0], self.matrix[1][1]) <= 0 or self.matrix[2] != (0, 0, 1)
        ):
            raise ValueError("matrix should be [[fx, 0, cx], [0, fy, cy], [0, 0, 1]]")
        return self

    def camera(self, rng: np.random.Generator | None = None) -> Camera:
        """Without `rng`, a range of angles gives its narrowest."""
        size, distortion = (
            (self.width, self.height),
            tuple(self.distortion) if any(self.distortion) else (),
        )
        if self.matrix:
            (fx, _, cx), (_, fy, cy), _ = self.matrix
            return Camera(
                *size, fx, fy, cx + 0.5, cy + 0.5, distortion
            )  # OpenCV counts pixel centres.
        side, fov = (
            (self.height, self.fov_vertical_deg)
            if self.fov_vertical_deg
            else (self.width, self.fov_horizontal_deg)
        )
        if isinstance(fov, tuple):
            fov = rng.uniform(min(fov), max(fov)) if rng else min(fov)
        assert fov is not None
        focal_px = float(focal_length_px(side, fov))
        return Camera(*size, focal_px, focal_px, self.width / 2, self.height / 2, distortion)
