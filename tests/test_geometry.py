import itertools
import json

import cv2
import numpy as np
import pandas as pd
import pyproj
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from pipeline.geometry import earth
from pipeline.geometry.approach import Approach, fly
from pipeline.geometry.camera import Camera, CameraSettings
from pipeline.geometry.cone import Cone, paths_from_poses, poses_from_paths
from pipeline.geometry.fictional import fictional_airports
from pipeline.geometry.projection import (
    POSE_COLUMNS,
    attitude_deg,
    camera_from_enu,
    in_camera_frame,
    mounted,
    project,
    runway_object,
)
from pipeline.geometry.quads import order_corners
from pipeline.geometry.runways import (
    designator,
    from_unordered_corners,
    reciprocal,
    runway_frame,
    size_m,
)
from pipeline.geometry.scenario import Poses, plan
from pipeline.ingest.runways.databases import read_runways, write_lard_database
from pipeline.store.errors import InputError
from tests.runway_files import AIRPORT, RUNWAY, RUNWAYS

GEODESIC = pyproj.Geod(ellps="WGS84")
CORNERS = RUNWAYS.corners[0]
FRAME = runway_frame(CORNERS, "wgs84")
LENS = (-0.28, 0.09, 0.001, -0.002, -0.012)
angles = st.tuples(st.floats(-179, 179), st.floats(-80, 80), st.floats(-179, 179))


def pixels_at(paths):
    paths = np.array(paths, float)
    points = np.tile(earth.ecef_from_geodetic(CORNERS, "wgs84"), (len(paths), 1, 1))
    sizes = np.tile([2448, 2048], (len(paths), 1))
    return project(
        poses_from_paths(paths, FRAME, "wgs84"), points, "wgs84", sizes, np.full(len(paths), 33.5)
    )


@pytest.mark.parametrize(
    ("model", "ellipsoid"), [("wgs84", "+ellps=WGS84"), ("sphere", "+R=6371010")]
)
def test_earth_matches_pyproj_also_at_awkward_longitudes(model, ellipsoid):
    places = np.array(
        [[lat, lon, 250.0] for lat in (-80, 0, 47.3) for lon in (-180, -90, 0, 12.5, 90, 180)]
    )
    expected = pyproj.Transformer.from_pipeline(f"+proj=cart {ellipsoid}").transform(
        *places[:, [1, 0, 2]].T
    )
    found = earth.ecef_from_geodetic(places, model)
    np.testing.assert_allclose(found.T, expected, atol=1e-6)
    np.testing.assert_allclose(
        earth.ecef_from_geodetic(earth.geodetic_from_ecef(found, model), model), found, atol=1e-4
    )


@given(angles)
def test_attitude_is_aviations_yaw_pitch_roll(attitude):
    forward, right, down = (
        Rotation.from_euler("ZYX", attitude, degrees=True).as_matrix().T
    )  # In NED.
    expected = np.array([right, down, forward])[:, [1, 0, 2]] * (1, 1, -1)
    np.testing.assert_allclose(camera_from_enu(np.array(attitude)), expected, atol=1e-12)
    np.testing.assert_allclose(attitude_deg(expected), attitude, atol=1e-8)


def test_signs_as_a_pilot_sees_them():
    level, right_of_line, nose_right, nose_up, banked_right = pixels_at(
        [
            [1, 3, 0, 0, -3, 0],
            [1, 3, 2, 0, -3, 0],
            [1, 3, 0, 2, -3, 0],
            [1, 3, 0, 0, -1, 0],
            [1, 3, 0, 0, -3, 9],
        ]
    )
    far_left, far_right, near_right, near_left = level
    assert near_left[0] < far_left[0] < 1224 < far_right[0] < near_right[0]
    assert far_left[1] < 1024 < near_left[1]
    assert (right_of_line[:, 0] < level[:, 0]).all()
    assert (nose_right[:, 0] < level[:, 0]).all()
    assert (nose_up[:, 1] > level[:, 1]).all()
    assert banked_right[2, 1] < banked_right[3, 1]


@given(st.integers(0, 999), st.sampled_from(["sphere", "wgs84"]))
def test_every_sampled_pose_is_in_the_cone(seed, model):
    runways = fictional_airports(1, seed)
    poses = (
        plan(
            runways,
            Poses(airports=["/".join(runways.keys[0])], per_runway=200, earth=model, seed=seed),
        )
        .frames[POSE_COLUMNS]
        .to_numpy()
    )
    assert (
        Cone()
        .contains(paths_from_poses(poses, runway_frame(runways.corners[0], model), model))
        .all()
    )
    if model == "wgs84" and abs(runways.corners[0, 0, 1]) < 179:  # Again, from geodesics alone.
        near, far = runways.corners[0, 2:].mean(0), runways.corners[0, :2].mean(0)
        heading = GEODESIC.inv(near[1], near[0], far[1], far[0])[0]
        bearing, _, range_m = GEODESIC.inv(
            *np.tile(near[1::-1], (200, 1)).T, poses[:, 1], poses[:, 0]
        )
        before, left = range_m * np.array(
            [np.cos(turn := np.radians(bearing - heading - 180)), np.sin(turn)]
        )
        assert ((before > 0.079 * 1852) & (before < 3.001 * 1852)).all()
        assert (abs(np.degrees(np.arctan(left / (before + 300)))) < 4.001).all()
        assert (
            abs(np.degrees(np.arctan((poses[:, 2] - near[2]) / (before + 300))) - 3) < 0.83
        ).all()
        assert (abs(earth.wrap_deg(poses[:, 3] - heading)) < 10.001).all()


