"""Skipped unless asked for: CUDA_VISIBLE_DEVICES=0 pytest tests/test_cuda.py"""

import copy

import pytest
import timm
import torch

from pipeline.attacks import attack
from pipeline.attacks.budget import length, to_8_bit
from pipeline.attacks.methods import METHODS
from pipeline.attacks.tuning import tune
from pipeline.recognition.classifier import logits_of
from pipeline.recognition.precision import choose_device, has_bfloat16
from pipeline.stages.study import Study
from tests.helpers import edit_params, stage
from tests.test_attacks import EFFORT, EPS, success, task  # noqa: F401

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="no CUDA device is visible")


@pytest.mark.parametrize("norm", EPS)
@pytest.mark.parametrize("method", METHODS)
def test_examples_made_on_a_gpu_fool_the_model_on_a_cpu(task, method, norm):  # noqa: F811
    model, images, labels = task
    bounded = METHODS[method].is_bounded
    settings = {"norm": norm, **EFFORT.get(method, {}), **({"eps": EPS[norm]} if bounded else {})}
    on_gpu = copy.deepcopy(model).to(choose_device("cuda"))
    made = attack(on_gpu, images, labels, method, **settings)
    assert made.device == images.device
    torch.testing.assert_close(made, to_8_bit(made), rtol=0, atol=1e-6)
    assert success(model, made, labels) >= (0.7 if bounded else 1)
    assert not bounded or length(made - images, norm).max() <= EPS[norm] + 1e-6


@pytest.mark.parametrize("name", ["resnet18", "vit_tiny_patch16_224"])
def test_the_fast_copy_is_halved_and_has_the_originals_gradient(name):
    torch.manual_seed(0)
    device = choose_device("cuda")
    model = timm.create_model(name).to(device).eval()
    images = torch.rand(4, 3, 224, 224, device=device, requires_grad=True)
    tuned = tune(model, images.detach(), model(images).detach(), bfloat16=True)
    assert tuned.is_halved == has_bfloat16(device)
    exact, fast = (torch.autograd.grad(m(images)[:, 0].sum(), images)[0] for m in (model, tuned))
    assert torch.cosine_similarity(exact.flatten(1), fast.flatten(1)).min() > 0.9


def test_a_model_trained_on_a_gpu_gives_the_same_logits_on_a_cpu(workspace):
    edit_params(device="cuda")
    for name, *arguments in (
        ("generate", "sar"),
        ("ingest", "sar"),
        ("split", "sar", 0),
        ("pretrained", "cnn"),
        ("train", "sar", 0, "cnn"),
    ):
        stage(name, *arguments)
    study = Study("sar", 0)
    model, test = study.models(["cnn"])["cnn"], study.images("test")
    assert next(model.parameters()).is_cuda
    logits = logits_of(model, test.pixels)
    assert (logits.argmax(1) == test.labels).float().mean() > 2 / logits.shape[1]
    torch.testing.assert_close(logits_of(model.cpu(), test.pixels), logits, rtol=0, atol=1e-3)
