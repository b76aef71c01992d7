"""Geodetic places, Earth-centred (ECEF) metres, and the east-north-up (ENU) frame at a place."""

from typing import Literal

import numpy as np
import pymap3d
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Earth = Literal["sphere", "wgs84"]

# Google Earth Studio draws a sphere. The other model moves a runway by up to 0.19 degrees.
EARTH_STUDIO_RADIUS_M = 6_371_010.0
ELLIPSOIDS = {
    "sphere": pymap3d.Ellipsoid(EARTH_STUDIO_RADIUS_M, EARTH_STUDIO_RADIUS_M),
    "wgs84": pymap3d.Ellipsoid.from_name("wgs84"),
}
METRES_PER_NM = 1852.0
METRES_PER_FOOT = 0.3048


def ecef_from_geodetic(places: Floats, earth: Earth) -> Floats:
    """Places are (..., 3): latitude and longitude in degrees, altitude in metres."""
    return np.stack(pymap3d.geodetic2ecef(*np.moveaxis(places, -1, 0), ELLIPSOIDS[earth]), -1)


def geodetic_from_ecef(points_ecef: Floats, earth: Earth) -> Floats:
    flat = pymap3d.ecef2geodetic(*points_ecef.reshape(-1, 3).T, ELLIPSOIDS[earth])
    return np.stack([np.ravel(values) for values in flat], -1).reshape(points_ecef.shape)


def matrices(rows: list[list[Floats]]) -> Floats:
    """Three rows of three arrays, as one array (..., 3, 3)."""
    return np.moveaxis(np.array(rows), (0, 1), (-2, -1))


def enu_from_ecef(places: Floats) -> Floats:
    """Rotations (..., 3, 3); the same on either Earth."""
    lat, lon = np.radians(places[..., 0]), np.radians(places[..., 1])
    sin_lat, cos_lat, sin_lon, cos_lon = np.sin(lat), np.cos(lat), np.sin(lon), np.cos(lon)
    return matrices(
        [
            [-sin_lon, cos_lon, 0 * lon],
            [-sin_lat * cos_lon, -sin_lat * sin_lon, cos_lat],
            [cos_lat * cos_lon, cos_lat * sin_lon, sin_lat],
        ]
    )


def moved(places: Floats, offsets_enu: Floats, earth: Earth = "wgs84") -> Floats:
    """The places at these offsets, in metres, along each place's own horizontal plane."""
    offsets_ecef = np.einsum("...i,...ij->...j", offsets_enu, enu_from_ecef(places))
    return geodetic_from_ecef(ecef_from_geodetic(places, earth) + offsets_ecef, earth)


def offsets_enu(origins: Floats, places: Floats, earth: Earth = "wgs84") -> Floats:
    """The inverse of `moved`."""
    between = ecef_from_geodetic(places, earth) - ecef_from_geodetic(origins, earth)
    return np.einsum("...ij,...j->...i", enu_from_ecef(origins), between)


def wrap_deg(angles_deg: Floats) -> Floats:
    """Into -180 to 180."""
    return (angles_deg + 180) % 360 - 180