def test_sampling_is_seeded_per_runway_and_follows_an_edited_cone():
    settings = {"per_runway": 1, "cone": {"roll_deg": [15, 15], "distance_nm": [0.2, 0.5]}}
    alone = plan(RUNWAYS, Poses(airports=[RUNWAYS.keys[-1][0]], **settings)).frames
    among = plan(RUNWAYS, Poses(**settings)).frames
    assert list(alone.iloc[-1][POSE_COLUMNS]) == list(among.iloc[-1][POSE_COLUMNS])
    assert set(among["roll_deg"]) == {15}
    assert not among.equals(plan(RUNWAYS, Poses(seed=1, **settings)).frames)


def test_an_approach_is_smooth_and_crabs_into_the_wind():
    times, calm = fly(Approach(speed_kt=120), np.random.default_rng(0))
    assert len(times) == pytest.approx(3 / 120 * 3600 * 30, abs=1)
    np.testing.assert_allclose(calm[:, 1:], np.tile([3, 0, 0, -2, 0], (len(calm), 1)), atol=1e-9)
    _, gusty = fly(Approach(speed_kt=120, crosswind_kt=20, gust_kt=5), np.random.default_rng(0))
    assert gusty[:, 3].mean() == pytest.approx(np.degrees(np.arcsin(20 / 120)), abs=1)
    assert gusty[:, 5].std() > 0.5
    assert abs(np.diff(gusty[:, 1:], axis=0)).max() < 0.25
    _, slipped = fly(Approach(crosswind_kt=-10, sideslip=1), np.random.default_rng(0))
    assert (slipped[:, 3] == 0).all()
    assert (slipped[:, 5] < -2).all()


def test_the_lens_matches_opencv_and_never_folds_back():
    matrix = [[500.0, 0, 331.2], [0, 505.0, 188.7], [0, 0, 1]]
    camera = CameraSettings(matrix=matrix, distortion=LENS).camera()
    points = np.random.default_rng(0).uniform((-6, -4, 10), (6, 4, 12), (50, 3))
    expected = cv2.projectPoints(
        points, np.zeros(3), np.zeros(3), np.array(matrix), np.array(LENS)
    )[0][:, 0]
    np.testing.assert_allclose(camera.pixels(points) - 0.5, expected, atol=1e-8)
    np.testing.assert_allclose(
        camera.rays(camera.pixels(points)), points / points[:, 2:], atol=1e-6
    )
    assert np.isnan(camera.pixels(np.array([[25.0, 0, 10], [0, 0, -10]]))).all()


def test_a_mounting_moves_and_turns_the_camera_with_the_aircraft():
    aircraft = np.array([[10, 20, 500, 90, 0, 90.0]])  # Heading east, right wing straight down.
    camera = mounted(
        aircraft,
        CameraSettings(fov_vertical_deg=30, mount_m=(5, 2, 0), mount_deg=(10, 0, 0)),
        "wgs84",
    )
    np.testing.assert_allclose(
        earth.offsets_enu(aircraft[:, :3], camera[:, :3]), [[5, 0, -2]], atol=1e-5
    )
    np.testing.assert_allclose(camera[:, 3:], [[90, -10, 90]], atol=1e-8)


def test_a_runway_under_the_camera_keeps_a_box_and_its_far_corners():
    pose = poses_from_paths(np.array([[-0.1, 3, 0, 0, 0, 0]]), FRAME, "wgs84")
    corners = in_camera_frame(pose, earth.ecef_from_geodetic(CORNERS, "wgs84")[None], "wgs84")[0]
    found = runway_object("x", corners, Camera.pinhole(640, 384, 500))
    assert list(np.isnan(found["corners"])) == [False] * 4 + [True] * 4
    assert found["box"] == pytest.approx(
        [0, min(found["corners"][1], found["corners"][3]), 640, 384]
    )


def test_corners_in_any_order_get_their_sides():
    paths = Cone(roll_deg=(-15, 15)).sample(300, np.random.default_rng(0))
    for number, quad in enumerate(pixels_at(paths)):
        shuffled = quad[list(list(itertools.permutations(range(4)))[number % 24])]
        np.testing.assert_array_equal(order_corners(shuffled), quad)


