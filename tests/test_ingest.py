import hashlib
import http.server
import json
import shutil
import tarfile
import threading
import unicodedata
import zipfile
from functools import partial
from pathlib import Path

import imagecodecs
import numpy as np
import pandas as pd
import pytest
import tifffile
from PIL import Image, ImageOps

from pipeline.ingest.decode import decode
from pipeline.store.errors import InputError
from pipeline.store.params import read_yaml
from pipeline.store.shards import read_images, read_index, shard_facts
from tests.helpers import aerobust, class_folders, edit_params, noise, save, stage

OUT = Path("data/ingest/mine")


def ingest(path, **source):
    edit_params(image_px=20, ingest={"mine": {"path": str(path), **source}})
    stage("ingest", "mine")
    return read_index(OUT).set_index("id")


def pixels_of(image_id):
    return read_images(OUT, [image_id])[0].transpose(1, 2, 0)


def chip(magnitude, target):
    rows, columns = magnitude.shape
    header = (
        "\n[PhoenixHeaderVer01.04]\nPhoenixHeaderLength= 00256\nnative_header_length= 0\n"
        f"NumberOfColumns= {columns}\nNumberOfRows= {rows}\nTargetType= "
        f"{target}\n[EndofPhoenixHeader]\n"
    )
    return (
        header.ljust(256).encode()
        + np.stack([magnitude, 0 * magnitude + 3]).astype(">f4").tobytes()
    )


def test_shards_hold_the_pixels_and_open_in_plain_pandas(workspace):
    ingest(class_folders(workspace / "photos"))
    assert (pixels_of("b/2.png") == noise(102)).all()
    table = pd.read_parquet(OUT)
    assert list(table["label"]) == ["a"] * 6 + ["b"] * 6
    assert table["image"][0].startswith(b"\x89PNG")


def test_many_shards_read_back_in_the_order_asked(workspace, monkeypatch):
    monkeypatch.setattr("pipeline.store.shards.IMAGES_PER_SHARD", 5)
    ingest(class_folders(workspace / "photos"))
    assert len(list(OUT.iterdir())) == 3
    assert (
        read_images(OUT, ["b/5.png", "a/0.png"]).transpose(0, 2, 3, 1) == [noise(105), noise(0)]
    ).all()


def test_odd_names_are_read_and_litter_is_passed_over(workspace):
    root = class_folders(workspace / "photos", ["a", "forêt dense"])
    save(root / "a" / "-x y.JPG", noise(50), format="JPEG")
    save(root / unicodedata.normalize("NFD", "forêt dense") / "mac.png", noise(51))
    for litter in [
        "Thumbs.db",
        "a/.DS_Store",
        "a/._0.png",
        "__MACOSX/a/0.png",
        "readme.txt",
        "a/notes.md",
    ]:
        (root / litter).parent.mkdir(exist_ok=True, parents=True)
        (root / litter).write_text("not an image")
    assert ingest(root)["label"].value_counts().to_dict() == {"a": 7, "forêt dense": 7}


@pytest.mark.parametrize(
    ("folders", "expected"),
    [
        (["train/a", "train/b", "test/b"], ["a train", "b train", "b test"]),
        (
            ["x/Train/a", "x/Train/b", "x/val/a", "x/TEST/b"],
            ["a train", "b train", "a validation", "b test"],
        ),
        (["train/a", "train/b", "val/a"], ["a train", "b train", "a test"]),
        (["a/train", "a/test", "b/train"], ["a train", "a test", "b train"]),
        (["train/17/a/s1", "train/17/b/s1", "test/15/a/s2"], ["a train", "b train", "a test"]),
        (["train", "car"], ["train nan", "car nan"]),
        (["cargo/bulk", "cargo/box", "tanker"], ["cargo nan", "cargo nan", "tanker nan"]),
    ],
)
def test_class_and_split_come_from_the_layout(workspace, folders, expected):
    index = ingest(class_folders(workspace / "photos", folders, count=1))
    found = index.loc[[f"{folder}/0.png" for folder in folders]]
    assert [f"{row.label} {row.split}" for row in found.itertuples()] == expected


