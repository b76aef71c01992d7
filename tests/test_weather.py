"""Weather layers, depth, diffusion on both backbones, the generator, and their measures."""

from dataclasses import replace
from pathlib import Path

import cv2
import diffusers
import numpy as np
import pytest
import scipy.linalg
import torch
from hypothesis import given
from hypothesis import strategies as st
from torchmetrics.functional.image import structural_similarity_index_measure

from pipeline.geometry.warps import affine, turn
from pipeline.landing.bank import Bank
from pipeline.landing.detector import Blueprint, Detector
from pipeline.landing.layers import Runner, as_pixels, as_tensor
from pipeline.landing.rustan import Localiser, differentiable_cut
from pipeline.metrics.estimates import jackknife
from pipeline.metrics.pictures import psnr_db, ssim
from pipeline.onboard.clearing import dark_channel, in_whole_strides
from pipeline.onboard.windows import cut
from pipeline.recognition.optimiser import Schedule, seeded
from pipeline.render.landing.tiles import KINDS, TILE_SHAPE
from pipeline.stages.ground import write_tiles
from pipeline.stages.pairs import Flown, flown_pairs
from pipeline.store.errors import InputError
from pipeline.store.frames import decode_depth, decode_picture, write_frames
from pipeline.studies.restoration import visibility_in_distances
from pipeline.weather import layer, wording
from pipeline.weather.climate import from_scratch, from_stable_diffusion, load_climate, save_climate
from pipeline.weather.codecs import LayerCodec
from pipeline.weather.depth import ranges_of
from pipeline.weather.diffusion import train_climate
from pipeline.weather.distillation import Distilling, Source, train_generator
from pipeline.weather.lessons import Pairs
from pipeline.weather.likeness import frechet_distance, inception_score, kernel_distance
from pipeline.weather.pix2pix import Generator, PatchGan
from pipeline.weather.pretrained import UNTRAINED, depth_model, encoded, text_encoder
from pipeline.weather.scenes import Scene, Scenes
from pipeline.weather.synthesis import Order, synthesize
from pipeline.weather.wording import Embedded, read_prompt
from tests.helpers import noise
from tests.weather_helpers import (
    ratios,
    rendered,
    scene_of,
    tiny_depth_model,
    tiny_stable_diffusion,
)

CPU = torch.device("cpu")


@pytest.fixture(scope="module")
def tiles(tmp_path_factory):
    folder, green = tmp_path_factory.mktemp("ground") / "tiles", (40, 110, 30, 0)
    write_tiles(folder, [(kind, np.full((*TILE_SHAPE, 4), green, np.uint8)) for kind in KINDS])
    return folder


@pytest.fixture(scope="module")
def foggy(tiles):
    return rendered(tiles, "fog", 4, strength=(0.4, 0.7))


def fitted(frame):
    picture = decode_picture(frame.image)
    return LayerCodec().encode([scene_of(frame)], [picture], [frame.weather], CPU)


@pytest.mark.parametrize(
    ("prompt", "named"),
    [
        ("An aircraft is landing in heavy fog and light rain", {"fog": "heavy", "rain": "light"}),
        ("  Thick\tMIST. ", {"fog": "heavy"}),
        ("landing lights in snowfall", {"snow": "moderate"}),
        ("dense wildfire smoke", {"smoke": "heavy"}),
    ],
)
def test_prompts_as_people_write_them(prompt, named):
    assert dict(read_prompt(prompt)) == named


@pytest.mark.parametrize(
    "prompt", ["a sandstorm", "fog but no rain", "fog, rain and snow", "train"]
)
def test_a_prompt_that_was_never_taught_is_refused(prompt):
    with pytest.raises(InputError, match="one or two of"):
        read_prompt(prompt)


def test_captions_cover_every_kind_and_pair_at_every_grade():
    assert len({frozenset(read_prompt(text)) for text in wording.captions()}) == 5 * 3 + 10 * 9


@pytest.mark.parametrize("kind", ["fog", "rain"])
def test_visibility_can_be_set_in_distances(tiles, kind):
    frames = rendered(tiles, kind, 3, visibility=(2, 2))
    assert list(map(visibility_in_distances, frames)) == pytest.approx([2] * 3, rel=0.01)


def test_the_cockpit_is_near_and_so_keeps_out_of_the_fog(tiles):
    (frame,) = rendered(tiles, "fog", cockpit=1, strength=(1, 1))
    is_near = cv2.erode(np.uint8(decode_depth(frame.depth) < 2), np.ones((9, 9))) > 0
    change = cv2.absdiff(*map(decode_picture, (frame.image, frame.clear_image)))[::2, ::2]
    assert is_near.any()
    assert change[is_near].mean() < 0.1 * change[~is_near].mean()


