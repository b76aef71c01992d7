"""`aerobust predict` on pictures, folders, videos and a camera, with networks that are exact."""

import json
from pathlib import Path

import cv2
import numpy as np
import pytest
from PIL import Image

from pipeline.geometry.quads import box_outline
from pipeline.ingest.streams import Shot
from pipeline.onboard import tracking
from pipeline.onboard.chain import Calibration, Networks, Sighting
from pipeline.onboard.detections import RUNWAY
from pipeline.stages import calibration
from tests.helpers import aerobust, save
from tests.landing_helpers import CAMERA, opencv_corners, picture_of, runways, white_finder

BOX = (300.0, 150.0, 340.0, 200.0)
PICTURE = picture_of(box_outline(BOX))
STATE = np.array([900, 50, 63, 3, -3, 2])


def use(monkeypatch, networks, distils=True):
    fitted = Calibration(0.5, True, 2.0, [2.0] * 3, networks.distiller is not None, distils)
    monkeypatch.setattr(calibration, "chain_networks", lambda **_: (networks, None))
    monkeypatch.setattr(calibration, "load_calibration", lambda _: fitted)


@pytest.fixture(autouse=True)
def _chain(workspace, monkeypatch):
    use(monkeypatch, Networks(white_finder))


@pytest.fixture
def _known_pose(monkeypatch):
    def observe(_, image, following=None):
        return Sighting(runways(opencv_corners(STATE) * image.shape[1] / 640), 2.0, [])

    monkeypatch.setattr(tracking, "observe", observe)


def predict(*arguments):
    done = aerobust("predict", *arguments)
    assert done.exit_code == 0, done.output
    return [json.loads(line) for line in done.stdout.splitlines()]


def video(path, frames=6):
    writer = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*"mp4v"), 10, (640, 384))
    for _ in range(frames):
        writer.write(PICTURE)
    writer.release()
    return path


def test_without_camera_data_it_detects_and_says_why_there_is_no_pose():
    save(Path("a.png"), PICTURE)
    assert "--fov" in aerobust("predict", "a.png", "--out", "a.jsonl", "--annotate", "b.png").stderr
    (line,) = map(json.loads, Path("a.jsonl").read_text().splitlines())
    assert (line["source"], line["pose"], line["alerts"]) == ("a.png", None, [])
    assert "field of view" in line["no_pose"]
    assert [found["label"] for found in line["detections"]] == ["runway"]
    assert line["detections"][0]["box"] == pytest.approx(BOX, abs=0.5)
    assert (np.asarray(Image.open("b.png")) != PICTURE).any()


def test_pictures_as_people_save_them_give_the_same_box_in_their_own_pixels():
    exif = Image.Exif()
    exif[0x0112] = 6
    save(Path("in/1 grey.png"), PICTURE[..., 0])
    save(Path("in/2 turned.JPG"), np.rot90(PICTURE), exif=exif, quality=95)
    save(Path("in/10 été.tif"), Image.fromarray(PICTURE).convert("RGBA"))
    save(Path("in/sub/large.png"), PICTURE.repeat(4, 0).repeat(4, 1))
    Path("in/notes.txt").write_text("not a picture")
    lines = predict("in", "--annotate", "drawn")
    assert [Path(line["source"]).name[:2] for line in lines] == ["1 ", "2 ", "10", "la"]
    for line, scale in zip(lines, (1, 1, 1, 4), strict=True):
        assert np.divide(line["detections"][0]["box"], scale) == pytest.approx(BOX, abs=0.6)
    assert len([path for path in Path("drawn").rglob("*") if path.is_file()]) == 4


def test_a_damaged_picture_fails_the_run_and_costs_no_other_its_line():
    save(Path("in/a.png"), PICTURE)
    Path("in/b.png").write_bytes(b"")
    done = aerobust("predict", "in", "--out", "out.jsonl")
    assert done.exit_code == 1
    assert "b.png: cannot be read" in done.stderr
    kept = Path("out.jsonl").read_text()
    assert len(kept.splitlines()) == 1
    assert aerobust("predict", "in/b.png", "--out", "out.jsonl").exit_code == 1
    assert Path("out.jsonl").read_text() == kept


@pytest.mark.usefixtures("_known_pose")
def test_a_video_gives_timed_poses_alerts_and_a_video():
    lines = predict(
        video(Path("a.mp4")), "--fov", 30, "--runway-size", "2500 x 45 m", "--annotate", "b.mp4"
    )
    assert [line["time_s"] for line in lines] == pytest.approx(np.arange(6) / 10)
    pose = lines[-1]["pose"]
    assert list(pose.values())[:6] == pytest.approx(STATE, abs=0.05)
    assert pose["intervals"]["lateral_m"][0] < 50 < pose["intervals"]["lateral_m"][1]
    assert lines[-1]["alerts"] == ["off_centreline"]
    written = cv2.VideoCapture("b.mp4")
    assert (written.get(cv2.CAP_PROP_FRAME_COUNT), written.get(cv2.CAP_PROP_FPS)) == (6, 10)


@pytest.mark.usefixtures("_known_pose")
def test_a_calibration_is_scaled_to_the_frames():
    storage = cv2.FileStorage("lens.yaml", cv2.FILE_STORAGE_WRITE)
    storage.write("camera_matrix", CAMERA.matrix - [[0, 0, 0.5], [0, 0, 0.5], [0, 0, 0]])
    storage.write("image_width", 640)
    storage.write("image_height", 384)
    storage.release()
    options = ("--calibration", "lens.yaml", "--runway-size", "2500x45")
    (line,) = predict(save(Path("a.png"), PICTURE.repeat(2, 0).repeat(2, 1)), *options)
    assert list(line["pose"].values())[:6] == pytest.approx(STATE, abs=0.05)
    assert (
        "is for 640 x 384"
        in aerobust("predict", save(Path("b.png"), PICTURE[:300]), *options).stderr
    )


