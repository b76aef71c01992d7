"""Driving a running X-Plane 12 through a scenario, over its UDP interface."""

import itertools
import math
import socket
import struct
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path

from pipeline.geometry.camera import Camera, focal_length_px
from pipeline.geometry.projection import POSE_COLUMNS
from pipeline.geometry.scenario import Scenario
from pipeline.ingest.decode import decode
from pipeline.store.errors import InputError
from pipeline.store.work import progress

METRES_PER_MILE = 1609.344
FIELD_OF_VIEW = "sim/graphics/view/field_of_view_deg"  # Horizontal.
FREEZE = "sim/operation/override/override_planepath[0]"
SYSTEM_TIME = "sim/time/use_system_time"
WEATHER = "sim/weather/region/"
STATIC_WEATHER, CUMULUS = 3, 2
LONG_JUMP_DEG = 0.05


@dataclass(frozen=True)
class Flying:
    screenshots: Path
    visibility_m: float
    rain: float
    cloud_cover: float
    settle_s: float
    load_s: float
    """How long scenery gets to load after a jump to another airport."""
    timeout_s: float


class XPlane:
    def __init__(self, link: socket.socket):
        self.link, self.request_ids = link, itertools.count(1)

    def set(self, dataref: str, value: float) -> None:
        self.link.send(struct.pack("<5sf500s", b"DREF", value, dataref.encode()))

    def command(self, name: str) -> None:
        self.link.send(b"CMND\0" + name.encode() + b"\0")

    def place(
        self,
        lat_deg: float,
        lon_deg: float,
        alt_m: float,
        yaw_deg: float,
        pitch_deg: float,
        roll_deg: float,
    ) -> None:
        message = struct.pack(
            "<5sidddfff", b"VEHS", 0, lat_deg, lon_deg, alt_m, yaw_deg, pitch_deg, roll_deg
        )
        for _ in range(2):  # The first one snaps the aircraft to the ground.
            self.link.send(message)

    def get(self, dataref: str) -> float:
        """A reply also shows that X-Plane has handled all that was sent before."""
        request_id = next(self.request_ids)
        self.link.send(struct.pack("<5sii400s", b"RREF", 20, request_id, dataref.encode()))
        try:
            while True:
                body = self.link.recv(2048)[5:]
                if request_id in (
                    values := dict(struct.iter_unpack("<if", body[: len(body) // 8 * 8]))
                ):
                    return float(values[request_id])
        finally:
            self.link.send(struct.pack("<5sii400s", b"RREF", 0, request_id, dataref.encode()))


@contextmanager
def connect(host: str, port: int, timeout_s: float) -> Iterator[XPlane]:
    """Freezes the aircraft, and hands it back however the run ends."""
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as link:
        link.settimeout(timeout_s)
        try:
            link.connect((host, port))
            simulator = XPlane(link)
            before = {name: simulator.get(name) for name in (FIELD_OF_VIEW, SYSTEM_TIME, FREEZE)}
            try:
                simulator.set(FREEZE, 1)
                yield simulator
            finally:
                with suppress(OSError):
                    for name, value in before.items():
                        simulator.set(name, value)
        except TimeoutError, ConnectionError, socket.gaierror:
            raise InputError(
                f"X-Plane does not answer at {host}:{port}; start a flight, and accept "
                "incoming connections in its network settings"
            ) from None


def _set_conditions(
    simulator: XPlane, flying: Flying, local_time: datetime, lon_deg: float, alt_m: float
) -> None:
    zulu = local_time - timedelta(hours=lon_deg / 15)
    simulator.set("sim/time/local_date_days", local_time.timetuple().tm_yday - 1)
    simulator.set("sim/time/zulu_time_sec", 3600 * zulu.hour + 60 * zulu.minute + zulu.second)
    weather = {
        "change_mode": STATIC_WEATHER,
        "visibility_reported_sm": flying.visibility_m / METRES_PER_MILE,
        "rain_percent": flying.rain,
        "cloud_type[0]": CUMULUS,
        "cloud_coverage_percent[0]": flying.cloud_cover,
        "cloud_base_msl_m[0]": alt_m + 600,
        "cloud_tops_msl_m[0]": alt_m + 1800,
        "update_immediately": 1,
    }
    for name, value in weather.items():
        simulator.set(WEATHER + name, value)


def _screenshot(simulator: XPlane, flying: Flying) -> tuple[Path, int, int]:
    """The new file, once it is whole, with its width and height."""
    before, deadline = set(flying.screenshots.glob("*.png")), time.monotonic() + flying.timeout_s
    simulator.command("sim/operation/screenshot")
    while time.monotonic() < deadline:
        for path in set(flying.screenshots.glob("*.png")) - before:
            with suppress(InputError):
                height, width = decode(path, path.name).pixels.shape[:2]
                return path, width, height
        time.sleep(0.02)
    raise InputError(
        f"no screenshot appeared in {flying.screenshots}; it should be X-Plane's Output/screenshots"
    )


def capture(
    simulator: XPlane, scenario: Scenario, camera: Camera, flying: Flying
) -> Iterator[tuple[Path, dict[str, object]]]:
    """Each pose's screenshot, with the row that describes it."""
    simulator.command("sim/view/forward_with_nothing")
    simulator.set(SYSTEM_TIME, 0)
    simulator.set(FIELD_OF_VIEW, 2 * math.degrees(math.atan(camera.width / 2 / camera.fx)))
    last_place = (math.inf, math.inf)
    rows = zip(scenario.frames.to_dict("records"), scenario.local_times(), strict=True)
    for row, local_time in progress(rows, "fly", len(scenario.frames)):
        pose = {name: row[name] for name in POSE_COLUMNS}
        if math.dist(last_place, last_place := (pose["lat_deg"], pose["lon_deg"])) > LONG_JUMP_DEG:
            simulator.place(**pose)
            time.sleep(flying.load_s)
        _set_conditions(simulator, flying, local_time, pose["lon_deg"], pose["alt_m"])
        simulator.place(**pose)
        fov_deg = simulator.get(FIELD_OF_VIEW)  # What it really shows: it limits the angle.
        time.sleep(flying.settle_s)
        path, width, height = _screenshot(simulator, flying)
        seen = Camera.pinhole(width, height, float(focal_length_px(width, fov_deg)))
        yield (
            path,
            {
                "airport": row["airport"],
                "runway": row["runway"],
                **pose,
                "fov_vertical_deg": seen.fov_vertical_deg,
                "width": width,
                "height": height,
            },
        )