def test_a_fitted_layer_has_the_renderers_visibility_and_gives_its_picture(foggy):
    for frame in foggy[:2]:
        found = fitted(frame)
        assert float(layer.visibility_m(found)) == pytest.approx(frame.visibility_m, rel=0.25)
        again = as_pixels(layer.veiled(found, Scenes.of([scene_of(frame)], CPU)))[0].numpy()
        assert psnr_db(again, decode_picture(frame.image)) > 30


@given(st.floats(300, 20_000), st.floats(10, 5000))
def test_contrast_falls_as_koschmieder_says_and_no_edge_moves(visibility_m, range_m):
    clear = np.full((32, 32, 3), 60, np.uint8)
    clear[:, 13:] = 160
    air = torch.zeros(1, 8, 24, 24)
    air[:, 0], air[:, 4] = np.log(layer.USUAL_VISIBILITY_M / visibility_m), 0.7
    scenes = Scenes.of([Scene(clear, np.full((16, 16), range_m, np.float32))], CPU)
    steps = 255 * layer.veiled(air, scenes)[0, 0, 16].diff()
    expected = np.zeros(31)
    expected[12] = 100 * 0.05 ** (range_m / visibility_m)
    assert steps.numpy() == pytest.approx(expected, abs=0.1)


def test_extinctions_add_in_a_mixture():
    first, second = torch.randn(2, 8, 24, 24, generator=torch.Generator().manual_seed(0))
    own = layer.extinction_per_m(torch.stack([first, second, layer.mixed(first, second)]))
    assert torch.allclose(own[0] + own[1], own[2])


@pytest.mark.parametrize("slant", [-0.5, 0.5])
def test_drops_are_drawn_with_the_slant_and_cover_that_were_measured(slant):
    rng, clear = np.random.default_rng(0), np.full((384, 640, 3), 100, np.uint8)
    starts, rainy = rng.uniform(0, (640, 384), (300, 2)), clear.copy()
    lines = np.stack([starts, starts + 14 * np.array([slant, 1])], 1).astype(np.int32)
    cv2.polylines(rainy, list(lines), False, (150, 150, 150), 1, cv2.LINE_AA)
    scene = Scene(clear, np.full((192, 320), 100, np.float32))
    drawn = layer.scattered(LayerCodec().encode([scene], [rainy], ["rain"], CPU)[0], 384, 640, rng)
    assert drawn.mean() == pytest.approx((rainy - 100).mean() / 155, rel=0.3)
    along, across = (
        (drawn * np.roll(drawn, (4, int(4 * s)), (0, 1))).sum() for s in (slant, -slant)
    )
    assert along > 3 * across


def test_depth_from_a_pose_or_from_labels_is_the_renderers(foggy):
    for frame in foggy:
        true, posed = decode_depth(frame.depth), replace(frame, depth=None)
        assert np.median(abs(ratios(ranges_of(posed), true) - 1)) < 0.02
        labelled = replace(posed, path=None, camera=None, objects=frame.objects[:1])
        assert np.median(abs(ratios(ranges_of(labelled), true) - 1)) < 0.15
        assert ranges_of(replace(labelled, objects=[])) is None


def test_a_depth_model_gives_the_shapes_and_the_plane_the_metres(foggy, tmp_path):
    true = decode_depth(foggy[0].depth)
    true[150:, :40] = 20  # Something near, which the plane knows nothing of.
    found = ranges_of(replace(foggy[0], depth=None), lambda _: 7 / true + 3)
    assert np.median(abs(ratios(found, true) - 1)) < 0.1
    assert found[170, 20] == pytest.approx(20, rel=0.1)
    loaded = depth_model(str(tiny_depth_model(tmp_path)), CPU)
    assert np.isfinite(ranges_of(replace(foggy[0], depth=None), loaded)).all()
    with pytest.raises(InputError, match="depth_model"):
        depth_model(str(tmp_path / "none"), CPU)


@pytest.mark.parametrize("prediction", ["sample", "epsilon", "v_prediction"])
def test_the_sampler_is_diffusers_ddim(prediction, monkeypatch):
    monkeypatch.setattr("pipeline.recognition.precision.has_bfloat16", lambda _: False)
    torch.manual_seed(0)
    climate = from_scratch(64).eval()
    climate.scheduler = reference = diffusers.DDIMScheduler(
        prediction_type=prediction, timestep_spacing="trailing", clip_sample=False
    )
    climate.signal = reference.alphas_cumprod
    noisy, words, hints = torch.randn(1, 8, 24, 24), torch.randn(1, 3, 64), torch.rand(1, 4, 48, 48)
    ours = climate.sample(noisy, words, hints, 4)[0]
    for time in reference.timesteps:
        output = climate(noisy, time[None], words, hints)[0].detach()
        noisy = reference.step(output, time, noisy).prev_sample
    assert torch.allclose(ours, noisy, atol=1e-3 * float(noisy.abs().max()))


