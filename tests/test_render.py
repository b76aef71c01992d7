import io
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from pipeline.geometry.cone import positions_from_paths
from pipeline.geometry.fictional import fictional_airports
from pipeline.geometry.projection import POSE_COLUMNS
from pipeline.geometry.scenario import Poses, plan
from pipeline.ingest.runways.labelling import Labeller
from pipeline.render.landing import markings
from pipeline.render.landing.batches import batches, read_tiles, render, render_batch, site_of
from pipeline.render.landing.pavement import glyph
from pipeline.render.landing.shot import Conditions
from pipeline.render.landing.tiles import KINDS, PHOTOS, TILE_SHAPE
from pipeline.render.landing.view import View
from pipeline.stages.ground import write_tiles
from pipeline.store.errors import InputError
from pipeline.store.frames import decode_depth
from pipeline.store.work import shared_processes
from tests.helpers import edit_params, save, stage

PLAIN = {"cockpit": 0, "camera_effects": 0}
LENSES = [
    {"fov_horizontal_deg": 40},
    {"matrix": [[600, 0, 330], [0, 604, 185], [0, 0, 1]], "distortion": [-0.3, 0.1, 0.002, 0.001]},
]


@pytest.fixture(scope="module")
def tiles(tmp_path_factory):
    """Flat green ground, against which pavement and paint are easy to measure."""
    folder = tmp_path_factory.mktemp("ground") / "tiles"
    write_tiles(
        folder, [(kind, np.full((*TILE_SHAPE, 4), (20, 120, 20, 0), np.uint8)) for kind in KINDS]
    )
    return folder


def scenario(seed=0, count=1, **settings):
    runways = fictional_airports(1, seed)
    return plan(
        runways,
        Poses(airports=["/".join(runways.keys[0])], per_runway=count, seed=seed, **settings),
    )


def fixed(distance_nm, vertical_deg=3, roll_deg=0, pitch_deg=-4):
    values = {
        "distance_nm": distance_nm,
        "vertical_deg": vertical_deg,
        "roll_deg": roll_deg,
        "pitch_deg": pitch_deg,
    }
    return {
        key: [value, value] for key, value in (values | {"lateral_deg": 0, "crab_deg": 0}).items()
    }


def shots(planned, tiles, **conditions):
    return render_batch(next(batches(planned, Conditions(**PLAIN | conditions), tiles, 0)))


def pixels(encoded):
    return np.asarray(Image.open(io.BytesIO(encoded)), float)


@settings(max_examples=12)
@given(st.integers(0, 999), st.sampled_from(LENSES), st.sampled_from(["sphere", "wgs84"]))
def test_labels_lie_on_the_painted_pixels(tiles, seed, lens, earth):
    """The drawn runway covers its labelled outline, to a fraction of a pixel."""
    planned = scenario(
        seed,
        camera=lens,
        earth=earth,
        cone={"distance_nm": [0.2, 1.5], "crab_deg": [-6, 6], "pitch_deg": [-7, -2]},
    )
    (frame,) = shots(planned, tiles)
    batch = next(batches(planned, Conditions(), tiles, 0))
    site, camera = site_of(batch.place), batch.cameras[0]
    texture, (length, width) = site.strips[0].texture, site.strips[0].size_m
    x, y = (
        origin + texel * (np.arange(count) + 0.5)
        for origin, texel, count in zip(
            texture.origin_m, texture.texel_m, texture.pixels.shape, strict=False
        )
    )
    between_corners = np.outer((x > 0) & (x < length), abs(y) < width / 2)
    view = View(camera, *site.camera_at(batch.poses[0]))
    canvas = np.zeros((view.canvas.height, view.canvas.width, 3), np.uint8)
    view.lay(
        canvas,
        replace(
            texture, pixels=np.dstack([between_corners] * 4).astype(np.uint8) * 255, _levels={}
        ),
        samples=4,
    )
    drawn = view.photograph(canvas)[..., 0] / 255

    # The label comes from the labeller that simulator frames get, which knows nothing of the
    # renderer.
    expected = Labeller(planned.runways, earth).label(frame).objects[0]
    np.testing.assert_allclose(frame.objects[0]["corners"], expected["corners"], atol=0.05)
    rays = camera.rays(np.reshape(expected["corners"], (4, 2)))
    outline = camera.pixels(
        2 * np.linspace(rays, np.roll(rays, -1, 0), 20, endpoint=False, axis=1).reshape(-1, 3)
    )
    labelled, drawn = cv2.moments((outline - 0.5).astype(np.float32)), cv2.moments(drawn)
    assert drawn["m00"] == pytest.approx(labelled["m00"], rel=0.03)
    for moment in ("m10", "m01"):
        assert drawn[moment] / drawn["m00"] == pytest.approx(
            labelled[moment] / labelled["m00"], abs=0.25
        )


