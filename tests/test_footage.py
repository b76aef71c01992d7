"""Labelled runway frames: in from other tools, and out to them."""

import io
import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from pycocotools.coco import COCO

from pipeline.geometry.fictional import fictional_airports
from pipeline.geometry.scenario import Poses, plan
from pipeline.ingest.runways import lard
from pipeline.ingest.runways.listing import Source
from pipeline.render.landing.batches import batches, render_batch
from pipeline.render.landing.shot import Conditions
from pipeline.render.landing.tiles import KINDS, TILE_SHAPE
from pipeline.report.frame_sets import FrameSet, measure, result_rows
from pipeline.stages.ground import write_tiles
from pipeline.store.errors import InputError
from pipeline.store.frames import Frame, read_frames, read_labels, write_frames
from tests.helpers import aerobust, noise, save
from tests.runway_files import corners_of, ingested, voc, voc_frames

QUAD = np.array([[38, 40], [44, 40], [56, 70], [22, 70.0]])


@pytest.fixture(scope="module")
def rendered(tmp_path_factory):
    folder = tmp_path_factory.mktemp("rendered")
    write_tiles(folder / "tiles", [(kind, np.zeros((*TILE_SHAPE, 4), np.uint8)) for kind in KINDS])
    planned = plan(
        fictional_airports(3, 7),
        Poses(per_runway=12, camera={"width": 320, "height": 192, "fov_horizontal_deg": [20, 70]}),
    )
    frames = [
        frame
        for batch in batches(planned, Conditions(cockpit=0), folder / "tiles", 0)
        for frame in render_batch(batch)
    ]
    splits = dict(zip(planned.runways.by_airport, ["train", "validation", "test"], strict=True))
    write_frames(
        folder,
        (Frame(**vars(frame) | {"split": splits[frame.airport]}) for frame in frames),
        {"origin": "rendered"},
    )
    return folder


@pytest.mark.parametrize("kind", ["yolo", "yolo-pose", "yolo-mask", "coco", "lard", "lard-v2"])
def test_export_then_ingest_gives_the_same_labels(workspace, rendered, kind):
    assert aerobust("export", rendered, "--format", kind, "--out", "out").exit_code == 0
    back = {Path(frame.id).stem: frame for frame in ingested("footage", "out")}
    outside = 0
    for frame in read_frames(rendered):
        objects = [
            found for found in frame.objects if found["label"] == "runway" or "lard" not in kind
        ][: 1 if kind == "lard" else None]
        if "lard" in kind and any(np.isnan(found["corners"]).any() for found in objects):
            continue
        again = back.pop(frame.id)
        assert (again.image, again.split) == (frame.image, frame.split)
        assert [found["label"] for found in again.objects] == [found["label"] for found in objects]
        for found, same in zip(objects, again.objects, strict=True):
            np.testing.assert_allclose(same["box"], found["box"], atol=1e-3)
            if found["label"] == "runway" and kind != "yolo":
                corners = np.reshape(found["corners"], (4, 2))
                inside = ((corners >= 0) & (corners <= (320, 192))).all(1, keepdims=True)
                outside += not inside.all()
                if kind == "yolo-mask" and not inside.all():
                    # Where the picture's edge cuts the outline is no corner.
                    read = np.reshape(same["corners"] or [], (-1, 2))
                    assert all(
                        np.isnan(xy[0]) or abs(corners - xy).sum(1).min() < 1e-3 for xy in read
                    )
                else:
                    expected = np.where(inside | (kind != "yolo-pose"), corners, np.nan)
                    np.testing.assert_allclose(
                        np.reshape(same["corners"] or [np.nan] * 8, (4, 2)), expected, atol=1e-3
                    )
        if "lard" in kind and objects and objects[0]["runway"] == frame.runway:
            np.testing.assert_allclose(
                np.delete(again.path, 3), np.delete(frame.path, 3), atol=1e-6
            )
    assert not back
    assert outside or kind == "yolo"


