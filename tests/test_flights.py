"""Frames with poses: simulator logs, Earth Studio, and a stand-in for X-Plane."""

import io
import json
import shutil
import socket
import struct
import threading
from pathlib import Path

import cv2
import numpy as np
import pandas as pd
import pytest
from PIL import Image

from pipeline.geometry.earth import ecef_from_geodetic
from pipeline.geometry.projection import POSE_COLUMNS, project
from pipeline.geometry.scenario import read_scenario
from pipeline.store.errors import InputError
from tests.helpers import aerobust, edit_params, noise, save, stage
from tests.runway_files import AIRPORT, PATHS, RUNWAY, RUNWAYS, corners_of, flight, ingested

CAMERA = {"fov_vertical_deg": 30}


def expected_corners(poses, size=(160, 96), earth="wgs84", fov_deg=30):
    points = np.tile(ecef_from_geodetic(RUNWAYS.corners[0], earth), (len(poses), 1, 1))
    return project(
        np.asarray(poses, float),
        points,
        earth,
        np.tile(size, (len(poses), 1)),
        np.full(len(poses), fov_deg),
    )


def flown(**settings):
    return ingested(
        "flights", "flight", **{"runways": "flight/runways.json", "camera": CAMERA} | settings
    )


def data_txt(table):
    def line(cells):
        return "".join(f"{cell:>13} | " for cell in cells) + "\r\n"

    columns = {
        "pitch,__deg": "pitch_deg",
        "_roll,__deg": "roll_deg",
        "hding,_true": "yaw_deg",
        "__lat,__deg": "lat_deg",
        "__lon,__deg": "lon_deg",
    }
    values = pd.DataFrame(
        {theirs: table[ours] for theirs, ours in columns.items()}
        | {"hding,__mag": 7.0, "__alt,ftmsl": table["alt_m"] / 0.3048}
    )
    parts = values[:2], values[2:][values.columns[::-1]]
    return (
        "".join(
            "\r\n" + line(part) + "".join(line(f"{v:.7f}" for v in row) for row in part.to_numpy())
            for part in parts
        )
        + "  1.0 | "
    )


def simconnect(table, unit):
    names = [
        "PLANE LATITUDE",
        "PLANE LONGITUDE",
        "PLANE ALTITUDE",
        "PLANE HEADING DEGREES TRUE",
        "PLANE PITCH DEGREES",
        "PLANE BANK DEGREES",
    ]
    return (
        (table * [1, 1, 1 / 0.3048, unit, -unit, -unit]).set_axis(names, axis=1).to_csv(index=False)
    )


def flightgear(table):
    names = [
        "/position/latitude-deg",
        "/position/longitude-deg",
        "/position/altitude-ft",
        "heading-deg",
        "pitch-deg",
        "roll-deg",
    ]
    return (table * [1, 1, 1 / 0.3048, 1, 1, 1]).set_axis(names, axis=1).to_csv(index=False)


@pytest.mark.parametrize(
    ("name", "write", "settings"),
    [
        ("log.csv", lambda t: t.to_csv(sep=";", decimal=","), {}),
        (
            "log.csv",
            lambda t: t.assign(image=[f"frames\\shot_{n}.png" for n in range(8, 13)]).to_csv(),
            {},
        ),
        (
            "log.csv",
            lambda t: t.assign(
                frame=range(8, 13), fov_vertical_deg=30, width=320, height=192
            ).to_csv(),
            {"camera": None},
        ),
        ("Data.txt", data_txt, {}),
        ("log.csv", flightgear, {}),
        ("log.csv", lambda t: simconnect(t, 1), {}),
        ("log.csv", lambda t: simconnect(t, np.pi / 180), {"angles": "radians"}),
        ("log.csv", lambda t: (t * [1, 1, 1, 1, -1, -1]).to_csv(), {"simulator": "prepar3d"}),
    ],
)
def test_every_simulators_log_gives_the_same_labels(workspace, name, write, settings):
    table = flight(workspace / "flight")
    Path("flight/log.csv").unlink()
    Path("flight", name).write_text(write(table))
    frames = flown(**settings)
    np.testing.assert_allclose(
        [corners_of(frame) for frame in frames], expected_corners(table), atol=0.01
    )
    np.testing.assert_allclose([frame.path for frame in frames], PATHS, atol=2e-3)
    assert {(frame.airport, frame.runway) for frame in frames} == {(AIRPORT, RUNWAY)}
    assert json.loads(aerobust("inspect", "flight", "--json").stdout)["images"] == 5


def test_what_cannot_be_told_is_asked_for(workspace):
    table = flight(workspace / "flight")
    with pytest.raises(InputError, match="camera: is missing"):
        flown(camera=None)
    for text, message in (
        (simconnect(table, np.pi / 180), "set `angles`"),
        (table[:4].to_csv(), "4 poses for 5 frames"),
        (table.assign(lat_deg=0).to_csv(), "no frame shows a runway"),
    ):
        Path("flight/log.csv").write_text(text)
        with pytest.raises(InputError, match=message):
            flown()


