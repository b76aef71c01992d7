import numpy as np
import pandas as pd
import pytest
import torch
from scipy.spatial.distance import cdist
from sklearn.covariance import LedoitWolf
from sklearn.neighbors import KernelDensity
from torch import nn

from pipeline.attacks import attack
from pipeline.attacks.budget import length, to_8_bit
from pipeline.defenses import trials
from pipeline.defenses.detector import Detector, noisy_copies
from pipeline.defenses.ensemble import Ensemble, combine
from pipeline.defenses.layer_scores import LayerScores
from pipeline.defenses.regression import TOGETHER
from pipeline.defenses.signals import Signals
from pipeline.recognition.classifier import Blueprint, new_classifier
from tests.helpers import noise


def test_the_ensemble_is_the_weighted_mean_of_probabilities():
    first, second = torch.randn(2, 7, 4)
    expected = 0.25 * first.softmax(1) + 0.75 * second.softmax(1)
    torch.testing.assert_close(combine([first, second], [1, 3]).exp(), expected)
    assert combine([1e4 * first, 1e4 * second], [1, 1]).isfinite().all()


def test_scores_match_independent_references():
    rng = np.random.default_rng(0)
    labels = np.arange(90) % 3
    bank = 50 + rng.normal(size=(90, 12)) @ rng.normal(size=(12, 12)) + 3 * labels[:, None]
    queries, predicted = bank[:8] + rng.normal(size=(8, 12)), labels[:8]
    scores = LayerScores.fit(torch.tensor(bank), torch.tensor(labels), neighbours=10)
    lid, kde, mahalanobis = scores(torch.tensor(queries).float(), torch.tensor(predicted)).T

    radii = np.sort(cdist(queries, bank))[:, :10]
    np.testing.assert_allclose(lid, -10 / np.log(radii / radii[:, -1:]).sum(1), rtol=1e-3)

    width = scores.bandwidth.item()
    densities = [
        KernelDensity(bandwidth=width).fit(bank[labels == c]).score([q])
        for q, c in zip(queries, predicted, strict=True)
    ]
    np.testing.assert_allclose(
        kde, -np.array(densities) - 6 * np.log(2 * np.pi * width**2), rtol=1e-3
    )

    means = np.stack([bank[labels == c].mean(0) for c in range(3)])
    covariance = LedoitWolf(assume_centered=True).fit(bank - means[labels])
    np.testing.assert_allclose(
        mahalanobis, np.min([covariance.mahalanobis(queries - m) for m in means], 0) / 2, rtol=1e-3
    )


def test_scores_stay_finite_on_duplicates_and_with_more_features_than_images():
    bank = torch.randn(3, 200).repeat(2, 1)
    labels = torch.tensor([0, 1, 1] * 2)
    assert LayerScores.fit(bank, labels, neighbours=20)(bank, labels).isfinite().all()


@pytest.mark.parametrize("size", [0.05, 3.0])
def test_noisy_copies_are_8_bit_and_as_far_as_the_attack(size):
    torch.manual_seed(0)
    clean = to_8_bit(0.2 + 0.6 * torch.rand(4, 3, 32, 32))
    noisy = noisy_copies(clean, clean + size / 3072**0.5)
    assert torch.equal(noisy, to_8_bit(noisy))
    np.testing.assert_allclose(length(noisy - clean, "l2"), size, rtol=0.04)


@pytest.fixture(scope="module")
def signals():
    torch.manual_seed(0)
    networks = [
        new_classifier(Blueprint(name, ["a", "b"], [3, 32, 32], 32), {})
        for name in ("test_resnet", "test_vit")
    ]
    return Signals.fit(
        networks, noise(0, (40, 3, 32, 32)), torch.arange(40) % 2, layers=3, neighbours=5
    )


