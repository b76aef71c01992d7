"""Users' own models, functions and gates, as docs/own-models.md has them."""

import re
from pathlib import Path

import pandas as pd
import pytest
import torch

from pipeline.onboard.foreign import as_detections
from pipeline.recognition.own import from_architecture, matched_classes, read_state
from pipeline.report.gates import Gate, judge
from pipeline.store.errors import InputError
from pipeline.store.params import read_yaml
from pipeline.store.plugins import plugin_file
from pipeline.store.results import results_table
from tests.helpers import aerobust, edit_params, stage
from tests.own_files import documented, documented_models
from tests.workspaces import repro, shell


def test_every_documented_example_runs(clone, monkeypatch):
    monkeypatch.chdir(clone)
    documented_models(clone / "mine")
    sections = documented(clone)
    sections["attack"] |= read_yaml(clone / "params.yaml")["attack"]
    sections["attack"]["square"] = {
        "method": "square",
        "steps": 3,
        "test_images": 4,
        "fit_images": 0,
    }
    edit_params(**sections)
    repro(clone)
    results = pd.read_parquet("reports/results.parquet")

    def found(query):
        return results.query(query)

    clean = found("study == 'defenses' and metric == 'accuracy'").set_index("model")["value"]
    assert set(clean.index) >= {*sections["own_classifier"], "smooth"}
    assert clean["from_code"] == clean["from_onnx"] == 1  # Only with the right channel order.
    assert set(found("model == 'from_timm' and study == 'attack'")["attack"]) == set(
        sections["attack"]
    )
    assert set(found("model == 'from_onnx'")["attack"]) == {
        "none",
        "square",
        "worst",
        "random patch",
    }
    assert set(found("study == 'own detector' and attack == 'hide'")["model"]) == {"yolo"}
    assert {"filmed", "trials", "pairs"} <= set(found("model == 'other'")["dataset"])
    assert "rough" in set(found("study == 'evade'")["defense"])
    speckled = pd.read_parquet("data/attack/sar/0/cnn/speckle/predictions.parquet")
    assert speckled["linf"].max() == pytest.approx(16 / 255)

    gated = aerobust("gate")
    assert (gated.exit_code, re.findall(r"^\w+ +\w+", gated.stdout, re.M)) == (
        1,
        ["pass  clean", "FAIL  robust"],
    )
    assert "FAIL, robust" in Path("reports/index.html").read_text()
    edit_params(gates={"clean": sections["gates"]["clean"]})
    assert aerobust("gate").exit_code == 0

    with Path("plugins/guards.py").open("a") as module:
        module.write("# An edit.\n")
    ran = re.findall(r"Running stage '(.+)':", shell(clone, "dvc repro attack").stdout)
    assert set(ran) == {"check", "attack@sar-0-cnn-speckle", "attack@sar-0-vit-speckle"}


def test_a_test_folder_alone_is_enough(workspace):
    documented_models(workspace / "mine")
    entry = {
        "path": "mine/tiny.onnx",
        "classes": ["boat", "car", "plane"],
        "input_px": 32,
        "test": "mine/photos",
    }
    edit_params(generate={}, ingest={}, render={}, own_classifier={"only": entry})
    stage("check")
    stage("own_classifier", "only")
    assert pd.read_parquet("reports/own_classifier/only/results.parquet")["value"][0] == 1
    for change, message in (
        ({"classes": ["boat", "car", "plane", "van"]}, "has 4 names"),
        ({"classes": ["ship", "car", "plane"]}, "no one class 'Boat'"),
        ({"input_px": 48}, "check `input_px`"),
        ({"path": "mine/yolo-cls.pt"}, "trusted: true"),
        ({"path": "mine/yolo.pt", "trusted": True}, "task 'detect'"),
    ):
        edit_params(own_classifier={"only": entry | change})
        with pytest.raises(InputError, match=message):
            stage("own_classifier", "only")


def test_weights_as_training_scripts_save_them(tmp_path):
    state = {"fc.weight": torch.ones(2, 2)}
    torch.save(
        {"epoch": 3, "state_dict": {"module.fc.weight": state["fc.weight"]}}, tmp_path / "a.pth"
    )
    assert read_state(tmp_path / "a.pth").keys() == state.keys()
    with pytest.raises(InputError, match="is not a test_resnet"):
        from_architecture("test_resnet", tmp_path / "a.pth", 2, 32)
    torch.save(torch.nn.Linear(2, 2), tmp_path / "whole.pt")
    with pytest.raises(InputError, match="no plain state dict"):
        read_state(tmp_path / "whole.pt")


def test_classes_match_by_name_and_never_by_guess():
    assert matched_classes(["Golf Course"], ["river", "golf_course"]) == {
        "Golf Course": "golf_course"
    }
    with pytest.raises(InputError, match="no one class"):
        matched_classes(["T 72"], ["t72", "T-72"])


@pytest.mark.parametrize("name", ["os:system", "../up:f", "nothing", "a:b:c"])
def test_a_function_must_lie_in_the_plugins_folder(workspace, name):
    with pytest.raises(InputError, match="plugins"):
        plugin_file(name)


def test_a_foreign_detection_is_checked():
    found = [
        {"label": name, "score": s, "box": [0, 0, 4, 4]}
        for name, s in (("car", 1), ("Runway", 0.2))
    ]
    assert as_detections(found, {"car": None}).scores.tolist() == [0.2]
    for wrong, message in (
        (found, "say which"),
        ([{"label": "runway", "score": 1}], "should have"),
    ):
        with pytest.raises(InputError, match=message):
            as_detections(wrong, {})


@pytest.mark.parametrize(
    ("keys", "passes"),
    [
        ({"at_least": 0.6}, True),
        ({"at_least": 0.61}, False),
        ({"at_least": 0.61, "model": "b"}, True),
        ({"at_least": 0.6, "whole_interval": True}, False),
        ({"at_least": 0.6, "seed": 0}, False),
        ({"at_most": 0.7}, False),
        ({"at_least": 0, "level": "4/255"}, True),
        ({"at_least": 0, "level": "8/255"}, False),
        ({"at_least": 0, "model": "misspelt"}, False),
        ({"at_most": 99, "metric": "error"}, False),
    ],
)
def test_gates(keys, passes):
    figures = [
        ("a", 0, "m", 0.5),
        ("a", 1, "m", 0.7),
        ("a", None, "m", 0.6),
        ("b", 1, "m", 0.8),
        ("b", 1, "error", float("inf")),
    ]
    results = results_table(
        {"model": model, "seed": seed, "metric": metric, "level": 4 / 255, "n": 9}
        | {"value": value, "ci_low": value - 0.1, "ci_high": value + 0.1}
        for model, seed, metric, value in figures
    )
    assert judge("gate", Gate(**{"metric": "m"} | keys), results).passes == passes
