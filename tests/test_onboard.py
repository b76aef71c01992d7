"""The chain's geometry and judgement, with networks that need no training."""

import json
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pipeline.geometry.pnp import locate
from pipeline.geometry.quads import box_outline
from pipeline.geometry.warps import affine, bounds, roll_of, turn, warped
from pipeline.metrics.boxes import iou
from pipeline.onboard.alerts import Limits, path_alerts
from pipeline.onboard.chain import Approach, Briefing, Calibration, Networks, Sighting, observe
from pipeline.onboard.designators import DESIGNATORS, Reading, read_designators
from pipeline.onboard.detections import BOX, NUMBER, RUNWAY, Detections, in_picture
from pipeline.onboard.levelling import level
from pipeline.onboard.looks import detect
from pipeline.onboard.records import record_of
from pipeline.onboard.windows import cut
from tests.landing_helpers import CAMERA, SIZE_M, opencv_corners, picture_of, runways, white_finder

STATES = st.tuples(
    st.floats(150, 5500),
    st.floats(-4, 4),
    st.floats(2, 4),
    st.floats(-10, 10),
    st.floats(-8, 0),
    st.floats(-30, 30),
).map(
    lambda path: np.array([path[0], *(np.tan(np.radians(path[1:3])) * (path[0] + 300)), *path[3:]])
)
ON_COURSE = np.array([900, 0, 62.9, 3, -3, 2])
CALIBRATION = Calibration(0.5, True, 2.0, [2.0, 2.0, 2.0])
BRIEFING = Briefing(CAMERA, SIZE_M, "09L")


def sighting_at(state, **changes):
    return replace(Sighting(runways(opencv_corners(state)), state[5], []), **changes)


@given(STATES, st.booleans(), st.sampled_from([(), (-0.25, 0.08, 0.001, -0.002)]))
def test_exact_corners_give_the_pose_that_opencv_projected(state, knows_roll, distortion):
    camera = replace(CAMERA, distortion=distortion)
    fix = locate(
        opencv_corners(state, camera),
        np.full((4, 2), 0.3),
        camera,
        SIZE_M,
        state[5] if knows_roll else None,
    )
    assert fix.state == pytest.approx(state, abs=0.05)
    assert fix.misfit < 0.01


def test_the_covariance_is_that_of_noisy_corners():
    rng, corners = np.random.default_rng(0), opencv_corners(ON_COURSE)
    fixes = [
        locate(corners + rng.normal(0, 0.2, (4, 2)), np.full((4, 2), 0.2), CAMERA, SIZE_M)
        for _ in range(300)
    ]
    assert np.std([fix.state for fix in fixes], 0) == pytest.approx(
        np.sqrt(fixes[0].covariance.diagonal()), rel=0.15
    )


def test_corners_overrule_a_wrong_roll():
    fix = locate(opencv_corners(ON_COURSE), np.full((4, 2), 0.2), CAMERA, SIZE_M, roll_deg=12)
    assert fix.state[5] == pytest.approx(2, abs=0.3)


@given(st.lists(st.floats(0, 380), min_size=8, max_size=8))
def test_any_four_points_give_a_finite_pose_or_an_alert(points):
    sighting = Sighting(runways(np.reshape(points, (4, 2))), 0.0, [])
    verdict = Approach(CALIBRATION).judge(sighting, BRIEFING)
    assert verdict.fix or verdict.alerts == ["no_reliable_runway"]
    json.dumps(record_of(sighting, verdict, CALIBRATION, 0), allow_nan=False)


@given(st.floats(-40, 40), st.floats(0.5, 4), st.floats(0.5, 4))
def test_a_box_mapped_back_is_tight_round_its_object(roll, zoom_x, zoom_y):
    corners = np.array([(310, 150), (318, 151), (350, 220), (290, 216)], float)
    window_from_image = affine(np.diag([zoom_x, zoom_y]) @ turn(roll), (320, 192), (96, 80))
    back = in_picture(runways(warped(window_from_image, corners)), window_from_image, 640, 384)
    assert back.corners[0] == pytest.approx(corners)
    assert back.boxes[0] == pytest.approx(bounds(corners))
    assert roll_of(window_from_image) == pytest.approx(roll)


