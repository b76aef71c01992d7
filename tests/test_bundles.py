"""ONNX bundles, from `aerobust export` to `predict` and `classify`."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
import pytest
import timm
import torch

from pipeline.defenses.detector import mean_log_odds
from pipeline.defenses.layer_scores import log_sum_exp
from pipeline.deploy.chain import COSTLY, FIXED_SIZES
from pipeline.deploy.onnx_files import FromBytes, write_onnx
from pipeline.landing.detector import Blueprint, Detector
from pipeline.landing.reader import Reader
from pipeline.landing.refiner import Refiner
from pipeline.landing.rustan import Localiser
from pipeline.onboard.bundles import RUNTIMES, verdict_on
from pipeline.onboard.runtimes import open_session
from pipeline.store.results import Estimate
from pipeline.weather.pix2pix import Generator
from tests.helpers import aerobust, noise

NETWORKS = {
    "detector": lambda: Detector(Blueprint("yolov8n", None)),
    "distiller": Generator,
    "localiser": Localiser,
    "refiner": Refiner,
    "reader": Reader,
}
TOLERANCES = {"float32": 0.002, "bfloat16": 0.1, "int8": 0.3}
CASES = [(name, p) for name in NETWORKS for p in ("float32", *COSTLY.get(name, (0, ()))[1])]
WITHOUT_TORCH = (
    "import sys; sys.modules['torch'] = sys.modules['openvino_telemetry'] = None; "
    "from pipeline.cli import app; app()"
)


@pytest.mark.parametrize(("name", "precision"), CASES)
def test_a_file_gives_its_networks_answers_at_other_sizes(tmp_path, name, precision):
    torch.manual_seed(0)
    network = NETWORKS[name]()
    for weight in network.parameters():  # Heads start at zero.
        weight.data += 0.02 * torch.randn_like(weight)
    for norm in (each for each in network.modules() if isinstance(each, torch.nn.BatchNorm2d)):
        norm.bias.data += 2  # Nearly linear. A deep random network would magnify any rounding.
    if name == "distiller":
        network.unet.whole[-1].bias.data[0] = 9
    sizes = [FIXED_SIZES.get(name, size)[::-1] for size in ((96, 64), (128, 160))]
    traced, other = (noise(n, (n, *size, 3)) for n, size in zip((1, 3), sizes, strict=True))
    if name == "localiser":  # It averages over a picture, and all noise has the same average.
        other //= np.uint8([1, 2, 5]).reshape(3, 1, 1, 1)
    with torch.no_grad():
        # So that BatchNorm lets a signal through.
        torch.optim.swa_utils.update_bn([torch.from_numpy(other)], FromBytes(network))
        expected, reverse = (
            FromBytes(network).eval()(torch.from_numpy(x.copy())).float().numpy()
            for x in (other, other[::-1])
        )
    costly = COSTLY[name][0] if name in COSTLY else lambda _: []
    write_onnx(
        tmp_path / "a.onnx",
        network,
        costly,
        [traced, other],
        precision,
        any_size=name not in FIXED_SIZES,
    )
    for runtime in {RUNTIMES[precision]} | ({"openvino"} if precision == "float32" else set()):
        found = open_session(tmp_path / "a.onnx", runtime)(other)
        # Beside how much the answers depend on the picture at all.
        assert abs(found - expected).mean() < TOLERANCES[precision] * abs(reverse - expected).mean()


def test_extreme_scores_survive_export(tmp_path):
    class Scores(torch.nn.Module):
        def forward(self, images):
            values = 2000 * images.flatten(1) - 1000
            masked = (values - 1500).masked_fill(torch.tensor([True, False]), -torch.inf)
            return torch.stack([mean_log_odds(values), log_sum_exp(masked)], 1)

    pictures = np.uint8([[0, 0], [255, 250], [0, 255], [120, 130]]).reshape(4, 1, 2, 1)
    expected = FromBytes(Scores())(torch.from_numpy(pictures)).numpy()
    write_onnx(tmp_path / "a.onnx", Scores(), lambda _: [], [pictures], "float32")
    for runtime in ("openvino", "onnxruntime"):
        assert open_session(tmp_path / "a.onnx", runtime)(pictures) == pytest.approx(
            expected, abs=0.01
        )


def test_int8_reaches_convolutions_that_the_exporter_merges_and_spares_the_rest(tmp_path):
    body = timm.create_model("test_resnet", num_classes=0, global_pool="")
    network = torch.nn.Sequential(body, torch.nn.Conv2d(body.num_features, 2, 1))
    write_onnx(
        tmp_path / "a.onnx", network, lambda own: own[:1], [noise(0, (2, 32, 32, 3))], "int8"
    )
    nodes = onnx.load(tmp_path / "a.onnx").graph.node
    rounded = {node.output[0] for node in nodes if node.op_type == "DequantizeLinear"}
    *inner, last = (node.input[1] in rounded for node in nodes if node.op_type == "Conv")
    assert (set(inner), last) == ({True}, False)


def on_board(folder, *arguments):
    """Outside any workspace, and unable to import torch."""
    command = [sys.executable, "-c", WITHOUT_TORCH, *map(str, arguments)]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return [json.loads(line) for line in done.stdout.splitlines()]


@pytest.mark.parametrize("runtime", ["openvino", "onnxruntime"])
def test_classify_from_a_bundle_agrees_with_the_workspace(built, tmp_path, monkeypatch, runtime):
    monkeypatch.chdir(built)
    assert aerobust("export", "sar", "--format", "onnx", "--out", tmp_path / "b").exit_code == 0
    chips = built / "my chips/=1+1"
    expected = list(map(json.loads, aerobust("classify", chips, "--json").stdout.splitlines()))
    found = on_board(tmp_path, "classify", chips, "--json", "--bundle", "b", "--runtime", runtime)
    assert found == [pytest.approx(line, abs=0.02) for line in expected]


def test_predict_from_a_bundle_agrees_with_the_workspace(built, tmp_path, monkeypatch):
    monkeypatch.chdir(built)
    monkeypatch.setattr("pipeline.landing.layers.has_bfloat16", lambda _: False)
    monkeypatch.setattr("pipeline.recognition.precision.has_bfloat16", lambda _: False)
    assert aerobust("export", "landing", "--format", "onnx", "--out", tmp_path / "b").exit_code == 0
    options = built / "my frames/images", "--min-score", 0
    expected = list(map(json.loads, aerobust("predict", *options).stdout.splitlines()))
    found = on_board(tmp_path, "predict", *options, "--bundle", "b", "--cleared", "cleared")
    for own, line in zip(found, expected, strict=True):
        assert (own["source"], own["alerts"]) == (line["source"], line["alerts"])
        boxes = [np.array([each["box"] for each in one["detections"]]) for one in (own, line)]
        assert boxes[0] == pytest.approx(boxes[1], abs=0.1)
    assert len(list((tmp_path / "cleared").iterdir())) == len(found) == 8


@pytest.mark.parametrize(
    ("precision", "ci_low", "holds"),
    [
        ("float32", 0, True),
        ("float32", 0.015, False),
        ("float32", np.nan, False),
        ("int8", 0, False),
    ],
)
def test_only_float32_has_the_benefit_of_the_doubt(precision, ci_low, holds):
    verdict = verdict_on({"markings": Estimate(0.02, 60, ci_low, 0.04)}, precision, 0.01)
    assert verdict == {"lost": {"markings": 0.02}, "holds": holds}


def test_a_float32_bundle_loses_nothing(built):
    lost = json.loads((built / "models/bundle/float32/bundle.json").read_text())["lost"]
    assert list(lost.values()) == pytest.approx([0] * max(1, len(lost)), abs=1e-3)


def test_what_is_wrong_with_a_bundle_is_named(clone, monkeypatch):
    monkeypatch.chdir(clone)
    picture, made = "my frames/images/clip0_0.jpg", Path("models/bundle/float32")
    shutil.copytree(made, "b")
    Path("b/reader.onnx").write_bytes(Path("b/reader.onnx").read_bytes()[:-9])
    facts = json.loads((made / "bundle.json").read_text())
    (made / "bundle.json").write_text(json.dumps(facts | {"holds": False, "lost": {"runway": 0.2}}))
    exporting = "export", "landing", "--format", "onnx", "--out", "c"
    for arguments, message in (
        (("predict", picture, "--bundle", "b"), "reader.onnx is missing or damaged"),
        (("predict", picture, "--bundle", "data"), "is no bundle"),
        (("classify", picture, "--bundle", "b"), "is a landing bundle"),
        (exporting, "loses 20.0 points"),
        ((*exporting, "--precision", "int8"), "bundle.precisions"),
    ):
        done = aerobust(*arguments)
        assert (done.exit_code, message in done.stderr) == (1, True), done.stderr
    assert not Path("c").exists()