@pytest.mark.parametrize("seed", range(4))
def test_markings_are_brighter_inside_their_boxes_than_beside_them(tiles, seed):
    camera = {"width": 1280, "height": 768, "fov_horizontal_deg": 30}
    (frame,) = shots(scenario(seed, camera=camera, cone=fixed(0.12, 12, pitch_deg=-18)), tiles)
    grey, checked = pixels(frame.image).mean(2), set()
    for found in frame.objects:
        x0, y0, x1, y1 = np.round(found["box"]).astype(int)
        if (
            found["label"] != "runway"
            and found["runway"] == frame.runway
            and min(x1 - x0, y1 - y0) >= 4
            and y0 > 6
        ):
            assert (
                np.percentile(grey[y0:y1, x0:x1], 85)
                > np.percentile(grey[y0 - 5 : y0 - 2, x0:x1], 85) + 10
            )
            checked.add(found["label"])
    assert checked == {"marker", "centerline", "number"}


@pytest.mark.parametrize("seed", [s for s in range(9) if fictional_airports(1, s).keys[0][1] > "1"])
def test_the_designator_reads_the_right_way_round(tiles, seed):
    camera = {"width": 1280, "height": 768, "fov_horizontal_deg": 12}
    planned = scenario(seed, camera=camera, cone=fixed(0.1, 25, pitch_deg=-43))
    (frame,) = shots(planned, tiles)
    box = next(found["box"] for found in frame.objects if found["label"] == "number")
    x0, y0, x1, y1 = np.round(box).astype(int)
    digits = pixels(frame.image).mean(2)[y0:y1, x0:x1]
    digits = digits[: round(0.4 * len(digits))] if len(frame.runway) > 2 else digits
    side = round(digits.shape[1] / 2.75)

    def read(picture):
        seen = cv2.resize(picture, (80, 240)).ravel()
        return max("0123456789", key=lambda digit: np.corrcoef(seen, glyph(digit).ravel())[0, 1])

    assert read(digits[:, :side]) + read(digits[:, -side:]) == frame.runway[:2]


@given(st.floats(300, 5000), st.floats(10, 80), st.sampled_from(["faa", "icao"]))
def test_paint_stays_on_the_runway_and_labelled_marks_never_overlap(length, width, standard):
    marks = markings.layout("09L", length, width, standard)
    near, far, right, left = np.array([mark.outline for mark in marks if mark.label]).T
    assert near.min() >= 0 <= length - far.max()
    assert -right.min() <= width / 2 >= left.max()
    overlaps = (
        (near[:, None] < far)
        & (far[:, None] > near)
        & (right[:, None] < left)
        & (left[:, None] > right)
    )
    assert overlaps.sum() == len(near)


@pytest.mark.parametrize(("width", "stripes"), [(18, 4), (23, 6), (30, 8), (45, 12), (60, 16)])
def test_threshold_stripes_give_the_width(width, stripes):
    marks = markings.layout("09", 3000, width, "icao")
    assert sum(len(mark.boxes) for mark in marks if mark.outline[0] == 6) == stripes


def test_depth_is_the_range_to_the_threshold(tiles):
    for frame in shots(
        scenario(
            count=4, cone={"distance_nm": [0.3, 2], "pitch_deg": [-6, -3], "crab_deg": [-5, 5]}
        ),
        tiles,
    ):
        x, y = np.reshape(frame.objects[0]["corners"], (4, 2))[2:].mean(0)
        depth = decode_depth(frame.depth)
        found = cv2.getRectSubPix(depth, (1, 1), (x / 2 - 0.5, y / 2 - 0.5)).item()
        assert found == pytest.approx(
            np.linalg.norm(positions_from_paths(np.array([frame.path]))), rel=0.005
        )
        assert depth.max() > 1e5


def test_fog_follows_koschmieders_law_and_pairs_with_the_clear_frame(tiles):
    planned = scenario(cone=fixed(0.5))
    (clear,), (foggy,) = (
        shots(planned, tiles, weather={name: 1}, strength=[0.4, 0.4]) for name in ("clear", "fog")
    )
    assert (foggy.clear_image, foggy.objects[0], clear.clear_image) == (
        clear.image,
        clear.objects[0],
        None,
    )
    depth = cv2.resize(decode_depth(foggy.depth), (640, 384))
    before, after = (pixels(frame.image).mean(2) for frame in (clear, foggy))
    air, extinction = after[:20].mean(), 3 / foggy.visibility_m - 3 / clear.visibility_m
    for near_m in (400, 800, 1600):
        ring = (depth > near_m) & (depth < 1.1 * near_m)
        transmission = (air - after[ring].mean()) / (air - 0.9 * before[ring].mean())
        assert -np.log(transmission) / (1.05 * near_m) == pytest.approx(extinction, rel=0.25)


