import copy

import numpy as np
import pytest
import timm
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch import nn

from pipeline.attacks import attack
from pipeline.attacks.budget import Budget, length, to_8_bit
from pipeline.attacks.methods import METHODS
from pipeline.attacks.tuning import Tuned, _SpaceToDepthConv, tune
from pipeline.recognition.precision import has_bfloat16
from pipeline.store.errors import InputError

EPS = {"linf": 24 / 255, "l2": 2.0}
EFFORT = {"square": {"steps": 300}, "hopskipjump": {"queries": 400}}
SHAPE = (3, 12, 12)


@pytest.fixture(scope="module")
def task():
    """A small trained CNN with 8-bit images that it classifies correctly."""
    torch.manual_seed(0)
    labels = torch.arange(256) % 4
    patterns = nn.functional.interpolate(torch.randn(4, 3, 3, 3), SHAPE[1:])
    images = to_8_bit(0.5 + 0.05 * patterns[labels] + 0.15 * torch.randn(256, *SHAPE))
    model = nn.Sequential(
        nn.Conv2d(3, 8, 3, 2), nn.BatchNorm2d(8), nn.ReLU(), nn.Flatten(), nn.Linear(200, 4)
    )
    optimizer = torch.optim.Adam(model.parameters(), 0.01)
    for _ in range(40):
        optimizer.zero_grad()
        nn.functional.cross_entropy(model(images), labels).backward()
        optimizer.step()
    optimizer.zero_grad()
    assert (model.eval()(images[:24]).argmax(1) == labels[:24]).all()
    return model, images[:24], labels[:24]


@pytest.fixture(scope="module")
def linear_task():
    torch.manual_seed(1)
    model = nn.Sequential(nn.Flatten(), nn.Linear(432, 5)).eval().requires_grad_(False)
    images = to_8_bit(0.3 + 0.4 * torch.rand(16, *SHAPE))
    model[1].bias[0] += 0.6
    return model, images, model(images).argmax(1)


def exact_distance(model, images, labels, norm):
    weight, logits = model[1].weight, model(images)
    slopes = (weight[None] - weight[labels, None]).norm(p=1 if norm == "linf" else 2, dim=2)
    return ((logits.gather(1, labels[:, None]) - logits) / slopes).nan_to_num(np.inf).amin(1)


def success(model, images, labels):
    return (model(to_8_bit(images)).argmax(1) != labels).float().mean().item()


def art_classifier(model):
    from art.estimators.classification import PyTorchClassifier

    return PyTorchClassifier(
        copy.deepcopy(model),
        nn.CrossEntropyLoss(),
        SHAPE,
        model[-1].out_features,
        clip_values=(0, 1),
        device_type="cpu",
    )


@pytest.mark.parametrize("norm", EPS)
@pytest.mark.parametrize("method", METHODS)
def test_every_attack_keeps_the_contract(task, method, norm):
    model, images, labels = task
    bounded = METHODS[method].is_bounded
    settings = {"norm": norm, **EFFORT.get(method, {}), **({"eps": EPS[norm]} if bounded else {})}
    before = images.clone()
    made = attack(model, images, labels, method, **settings)
    assert torch.equal(images, before)
    assert torch.equal(made, to_8_bit(made))
    assert success(model, made, labels) >= (0.7 if bounded else 1)
    if bounded:
        assert length(made - images, norm).max() <= EPS[norm] + 1e-6
    assert torch.equal(made, attack(model, images, labels, method, **settings))


@pytest.mark.parametrize("method", METHODS)
def test_one_grey_oblong_image_with_two_classes(method):
    torch.manual_seed(0)
    model, image = nn.Sequential(nn.Flatten(), nn.Linear(60, 2)), torch.rand(1, 1, 6, 10)
    label = model(image).argmax(1)
    with torch.inference_mode():
        made = attack(model, image, label, method, norm="linf", eps=0.6)
    assert success(model, made, label) == 1
    assert (made - image).abs().max() <= 0.6 + 1e-6


@pytest.mark.parametrize(("method", "steps"), [("fgsm", 1), ("bim", 4)])
def test_linf_gradient_attacks_match_art(task, method, steps):
    from art.attacks.evasion import BasicIterativeMethod

    model, images, labels = task
    reference = BasicIterativeMethod(
        art_classifier(model), 4 / 255, 4 / 255 / steps, steps, verbose=False
    )
    expected = torch.tensor(reference.generate(images.numpy(), labels.numpy()))
    extra = {"steps": steps, "step_size": 1 / 255} if method == "bim" else {}
    made = attack(model, images, labels, method, eps=4 / 255, **extra)
    assert ((made - expected).abs() < 1e-5).float().mean() > 0.99