def test_exports_open_in_their_own_tools_and_overwrite_nothing(workspace, rendered, monkeypatch):
    for name, value in {
        "YOLO_OFFLINE": "true",
        "YOLO_AUTOINSTALL": "false",
        "YOLO_CONFIG_DIR": str(workspace),
    }.items():
        monkeypatch.setenv(name, value)
    from ultralytics.data.utils import verify_image_label

    tested = [frame for frame in read_frames(rendered) if frame.split == "test"]
    aerobust("export", rendered, "--format", "coco", "--out", "coco")
    coco = COCO("coco/test.json")
    assert len(coco.anns) == sum(len(frame.objects) for frame in tested)
    largest = max(coco.anns.values(), key=lambda annotation: annotation["area"])
    assert coco.annToMask(largest).sum() == pytest.approx(largest["area"], rel=0.05)

    aerobust("export", rendered, "--format", "yolo-pose", "--out", "yolo")
    for frame in tested:
        files = f"yolo/images/test/{frame.id}.jpg", f"yolo/labels/test/{frame.id}.txt"
        assert len(verify_image_label((*files, "", True, 4, 4, 3, False))[1]) == len(frame.objects)
    assert (
        "is not empty" in aerobust("export", rendered, "--format", "coco", "--out", "yolo").output
    )


def lard_table(folder):
    rows = []
    for number, origin in enumerate(
        ["LARD_train_X", "LARD_train_X", "REAL_Nominal", "REAL_Edge_Cases"]
    ):
        save(
            folder / f"images/-{number}.png",
            np.repeat(np.arange(100, dtype=np.uint8)[:, None], 80, 1),
        )
        corners = QUAD[[1, 0, 2, 3]] if number else QUAD[[3, 1, 0, 2]]
        real = "REAL" in origin
        rows.append(
            {
                "image": f"images/-{number}.png",
                "height": 100,
                "width": 80,
                "type": "real" if real else "earth_studio",
                "original_dataset": origin,
            }
            | {
                "airport": f"AP{number}",
                "runway": "01",
                "time": "2020-08-01 15:22:00",
                "along_track_distance": None if real else 1.25,
                "watermark_height": None if real else 10.0,
            }
            | dict(
                zip(
                    [f"{axis}_{letter}" for letter in "ABCD" for axis in "xy"],
                    corners.ravel(),
                    strict=True,
                )
            )
        )
    table = pd.DataFrame(rows)
    table.to_csv(folder / "labels.csv", sep=";", index=False)
    return table


def test_lard_is_cropped_ordered_and_keeps_its_subsets_apart(workspace):
    lard_table(workspace / "lard")
    shutil.copy("lard/labels.csv", "lard/again.csv")
    frames = ingested("footage", "lard")
    assert [(frame.height, frame.subset) for frame in frames] == [(80, "earth_studio")] * 2 + [
        (100, "real_nominal"),
        (100, "real_edge"),
    ]
    assert np.asarray(Image.open(io.BytesIO(frames[0].image)))[
        [0, -1], 0
    ].tolist() == pytest.approx([10, 89], abs=1)
    for frame in frames:
        np.testing.assert_array_equal(corners_of(frame), QUAD - (0, (100 - frame.height) / 2))
    rows = pd.DataFrame(
        result_rows(FrameSet("mine", {}, measure(read_labels(Path("data/frames/mine"))), []))
    )
    assert set(rows.query("split == 'test'")["condition"]) == {"real_nominal", "real_edge"}
    assert set(rows.query("metric == 'median_fill_ratio'")["value"].round(6)) == {round(20 / 34, 6)}


def test_a_resaved_lard_table_is_the_same_data_set(workspace):
    table = lard_table(workspace / "lard")
    expected = repr(ingested("footage", "lard"))
    resaved = table.assign(
        image=table["image"].str.replace("/", "\\"), runway=1, time="01/08/2020 15:22", note="x"
    )
    resaved[resaved.columns[::-1]].to_csv(
        "lard/labels.csv", encoding="utf-8-sig", lineterminator="\r\n"
    )
    assert repr(ingested("footage", "lard")) == expected