def test_diffusion_learns_to_follow_the_prompt_and_its_seeds_differ(tiles):
    frames = [
        frame
        for strength in (0.1, 0.9)
        for frame in rendered(tiles, "fog", 3, strength=(strength, strength))
    ]
    texts = ["light fog", "heavy fog"]
    captions = Embedded(texts, encoded(texts, *text_encoder(UNTRAINED, is_stable_diffusion=False)))
    schedule = Schedule(steps=70, lr=3e-3, batch_size=6)
    rng, climate = seeded(schedule), from_scratch(64)
    train_climate(climate, Pairs(frames), captions, schedule, rng)
    orders = [Order(frames[0], prompt, seed) for prompt in (0, 1) for seed in (0, 1, 2, 0)]
    made = [each.frame for each in synthesize(climate, captions, orders, 3)]
    light, heavy = np.median(np.reshape([each.visibility_m for each in made], (2, -1)), 1)
    assert light > 2 * heavy
    assert made[0].image == made[3].image != made[1].image
    assert (made[0].objects, made[0].clear_image) == (frames[0].objects, frames[0].clear_image)


def test_stable_diffusion_loads_trains_its_controlnet_alone_and_samples(foggy, tmp_path):
    name = str(tiny_stable_diffusion(tmp_path / "checkpoint"))
    texts = ["moderate fog", "heavy fog"]
    captions = Embedded(texts, encoded(texts, *text_encoder(name, is_stable_diffusion=True)))
    assert captions.words.shape == (2, 77, 16)
    climate, schedule = (
        from_stable_diffusion(name),
        Schedule(steps=1, batch_size=2, optimizer="adamw"),
    )
    before = {key: value.clone() for key, value in climate.state_dict().items()}
    pairs = Pairs(foggy[:1])
    train_climate(climate, pairs, captions, schedule, seeded(schedule), Generator())
    changed = [key for key, value in climate.state_dict().items() if (value != before[key]).any()]
    assert {key.split(".")[0] for key in changed} == {"control"}
    save_climate(tmp_path / "own", climate)
    assert str(tmp_path).encode() not in (tmp_path / "own").read_bytes()
    loaded = load_climate(tmp_path / "own", CPU)
    (made,) = synthesize(loaded, captions, [Order(foggy[0], 0, 0)])
    assert loaded.scheduler.num_inference_steps == 20  # The small backbone's 2 would leave noise.
    assert decode_picture(made.frame.image).shape == (384, 640, 3)
    with pytest.raises(InputError, match="stable_diffusion"):
        from_stable_diffusion(str(tmp_path))


@pytest.mark.parametrize("shape", [(384, 640, 3), (61, 97, 3), (8, 8, 3)])
def test_a_frame_that_seems_clear_passes_unchanged(shape):
    generator, picture = Generator(), noise(0, shape)
    torch.nn.init.normal_(generator.unet.head.weight, std=0.1)
    for log_odds in (-9, 9):
        generator.unet.whole[-1].bias.data[0] = log_odds
        cleared = in_whole_strides(Runner(generator, CPU), picture)
        assert np.array_equal(cleared, picture) == (log_odds < 0)


def test_on_board_the_generator_runs_as_it_did_when_its_clue_was_dropped():
    generator, images = Generator().eval(), torch.rand(1, 3, 64, 64)
    torch.nn.init.normal_(generator.unet.head.weight, std=0.1)
    without, dropped, given = (
        generator.translate(images, clue)
        for clue in (None, torch.zeros(1, 8, 12, 12), torch.ones(1, 8, 12, 12))
    )
    assert torch.equal(without, dropped)
    assert not torch.equal(without, given)


def test_the_generator_learns_to_clear_fog(foggy):
    chosen = Distilling(outline_steps=30, steps=10, lr=5e-3, batch_size=2, chain_weight=0)
    rng, generator = seeded(chosen), Generator()
    readers = Detector(Blueprint("yolov8n", None)), Localiser()
    train_generator(generator, [Source(Bank(foggy), 1)], readers, chosen, CPU, rng)
    fog, clear = decode_picture(foggy[0].image), decode_picture(foggy[0].clear_image)
    cleared = as_pixels(generator.translate(as_tensor(fog[None], CPU)).detach())[0].numpy()
    assert psnr_db(cleared, clear) > psnr_db(fog, clear) + 2