def test_l2_fgsm_points_where_art_does(task):
    from art.attacks.evasion import FastGradientMethod

    model, images, labels = task
    expected = FastGradientMethod(art_classifier(model), norm=2, eps=1.0).generate(
        images.numpy(), labels.numpy()
    )
    change = attack(model, images, labels, "fgsm", norm="l2", eps=1.0) - images
    assert (
        torch.cosine_similarity(
            change.flatten(1), (torch.tensor(expected) - images).flatten(1)
        ).min()
        > 0.99
    )


def test_apgd_is_as_strong_as_art(task):
    from art.attacks.evasion import AutoProjectedGradientDescent

    model, images, labels = task
    np.random.seed(0)  # noqa: NPY002
    reference = AutoProjectedGradientDescent(
        art_classifier(model),
        eps=10 / 255,
        eps_step=20 / 255,
        max_iter=20,
        nb_random_init=1,
        verbose=False,
    )
    theirs = success(
        model, torch.tensor(reference.generate(images.numpy(), labels.numpy())), labels
    )
    assert 0.1 < theirs < 1
    assert (
        success(model, attack(model, images, labels, "apgd", eps=10 / 255, steps=20), labels)
        >= theirs
    )


@pytest.mark.parametrize(
    ("method", "settings", "slack"),
    [("deepfool", {}, 1.03), ("cw", {}, 1.1), ("hopskipjump", {"queries": 6000}, 1.5)],
)
@pytest.mark.parametrize("norm", EPS)
def test_minimum_norm_attacks_approach_the_closed_form(linear_task, method, settings, slack, norm):
    model, images, labels = linear_task
    exact = exact_distance(model, images, labels, norm)
    found = length(attack(model, images, labels, method, norm=norm, **settings) - images, norm)
    assert (found >= exact - 1e-5).all()
    assert ((found - (norm == "linf") / 255) / exact).median() <= slack


@pytest.mark.parametrize("method", ["bim", "pgd", "apgd", "square"])
def test_stopping_early_loses_no_success(task, method):
    model, images, labels = task
    settings = {"eps": 14 / 255, "steps": 400 if method == "square" else 20}
    early, late = (
        attack(model, images, labels, method, stop_early=stop, **settings) for stop in (True, False)
    )
    assert success(model, early, labels) >= success(model, late, labels) - 0.1 > 0.2
    loss = nn.functional.cross_entropy
    assert loss(model(early), labels) < loss(model(late), labels)


def test_a_very_confident_model_is_no_harder(task):
    model, images, labels = task
    confident = copy.deepcopy(model).requires_grad_(False)
    confident[-1].weight *= 1e4
    confident[-1].bias *= 1e4
    assert (
        success(confident, attack(confident, images, labels, "pgd", eps=EPS["linf"]), labels) == 1
    )


def test_hopskipjump_keeps_to_its_queries(task):
    model, images, labels = task
    seen = []
    with model.register_forward_pre_hook(lambda _, inputs: seen.append(len(inputs[0]))):
        attack(model, images[:1], labels[:1], "hopskipjump", queries=200)
    assert 150 < sum(seen) <= 200


def test_a_cap_and_a_wrong_label_leave_images_unchanged(task):
    model, images, labels = task
    assert torch.equal(attack(model, images, labels, "deepfool", eps=1 / 255), images)
    assert torch.equal(attack(model, images, (labels + 1) % 4, "cw"), images)


def test_cw_reaches_its_confidence(task):
    model, images, labels = task
    logits = model(attack(model, images, labels, "cw", confidence=3))
    assert (logits.amax(1) - logits.gather(1, labels[:, None])[:, 0]).min() > 3


def test_the_model_and_the_random_state_are_left_as_they_were():
    model = timm.create_model("resnet10t", num_classes=3).train()
    model.layer1.eval()
    images, labels = torch.rand(3, 3, 32, 32), torch.zeros(3, dtype=torch.long)
    weights, modes, state = (
        copy.deepcopy(model.state_dict()),
        [m.training for m in model.modules()],
        torch.get_rng_state(),
    )
    attack(model, images, labels, "pgd", steps=2)
    torch.testing.assert_close(model.state_dict(), weights, rtol=0, atol=0)
    assert [m.training for m in model.modules()] == modes
    assert all(p.requires_grad and p.grad is None and p.is_contiguous() for p in model.parameters())
    assert torch.equal(state, torch.get_rng_state())


class ReusesItsConvolution(nn.Module):
    def __init__(self):
        super().__init__()
        self.conv, self.norm, self.head = (
            nn.Conv2d(3, 64, 3),
            nn.BatchNorm2d(64),
            nn.Linear(57600, 5),
        )

    def forward(self, images):
        raw = self.conv(images)
        return self.head((self.norm(raw) + raw).flatten(1))


