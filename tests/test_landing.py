"""The landing networks: their losses, their training data, and that they learn."""

import copy
import hashlib
import os
import subprocess
import sys
from dataclasses import replace
from itertools import count, islice, repeat

import cv2
import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.optim.swa_utils import update_bn

from pipeline.geometry.warps import affine, bounds, roll_of, turn
from pipeline.landing.bank import Bank, labels_of
from pipeline.landing.detector import Blueprint, Detector, load_detector
from pipeline.landing.layers import Runner, as_tensor, even_contrast
from pipeline.landing.losses import detection_loss
from pipeline.landing.rcnn import PAPER_MODEL, Rcnn
from pipeline.landing.reader import painted
from pipeline.landing.refiner import Refiner, train_refiner
from pipeline.landing.rustan import (
    Localiser,
    Sampler,
    compose,
    distortions,
    resample,
    rustan_losses,
    train_rustan,
)
from pipeline.landing.samples import Scene, as_targets, labelled_window
from pipeline.landing.stn import train_stn
from pipeline.landing.strategies import batches, cycle_loss, shapes, train_rcnn
from pipeline.landing.training import train_detector
from pipeline.landing.yolo import stock_model
from pipeline.metrics.boxes import iou
from pipeline.onboard.detections import RUNWAY
from pipeline.onboard.levelling import level
from pipeline.onboard.looks import detect
from pipeline.onboard.refinement import refine
from pipeline.onboard.windows import designator_window
from pipeline.recognition.optimiser import Schedule, seeded
from pipeline.stages.landing import weights_path
from pipeline.store.errors import InputError
from pipeline.store.frames import LABELS, Frame, decode_picture
from tests.helpers import ROOT, edit_params, noise, stage
from tests.landing_helpers import opencv_corners, picture_of, runways

CPU = torch.device("cpu")
ALL_LABELS = np.ones(4, bool)


def scene(roll=0.0, distance=900, lateral=0):
    """A white runway under a grey sky, as a camera at this roll sees it."""
    state = (distance, lateral, distance / 14, 0, -3, roll)
    corners = opencv_corners(state)
    left, right = opencv_corners(state, size_m=(4e5, 1e6))[:2]
    up = 900 * np.array([right[1] - left[1], left[0] - right[0]]) / np.linalg.norm(right - left)
    image = np.maximum(
        picture_of(corners), picture_of(np.array([left + up, right + up, right, left])) // 3
    )
    return Frame(
        id="",
        image=cv2.imencode(".png", image)[1].tobytes(),
        width=640,
        height=384,
        objects=[
            {
                "label": "runway",
                "box": bounds(corners).tolist(),
                "corners": corners.ravel().tolist(),
            }
        ],
        labelled=list(LABELS),
        path=[0, 0, 0, 0, 0, roll],
    )


@pytest.fixture(scope="module")
def bank():
    rng = np.random.default_rng(0)
    return Bank(
        scene(rng.uniform(-20, 20), rng.uniform(500, 2500), rng.uniform(-30, 30)) for _ in range(24)
    )


@pytest.fixture(scope="module")
def trained(bank):
    schedule = Schedule(steps=120, batch_size=8, lr=3e-3)
    rng, detector = seeded(schedule), Detector(Blueprint("yolov8n", None))
    train_detector(detector, [(bank, 1)], schedule, CPU, rng)
    return detector


def test_the_detector_learns_to_find_a_runway(trained):
    frame = scene(10, 1100, 12)
    found = detect(
        Runner(copy.deepcopy(trained), CPU),
        decode_picture(frame.image),
        affine(turn(10)),
        with_markings=False,
    )
    assert iou(found.boxes[:1], np.array([frame.objects[0]["box"]]))[0, 0] > 0.6
    assert (trained.blueprint.has_corners, trained.blueprint.labelled) == (True, LABELS)