def test_a_runway_that_leaves_the_picture_keeps_its_corners_and_a_box_round_the_rest():
    corners = np.array([(300, 184), (340, 184), (540, 584), (100, 584)], float)
    found = replace(runways(corners), boxes=np.array([[200.0, 184, 440, 384]]))
    back = in_picture(found, np.eye(3), 640, 384)
    assert back.boxes[0] == pytest.approx([200, 184, 440, 384])
    assert back.corners[0] == pytest.approx(corners)


@given(st.floats(-30, 30), st.sampled_from([0.2, 0.45, 1, 3]))
def test_a_window_puts_light_where_its_matrix_says(roll, zoom):
    image = np.full((384, 640, 3), 114, np.uint8)
    image[180:200, 300:320] = 255
    matrix = affine(zoom * turn(roll), (305, 193), (96, 80))
    light = cut(image, matrix, (192, 160))[..., 0] - 114.0
    centre = [(light * (axis + 0.5)).sum() / light.sum() for axis in np.indices(light.shape)[::-1]]
    assert centre == pytest.approx(warped(matrix, np.array([310, 190])), abs=0.1)


@pytest.mark.parametrize("half", [(5.3, 4.2), (25, 20), (150, 90)])
@pytest.mark.parametrize("roll", [0, -15, 30])
def test_the_looks_measure_a_turned_shape_to_a_fraction_of_its_size(half, roll):
    corners = box_outline([*np.negative(half), *half]) @ turn(roll) + (333.3, 190.7)
    found = detect(white_finder, picture_of(corners), affine(turn(roll)))
    assert len(found) == 1
    assert iou(found.boxes, bounds(corners)[None])[0, 0] > 0.93
    assert abs(found.corners[0] - corners).max() < 0.3 + 0.012 * half[0]


def test_a_false_horizon_is_overruled_by_the_runway():
    def upright_finder(windows):
        cells = white_finder(windows)
        width, height = (cells[..., BOX][..., 2:] - cells[..., BOX][..., :2]).T
        fill = (windows[..., 0] > 135).sum((1, 2)) / np.maximum(width * height, 1)
        cells[..., RUNWAY] *= fill.T.clip(0, 1)
        return cells

    def fooled(pictures):
        return np.stack([affine(turn(15)), affine(turn(-15))])

    seen = observe(Networks(upright_finder, fooled), picture_of(box_outline((300, 150, 340, 200))))
    assert seen.roll_deg is None
    assert seen.detections.boxes[0] == pytest.approx((300, 150, 340, 200), abs=0.5)


@pytest.mark.parametrize("shape", [(1, 1), (3, 900), (700, 5), (1080, 1920)])
def test_a_blank_picture_of_any_shape_has_no_detection(shape):
    image = np.zeros((*shape, 3), np.uint8)
    level_from_image = level(lambda pictures: np.stack([np.eye(3)] * len(pictures)), image)
    assert len(detect(white_finder, image, level_from_image)) == 0


@pytest.mark.parametrize(
    ("change", "alerts"),
    [
        ((0, 0, 0, 0, 0, 0), []),
        ((0, -45, 0, 0, 0, 0), ["off_centreline"]),
        ((0, 38, 0, 0, 0, 0), []),
        ((0, 0, 12, 0, 0, 0), ["above_glide_path"]),
        ((0, 0, -12, 0, 0, -10), ["below_glide_path", "excess_bank"]),
    ],
)
def test_alerts_follow_the_path(change, alerts):
    assert path_alerts(ON_COURSE + change, Limits()) == alerts
    assert Approach(CALIBRATION).judge(sighting_at(ON_COURSE + change), BRIEFING).alerts == alerts


def test_no_pose_comes_with_its_reason():
    seen, judge = sighting_at(ON_COURSE), Approach(CALIBRATION).judge
    assert "field of view" in judge(seen, Briefing(size_m=SIZE_M)).no_pose
    assert "runway's size" in judge(seen, Briefing(CAMERA)).no_pose
    assert judge(seen, Briefing()).alerts == []
    assert judge(replace(seen, detections=Detections.none()), BRIEFING).alerts == [
        "no_reliable_runway"
    ]
    misfit = judge(seen, replace(BRIEFING, size_m=(400, 60)))
    assert (misfit.fix, misfit.alerts) == (None, ["no_reliable_runway"])
    assert "without corners" in Approach(Calibration(0.5, False)).judge(seen, BRIEFING).no_pose