@pytest.mark.parametrize("name", ["resnet10t", "mobilenetv3_small_050", "test_vit", "reuses"])
def test_the_tuned_copy_has_the_models_gradient(name):
    torch.manual_seed(0)
    size = {"img_size": 32} if "vit" in name else {}
    model = (
        ReusesItsConvolution()
        if name == "reuses"
        else timm.create_model(name, num_classes=5, **size)
    )
    images = torch.rand(8, 3, 32, 32, requires_grad=True)
    for _ in range(40):
        model(images)  # Gives BatchNorm statistics worth folding.
    logits = model.eval()(images)
    (expected,) = torch.autograd.grad(logits[:, 0].sum(), images)
    for bfloat16, similarity in ((False, 0.999), (True, 0.9)):
        tuned = tune(model, images.detach(), logits.detach(), bfloat16=bfloat16)
        assert isinstance(tuned, Tuned)
        assert not tuned.is_halved or (bfloat16 and has_bfloat16(images.device))
        assert any(isinstance(m, nn.BatchNorm2d) for m in tuned.modules()) == (name == "reuses")
        (found,) = torch.autograd.grad(tuned(images)[:, 0].sum(), images)
        assert torch.cosine_similarity(found.flatten(), expected.flatten(), 0) > similarity


@given(
    st.integers(1, 8), st.integers(2, 5), st.integers(0, 3), st.integers(8, 19), st.integers(8, 19)
)
def test_the_rewritten_stem_is_the_same_convolution(kernel, stride, padding, height, width):
    torch.manual_seed(0)
    conv, images = nn.Conv2d(3, 4, kernel, stride, padding), torch.rand(2, 3, height, width)
    torch.testing.assert_close(_SpaceToDepthConv(conv)(images), conv(images))


@given(st.sampled_from(["linf", "l2"]), st.floats(1 / 255, 1), st.integers(0, 999))
def test_stored_images_are_8_bit_in_budget_and_still_changed(norm, eps, seed):
    torch.manual_seed(seed)
    clean, budget = to_8_bit(0.2 + 0.6 * torch.rand(3, *SHAPE)), Budget(norm, eps)
    stored = budget.stored(clean, budget.project(clean, clean + torch.randn_like(clean)))
    assert torch.equal(stored, to_8_bit(stored))
    assert (length(stored - clean, norm) <= eps + 1e-6).all()
    assert (
        length(stored - clean, norm) >= 0.95 * eps - 1 / 255 - 0.2 * (norm == "linf") * eps
    ).all()


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("MomentumIterativeMethod", {"eps": 24 / 255, "steps": 10, "decay": 0.9}),
        ("DeepFool", {"steps": 10}),
        ("NewtonFool", {"steps": 30, "eta": 0.05}),
        ("HopSkipJump", {"steps": 2, "max_eval": 100, "norm": "l2"}),
    ],
)
def test_art_attacks_run_by_class_name(task, name, settings):
    model, images, labels = task
    made = attack(model, images[:6], labels[:6], name, **settings)
    assert torch.equal(made, to_8_bit(made))
    assert success(model, made, labels[:6]) >= 0.5
    assert (made - images[:6]).abs().max() <= settings.get("eps", 1) + 1e-6


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"images": lambda x: 255 * x}, r"range \[0, 1\] but span \[0, 255\]"),
        ({"images": lambda x: (x - 0.5) / 0.2}, r"span \[-2.5, 2.5\]"),
        ({"images": lambda x: x * torch.nan}, "range"),
        ({"images": lambda x: (255 * x).byte()}, "float tensor"),
        ({"labels": lambda y: y + 1}, "0 to 3"),
        ({"labels": lambda y: y[1:]}, "24 class indices"),
        ({"eps": 8}, "write 8/255"),
        ({"eps": 0.001}, "least change"),
        ({"stepz": 3}, "stepz: unknown key; the nearest valid one is 'steps'"),
        ({"method": "PGD"}, "nearest valid one is 'pgd'"),
        ({"method": "MomentumIterativeMethod", "decai": 1}, "'decay'"),
    ],
)
def test_bad_input_is_named(task, change, message):
    arguments = dict(zip(("model", "images", "labels"), task, strict=True), method="pgd")
    arguments |= {
        key: value(arguments[key]) if callable(value) else value for key, value in change.items()
    }
    with pytest.raises(InputError, match=message):
        attack(**arguments)


def test_a_setting_without_effect_is_reported(task):
    with pytest.warns(UserWarning, match="steps is ignored"):
        made = attack(*task, "fgsm", eps="4/255", steps=9)
    assert torch.equal(made, attack(*task, "fgsm", eps=4 / 255))


def test_no_images_and_no_budget(task):
    model, images, labels = task
    assert attack(model, images[:0], labels[:0], "pgd").shape == (0, *SHAPE)
    assert torch.equal(attack(model, images, labels, "pgd", eps=0), images)