def test_class_numbers_do_not_shift_when_the_test_split_lacks_a_class(workspace):
    from pipeline.stages.study import Study

    root = class_folders(workspace / "photos", ["train/a", "train/b", "train/c", "test/c"])
    (root / "test/a").mkdir()
    ingest(root)
    stage("split", "mine", 0)
    assert Study("mine", 0).images("test").labels.tolist() == [2] * 6


def test_a_test_class_that_was_never_trained_is_named(workspace):
    with pytest.raises(InputError, match="class 'B' has no training image"):
        ingest(class_folders(workspace / "photos", ["train/a", "train/b", "test/B"]))


@pytest.mark.parametrize(
    ("suffix", "write"),
    [
        (".tif", lambda path, x: tifffile.imwrite(path, x.astype(np.uint16))),
        (".tif", lambda path, x: tifffile.imwrite(path, x.astype(">u2"), compression="lzw")),
        (".tif", lambda path, x: tifffile.imwrite(path, (x / 1e5 - 30).astype(np.float32))),
        (".tif", lambda path, x: tifffile.imwrite(path, (x * 1j).astype(np.complex64))),
        (
            ".tif",
            lambda path, x: tifffile.imwrite(
                path,
                np.stack([x] * 3).astype(np.uint16),
                photometric="rgb",
                planarconfig="separate",
            ),
        ),
        (
            ".png",
            lambda path, x: path.write_bytes(
                imagecodecs.png_encode(np.dstack([x] * 3).astype(np.uint16))
            ),
        ),
        (".015", lambda path, x: path.write_bytes(chip(x / 1e3, path.parent.name))),
    ],
)
def test_deep_images_share_one_linear_scale(workspace, suffix, write):
    ramp = np.repeat(np.linspace(0, 1, 20)[None], 20, 0)
    for name, top in (("a", 1000), ("b", 4000)):
        (workspace / "deep" / name).mkdir(parents=True)
        write(workspace / "deep" / name / f"x{suffix}", ramp * top)
    ingest("deep")
    np.testing.assert_allclose(pixels_of(f"a/x{suffix}")[..., 0], ramp * 255 / 4, atol=1)
    np.testing.assert_allclose(pixels_of(f"b/x{suffix}")[..., 0], ramp * 255, atol=1)


def test_no_data_and_a_hot_pixel_do_not_set_the_scale(workspace):
    image = np.repeat(np.linspace(0, 1, 64, dtype=np.float32)[None], 64, 0)
    image[:8, :8], image[9, 0], image[10, 0] = -9999, np.nan, 1e9
    for name in "ab":
        (workspace / "deep" / name).mkdir(parents=True)
        tifffile.imwrite(f"deep/{name}/x.tif", image, extratags=[(42113, "s", 0, "-9999")])
    ingest("deep")
    assert shard_facts(OUT)["fit"]["ranges"] == {"float": [0, 1]}


def test_grey_palette_and_rgba_join_rgb(workspace):
    root, colour = class_folders(workspace / "photos"), Image.fromarray(noise(7))
    forms = {"L": colour.convert("L"), "P": colour.quantize(16), "RGBA": colour.convert("RGBA")}
    for mode, image in forms.items():
        save(root / "a" / f"{mode}.png", image)
    ingest(root)
    for mode, image in forms.items():
        assert (pixels_of(f"a/{mode}.png") == np.asarray(image.convert("RGB"))).all()