def test_the_refiner_learns_to_move_corners_closer(bank):
    schedule = Schedule(steps=200, batch_size=16, lr=4e-3)
    rng, refiner = seeded(schedule), Refiner()
    train_refiner(refiner, bank, schedule, CPU, rng)
    frame = scene(10, 1100, 12)
    corners = np.reshape(frame.objects[0]["corners"], (4, 2))
    rough = runways(corners + np.array([1.5, -1]))
    exact = refine(Runner(refiner, CPU), decode_picture(frame.image), affine(turn(10)), rough)
    assert np.linalg.norm(exact.corners[0] - corners, axis=1).mean() < 0.8
    assert (exact.boxes == rough.boxes).all()


def test_a_source_with_only_runway_boxes_teaches_nothing_of_markings_or_corners():
    full = scene()
    boxes_only = replace(
        full, labelled=["runway"], objects=[{"label": "runway", "box": full.objects[0]["box"]}]
    )
    for frame, is_taught in ((full, True), (boxes_only, False)):
        detector = Detector(Blueprint("yolov8n", None))
        window = labelled_window(
            decode_picture(frame.image),
            labels_of(frame),
            affine(np.eye(2), (320, 192), (96, 80)),
            ALL_LABELS,
        )
        detection_loss(
            detector.cells(as_tensor(np.stack([window.pixels] * 2), CPU)),
            as_targets([window] * 2, CPU),
        ).backward()
        by_label = sum(head[-1].weight.grad.abs().sum((1, 2, 3)) for head in detector.yolo.head.cv3)
        assert (by_label > 0).tolist() == [True, is_taught, is_taught, is_taught]
        assert any(layer.weight.grad.any() for layer in detector.corners) == is_taught


@given(st.integers(0, 10_000))
def test_a_training_window_is_level_and_its_corners_keep_their_names(bank, seed):
    window = Scene.varied(bank, seed % len(bank), 0, np.random.default_rng(seed)).close_up()
    far_left, far_right, near_right, near_left = window.corners[0]
    assert far_left[0] < far_right[0]
    assert near_left[0] < near_right[0]
    assert near_left[1] > far_left[1]
    assert abs(near_right[1] - near_left[1]) < 0.15 * (near_right[0] - near_left[0])
    assert window.labels.tolist() == [RUNWAY]


def test_even_contrast_undoes_haze():
    clear = as_tensor(noise(0, (1, 96, 96, 3)), CPU)
    hazy = 0.5 + 0.3 * (clear - 0.5)
    assert (even_contrast(clear) - even_contrast(hazy)).abs().mean() < 0.2 * (
        clear - hazy
    ).abs().mean()


@pytest.mark.parametrize("backbone", [None, "mobilenetv4_conv_small", "resnet18"])
def test_the_fast_runner_gives_what_the_module_gives(backbone):
    torch.manual_seed(0)
    detector, pictures = Detector(Blueprint("yolov8n", backbone)), noise(0, (4, 64, 96, 3))
    with torch.no_grad():
        for _ in range(40):  # So that the statistics to fold are not the identity.
            detector(as_tensor(pictures, CPU))
        expected = detector.eval()(as_tensor(pictures, CPU)).numpy()
    assert np.abs(Runner(detector, CPU)(pictures) - expected).mean() < 0.02 * expected.std(1).mean()


# DPN normalises before its convolutions, and ResNeSt has a BatchNorm that follows another layer.
@pytest.mark.parametrize("backbone", ["mobilenetv4_conv_small", "dpn48b", "resnest14d"])
def test_folding_the_norms_changes_no_result(backbone):
    torch.manual_seed(0)
    detector, pictures = Detector(Blueprint("yolov8n", backbone)), noise(0, (4, 64, 96, 3))
    update_bn([as_tensor(pictures, CPU)], detector)
    with torch.no_grad():
        expected = detector.eval()(as_tensor(pictures, CPU)).numpy()
    assert Runner(detector, CPU, is_exact=True)(pictures) == pytest.approx(expected, abs=0.05)