def test_a_missing_picture_is_named_or_skipped(workspace):
    lard_table(workspace / "lard")
    Path("lard/images/-1.png").unlink()
    with pytest.raises(InputError, match=r"images/-1\.png: the picture is missing"):
        ingested("footage", "lard")
    assert not Path("data/frames/mine").exists()
    shown = aerobust("inspect", "lard/labels.csv", "--json")
    assert (shown.exit_code, json.loads(shown.stdout)["images"]) == (1, 4)
    assert len(ingested("footage", "lard", skip_unreadable=True)) == 3
    with pytest.raises(InputError, match="name the folder"):
        ingested("footage", "lard/labels.csv")


def test_labelme_with_no_runway_several_and_one_cut_by_the_edge(workspace):
    shapes = {
        "a": [],
        "b": [QUAD[[2, 0, 1, 3]], QUAD + np.array([30, 0])],
        "c": [[corner] for corner in QUAD[::-1]],
    }
    for name, outlines in shapes.items():
        save(workspace / f"set/{name}.png", noise(0, (100, 80, 3)))
        content = {
            "imagePath": "..\\old.png",
            "shapes": [{"label": "piste", "points": np.asarray(p).tolist()} for p in outlines],
        }
        (workspace / f"set/{name}.json").write_text(json.dumps(content))
    empty, two, clicked = ingested("footage", "set")
    assert empty.objects == []
    assert corners_of(two).tolist() == corners_of(clicked).tolist() == QUAD.tolist()
    assert (two.objects[1]["corners"][4], two.objects[1]["box"]) == (86, [52, 40, 80, 70])


def test_voc_with_its_own_classes_and_split_lists(workspace, capsys):
    voc_frames(workspace / "voc")
    Path("voc/test.txt").write_text("clip3_0\r\nclip3_1\r\n")
    frames = ingested("footage", "voc")
    assert "8 boxes of class 'entrance' are left out" in capsys.readouterr().err
    assert frames[0].objects[0]["box"] == [10, 20, 30.5, 40]
    assert frames[0].labelled == ["runway"]
    splits = {(frame.group, frame.split) for frame in frames}
    assert (len(splits), {split for _, split in splits}, ("clip3", "test") in splits) == (
        4,
        {"train", "validation", "test"},
        True,
    )
    assert ingested("footage", "voc", classes={"entrance": "marker"})[0].labelled == [
        "runway",
        "marker",
    ]
    assert "needs corners" in aerobust("export", "mine", "--format", "lard", "--out", "out").output


def test_a_missing_frame_is_not_taken_from_another_video(workspace):
    for video in "ab":
        for number in range(2):
            save(workspace / f"set/{video}/{number}.png", noise(0))
            voc(workspace / f"set/{video}/{number}.xml", (20, 20), [("runway", (1, 2, 9, 9))])
    Path("set/a/1.png").unlink()
    assert [frame.id for frame in ingested("footage", "set", skip_unreadable=True)] == [
        "a/0.png",
        "b/0.png",
        "b/1.png",
    ]


@pytest.mark.parametrize("kind", ["coco", "yolo-mask"])
def test_a_box_written_as_a_polygon_gives_no_corners(workspace, kind):
    ingested("footage", voc_frames(workspace / "voc"))
    aerobust("export", "mine", "--format", kind, "--out", "out")
    assert {frame.objects[0]["corners"] for frame in ingested("footage", "out")} == {None}


