"""Labels for a picture whose camera pose is known, by projecting the runways into it."""

from dataclasses import replace

import numpy as np

from pipeline.geometry.camera import Camera
from pipeline.geometry.cone import paths_from_poses
from pipeline.geometry.earth import Earth, Floats, ecef_from_geodetic
from pipeline.geometry.projection import in_camera_frame, runway_object
from pipeline.geometry.runways import Runways, runway_frame
from pipeline.store.frames import Frame

MAX_RANGE_M = 30_000
MAX_CRAB_DEG = 60


class Labeller:
    def __init__(self, runways: Runways, earth: Earth):
        self.runways, self.earth = runways, earth
        self.thresholds = ecef_from_geodetic(runways.corners, earth)[:, 2:].mean(1)
        self.strips: dict[int, list[tuple[str, Floats]]] = {}

    def _paths(self, pose: Floats, rows: list[int]) -> Floats:
        return paths_from_poses(
            np.tile(pose, (len(rows), 1)),
            runway_frame(self.runways.corners[rows], self.earth),
            self.earth,
        )

    def _approached(self, pose: Floats) -> int | None:
        """The runway in range whose glide path the camera is nearest to, heading its way."""
        ranges_m = np.linalg.norm(
            self.thresholds - ecef_from_geodetic(pose[:3], self.earth), axis=1
        )
        if not (rows := np.flatnonzero(ranges_m < MAX_RANGE_M).tolist()):
            return None
        distance_nm, vertical, lateral, crab = self._paths(pose, rows)[:, :4].T
        # Past the aiming point the angles turn round; only the offset from the centreline is left.
        off_path = np.where(
            abs(lateral) < 90, np.hypot(lateral, vertical - 3), 185 - abs(lateral) - 4 * distance_nm
        )
        best = int(np.argmin(np.where(abs(crab) < MAX_CRAB_DEG, off_path + abs(crab) / 10, np.inf)))
        return rows[best] if abs(crab[best]) < MAX_CRAB_DEG else None

    def with_runway(self, frame: Frame) -> Frame:
        """Names the runway that is being approached, where the source does not."""
        is_named = frame.airport and frame.runway
        row = (
            self.runways.row(frame.airport, frame.runway)
            if is_named
            else self._approached(np.array(frame.pose))
        )
        airport, runway = (None, None) if row is None else self.runways.keys[row]
        return replace(frame, airport=airport, runway=runway)

    def label(self, frame: Frame) -> Frame:
        """`frame` needs its size, pose and camera, and to have been through `with_runway`."""
        assert frame.camera is not None
        pose, camera = (
            np.array(frame.pose),
            Camera.from_list(frame.width, frame.height, frame.camera),
        )
        if frame.runway is None:
            return frame
        row = self.runways.row(frame.airport, frame.runway)
        if row not in self.strips:
            self.strips[row] = self.runways.seen_from(row)
        names, corners = zip(*self.strips[row], strict=True)
        points = in_camera_frame(
            pose[None], ecef_from_geodetic(np.vstack(corners), self.earth)[None], self.earth
        )
        seen = (
            runway_object(name, quad, camera)
            for name, quad in zip(names, points.reshape(-1, 4, 3), strict=True)
        )
        return replace(
            frame,
            objects=[found for found in seen if found],
            path=self._paths(pose, [row])[0].tolist(),
        )