def test_a_camera_stops_at_ctrl_c_and_keeps_its_lines(monkeypatch):
    class Camera:
        reads = 0
        isOpened, get, release = lambda _: True, lambda *_: 0, lambda _: None

        def read(self):
            self.reads += 1
            if self.reads > 3:
                raise KeyboardInterrupt
            return True, PICTURE

    monkeypatch.setattr(cv2, "VideoCapture", lambda number: Camera())
    predict(0, "--out", "live.jsonl")
    assert [json.loads(line)["frame"] for line in Path("live.jsonl").read_text().splitlines()] == [
        0,
        1,
        2,
    ]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["nothing.png"], "does not exist"),
        (["fake.mp4"], "cannot be read as a video"),
        (["params.yaml"], "not a picture"),
        (["a.png", "--out", "a.png"], "one of the inputs"),
        (["a.png", "--annotate", "./a.png"], "one of the inputs"),
        (["a.png", "--annotate", "b.mp4"], "should end in .jpg"),
        ([".", "--annotate", "."], "new or empty folder"),
        (["a.png", "--fps", 30], "not a folder"),
        (["a.png", "--runway-size", "9800x150"], "in metres"),
        (["a.png", "--runway", "37"], "designator"),
        (["a.png", "--airport", "LFBO"], "give all of"),
        (["a.png", "--fov", "nan"], "--fov"),
    ],
)
def test_a_mistake_is_named_and_changes_no_file(workspace, arguments, message):
    save(Path("a.png"), PICTURE)
    Path("fake.mp4").write_text("not a video")
    before = {path: path.read_bytes() for path in workspace.iterdir()}
    done = aerobust("predict", *arguments)
    assert done.exit_code == 1
    assert message in done.stderr
    assert {path: path.read_bytes() for path in workspace.iterdir()} == before


def test_the_cleared_video_is_what_the_detector_saw(monkeypatch):
    source = video(Path("a.mp4"))
    assert "no generator" in aerobust("predict", source, "--cleared", "b.mp4").stderr
    use(monkeypatch, Networks(white_finder, distiller=lambda pictures: pictures[:, :, ::-1]))
    lines = predict(source, "--cleared", "b.mp4")
    assert lines[0]["detections"][0]["box"][0] == pytest.approx(640 - BOX[2], abs=1)
    written = cv2.VideoCapture("b.mp4")
    assert written.get(cv2.CAP_PROP_FRAME_COUNT) == 6
    assert abs(written.read()[1].astype(int) - PICTURE[:, ::-1]).mean() < 3
    assert aerobust("predict", source, "--cleared", "b.mp4", "--annotate", "b.mp4").exit_code == 1


def test_a_generator_that_harms_detection_is_only_for_show(monkeypatch):
    use(monkeypatch, Networks(white_finder, distiller=lambda pictures: 0 * pictures), distils=False)
    (line,) = predict(save(Path("a.png"), PICTURE), "--cleared", "b.png")
    assert line["detections"][0]["box"] == pytest.approx(BOX, abs=0.5)
    assert not np.asarray(Image.open("b.png")).any()


def test_a_runway_is_followed_between_searches_and_found_again_when_it_jumps():
    searches = []

    def counting(windows):
        searches.extend(windows.shape[2:3] * (windows.shape[2] == 640))
        return white_finder(windows)

    lefts = [300 + 2 * n if n < 25 else 60 for n in range(40)]
    boxes = [(left, 150, left + 40, 200) for left in lefts]
    shots = [Shot("", n, n / 30, picture_of(box_outline(box))) for n, box in enumerate(boxes)]
    seen = list(tracking.sightings(Networks(counting), 0.5, shots))
    assert [shot.number for shot, _ in seen] == list(range(40))
    assert np.array([each.detections.boxes[0] for _, each in seen]) == pytest.approx(
        np.array(boxes), abs=1
    )
    assert len(searches) == 2 * tracking.LANES  # At the start, and after the jump.


@pytest.mark.parametrize(("change", "expected"), [(0, [0, 10]), (1, list(range(12)))])
def test_in_clear_air_the_generator_runs_only_with_a_search(change, expected):
    cleared = []

    def generator(pictures):
        cleared.append(number)
        return pictures | change

    follower = tracking.Follower(Networks(white_finder, distiller=generator), 0.5)
    for number in range(12):
        follower.see(PICTURE, number / 10)
    assert cleared == expected


def test_following_skips_the_first_glance_and_what_the_search_doubted():
    looks = []

    def localiser(pictures):
        looks.append(pictures.shape[2])
        return np.stack([np.eye(3)] * len(pictures))

    def doubting_the_left(windows):
        if windows.shape[2] != 640:
            return white_finder(windows) * (windows.shape[1:3] == (160, 192))
        is_left = (np.arange(640) < 200)[:, None]
        left, right = white_finder(windows * is_left), white_finder(windows * ~is_left)
        left[..., RUNWAY] = 0.1
        return np.hstack([left, right])

    picture = np.maximum(PICTURE, picture_of(box_outline((60, 150, 100, 200))))
    follower = tracking.Follower(Networks(doubting_the_left, localiser), 0.6)
    found = [follower.see(picture, n / 30).detections for n in range(4)]
    assert list(map(len, found)) == [2, 1, 1, 1]
    assert found[-1].boxes[0] == pytest.approx(BOX, abs=1)
    assert looks == [160, 320, 320, 320, 320]
