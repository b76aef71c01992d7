"""Our parsers, on good files that have been mangled: they read them, or say what is wrong."""

import json
import os
import re
import shutil
from contextlib import chdir, suppress
from pathlib import Path

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pipeline.ingest.runways.calibration import read_calibration
from pipeline.profiles import profile_text
from pipeline.stages.check import check_params
from pipeline.stages.workspace import params
from pipeline.store.errors import InputError
from tests.helpers import aerobust, edit_params, noise, save, stage
from tests.runway_files import AIRPORT, RUNWAY, flight, voc_frames
from tests.test_flights import data_txt
from tests.test_ingest import chip

EXAMPLES = int(os.environ.get("AEROBUST_FUZZ_EXAMPLES", 25))
TOKEN = re.compile(rb'"[^"\n]*"|[\w.+-]+|\s+|.', re.DOTALL)
ODD = [
    *b"0 -1 0.5 1e99 1e999 nan NaN 99999999999999999999".split(),
    *b'null true [] {} "" "x" [[1]] , ; : " < *a'.split(),
    *(b"", b"\n", b"\0", b"\xff", "\u0663".encode(), b"[" * 3000),
]
EDITS = st.lists(
    st.tuples(
        st.integers(0, 10**6),
        st.sampled_from(["value", "value", "value", "any", "copy", "cut"]),
        st.sampled_from(ODD),
    ),
    min_size=1,
    max_size=3,
)
APT_DAT = "I\n1100\n\n1 100 0 0 KAAA A\n"
APT_DAT += "100 45 1 0 0 1 2 1 09 47.0 8.0 0 0 2 0 0 0 27 47.0 8.04 0 0 2 0 0 0\n99\n"
OUR_AIRPORTS = (
    "airport_ident,width_ft,closed,le_ident,le_latitude_deg,le_longitude_deg,le_elevation_ft,"
    "he_ident,he_latitude_deg,he_longitude_deg,he_elevation_ft\nKAAA,150,0,09,47,8,99,27,47,8.04,99\n"
)


def mangled(content, edits):
    tokens = TOKEN.findall(content)
    for place, kind, odd in edits:
        values = [n for n, token in enumerate(tokens) if re.search(rb"\w", token)]
        place = values[place % len(values)] if values and kind == "value" else place % len(tokens)
        if kind == "cut":
            del tokens[place + 1 :]
        else:
            tokens[place] = tokens[place * 7 % len(tokens)] if kind == "copy" else odd
    return b"".join(tokens)


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    with chdir(folder := tmp_path_factory.mktemp("fuzz")):
        Path("params.yaml").write_text(profile_text("smoke"))
        table = flight(Path("flight"))
        shutil.copytree("flight", "xplane", ignore=shutil.ignore_patterns("log.csv"))
        Path("xplane/Data.txt").write_text(data_txt(table))
        table = table.assign(airport=AIRPORT, runway=RUNWAY, width=160, height=96)
        table.assign(fov_vertical_deg=30).to_csv("poses.csv", index=False)
        shutil.copy("flight/runways.json", ".")
        Path("apt.dat").write_text(APT_DAT)
        Path("runways.csv").write_text(OUR_AIRPORTS)
        voc_frames(Path("voc"))
        save(Path("labelme/a.png"), noise(0, (60, 80, 3)))
        shape = {"label": "runway", "points": [[30, 9], [40, 9], [60, 50], [9, 50]]}
        labels = {"imagePath": "a.png", "imageWidth": 80, "imageHeight": 60, "shapes": [shape]}
        Path("labelme/a.json").write_text(json.dumps(labels))
        for name in "ab":
            Path("chips", name).mkdir(parents=True)
            Path("chips", name, "HB0001.000").write_bytes(chip(noise(0, (8, 8)), name))
        lens = cv2.FileStorage("lens.yml", cv2.FILE_STORAGE_WRITE)
        lens.write("camera_matrix", np.array([[180.0, 0, 80], [0, 180, 48], [0, 0, 1]]))
        lens.write("distortion_coefficients", np.zeros((1, 5)))
        lens.release()

        flown = {"runways": "runways.json", "camera": {"fov_vertical_deg": 30}, "split": "train"}
        edit_params(flights={name: {"path": name, **flown} for name in ("flight", "xplane")})
        stage("flights", "flight")
        for kind in ("coco", "yolo-pose", "lard"):
            assert aerobust("export", "flight", "--format", kind, "--out", kind).exit_code == 0
        cone = {"runways": "runways.json", "per_runway": 6, "earth": "sphere"}
        edit_params(scenario={"cone": cone | {"camera": {"fov_horizontal_deg": 60}}})
        stage("scenario", "cone")
        assert aerobust("export", "cone", "--format", "earth-studio", "--out", "all").exit_code == 0
        Path("studio").mkdir()
        planned = Path(shutil.copy(min(Path("all").rglob("*.yaml")), "studio"))
        for number in range(6):
            save(Path(f"studio/footage/{planned.stem}_{number}.jpeg"), noise(0, (62, 80, 3)))
        sources = ("voc", "labelme", "coco", "yolo-pose", "lard")
        edit_params(footage={name: {"path": name} for name in sources})
    return folder


def command(*arguments):
    if (done := aerobust(*arguments)).exit_code:
        assert done.stderr.splitlines()[-1].startswith("error: ")
        raise InputError(done.stderr)


def project(*options):
    command(
        "project",
        "poses.csv",
        "--runways",
        "runways.json",
        "--earth",
        "wgs84",
        "--out",
        "o.csv",
        *options,
    )


def check_afresh():
    params.cache_clear()
    check_params()


READERS = {
    "flight/log.csv": lambda: stage("flights", "flight"),
    "xplane/Data.txt": lambda: stage("flights", "xplane"),
    "voc/labels/clip0_0.xml": lambda: stage("footage", "voc"),
    "labelme/a.json": lambda: stage("footage", "labelme"),
    "coco/**/*.json": lambda: stage("footage", "coco"),
    "yolo-pose/labels/**/*.txt": lambda: stage("footage", "yolo-pose"),
    "yolo-pose/*.yaml": lambda: stage("footage", "yolo-pose"),
    "lard/**/*.csv": lambda: stage("footage", "lard"),
    "studio/*.yaml": lambda: command("inspect", "studio"),
    "chips/a/*": lambda: command("inspect", "chips"),
    "apt.dat": lambda: command("inspect", "apt.dat"),
    "runways.csv": lambda: command("inspect", "runways.csv"),
    "runways.json": project,
    "poses.csv": project,
    "lens.yml": lambda: project("--calibration", "lens.yml"),
    "params.yaml": check_afresh,
}


def test_a_matrix_without_its_size_is_still_read_whole(files, tmp_path):
    (path := tmp_path / "lens.yml").write_text(
        (files / "lens.yml").read_text().replace("cols", "x")
    )
    assert read_calibration(path).matrix == ((180, 0, 80), (0, 180, 48), (0, 0, 1))


@pytest.mark.parametrize("pattern", READERS)
def test_a_mangled_file_is_read_or_refused(files, pattern):
    path, read = max(files.glob(pattern), key=lambda each: each.stat().st_size), READERS[pattern]
    good = path.read_bytes()
    plain = re.sub(rb"(?m)^#.*\n", b"", good)

    @settings(max_examples=EXAMPLES)
    @given(EDITS)
    def survives(edits):
        path.write_bytes(mangled(plain, edits))
        with suppress(InputError):
            read()

    with chdir(files):
        read()
        try:
            survives()
        finally:
            path.write_bytes(good)