@given(st.floats(-0.5, 0.5), st.floats(-0.05, 0.05), st.floats(0.9, 1.1))
def test_equation_3_vanishes_only_at_the_inverse(angle, shift, scale):
    theta = compose(
        torch.tensor([[shift, 0.02]]), torch.tensor([angle]), torch.tensor([[scale, 1.05]])
    )
    upright = torch.full((1, 1, 96, 160), 114 / 255)
    upright[..., 36:60, 50:110] = 1
    distorted = resample(upright, theta.inverse())
    right = rustan_losses(theta, theta.inverse(), upright, distorted)
    off = compose(torch.zeros(1, 2), torch.tensor([0.2]), torch.ones(1, 2))
    wrong = rustan_losses(theta, off @ theta.inverse(), upright, distorted)
    assert right[0] < 1e-5 < 0.02 < wrong[0]
    assert right[1] < wrong[1] / 2


def test_undoing_a_sampled_distortion_levels_the_horizon(bank):
    for picture, theta in islice(
        distortions(bank, Sampler(steps=1), np.random.default_rng(3)), 0, 40, 5
    ):
        rows = resample(as_tensor(picture[None], CPU), theta[None])[0].mean(0)[20:76]
        left, right = (
            rows[:, columns].median(1).values.diff().argmin()
            for columns in (slice(40, 60), slice(100, 120))
        )
        assert abs(left - right) <= 1


def test_rustan_learns_the_roll(bank):
    sampler = Sampler(steps=150, batch_size=15, lr=4e-3)
    rng, localiser = seeded(sampler), Localiser()
    train_rustan(localiser, bank, sampler, CPU, rng)
    runner = Runner(localiser, CPU)
    for roll in (-15, 4, 12):
        assert roll_of(level(runner, decode_picture(scene(roll).image))) == pytest.approx(
            roll, abs=1.5
        )


def test_the_plain_stn_learns_from_the_detector_and_leaves_it_alone(bank, trained):
    detector, localiser = copy.deepcopy(trained), Localiser()
    train_stn(
        localiser, detector, bank, Schedule(steps=2, batch_size=2), CPU, np.random.default_rng(0)
    )
    assert localiser.votes.weight.any()
    torch.testing.assert_close(detector.state_dict(), trained.state_dict())


def test_painted_designators_are_upright_and_told_apart():
    rng = np.random.default_rng(0)
    crops = (painted(rng) for _ in count())
    large = (
        crop for crop in crops if len(crop.name) == 3 and np.ptp(crop.corners, axis=0).min() > 25
    )
    for crop in islice(large, 5):
        paint = designator_window(crop.pixels, crop.corners)[..., 0].astype(int) - 114
        # Two digits above, and one letter below, in the middle.
        assert (
            paint[8:20, 8:18].mean() + paint[8:20, 30:40].mean()
            > 5 + paint[30:40, 8:12].mean() + paint[30:40, 36:40].mean()
        )


def test_care_is_zero_for_one_object_and_falls_as_the_sets_align():
    torch.manual_seed(0)
    synthetic, elsewhere = torch.randn(6, 32), torch.randn(1, 32) + 0.1 * torch.randn(6, 32)
    assert cycle_loss(synthetic[:1], elsewhere) == 0
    assert cycle_loss(synthetic, elsewhere[:0]) == 0
    losses = [
        cycle_loss(synthetic, elsewhere.lerp(synthetic, share)) for share in (0, 0.25, 0.5, 1)
    ]
    assert losses == sorted(losses, reverse=True)
    assert losses[0] == pytest.approx(np.log(6), abs=0.3)  # Chance.
    assert losses[-1] < 0.7 * losses[0]


