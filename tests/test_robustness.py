"""Robust training, the adaptive attacks, physical threats, and attacks on the runway detector."""

import copy
import math

import cv2
import numpy as np
import pytest
import scipy.ndimage
import torch
from hypothesis import given
from hypothesis import strategies as st
from sklearn.svm import SVC
from torch import nn

from pipeline.attacks import attack
from pipeline.attacks.budget import Budget, length, to_8_bit
from pipeline.attacks.corruptions import CORRUPTIONS, corrupted
from pipeline.attacks.gradient import climb
from pipeline.attacks.orthogonal import orthogonal_pgd, without
from pipeline.attacks.patch import placed, random_patch, train_patch
from pipeline.attacks.suite import Effort, masking_probes, worst_case
from pipeline.attacks.victim import log_odds_of_error, targeted_dlr
from pipeline.defenses.ensemble import learned_weights
from pipeline.defenses.rivals import Rejection, Squeezing, Svm, squeezed
from pipeline.defenses.robust_losses import Lesson, alignment, distilled, divergence, features_at
from pipeline.defenses.robust_training import Hardening, harden
from pipeline.landing import sabotage
from pipeline.landing.detector import Blueprint, Detector
from pipeline.landing.layers import as_tensor
from pipeline.landing.refiner import Refiner
from pipeline.recognition.classifier import to_pixels
from pipeline.report.verdict import Standing, choice
from pipeline.store.frames import Frame, decode_picture, showing
from pipeline.store.results import Estimate
from tests.helpers import Rounding, noise
from tests.landing_helpers import CAMERA, SIZE_M, opencv_corners, picture_of

SHAPE, CPU = (3, 12, 12), torch.device("cpu")
EFFORT = Effort(steps=20, rivals=4, queries=300)


def small_cnn():
    stack = [
        nn.Sequential(nn.Conv2d(a, 8, 3, 2, 1), nn.BatchNorm2d(8), nn.LeakyReLU()) for a in (3, 8)
    ]
    return nn.Sequential(*stack, nn.Flatten(), nn.Linear(72, 4))


@pytest.fixture(scope="module")
def task():
    """A faint pattern always tells the class, and a bold one mostly does."""
    torch.manual_seed(0)
    labels = torch.arange(256) % 4
    faint = nn.functional.interpolate(torch.randn(4, 3, 3, 3), SHAPE[1:]).sign()
    told = labels.where(torch.rand(256) < 0.85, torch.randint(4, (256,)))
    bold = torch.tensor([[1, 1, 1], [1, -1, -1], [-1, 1, -1], [-1, -1, 1]]).view(4, 3, 1, 1)
    images = to_8_bit(
        0.5 + 0.03 * faint[labels] + 0.2 * bold[told] + 0.02 * torch.randn(256, *SHAPE)
    )
    model = small_cnn()
    optimizer = torch.optim.Adam(model.parameters(), 0.01)
    for _ in range(80):
        optimizer.zero_grad()
        nn.functional.cross_entropy(model(images), labels).backward()
        optimizer.step()
    return model.eval().requires_grad_(False), images, labels


def accuracy(model, images, labels):
    return float((model(images).argmax(1) == labels).float().mean())


@given(st.integers(0, 99), st.floats(0.01, 100), st.floats(-5, 5))
def test_dlr_ignores_the_scale_and_the_offset_of_logits(seed, scale, offset):
    logits = torch.randn(3, 6, generator=torch.Generator().manual_seed(seed), dtype=torch.double)
    aims = torch.tensor([[0, 1], [2, 5], [4, 3]])
    assert torch.allclose(targeted_dlr(logits, aims), targeted_dlr(scale * logits + offset, aims))
    assert targeted_dlr(torch.tensor([[9.0, 5, 3, 1, 0]]), aims[:1]) == pytest.approx(-4 / 7)


