"""`aerobust project`, and through it the reading of tables."""

import cv2
import numpy as np
import pandas as pd
import pytest

from pipeline.cli.projection import CORNER_COLUMNS
from tests.helpers import aerobust
from tests.runway_files import AIRPORT, RUNWAY, flight


@pytest.fixture
def table(tmp_path):
    return flight(tmp_path).assign(
        airport=AIRPORT, runway=RUNWAY, fov_vertical_deg=33.5, width=2448, height=2048
    )


def run(folder, text, *options, runways="runways.json", earth="wgs84"):
    (folder / "in.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
    (folder / "out.csv").unlink(missing_ok=True)
    return aerobust(
        "project",
        folder / "in.csv",
        "--runways",
        folder / runways,
        "--earth",
        earth,
        "--out",
        folder / "out.csv",
        *options,
    )


def corners(folder, *arguments, **options):
    done = run(folder, *arguments, **options)
    assert done.exit_code == 0, done.output
    return pd.read_csv(folder / "out.csv")[CORNER_COLUMNS].to_numpy().reshape(-1, 4, 2)


@pytest.mark.parametrize(
    "save",
    [
        lambda t: "\ufeff" + t.to_csv(index=False, lineterminator="\r\n"),
        lambda t: t.to_csv(index=False, sep=";", decimal=","),
        lambda t: "sep=;\nMy poses\n\n" + t.to_csv(sep=";") + ";;;\n\n",
        lambda t: t[t.columns[::-1]].assign(note="a, b").to_csv(index=False, sep="\t"),
        lambda t: t.rename(columns=lambda name: f" {name.upper().replace('_', ' ')}").to_csv(
            index=False, quoting=1
        ),
        lambda t: t.assign(
            width="2,448", airport=AIRPORT.lower(), runway=RUNWAY.lstrip("0")
        ).to_csv(index=False),
        lambda t: t.to_csv(index=False).replace(",", ", ").replace(" -", " \u2212"),
        lambda t: t.assign(width="2.448", height="2\u00a0048").to_csv(sep=";", decimal=","),
        lambda t: t.assign(note="1,5").to_csv(),
        lambda t: t[:2].to_csv(index=False) + t[2:].to_csv(index=False),
    ],
)
def test_a_table_as_spreadsheets_save_it(tmp_path, table, save):
    np.testing.assert_array_equal(
        corners(tmp_path, save(table)), corners(tmp_path, table.to_csv(index=False))
    )


@pytest.mark.parametrize(
    ("save", "message"),
    [
        (lambda t: t.drop(columns="alt_m").to_csv(), "has no column alt_m"),
        (
            lambda t: t.assign(alt_m=[1, 2, "high", 4, 5]).to_csv(),
            "line 4, alt_m: 'high' is not a number",
        ),
        (
            lambda t: t.assign(yaw_deg=[1, None, 3, 4, 5]).to_csv(),
            "line 3, yaw_deg: '' should be a number",
        ),
        (lambda t: t.assign(alt_m="12,5").to_csv(), "is ambiguous"),
        (lambda t: t.assign(pitch_deg=87).to_csv(), "subtract 90"),
        (lambda t: t.assign(lat_deg=120).to_csv(), "not a latitude"),
        (lambda t: t.assign(width=0).to_csv(), "whole number of pixels"),
        (lambda t: t.assign(runway="77").to_csv(), "has no runway '77'"),
        (lambda t: t.assign(airport="X7-00O").to_csv(), "no airport is called"),
        (lambda t: t.to_csv().encode("utf-16"), "save it as UTF-8"),
        (lambda t: t.to_csv() + "1," * 30, "line 7"),
        (lambda t: "", "no header line"),
    ],
)
def test_a_faulty_table_is_named_and_nothing_is_written(tmp_path, table, save, message):
    done = run(tmp_path, save(table))
    assert (done.exit_code, len(done.output.splitlines())) == (1, 1)
    assert message in done.output
    assert not (tmp_path / "out.csv").exists()


def test_text_stays_text_and_hidden_corners_are_blank(tmp_path, table):
    table = table.assign(
        note=["=1+1", "-3.5", "007", "@x", "<b>"], yaw_deg=table["yaw_deg"] + [180, 0, 0, 0, 0]
    )
    assert (
        np.isnan(corners(tmp_path, table.to_csv(index=False))).all((1, 2)).tolist()
        == [True] + [False] * 4
    )
    assert list(pd.read_csv(tmp_path / "out.csv")["note"]) == ["'=1+1", "-3.5", "007", "'@x", "<b>"]
    assert corners(tmp_path, table[:0].to_csv(index=False)).shape == (0, 4, 2)


def test_an_opencv_calibration_file(tmp_path, table):
    focal = 1024 / np.tan(np.radians(33.5 / 2))
    storage = cv2.FileStorage(str(tmp_path / "lens.yml"), cv2.FILE_STORAGE_WRITE)
    storage.write("camera_matrix", np.array([[focal, 0, 1223.5], [0, focal, 1023.5], [0, 0, 1]]))
    storage.write("distortion_coefficients", np.zeros((1, 5)))
    storage.release()
    found = corners(
        tmp_path,
        table.drop(columns=["width", "height"]).to_csv(),
        "--calibration",
        tmp_path / "lens.yml",
    )
    np.testing.assert_allclose(found, corners(tmp_path, table.to_csv()), atol=2e-4)


@pytest.mark.parametrize(
    ("name", "prefix", "earth", "tolerance_px"),
    [
        ("oracle_poses", "", "sphere", 1.5),
        ("oracle_published_BIRK_01", "", "sphere", 1.5),
        ("oracle_poses", "sphere_", "sphere", 0.05),
        ("oracle_poses", "wgs84_", "wgs84", 0.05),
    ],
)
def test_corners_match_lards(tmp_path, real_data, name, prefix, earth, tolerance_px):
    oracle = pd.read_csv(real_data / "lard" / f"{name}.csv")
    text = oracle.assign(pitch_deg=oracle["pitch_lard_deg"] - 90).to_csv()
    found = corners(tmp_path, text, runways=real_data / "lard/runways_database.json", earth=earth)
    expected = (
        oracle[[f"{prefix}{axis}_{letter}" for letter in "ABCD" for axis in "xy"]]
        .to_numpy()
        .reshape(-1, 4, 2)
    )
    gaps = np.linalg.norm(found[:, :, None] - expected[:, None], axis=-1)
    print(f"{name} {prefix}: largest gap {gaps.min(1).max():.4f} px")
    assert gaps.min(1).max() <= tolerance_px
    if prefix:
        assert ["".join("LRRL"[corner] for corner in row) for row in gaps.argmin(1)] == list(
            oracle["sides_ABCD"]
        )