def test_care_sends_gradient_to_the_backbone():
    torch.manual_seed(0)
    rng, model = np.random.default_rng(0), Rcnn("test_resnet").train()
    batch = [shapes((96, 64), rng) for _ in range(4)]
    images, boxes = (
        as_tensor(np.stack([window.pixels for window in batch]), CPU),
        [torch.tensor(window.boxes).float() for window in batch],
    )
    objects = model.box_features(model.backbone(images), boxes, (64, 96))
    cycle_loss(objects[:2], objects[2:]).backward()
    assert model.backbone.part.body.network.conv1[0].weight.grad.abs().sum() > 0


def test_each_strategy_draws_its_own_mixture():
    def shares(strategy):
        stream = batches(strategy, repeat(0), repeat(1), 0.1, 8, np.random.default_rng(0))
        return np.array(list(islice(stream, 400)))

    assert shares("real").all()
    assert not shares("synth").any()
    assert shares("mix").mean() == pytest.approx(0.1, abs=0.02)
    assert shares("mix").sum(1).std() > 0.5
    for strategy in ("sampler", "care"):
        assert (shares(strategy) == [0] * 4 + [1] * 4).all()


def test_the_papers_faster_rcnn_takes_torchvisions_weights_and_a_step():
    from torchvision.models.detection import fasterrcnn_resnet50_fpn

    weights = fasterrcnn_resnet50_fpn(weights=None, weights_backbone=None).state_dict()
    model, rng = Rcnn(PAPER_MODEL, weights), np.random.default_rng(0)
    assert model.rpn.head.part.cls_logits.weight.equal(weights["rpn.head.cls_logits.weight"])
    train_rcnn(
        model,
        lambda size: iter([[shapes((64, 64), rng) for _ in range(size)]]),
        Schedule(steps=1, optimizer="sgd", batch_size=2),
        CPU,
        rng,
        0.1,
    )
    assert not model.rpn.head.part.cls_logits.weight.equal(weights["rpn.head.cls_logits.weight"])
    assert np.isfinite(model.rows(noise(0, (1, 64, 64, 3)))).all()


def test_starting_from_a_users_ultralytics_file(workspace):
    own = stock_model("yolov8n.yaml")
    own.save(workspace / "mine.pt")
    entry = {"weights": "mine.pt", "trusted": True}
    edit_params(backbone=entry)
    digest = hashlib.sha256((workspace / "mine.pt").read_bytes()).hexdigest()
    with pytest.raises(InputError, match=f"sha256: should be {digest}"):
        stage("backbone")
    edit_params(backbone=entry | {"sha256": digest})
    stage("backbone")
    loaded = load_detector(weights_path("backbone")).yolo.model[9].cv1.conv.weight
    torch.testing.assert_close(loaded, own.model.model[9].cv1.conv.weight, atol=1e-3, rtol=0)
    edit_params(backbone=entry | {"sha256": digest, "size": "yolov8s"})
    with pytest.raises(InputError, match="not those of a yolov8s"):
        stage("backbone")


def test_ultralytics_opens_no_socket_writes_no_settings_and_changes_no_reader(tmp_path):
    script = """
import sys, cv2, PIL.Image, torch
def refuse(event, _):
    if event in ("socket.connect", "socket.getaddrinfo", "socket.gethostbyname", "socket.sendto"):
        print("network")
        raise OSError
sys.addaudithook(refuse)
state = lambda: (torch.get_num_threads(), PIL.Image.open, cv2.imread)
before = state()
from pipeline.landing.detector import Blueprint, Detector
Detector(Blueprint("yolov8n", None))
print(state() == before)
"""
    environment = {
        key: value for key, value in os.environ.items() if not key.startswith(("YOLO", "XDG"))
    }
    done = subprocess.run(
        [sys.executable, "-c", script],
        cwd=tmp_path,
        env=environment | {"HOME": str(tmp_path), "PYTHONPATH": str(ROOT)},
        capture_output=True,
        text=True,
    )
    assert done.stdout == "True\n", done.stderr
    assert not list(tmp_path.rglob("settings.json"))