@pytest.mark.parametrize("classes", [2, 5])
def test_the_worst_case_of_a_linear_model_is_exact(classes):
    torch.manual_seed(0)
    model = nn.Sequential(nn.Flatten(), nn.Linear(432, classes)).requires_grad_(False)
    images, eps = to_8_bit(0.2 + 0.6 * torch.rand(60, *SHAPE)), 2 / 255
    model[1].bias -= model(images).mean(0)
    top, labels = model(images).max(1)
    reach = (model[1].weight - model[1].weight[labels, None]).abs().sum(2)
    stands = (model(images) + eps * reach <= top[:, None]).all(1)
    worst, stood = worst_case(model, images, labels, Effort(steps=20, queries=5), eps=eps)
    assert 0 < stands.sum() < 60
    assert torch.equal(stood["square"], stands)
    assert torch.equal(model(worst).argmax(1) == labels, stands)
    assert Budget("linf", eps).contains(images, worst).all()


def test_only_a_model_that_masks_its_gradients_shows_the_signs(task):
    model, images, labels = task[0], task[1][:24], task[2][:24]
    honest, masked = (
        masking_probes(each, images, labels, eps=24 / 255) for each in (model, Rounding(model))
    )
    assert not any(shown.any() for shown in honest.values())
    assert masked["zero_gradient"].all()
    stood = worst_case(Rounding(model), images, labels, EFFORT, eps=24 / 255)[1]
    assert stood["apgd"].sum() > stood["square"].sum() + 6


@pytest.mark.parametrize("method", ["pgd_at", "trades"])
def test_robust_training_holds_where_the_plain_model_falls(task, method):
    model, images, labels = copy.deepcopy(task[0]), *task[1:]
    data = to_pixels(images), labels
    torch.manual_seed(0)
    chosen = Hardening(method=method, epochs=12, lr=1e-2, eps=20 / 255)
    harden([model], data, data, chosen, any_orientation=False)
    before, after = (
        accuracy(each, attack(each, images, labels, "apgd", eps=20 / 255), labels)
        for each in (task[0], model)
    )
    assert after > max(0.7, before + 0.2)


def test_gal_turns_the_members_gradients_apart(task):
    model, images, labels = task
    torch.manual_seed(0)
    members = [copy.deepcopy(model) for _ in range(2)]
    for weight in members[1].parameters():
        weight += 0.01 * torch.randn_like(weight)

    def cosine():
        inputs = images.clone().requires_grad_()
        losses = (log_odds_of_error(member(inputs), labels).sum() for member in members)
        return float(alignment([torch.autograd.grad(loss, inputs)[0] for loss in losses]))

    assert cosine() > 0.8
    chosen = Hardening(method="gal", epochs=8, lr=1e-2)
    harden(members, (to_pixels(images), labels), None, chosen, any_orientation=False)
    assert cosine() < 0.3
    assert min(accuracy(member, images, labels) for member in members) > 0.8


def test_the_losses_follow_their_formulas():
    x, y = torch.eye(2).view(2, 1, 2)
    assert alignment([x, 3 * y, -x]) == pytest.approx(math.log(2 + math.exp(-1)))
    p, q = torch.tensor([[0.9, 0.1]]), torch.tensor([[0.5, 0.5]])
    assert divergence(p.log(), q.log()) == pytest.approx(float((p * (p / q).log()).sum()))


def test_dverge_distils_the_donors_features_within_the_budget(task):
    model, images, labels = copy.deepcopy(task[0]), task[1][:16], task[2][:16]
    donors, budget = images.roll(1, 0), Budget("linf", 0.2)
    made = distilled(model, 0.4, Lesson(images, labels, budget, 10, 0), donors)
    own, before, wanted = (
        features_at(model.eval(), model[1][0], x) for x in (made, images, donors)
    )
    assert budget.contains(images, made).all()
    assert (own - wanted).norm() < 0.7 * (before - wanted).norm()