def observations(signals, shifted_column):
    """Made-up signals in which one column gives the attack away."""
    table = pd.DataFrame(
        {
            "id": f"{split}{i}",
            "split": split,
            "kind": kind,
            "attack": None if kind == "clean" else "x",
            "victim": "v",
        }
        for split in ("validation", "test")
        for i in range(400)
        for kind in ("clean", "adversarial" if i % 4 else "failed")
    )
    values = torch.randn(
        len(table), signals.behaviour_columns()[-1] + 1, generator=torch.manual_seed(0)
    )
    values[(table["kind"] == "adversarial").tolist(), shifted_column] += 4
    return values, *(trials.select(table, split, ["x"], ["v"]) for split in ("validation", "test"))


def test_each_detector_reads_only_its_own_scores_and_keeps_its_false_alarms(signals):
    values, fitting, test = observations(signals, signals.columns(1, "kde")[2])
    assert not set(fitting["id"]) & set(test["id"])
    assert test["kind"].value_counts().to_dict() == {"clean": 400, "adversarial": 300}
    for (network, name), detector in trials.fit(signals, values, fitting).items():
        found = trials.summarise(trials.score(detector, values, test))
        informed = network in (1, TOGETHER) and name in ("kde", "combined", "extended")
        assert found["auroc"].value == (
            pytest.approx(1, abs=0.02) if informed else pytest.approx(0.5, abs=0.07)
        )
        if informed:
            # Four deviations apart, so a threshold halfway errs on 2.3% of each kind.
            assert found["false_alarm_rate"].value < 0.05 < 0.93 < found["detection_rate"].value
        else:  # Threshold and rate each rest on 400 images: a standard error of 1.5 points.
            assert found["false_alarm_rate"].value < 0.05 + 0.045


def test_only_the_extended_detector_reads_behaviour(signals):
    values, fitting, test = observations(signals, signals.behaviour_columns()[0])
    detectors = trials.fit(signals, values, fitting)
    paper, extended = (
        trials.summarise(trials.score(detectors[TOGETHER, name], values, test))["auroc"].value
        for name in ("combined", "extended")
    )
    assert paper < 0.6 < 0.98 < extended


def test_the_detector_has_a_gradient_and_is_rebuilt_from_its_tensors(signals):
    values, fitting, _ = observations(signals, 0)
    detector = trials.fit(signals, values, fitting)[TOGETHER, "extended"]
    images = torch.rand(3, 3, 32, 32, requires_grad=True)
    (gradient,) = torch.autograd.grad(detector(images).sum(), images)
    assert gradient.isfinite().all()
    assert gradient.flatten(1).any(1).all()
    rebuilt = Detector.from_tensors(signals.networks, detector.state_dict(), layers=3, neighbours=5)
    assert torch.equal(rebuilt(images), detector(images))


@pytest.mark.parametrize("method", ["pgd", "apgd"])
def test_confident_members_do_not_hide_the_ensemble_from_an_attack(method):
    torch.manual_seed(0)
    members = [nn.Sequential(nn.Flatten(), nn.Linear(192, 6)) for _ in range(2)]
    for member, steepness in zip(members, (30, 6), strict=True):
        member[1].weight.data = steepness * torch.randn(6, 192) / 192**0.5
        member[1].bias.data = 12 * torch.eye(6)[0] - member[1].weight.data.sum(1) / 2
    ensemble = Ensemble(members, [1, 1]).eval()
    images, labels = torch.randint(120, 136, (64, 3, 8, 8)) / 255, torch.zeros(64, dtype=torch.long)
    assert torch.equal(ensemble(images.clone().requires_grad_()), ensemble(images))
    assert (ensemble(images).argmax(1) == labels).all()
    # Both members are linear, so a step that harms both can be written down.
    slopes = sum(m[1].weight[1:] - m[1].weight[0] for m in members).sign().view(5, 1, 3, 8, 8)
    can_fall = torch.stack([ensemble(images + 16 / 255 * s).argmax(1) != 0 for s in slopes]).any(0)
    assert can_fall.float().mean() > 0.9
    made = attack(ensemble, images, labels, method, eps=16 / 255, steps=10)
    assert (ensemble(made).argmax(1) != 0)[can_fall].float().mean() > 0.9