@pytest.mark.parametrize("orientation", range(1, 9))
def test_exif_rotation_is_applied_at_every_depth(tmp_path, orientation):
    stored, exif = noise(0, (4, 6)), Image.Exif()
    exif[0x0112] = orientation
    path = save(tmp_path / "x.png", stored, exif=exif)
    expected = np.asarray(ImageOps.exif_transpose(Image.open(path)))
    for name, dtype in (("8.tif", np.uint8), ("16.tif", np.uint16)):
        tifffile.imwrite(
            tmp_path / name, stored.astype(dtype), extratags=[(0x0112, "H", 1, orientation)]
        )
    for name in ("x.png", "8.tif", "16.tif"):
        assert np.array_equal(decode(tmp_path / name, name).pixels[..., 0], expected)


def test_sizes_that_give_the_class_away_are_cropped_by_default(workspace, capsys):
    for name, side in (("a", 20), ("b", 30)):
        for i in range(12):
            save(workspace / "chips" / name / f"{i}.png", noise(side + 50 * i, (side, side, 3)))
    ingest("chips")
    assert (pixels_of("b/0.png") == noise(30, (30, 30, 3))[5:25, 5:25]).all()
    ingest("chips", fit="resize")
    assert "resizing can pass that to the model" in capsys.readouterr().err


def test_sizes_that_say_nothing_are_resized_quietly(workspace):
    for i in range(24):
        save(workspace / "photos" / "ab"[i % 2] / f"{i}.png", noise(i, (21 + i, 33, 3)))
    ingest("photos")
    assert (shard_facts(OUT)["fit"]["crop_px"], shard_facts(OUT)["notes"]) == (None, [])


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".tif"])
@pytest.mark.parametrize("share", [0, 0.6])
def test_a_damaged_image_is_named_or_counted(workspace, suffix, share):
    root = class_folders(workspace / "photos")
    path = save(root / "b" / f"cut{suffix}", noise(9, (64, 64, 3)))
    path.write_bytes(path.read_bytes()[: int(share * path.stat().st_size)])
    with pytest.raises(InputError, match=f"ingest.mine: b/cut{suffix}"):
        ingest(root)
    assert not OUT.exists()
    shown = aerobust("inspect", root, "--json")
    assert shown.exit_code == 1
    assert f"b/cut{suffix}" in json.loads(shown.stdout)["problems"][0]
    assert len(ingest(root, skip_unreadable=True)) == 12
    assert shard_facts(OUT)["skipped"] == 1


def test_an_oversized_image_is_refused_unread(tmp_path):
    Image.new("1", (9000, 9000)).save(tmp_path / "huge.png")
    with pytest.raises(InputError, match="over the limit"):
        decode(tmp_path / "huge.png", "huge.png")


@pytest.mark.parametrize("kind", ["zip", "gztar"])
def test_an_archive_gives_what_its_folder_does(workspace, kind):
    class_folders(workspace / "all" / "Set" / "Images")
    save(workspace / "all" / "Set" / "preview.png", noise(77))
    ingest("all")
    expected = pd.read_parquet(OUT)
    ingest(shutil.make_archive("packed", kind, "all"))
    pd.testing.assert_frame_equal(pd.read_parquet(OUT), expected)
    assert set(expected["label"]) == {"a", "b"}


@pytest.mark.parametrize("member", ["../out.png", "a/../../out.png", "..\\out.png", "/out.png"])
def test_a_member_that_points_outside_is_refused(workspace, member):
    with zipfile.ZipFile("bad.zip", "w") as archive:
        archive.writestr(member, b"x")
    with pytest.raises(InputError, match="points outside"):
        ingest("bad.zip")


