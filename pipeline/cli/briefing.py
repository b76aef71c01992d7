"""What `aerobust predict` is told about the camera and the runway."""

import re
from collections.abc import Callable
from pathlib import Path

import numpy as np

from pipeline.geometry.camera import Camera, focal_length_px
from pipeline.geometry.earth import ecef_from_geodetic
from pipeline.geometry.runways import designator, size_m
from pipeline.ingest.runways.calibration import read_calibration
from pipeline.ingest.runways.databases import read_runways
from pipeline.ingest.runways.pictures import ASPECT_TOLERANCE
from pipeline.onboard.designators import DESIGNATORS
from pipeline.store.errors import InputError

Lens = Callable[[int, int], Camera | None]
"""The camera for a frame of this width and height."""


def lens_of(fov_deg: float | None, calibration: Path | None) -> Lens:
    if fov_deg is not None and not 1 <= fov_deg <= 150:
        raise InputError(f"--fov: {fov_deg:g} should be an angle from 1 to 150 degrees")
    if fov_deg is not None and calibration:
        raise InputError("give --fov or --calibration, not both")
    if calibration is None:
        return lambda width, height: (
            Camera.pinhole(width, height, float(focal_length_px(width, fov_deg)))
            if fov_deg
            else None
        )
    settings = read_calibration(calibration)
    camera, states_size = settings.camera(), {"width", "height"} <= settings.model_fields_set

    def scaled(width: int, height: int) -> Camera:
        across, down = (width / camera.width, height / camera.height) if states_size else (1, 1)
        if abs(across / down - 1) > ASPECT_TOLERANCE:
            raise InputError(
                f"{calibration} is for {camera.width} x {camera.height}, and a frame is "
                f"{width} x {height}"
            )
        values = np.multiply(camera.as_list()[:4], (across, down) * 2).tolist()
        return Camera.from_list(width, height, [*values, *camera.distortion])

    return scaled


def runway_of(
    size: str | None, database: Path | None, airport: str | None, runway: str | None
) -> tuple[tuple[float, float] | None, str | None]:
    """Its length and width, and its designator, as far as they are given."""
    name = None if runway is None else designator(runway)
    if database or airport:
        if size:
            raise InputError("give --runway-size or --runways, not both")
        if not (database and airport and name):
            raise InputError("to look a runway up, give all of --runways, --airport and --runway")
        runways = read_runways(database)
        found = size_m(ecef_from_geodetic(runways.corners[runways.row(airport, name)], "wgs84"))
        return found, name if name in DESIGNATORS else None
    if name is not None and name not in DESIGNATORS:
        raise InputError(f"--runway: '{runway}' should be a designator such as 27 or 09L")
    if size is None:
        return None, name
    sides = re.fullmatch(
        r"\s*(\d+(?:\.\d+)?)\s*m?\s*[x*\u00d7]\s*(\d+(?:\.\d+)?)\s*m?\s*", size.lower()
    )
    length, width = sorted(map(float, sides.groups()), reverse=True) if sides else (0, 0)
    if not (100 <= length <= 12_000 and 5 <= width <= 120):
        raise InputError(
            f"--runway-size: '{size}' should be a length and a width in metres, such as 3000x45"
        )
    return (length, width), name
