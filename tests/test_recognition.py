import numpy as np
import pytest
import timm
import torch
import torchvision
from ruamel.yaml import YAML
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from pipeline.profiles import profile_text
from pipeline.recognition import classifier, zoo
from pipeline.recognition.classifier import Blueprint, new_classifier
from pipeline.recognition.features import logits_and_features
from pipeline.recognition.muon import Muon, orthogonalized
from pipeline.recognition.training import Recipe, train
from pipeline.render import aerial, sar
from pipeline.store.errors import InputError

CPU = torch.device("cpu")


def build(architecture, px=32, channels=3, pretrained=None, classes="ab"):
    input_px = zoo.look_up(architecture).required_px or px
    return new_classifier(
        Blueprint(architecture, list(classes), [channels, px, px], input_px), pretrained or {}
    )


def drawn(kind, count, px):
    rng = np.random.default_rng(0)
    labels = np.arange(count) % len(kind.CLASSES)
    return np.stack([kind.draw(kind.CLASSES[label], px, rng) for label in labels]), labels


@pytest.mark.parametrize("kind", [aerial, sar])
def test_colour_and_brightness_do_not_give_a_built_in_class(kind):
    pixels, labels = drawn(kind, 480, 32)
    colour = np.hstack([pixels.mean((2, 3)), pixels.std((2, 3))])
    guesser = make_pipeline(StandardScaler(), LogisticRegression())
    assert cross_val_score(guesser, colour, labels).mean() < 2 / len(kind.CLASSES)


def test_training_learns_built_in_scenes_and_survives_a_last_batch_of_one():
    pixels, labels = drawn(aerial, 641 + 159, 32)
    torch.manual_seed(0)
    model = build("test_resnet", classes=aerial.CLASSES)
    train(
        model,
        pixels[:641],
        torch.tensor(labels[:641]),
        Recipe(epochs=10, lr=5e-3),
        any_orientation=True,
    )
    predicted = classifier.logits_of(model, pixels[641:]).argmax(1).numpy()
    assert len(predicted) == 159
    assert (predicted == labels[641:]).mean() > 0.4


@pytest.mark.parametrize(
    "entry", YAML().load(profile_text("paper"))["train"].values(), ids=lambda e: e["architecture"]
)
def test_each_paper_architecture_takes_a_step(entry):
    model, pixels = build(entry["architecture"], 64, channels=1), drawn(sar, 2, 64)[0]
    before = classifier.logits_of(model, pixels)
    train(model, pixels, torch.tensor([0, 1]), Recipe(epochs=1), any_orientation=False)
    logits, features = logits_and_features(model, classifier.to_unit(pixels, CPU), 5)
    assert not torch.allclose(logits, before)
    assert len({(layer.shape, layer.sum().item()) for layer in features}) == 5


@pytest.mark.parametrize("architecture", ["test_vit", "torchvision/squeezenet1_1"])
def test_a_saved_model_comes_back_whole(tmp_path, architecture):
    model, images = build(architecture, 48, classes=["<b>x", "é"]), torch.rand(2, 3, 48, 48)
    classifier.save_classifier(tmp_path / "m", model)
    loaded = classifier.load_classifier(tmp_path / "m", CPU)
    assert loaded.blueprint == model.blueprint
    torch.testing.assert_close(loaded(images), model(images))
    (tmp_path / "m").write_bytes((tmp_path / "m").read_bytes()[:-9])
    with pytest.raises(InputError, match="damaged"):
        classifier.load_classifier(tmp_path / "m", CPU)


def test_pretrained_weights_are_used_at_another_size_and_class_count():
    vit, cnn = timm.create_model("test_vit"), torchvision.models.resnet18()
    ours = build("test_vit", pretrained=vit.state_dict()).network
    assert torch.equal(ours.blocks[2].mlp.fc1.weight, vit.blocks[2].mlp.fc1.weight)
    ours = build("torchvision/resnet18", pretrained=cnn.state_dict()).network
    assert torch.equal(ours.layer4[1].conv2.weight, cnn.layer4[1].conv2.weight)


def test_a_failed_download_names_the_setting(monkeypatch):
    def offline(*_, **__):
        raise ConnectionError

    monkeypatch.setattr(timm, "create_model", offline)
    with pytest.raises(InputError, match="pretrained: false"):
        zoo.download_weights(zoo.look_up("resnet18"))


@pytest.mark.parametrize(
    ("architecture", "gigamacs", "millions"),
    [("resnet18", 1.81, 11.69), ("torchvision/vit_b_32", 4.41, 88.22)],
)
def test_costs_match_torchvisions_published_figures(architecture, gigamacs, millions):
    model = build(architecture, 224, classes=map(str, range(1000))).requires_grad_(False)
    assert classifier.flops_per_image(model) / 2e9 == pytest.approx(gigamacs, rel=0.01)
    assert classifier.parameter_count(model) / 1e6 == pytest.approx(millions, abs=0.01)


@pytest.mark.parametrize(
    ("rows", "columns", "rank"), [(64, 576, 64), (64, 576, 1), (96, 24, 24), (128, 128, 5)]
)
def test_orthogonalizing_applies_the_polynomial_to_each_singular_value(rows, columns, rank):
    torch.manual_seed(0)
    spectrum = torch.logspace(0, -4, rank)
    matrices = (torch.randn(3, rows, rank) * spectrum) @ torch.randn(3, rank, columns)
    left, values, right = torch.linalg.svd(matrices.double(), full_matrices=False)
    values = values / values.norm(dim=1, keepdim=True)
    for _ in range(5):
        values = 3.4445 * values - 4.7750 * values**3 + 2.0315 * values**5
    expected = (left * values[:, None]) @ right
    assert (orthogonalized(matrices) - expected).norm() < 0.01 * expected.norm()
    assert not orthogonalized(0 * matrices).any()


def test_muon_steps_as_torchs_does():
    torch.manual_seed(0)
    shapes = [(32, 24, 3, 3), (32, 24, 3, 3), (48, 20, 1, 1)]
    kernels = [torch.randn(shape) / 10 for shape in shapes]
    starts = [kernel.flatten(1).clone() for kernel in kernels]
    matrices = [start.clone() for start in starts]
    ours = Muon(kernels, 0.01, 0.5)
    theirs = torch.optim.Muon(matrices, 0.01, 0.5, adjust_lr_fn="match_rms_adamw")
    for _ in range(4):
        for kernel, matrix in zip(kernels, matrices, strict=True):
            kernel.grad = torch.randn_like(kernel)
            matrix.grad = kernel.grad.flatten(1).clone()
        ours.step()
        theirs.step()
    for kernel, matrix, start in zip(kernels, matrices, starts, strict=True):
        # Theirs rounds to bfloat16.
        assert (kernel.flatten(1) - matrix).norm() < 0.03 * (matrix - start).norm()