def test_of_parallel_runways_the_one_ahead_is_taken():
    beside = runways(opencv_corners(ON_COURSE + np.array([0, 250, 0, 0, 0, 0])), score=0.95)
    both = Detections.joined([beside, runways(opencv_corners(ON_COURSE))])
    verdict = Approach(CALIBRATION).judge(sighting_at(ON_COURSE, detections=both), BRIEFING)
    assert verdict.fix.state == pytest.approx(ON_COURSE, abs=0.05)


@pytest.mark.parametrize("lateral_m", [0, 30, 80])
def test_a_doubtful_find_dead_ahead_does_not_displace_a_sure_runway(lateral_m):
    flown = ON_COURSE + np.array([0, lateral_m, 0, 0, 0, 0])
    tree = runways(opencv_corners(ON_COURSE + np.array([2200, 0, 110, 0, 0, 0])), score=0.58)
    both = Detections.joined([tree, runways(opencv_corners(flown), score=0.75)])
    verdict = Approach(CALIBRATION).judge(sighting_at(flown, detections=both), BRIEFING)
    assert verdict.fix.state == pytest.approx(flown, abs=0.05)


def test_smoothing_cuts_noise_passes_over_an_outlier_and_starts_afresh_after_a_gap():
    rng, video, errors = np.random.default_rng(0), Approach(CALIBRATION), []
    for number in range(200):
        state = ON_COURSE + number / 30 * np.array([-65, 1, -3.4, 0, 0, 0.5])
        shown = state + np.array([0, 80 * (number == 150), 0, 0, 0, 0])
        seen = sighting_at(
            state, detections=runways(opencv_corners(shown) + rng.normal(0, 0.3, (4, 2)))
        )
        fixes = (
            Approach(CALIBRATION).judge(seen, BRIEFING).fix,
            video.judge(seen, BRIEFING, number / 30).fix,
        )
        errors.append([abs(fix.state[:3] - state[:3]) for fix in fixes])
    single, smoothed = np.median(errors[30:], 0)
    assert (smoothed < 0.7 * single).all()
    assert errors[150][1][1] < 1
    assert video.judge(sighting_at(ON_COURSE), BRIEFING, 60).fix.state == pytest.approx(
        ON_COURSE, abs=0.05
    )


def test_a_wrong_designator_is_remembered_along_a_video_but_not_between_pictures():
    centre = opencv_corners(ON_COURSE).mean(0)
    read, unread = (
        sighting_at(ON_COURSE, readings=[Reading("09R", 0.99, centre)]),
        sighting_at(ON_COURSE),
    )
    video, pictures = Approach(CALIBRATION), Approach(CALIBRATION)
    assert [
        video.judge(seen, BRIEFING, t / 10).alerts for t, seen in enumerate([unread, read, unread])
    ] == [[], ["wrong_runway"], ["wrong_runway"]]
    assert [pictures.judge(seen, BRIEFING).alerts for seen in (read, unread)] == [
        ["wrong_runway"],
        [],
    ]
    assert pictures.judge(read, replace(BRIEFING, designator="09R")).alerts == []
    elsewhere = replace(read, readings=[Reading("09R", 0.99, centre + 200)])
    assert pictures.judge(elsewhere, BRIEFING).designator is None


def test_digits_whose_letter_has_passed_out_of_view_raise_no_alert_and_erase_no_letter():
    def reading(name):
        return sighting_at(
            ON_COURSE, readings=[Reading(name, 0.99, opencv_corners(ON_COURSE).mean(0))]
        )

    video = Approach(CALIBRATION)
    verdicts = [
        video.judge(reading(name), BRIEFING, t / 10) for t, name in enumerate(["09", "09R", "09"])
    ]
    assert [(verdict.designator, verdict.alerts) for verdict in verdicts] == [
        ("09", []),
        ("09R", ["wrong_runway"]),
        ("09R", ["wrong_runway"]),
    ]


@pytest.mark.parametrize(("margin", "names"), [(12, ["27C"]), (5, [])])
def test_only_a_sure_reading_counts(margin, names):
    number = replace(runways(box_outline((10, 10, 40, 20))), labels=np.array([NUMBER]))
    logits = margin * (np.array([DESIGNATORS]) == "27C")
    readings = read_designators(lambda _: logits, np.zeros((64, 64, 3), np.uint8), number)
    assert [reading.name for reading in readings] == names