@pytest.mark.parametrize("orientation", [5, 6, 7, 8])
@pytest.mark.parametrize("labelled", ["upright", "as stored", "at twice the size"])
def test_labels_follow_an_exif_rotation(workspace, orientation, labelled):
    from PIL import ImageOps

    stored, exif = np.zeros((40, 80), np.uint8), Image.Exif()
    stored[5:15, 10:40], exif[0x0112] = 255, orientation
    upright = ImageOps.exif_transpose(Image.open(save(workspace / "set/x.png", stored, exif=exif)))
    size, box = {
        "upright": (upright.size, upright.getbbox()),
        "as stored": ((80, 40), (10, 5, 40, 15)),
        "at twice the size": ((80, 160), 2 * np.array(upright.getbbox())),
    }[labelled]
    voc(workspace / "set/x.xml", size, [("runway", box)])
    (frame,) = ingested("footage", "set")
    assert frame.objects[0]["box"] == pytest.approx(
        Image.open(io.BytesIO(frame.image)).point(lambda v: v > 128).getbbox()
    )


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("x.txt", "0 40 50 10 10", "not in shares"),
        ("x.xml", "<annotation><object>", "x.xml cannot be read as Pascal VOC"),
        (
            "x.xml",
            "<annotation><size><width>9</width><height>90</height></size><object><name>a</name><bndbox><xmin>1</xmin><ymin>1</ymin><xmax>2</xmax><ymax>2</ymax></bndbox></object></annotation>",
            "its labels are for 9 x 90",
        ),
        ("x.json", '{"annotations": [], "images": []}', "it has no 'categories'"),
        ("x.json", '{"shapes": [{"points": [[1, 2]]}]}', "too few points"),
        ("notes.txt", "hello", "has no LARD, COCO"),
    ],
)
def test_faulty_labels_are_named(workspace, name, text, message):
    save(workspace / "set/x.png", noise(0))
    (workspace / "set" / name).write_text(text)
    with pytest.raises(InputError, match=message):
        ingested("footage", "set")


def test_real_cockpit_and_lard_frames(workspace, real_data):
    frames = ingested("footage", real_data / "cockpit")
    assert pd.Series([frame.split for frame in frames]).value_counts().to_dict() == {
        "train": 681,
        "validation": 147,
        "test": 147,
    }
    assert len({(frame.group, frame.split) for frame in frames}) == 53
    assert sorted(frame.subset for frame in ingested("footage", real_data / "lard/real")) == [
        "real_edge",
        "real_nominal",
        "real_nominal",
    ]


def test_published_lard_rows_get_their_true_sides(tmp_path, real_data):
    """Sides and the lateral angle's sign, from pictures alone, against the known poses."""
    from pipeline.geometry.cone import paths_from_poses
    from pipeline.geometry.earth import ecef_from_geodetic
    from pipeline.geometry.projection import project
    from pipeline.geometry.runways import runway_frame
    from pipeline.ingest.runways.databases import read_runways

    table = real_data / "lard/lard_v1_published_rows.csv"
    frames = {
        Path(item.frame.id).stem: item.frame
        for item in lard.read(Source(table.parent, only=table)).items
    }
    assert len(frames) == 647
    oracle, runways = (
        pd.read_csv(real_data / "lard/oracle_published_BIRK_01.csv"),
        read_runways(real_data / "lard/runways_database.json"),
    )
    poses, corners = (
        oracle.iloc[:, 3:9].to_numpy() - (0, 0, 0, 0, 90, 0),
        runways.corners[runways.rows([("BIRK", 1)] * len(oracle))],
    )
    truth = project(
        poses,
        ecef_from_geodetic(corners, "sphere"),
        "sphere",
        oracle[["width", "height"]].to_numpy(),
        oracle["fov_vertical_deg"].to_numpy(),
    )
    read = [frames[f"BIRK_01_500_{number:03}"] for number in oracle["frame"]]
    np.testing.assert_allclose([corners_of(frame) for frame in read], truth, atol=1.01)
    true_paths = paths_from_poses(poses, runway_frame(corners, "sphere"), "sphere")
    np.testing.assert_allclose([frame.path[2] for frame in read], true_paths[:, 2], atol=0.15)