def test_dverge_lessens_transfer_between_members(task):
    model, images, labels = task
    torch.manual_seed(0)
    members = [copy.deepcopy(model) for _ in range(2)]

    def kept():
        return accuracy(members[1], attack(members[0], images, labels, "pgd", eps=20 / 255), labels)

    before, chosen = kept(), Hardening(method="dverge", epochs=8, lr=1e-2, eps=0.1)
    harden(members, (to_pixels(images), labels), None, chosen, any_orientation=False)
    assert kept() > before + 0.2


def test_learned_weights_recover_a_known_mixture():
    labels = torch.zeros(100, dtype=torch.long)
    first = torch.tensor([[30.0, 0]] * 70 + [[0, 30.0]] * 30)
    assert learned_weights([first, first.flip(1)], labels, torch.ones(100)) == pytest.approx(
        [0.7, 0.3]
    )


def test_orthogonal_pgd_slips_past_a_guard_that_catches_plain_pgd(task):
    model, images, labels = task[0], task[1][:24], task[2][:24]
    budget = Budget("linf", 40 / 255)

    def guard(batch):
        return (batch - images)[..., :3, :].square().mean((1, 2, 3))

    plain = attack(model, images, labels, "pgd", eps=budget.eps)
    made, scores = orthogonal_pgd(model, guard, images, labels, budget, 30)
    fooled = scores.isfinite()
    assert fooled.sum() > 12
    assert (model(made).argmax(1) != labels)[fooled].all()
    assert guard(made)[fooled].median() < 0.3 * guard(plain).median()
    assert budget.contains(images, made).all()
    assert abs((without(plain, made) * made).sum((1, 2, 3))).max() < 1e-2


def test_the_svm_is_scikit_learns():
    torch.manual_seed(0)
    labels = torch.arange(45) % 3
    points, queries = torch.randn(45, 4) + labels[:, None], torch.randn(7, 4)
    own = Svm(points, labels, 3, 10)
    expected = [
        SVC(C=10, gamma=own.gamma).fit(points, labels == c).decision_function(queries)
        for c in range(3)
    ]
    assert pytest.approx(np.array(expected), abs=0.01) == own(queries).numpy().T


def test_the_squeezers_and_their_gradients():
    images = (torch.tensor(noise(0, (2, 3, 9, 9))) / 255).requires_grad_()
    bits, median, _ = made = squeezed(images)
    assert len((31 * bits).round(decimals=3).unique()) == 32
    assert np.allclose(median.detach(), scipy.ndimage.median_filter(images.detach(), (1, 1, 2, 2)))
    assert all(torch.autograd.grad(each.sum(), images)[0].any() for each in made)


def test_squeezing_and_dnr_suspect_examples_near_the_boundary(task):
    model, images, labels = task
    examples = attack(model, images[:40], labels[:40], "deepfool")
    for guard in (Squeezing([model]), Rejection([model], to_pixels(images[40:]), labels[40:])):
        assert (guard(examples) > guard(images[:40]).quantile(0.8)).float().mean() > 0.7


@given(st.integers(0, 99), st.floats(0.02, 0.2))
def test_a_patch_covers_its_share_wherever_it_lands(seed, area):
    torch.manual_seed(seed)
    shown = placed(torch.ones(1, 1, 30, 30), torch.zeros(8, 1, 96, 96), area)
    shares = (shown > 0.35).float().mean((1, 2, 3)) / area
    assert 0.8**2 - 0.1 < shares.min() <= shares.max() < 1.2**2 + 0.1


def test_a_trained_patch_does_more_harm_than_a_random_one(task):
    model, images, labels = task
    torch.manual_seed(0)
    patches = train_patch(model, images[:128], labels[:128], 0.25, 80), random_patch(images, 0.25)
    trained, control = (
        accuracy(model, placed(p, images[128:], 0.25), labels[128:]) for p in patches
    )
    assert trained < control - 0.05