def test_links_and_cut_archives_are_refused(workspace):
    root = class_folders(workspace / "photos")
    whole = Path(shutil.make_archive("whole", "zip", root)).read_bytes()
    Path("cut.zip").write_bytes(whole[: len(whole) // 2])
    with pytest.raises(InputError, match="nor a whole zip"):
        ingest("cut.zip")
    (root / "c").symlink_to(root / "a")
    with tarfile.open("linked.tar", "w") as archive:
        archive.add(root, "photos")
    for source in (root, "linked.tar"):
        with pytest.raises(InputError, match="is a link"):
            ingest(source)


def test_groups_and_copies_stay_in_one_split(workspace):
    for flight in range(12):
        for frame in range(4):
            save(
                workspace / "photos" / "ab"[frame % 2] / f"f{flight}_{frame}.png",
                noise(10 * flight + frame),
            )
    shutil.copy("photos/a/f0_0.png", "photos/a/f1_9.png")
    assert ingest("photos", group=r"(f\d+)_")["group"].nunique() == 11
    stage("split", "mine", 3)
    table = pd.read_parquet("data/split/mine/3.parquet")
    assert set(table["split"]) == {"train", "validation", "test"}
    assert table.groupby("group")["split"].nunique().max() == 1
    with pytest.raises(InputError, match="finds nothing in a/f0_0"):
        ingest("photos", group="sortie")


def test_a_training_copy_of_a_test_image_is_left_out(workspace):
    root = class_folders(workspace / "photos", ["train/a", "train/b", "test/a"])
    shutil.copy(root / "test/a/0.png", root / "train/a/copy.png")
    ingest(root)
    stage("split", "mine", 0)
    table = pd.read_parquet("data/split/mine/0.parquet")
    assert list(table.loc[table["split"] == "unused", "id"]) == ["train/a/copy.png"]


def test_inspect_lists_a_usable_source_and_refuses_others(tmp_path):
    shown = aerobust("inspect", class_folders(tmp_path / "photos"), "--json")
    assert shown.exit_code == 0
    assert json.loads(shown.stdout) == {
        "format": "class folders",
        "images": 12,
        "classes": {"a": 6, "b": 6},
        "section": "ingest",
        "splits": {},
        "subsets": {},
        "problems": [],
    }
    for path, cause in (
        (tmp_path / "photos/a", "one folder per class"),
        (tmp_path / "x", "does not exist"),
    ):
        shown = aerobust("inspect", path)
        assert shown.exit_code == 1
        assert cause in shown.output


@pytest.fixture
def server(tmp_path):
    handler = partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as httpd:
        threading.Thread(target=httpd.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{httpd.server_port}"
        httpd.shutdown()


def test_the_ucm_profile_downloads_verifies_and_ingests(workspace, server):
    for number, name in enumerate(["beach", "river"]):
        save(workspace / f"site/UCMerced_LandUse/Images/{name}/{name}00.tif", noise(number))
    digest = hashlib.sha256(
        Path(shutil.make_archive("ucm", "zip", "site")).read_bytes()
    ).hexdigest()
    assert aerobust("profile", "ucm").exit_code == 0
    published = read_yaml(Path("params.yaml"))["download"]["ucm"]["sha256"]
    for file, sha256, message in (
        ("ucm.zip", published, f"sha256 is {digest}"),
        ("gone.zip", digest, "404"),
    ):
        edit_params(download={"ucm": {"url": f"{server}/{file}", "sha256": sha256}})
        with pytest.raises(InputError, match=f"download.ucm: .*{message}"):
            stage("download", "ucm")
        assert not list(Path("data/download").iterdir())
    edit_params(download={"ucm": {"url": f"{server}/ucm.zip", "sha256": digest}})
    for arguments in (["check"], ["download", "ucm"], ["ingest", "ucm"]):
        stage(*arguments)
    assert shard_facts(Path("data/ingest/ucm"))["classes"] == ["beach", "river"]


@pytest.mark.parametrize(
    ("folder", "images", "classes", "leaks"),
    [("ucm", 2100, 21, False), ("mstar", 5171, 10, True), ("mstar-raw", 2, 2, False)],
)
def test_real_sources(real_data, folder, images, classes, leaks):
    shown = aerobust("inspect", real_data / folder, "--json")
    found = json.loads(shown.stdout)
    assert (shown.exit_code, found["images"], len(found["classes"])) == (0, images, classes)
    assert any("size alone" in problem for problem in found["problems"]) == leaks