@pytest.mark.parametrize("name", ["fog", "haze", "smoke", "rain", "snow", "fog+rain"])
def test_stronger_weather_hides_more(tiles, name):
    planned = scenario(cone=fixed(1))
    frames = [shots(planned, tiles, weather={name: 1}, strength=[s, s])[0] for s in (0.1, 0.5, 0.9)]
    changes = [abs(pixels(frame.image) - pixels(frame.clear_image)).mean() for frame in frames]
    assert changes == sorted(changes)
    assert frames[0].visibility_m > frames[1].visibility_m > frames[2].visibility_m


@pytest.mark.parametrize(("vertical_deg", "whites"), [(2, 0), (3.05, 2), (4.5, 4)])
def test_the_papi_tells_the_glide_path_and_the_threshold_is_green(tiles, vertical_deg, whites):
    planned = scenario(
        camera={"fov_horizontal_deg": 6}, cone=fixed(1.5, vertical_deg, pitch_deg=-vertical_deg)
    )
    (frame,) = shots(planned, tiles, light={"night": 1})
    batch = next(batches(planned, Conditions(), tiles, 0))
    site, picture = site_of(batch.place), pixels(frame.image)
    view = View(batch.cameras[0], *site.camera_at(batch.poses[0]))

    def glow(x, y):
        return picture[round(y) - 5 : round(y) + 5, round(x) - 5 : round(x) + 5].mean((0, 1))

    units = [glow(*place) for place in view.camera.pixels(view.in_camera_frame(site.papi))]
    assert [green > 0.75 * red for red, green, _ in units] == [False] * (4 - whites) + [
        True
    ] * whites
    assert glow(*np.reshape(frame.objects[0]["corners"], (4, 2))[2]).argmax() == 1


def test_every_runway_in_view_is_labelled(tiles):
    seed = next(seed for seed in range(50) if fictional_airports(1, seed).keys[0][1].endswith("L"))
    (frame,) = shots(scenario(seed, camera={"fov_horizontal_deg": 70}, cone=fixed(2)), tiles)
    left, right = (found for found in frame.objects if found["label"] == "runway")
    assert (left["runway"][2], right["runway"][2]) == ("L", "R")
    assert left["box"][2] < right["box"][0]


def test_frames_do_not_depend_on_workers_or_batches(tiles, monkeypatch):
    planned = plan(
        fictional_airports(2, 0),
        Poses(per_runway=4, camera={"width": 161, "height": 97, "fov_horizontal_deg": [30, 90]}),
    )
    conditions = Conditions(light={"day": 1, "night": 1}, weather={"clear": 1, "rain+snow": 1})
    results = []
    for workers, batch_size in (("1", 64), ("3", 3)):
        monkeypatch.setenv("AEROBUST_WORKERS", workers)
        monkeypatch.setattr("pipeline.render.landing.batches.FRAMES_PER_BATCH", batch_size)
        results.append([repr(frame) for frame in render(planned, conditions, tiles, 0)])
    with shared_processes():
        assert next(render(planned, Conditions(), tiles, 1))  # A map that is left unfinished.
        results.append([repr(frame) for frame in render(planned, conditions, tiles, 0)])
    assert results[0] == results[1] == results[2]
    assert len(set(results[0])) == len(planned.frames)


def test_a_flown_approach_keeps_its_look(tiles):
    planned = plan(
        fictional_airports(1, 0), Poses(approach={"start_nm": 0.5, "end_nm": 0.495, "gust_kt": 3})
    )
    frames = shots(planned, tiles, cockpit=1, camera_effects=1, weather={"fog": 1, "smoke": 1})
    assert len({frame.visibility_m for frame in frames}) == 1 < len(frames)
    assert frames[1].time_s == pytest.approx(1 / 30)
    assert abs(pixels(frames[1].image) - pixels(frames[0].image)).mean() < 5
    assert frames[2].pose == list(planned.frames.loc[2, POSE_COLUMNS])


@pytest.mark.parametrize(("pitch_deg", "has_runway"), [(28, False), (-30, False), (0, True)])
def test_only_sky_or_only_ground_renders(tiles, pitch_deg, has_runway):
    (frame,) = shots(
        scenario(cone=fixed(1, pitch_deg=pitch_deg, roll_deg=80)), tiles, light={"dusk": 1}
    )
    assert bool(frame.objects) == has_runway


def test_a_camera_that_looks_straight_down_is_refused(tiles):
    with pytest.raises(InputError, match="too steeply down"):
        shots(scenario(camera={"fov_horizontal_deg": 60, "mount_deg": [0, -85, 0]}), tiles)


def test_photographs_are_draped_without_those_of_runways(workspace):
    write_tiles(Path("data/ground"), [("grass", np.zeros((*TILE_SHAPE, 4), np.uint8))])
    for folder, colour in (("beach", (200, 180, 90)), ("runway", (9, 9, 9))):
        save(workspace / "photos" / folder / "0.png", np.full((60, 70, 3), colour, np.uint8))
    edit_params(drape={"mine": {"path": "photos"}})
    stage("drape", "mine")
    (tile,) = read_tiles(workspace / "data/drape/mine")[PHOTOS]
    assert (tile == (200, 180, 90, 0)).all()