@pytest.mark.parametrize("order", list(itertools.permutations(range(4)))[::5])
def test_typed_corners_in_any_order(order):
    np.testing.assert_array_equal(from_unordered_corners(CORNERS[list(order)], RUNWAY), CORNERS)
    np.testing.assert_array_equal(
        from_unordered_corners(CORNERS[list(order)], reciprocal(RUNWAY)), CORNERS[[2, 3, 0, 1]]
    )
    with pytest.raises(InputError, match="does not fit"):
        from_unordered_corners(CORNERS, f"{(int(RUNWAY[:2]) + 9) % 36:02}")


@pytest.mark.parametrize(
    ("typed", "name", "other"),
    [
        (1, "01", "19"),
        ("4r", "04R", "22L"),
        ("18.0", "18", "36"),
        ("RWY 36C", "36C", "18C"),
        ("H1", "H1", ""),
    ],
)
def test_designators(typed, name, other):
    assert (designator(typed), reciprocal(name)) == (name, other)


def test_lards_letters_do_not_decide_left_and_right(tmp_path):
    write_lard_database(tmp_path / "db.json", RUNWAYS)
    content = json.loads((tmp_path / "db.json").read_text())
    letters = content[AIRPORT][RUNWAY]
    letters["C"], letters["D"] = letters["D"], letters["C"]
    (tmp_path / "db.json").write_text(json.dumps(content))
    np.testing.assert_array_equal(read_runways(tmp_path / "db.json").corners, RUNWAYS.corners)


@pytest.mark.parametrize("name", ["runways.csv", "apt.dat"])
def test_pavement_ends_become_displaced_thresholds(tmp_path, name):
    ends = [
        f"{end}_{column}"
        for end in ("le", "he")
        for column in (
            "ident",
            "latitude_deg",
            "longitude_deg",
            "elevation_ft",
            "displaced_threshold_ft",
        )
    ]
    texts = {
        "runways.csv": (
            f"airport_ident,width_ft,{','.join(ends)}\n"
            "ZZZZ,150,9,50,8,100,1000,27,50,8.04,,\nYYYY,90,N,,,,,S,,,,\n"
        ),
        "apt.dat": (
            "I\n1100 x\n\n1 100 0 0 ZZZZ Zed\n100 45.72 1 0 0.25 0 2 1 9 50 8 304.8 0 3 0 0 0 27 "
            "50 8.04 0 0 3 0 0 0\n99\n"
        ),
    }
    (tmp_path / name).write_text(texts[name])
    runways = read_runways(tmp_path / name)
    corners = runways.corners[runways.row("zzzz", "09")]
    assert size_m(earth.ecef_from_geodetic(corners, "wgs84")) == pytest.approx(
        (GEODESIC.inv(8, 50, 8.04, 50)[2] - 304.8, 45.72), abs=0.05
    )
    assert GEODESIC.inv(8, 50, *corners[2:].mean(0)[1::-1])[2] == pytest.approx(304.8, abs=0.01)
    assert corners[3, 0] > 50 > corners[2, 0]
    np.testing.assert_allclose(corners[:, 2], 30.48, atol=0.08)
    assert [strip for strip, _ in runways.seen_from(runways.row("ZZZZ", 27))] == ["27"]
    with pytest.raises(InputError, match="ZZZZ has no runway '5'; it has 09, 27"):
        runways.row("ZZZZ", 5)
    with pytest.raises(
        InputError, match="does not place both" if "csv" in name else "no airport is called"
    ):
        runways.row("YYYY", "N")


def test_real_databases_agree_and_paths_match_the_oracle(real_data):
    lard, ours = (
        read_runways(real_data / name)
        for name in ("lard/runways_database.json", "simulators/ourairports_runways.csv")
    )
    shared = [key for key in lard.keys if key in set(ours.keys)]
    gaps = earth.offsets_enu(lard.corners[lard.rows(shared)], ours.corners[ours.rows(shared)])
    assert len(shared) > 100
    assert np.median(np.linalg.norm(gaps, axis=-1)) < 12
    assert len(read_runways(real_data / "simulators/apt_excerpt.dat").keys) == 16

    oracle = pd.read_csv(real_data / "lard/oracle_poses.csv", dtype={"runway": str})
    frame = runway_frame(
        lard.corners[lard.rows(zip(oracle["airport"], oracle["runway"], strict=True))], "wgs84"
    )
    paths = paths_from_poses(oracle.iloc[:, 2:8].to_numpy(), frame, "wgs84")
    np.testing.assert_allclose(paths[:, 0] * 1852, oracle["true_along_m"], atol=0.5)
    np.testing.assert_allclose(
        np.tan(np.radians(paths[:, 2])) * (paths[:, 0] * 1852 + 300),
        oracle["true_cross_right_m"],
        atol=0.5,
    )