def test_a_video_is_paired_with_a_slower_log_by_time(workspace, capsys):
    table = flight(workspace / "flight")
    shutil.rmtree("flight/frames")
    table.assign(time_s=100 + np.arange(5), yaw_deg=table["yaw_deg"] + [0, 360, 0, 0, 0]).to_csv(
        "flight/log.csv"
    )
    video = cv2.VideoWriter("flight/log.avi", cv2.VideoWriter.fourcc(*"MJPG"), 4, (160, 96))
    for number in range(20):
        video.write(np.full((96, 160, 3), 10 * number, np.uint8))
    video.release()
    frames = flown(every=2)
    assert "3 frames fall outside the log" in capsys.readouterr().err
    assert [round(np.mean(Image.open(io.BytesIO(frame.image))) / 10) for frame in frames] == list(
        range(0, 17, 2)
    )
    np.testing.assert_allclose(frames[1].pose, table[:2].mean(), atol=1e-9)
    np.testing.assert_allclose(
        [corners_of(frame) for frame in frames[::2]], expected_corners(table), atol=1e-6
    )


def planned(**settings):
    scenario = {
        "runways": "data/airports/typed.json",
        "per_runway": 12,
        "camera": {"width": 160, "height": 128, **CAMERA},
    }
    edit_params(
        airports={
            "typed": {"corners": {f"{AIRPORT}/{RUNWAY}": RUNWAYS.corners[0, [2, 0, 3, 1]].tolist()}}
        },
        scenario={"trip": scenario | settings},
    )
    stage("airports", "typed")
    stage("scenario", "trip")
    return read_scenario(Path("data/scenario/trip.parquet")).frames[POSE_COLUMNS].to_numpy()


def tracks(node):
    """An .esp file's keyframes in their own units, by type."""
    found = {
        key: value for child in node.get("attributes", []) for key, value in tracks(child).items()
    }
    if "keyframes" in node:
        low, high = node["value"]["minValueRange"], node["value"]["maxValueRange"]
        found[node["type"]] = np.array(
            [low + (high - low) * key["value"] for key in node["keyframes"]]
        )
    return found


def test_earth_studio_footage_is_labelled_without_a_tracking_file(workspace, capsys):
    planned()
    assert (
        "earth: sphere"
        in aerobust("export", "trip", "--format", "earth-studio", "--out", "flight").output
    )
    poses = planned(earth="sphere", dates=["2023-02-01", "2025-02-28"], cone={"crab_deg": [-3, 3]})
    assert aerobust("export", "trip", "--format", "earth-studio", "--out", "flight").exit_code == 0
    esp = json.loads(Path("flight/trip.esp").read_text())
    keys, size = tracks(esp["scenes"][0]), tuple(esp["settings"]["dimensions"].values())
    as_read = np.column_stack(
        [
            keys[k]
            for k in ("latitude", "longitude", "altitude", "rotationX", "rotationY", "rotationZ")
        ]
    ) - (0, 0, 0, 0, 90, 0)
    assert pd.to_datetime(keys["worldTime"], unit="ms").year.nunique() > 1

    for number in range(12):
        save(
            Path(
                f"flight/footage/trip_{number:02}.jpeg"
                if number != 4
                else "flight/footage/trip_oops.jpeg"
            ),
            noise(0, (*size[::-1], 3)),
        )
    frames = flown(camera=None)
    warnings = capsys.readouterr().err
    assert "are left out: frames 4\n" in warnings
    assert "such as footage/trip_oops.jpeg" in warnings
    assert {(frame.width, frame.height) for frame in frames} == {(160, 128)}
    found = [corners_of(frame) for frame in frames]
    np.testing.assert_allclose(
        found, np.delete(expected_corners(poses, (160, 128), "sphere"), 4, 0), atol=1e-5
    )
    in_earth_studio = expected_corners(as_read, size, "sphere", keys["fov"][0]) - (
        0,
        (size[1] - 128) / 2,
    )
    np.testing.assert_allclose(found, np.delete(in_earth_studio, 4, 0), atol=1e-3)


@pytest.mark.parametrize(
    "files",
    [
        ["SAEZ_17_10.yaml"],
        ["SAEZ_17_10_tracking_computed.json"],
        ["SAEZ_17_10.yaml", "SAEZ_17_10_tracking_computed.json"],
    ],
)
def test_lards_own_scenario_gives_lards_labels(workspace, real_data, files):
    for number in range(10):
        save(
            Path(f"flight/footage/SAEZ_17_10_{number}.jpeg"), np.zeros((331, 306), np.uint8)
        )  # An eighth.
    for name in files:
        shutil.copyfile(
            real_data / "lard" / name, Path("flight/SAEZ_17_10").with_suffix(Path(name).suffix)
        )
    frames = {
        Path(frame.id).name: frame
        for frame in flown(runways=str(real_data / "lard/runways_database.json"), camera=None)
    }
    labels = pd.read_csv(real_data / "lard/SAEZ_17_10_labels.csv", sep=";")
    for name, expected in zip(
        labels["image"], labels.iloc[:, -8:].to_numpy().reshape(-1, 4, 2), strict=True
    ):
        frame = frames[Path(name).name]
        found = 8 * (corners_of(frame) + np.array([0, (331 - frame.height) / 2]))
        assert np.linalg.norm(found[:, None] - expected, axis=-1).min(0).max() < 1.5