@pytest.mark.parametrize("kind", CORRUPTIONS)
@pytest.mark.parametrize("channels", [1, 3])
def test_each_grade_of_a_fault_is_worse_than_the_last(kind, channels):
    pixels = np.stack([cv2.GaussianBlur(noise(c, (96, 96)), (0, 0), 1) for c in range(channels)])[
        None
    ]
    made = [corrupted(pixels, kind, grade, np.random.default_rng(0)) for grade in (1, 2, 3)]
    errors = [abs(each.astype(int) - pixels).mean() for each in made]
    assert made[0].shape == pixels.shape
    assert 0 < errors[0] < errors[1] < errors[2]


@pytest.mark.parametrize("norm", ["linf", "l2"])
def test_climbing_a_plane_ends_at_the_edge_of_the_budget(norm):
    torch.manual_seed(0)
    slope, clean = torch.randn(1, *SHAPE), torch.full((2, *SHAPE), 0.5)
    found = climb(lambda x: x * slope, clean, Budget(norm, 0.1), 30)
    dual = slope.abs().sum() if norm == "linf" else length(slope, "l2")
    assert ((found - clean) * slope).sum((1, 2, 3)).tolist() == pytest.approx(
        [0.1 * float(dual)] * 2, rel=0.01
    )


def test_the_choice_is_the_smallest_of_the_best_that_are_not_suspect():
    def standing(name, worst, size_mb, signs=()):
        figure = Estimate(worst, 100, worst, worst)
        return Standing(name, figure, figure, figure, figure, size_mb, list(signs))

    field = [
        standing("masked", 0.9, 1, ["zero"]),
        standing("large", 0.61, 90),
        standing("small", 0.6, 40),
    ]
    assert choice([*field, standing("weak", 0.2, 2)]).name == "small"
    assert choice(field[:1]) is None


def approach_frame(state):
    corners = opencv_corners(np.array(state))
    runway = {
        "label": "runway",
        "box": [*corners.min(0), *corners.max(0)],
        "corners": corners.ravel().tolist(),
        "runway": "09",
        "size_m": list(SIZE_M),
    }
    frame = Frame(
        id="a", width=640, height=384, objects=[runway], runway="09", path=[0] * 5 + [state[5]]
    )
    return showing(frame, picture_of(corners))


@pytest.mark.parametrize(
    "state", [(900, 30, 60, 2, -3, 8), (500, -10, 40, -3, -6, -5), (150, 0, 25, 0, -8, 0)]
)
def test_the_ground_patch_lies_where_the_camera_would_see_it(state):
    frame = approach_frame(state)
    shown = sabotage.painted(torch.ones(1, 3, 48, 48), frame)[0, 0].numpy()
    is_painted = (shown > 0.5) & (decode_picture(frame.image)[..., 0] < 64)
    nearest_m = max(sabotage.PATCH_FROM_M, 40 - state[0])  # Nearer ground is out of view.
    size_m = (sabotage.PATCH_TO_M - nearest_m, sabotage.PATCH_WIDTH_M)
    expected = picture_of(
        opencv_corners(np.array([state[0] + nearest_m, *state[1:]]), CAMERA, size_m)
    )
    is_expected = expected[..., 0] > 127
    assert (is_painted & is_expected).sum() / (is_painted | is_expected).sum() > 0.9


@pytest.mark.parametrize("goal", ["hide", "shift"])
def test_pgd_on_a_frame_serves_its_goal_within_the_budget(goal):
    torch.manual_seed(0)
    detector, frame = Detector(Blueprint("yolov8n", None)), approach_frame((900, 30, 60, 2, -3, 8))
    for _ in range(30):  # Untrained, its BatchNorm would let no signal through.
        detector(torch.rand(2, 3, 64, 64).round())
    networks = (each.eval().requires_grad_(False) for each in (detector, Refiner()))
    target, clean = sabotage.Target(*networks, CPU), decode_picture(frame.image)
    made = sabotage.perturbed(
        target, frame, goal, Budget("linf", 8 / 255), 4, np.random.default_rng(0)
    )
    assert abs(made.astype(int) - clean).max() == 8
    before, after = (
        sabotage.harm(target, as_tensor(each[None], CPU), frame, goal, np.random.default_rng(0))
        for each in (clean, made)
    )
    assert after > before