def test_each_gan_loss_reaches_only_its_own_side():
    critic, made = PatchGan(3), torch.rand(2, 3, 96, 96, requires_grad=True)
    fooling, own = critic.losses(torch.rand(2, 3, 96, 96), made)
    own.backward()
    assert made.grad is None
    critic.zero_grad()
    fooling.backward()
    assert made.grad.any()
    assert all(weight.grad is None for weight in critic.parameters())


def test_the_dehazer_undoes_an_even_haze():
    clear = cv2.GaussianBlur(noise(0, (96, 128, 3)), (0, 0), 1)
    clear[..., 2], clear[:20] = 0, 220  # A dark channel, and a sky.
    hazy = np.uint8(0.4 * clear + 0.6 * 220)
    assert psnr_db(dark_channel(hazy[None])[0, 60:], clear[60:]) > psnr_db(hazy, clear) + 8


def test_the_differentiable_cut_is_the_chains_cut():
    picture = cv2.GaussianBlur(noise(0, (60, 90, 3)), (0, 0), 2)
    view = affine(np.diag([2.0, 3.0]) @ turn(20), (45, 30), (24, 16))
    own = as_pixels(differentiable_cut(as_tensor(picture[None], CPU), view[None], (48, 32)))
    assert abs(own[0].numpy().astype(int) - cut(picture, view, (48, 32))).max() <= 1


def test_ssim_is_torchmetrics():
    x = cv2.GaussianBlur(noise(0, (200, 300)), (0, 0), 1)
    y = cv2.addWeighted(x, 0.6, noise(1, (200, 300)), 0.2, 20)
    tensors = (torch.from_numpy(each)[None, None].float() for each in (x, y))
    expected = float(structural_similarity_index_measure(*tensors, data_range=255))
    assert ssim(np.dstack([x] * 3), np.dstack([y] * 3)) == pytest.approx(expected, abs=0.005)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("width", [5, 60])
def test_fid_kid_and_is_follow_their_formulas(width):
    rng = np.random.default_rng(0)
    x, y = rng.normal(size=(20, width)), rng.normal(0.5, 2, size=(20, width))
    first, second = np.cov(x.T), np.cov(y.T)
    root = scipy.linalg.sqrtm(first @ second).real
    fid = ((x.mean(0) - y.mean(0)) ** 2).sum() + np.trace(first + second - 2 * root)
    assert frechet_distance(torch.tensor(x), torch.tensor(y)) == pytest.approx(fid, rel=1e-4)
    xx, yy, xy = ((a @ b.T / width + 1) ** 3 for a, b in ((x, x), (y, y), (x, y)))
    kid = (xx.sum() - xx.trace() + yy.sum() - yy.trace()) / (20 * 19) - 2 * xy.mean()
    assert kernel_distance(torch.tensor(x), torch.tensor(y)) == pytest.approx(kid)
    assert inception_score(50 * torch.eye(width)) == pytest.approx(width, rel=1e-3)


def test_the_jackknife_of_a_mean_is_students_interval():
    values = np.array([1.0, 4, 2, 8, 5])
    found = jackknife([values.mean(), *((values.sum() - values) / 4)], 5)
    assert found.ci_high - found.value == pytest.approx(
        2.776 * values.std(ddof=1) / 5**0.5, rel=1e-3
    )


def test_flown_frames_pair_by_pose_and_never_with_a_test_frame(foggy, workspace):
    splits = ["train", "train", "test", "train"]
    sets = {
        "fine": [
            replace(f, image=f.clear_image, split=s) for f, s in zip(foggy, splits, strict=True)
        ],
        "murky": [replace(frame, id=f"shot {n}") for n, frame in enumerate(foggy[::-1])],
        "other": [replace(foggy[0], pose=[*foggy[0].pose[:5], foggy[0].pose[5] + 1])],
    }
    for name, frames in sets.items():
        (folder := Path("data/frames", name)).mkdir(parents=True)
        write_frames(folder, frames, {})
    flown = Flown(clear="fine", degraded="murky", weather="fog", strength="heavy")
    pairs = [(frame.image, frame.clear_image) for frame in flown_pairs(flown)]
    assert pairs == [(foggy[n].image, foggy[n].clear_image) for n in (3, 1, 0)]
    with pytest.raises(InputError, match="has the pose"):
        list(flown_pairs(flown.model_copy(update={"degraded": "other"})))