def test_our_esp_has_the_structure_of_lards(workspace, real_data):
    planned(earth="sphere")
    aerobust("export", "trip", "--format", "earth-studio", "--out", "out")

    def outline(node):
        spans = {
            key: value
            for key, value in node.get("value", {}).items()
            if "Range" in key and node["type"] != "worldTime"
        }
        return (
            sorted(node),
            node.get("type"),
            spans,
            [outline(child) for child in node.get("attributes", [])],
        )

    ours, theirs = (
        json.loads(path.read_text())
        for path in (Path("out/trip.esp"), real_data / "lard/SAEZ_17_10.esp")
    )
    assert outline(ours["scenes"][0]) == outline(theirs["scenes"][0])


class StandIn(threading.Thread):
    """Speaks X-Plane's UDP protocol on loopback, and records its state at each screenshot."""

    def __init__(self, screenshots):
        super().__init__(daemon=True)
        self.link = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
        self.link.bind(("127.0.0.1", 0))
        self.screenshots, self.shots, self.pose = screenshots, [], None
        self.datarefs = {"sim/graphics/view/field_of_view_deg": 65, "sim/time/use_system_time": 1}

    def run(self):
        while (received := self.link.recvfrom(1024))[0] != b"stop":
            (kind, body), size = (received[0][:5], received[0][5:]), len(received[0])
            if (kind, size) == (b"DREF\0", 509):
                self.datarefs[body[4:].rstrip(b"\0").decode()] = struct.unpack("<f", body[:4])[0]
            elif (kind, size) == (b"RREF\0", 413) and body[:4] != bytes(4):
                value = self.datarefs.get(body[8:].rstrip(b"\0").decode(), 0)
                self.link.sendto(b"RREF," + body[4:8] + struct.pack("<f", value), received[1])
            elif (kind, size) == (b"VEHS\0", 45):
                asked = struct.unpack("<idddfff", body)[1:]
                is_repeat = self.pose and self.pose[:2] == asked[:2]
                self.pose = asked if is_repeat else (*asked[:2], 0, *asked[3:])
            elif received[0] == b"CMND\0sim/operation/screenshot\0":
                self.shots.append((self.pose, dict(self.datarefs)))
                save(
                    self.screenshots / f"Cessna - {len(self.shots)}.png",
                    noise(len(self.shots), (90, 160, 3)),
                )


def test_x_plane_is_flown_through_a_scenario_and_handed_back(workspace):
    poses = planned(per_runway=3, hours=[12, 12], cone={"crab_deg": [-3, 3]})
    save(workspace / "shots/old.png", noise(0))
    simulator = StandIn(workspace / "shots")
    simulator.start()
    address = simulator.link.getsockname()
    command = [
        "fly",
        "trip",
        "--screenshots",
        "shots",
        "--port",
        address[1],
        "--settle-s",
        0,
        "--load-s",
        0,
    ]
    done = aerobust(*command, "--out", "flight", "--visibility-m", 3218.688, "--rain", 0.5)
    simulator.link.sendto(b"stop", address)
    simulator.join()
    assert done.exit_code == 0, done.output
    np.testing.assert_allclose([pose for pose, _ in simulator.shots], poses, atol=1e-4)
    during = simulator.shots[0][1]
    assert (
        during["sim/weather/region/visibility_reported_sm"],
        during["sim/weather/region/rain_percent"],
    ) == (2, 0.5)
    assert during["sim/time/zulu_time_sec"] == pytest.approx(
        (12 - poses[0, 1] / 15) % 24 * 3600, abs=1
    )
    freeze = "sim/operation/override/override_planepath[0]"
    assert (
        during[freeze],
        simulator.datarefs[freeze],
        simulator.datarefs["sim/graphics/view/field_of_view_deg"],
    ) == (1, 0, 65)

    frames = flown(camera=None)  # The window is less tall than the scenario's picture.
    np.testing.assert_allclose(
        [corners_of(frame) for frame in frames],
        expected_corners(poses, (160, 128)) - (0, 19),
        atol=1e-3,
    )
    assert frames[2].image == Path("shots/Cessna - 3.png").read_bytes()

    silent = aerobust(*command, "--out", "again", "--timeout-s", 0.2)
    simulator.link.close()
    assert "X-Plane does not answer" in silent.output
    assert not Path("again").exists()
