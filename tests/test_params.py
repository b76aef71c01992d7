from pathlib import Path

import pytest
from ruamel.yaml import YAML

from pipeline.profiles import BASES, profile_text
from pipeline.store.errors import InputError
from pipeline.store.params import Number, checked, read_yaml
from tests.helpers import ROOT, aerobust, edit_params, stage

PARAMS = Path("params.yaml")


def test_the_checkout_holds_the_default_profile():
    assert (ROOT / "params.yaml").read_text() == profile_text("default")


@pytest.mark.parametrize("name", BASES)
def test_every_profile_passes_the_check_and_keeps_the_comments(workspace, name):
    assert aerobust("profile", name).exit_code == 0
    stage("check")
    assert read_yaml(PARAMS)["profile"] == name
    assert PARAMS.read_text().count("\n#") == profile_text("default").count("\n#")
    assert not list(workspace.glob("*.bak"))


@pytest.mark.parametrize(
    ("text", "value"), [("8/255", 8 / 255), ("8 / 255", 8 / 255), ("1e-3", 0.001), (2, 2)]
)
def test_numbers_as_people_type_them(text, value):
    assert checked(Number, text, "x") == value


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("seeds:", "sedes:", "sedes: unknown key; the nearest valid one is 'seeds'"),
        ("epochs: 8, lr: 5e-3", "epoch: 8", "train.cnn.epoch: unknown key; .* 'epochs'"),
        (
            "steps: 5, test_images",
            "steps: 5, test_image",
            "attack.bim.test_image: .* 'test_images'",
        ),
        ("eps: 8/255", "eps: 8", "attack.bim: eps is 8, .* write 8/255"),
        ("eps: 8/255", "eps: 8/0", "attack.bim.eps: should be a number"),
        ("radii: [2/255,", "radii: [2,", "transfer: .* write 2/255"),
        ("steps: 5", "steps: 5, stop_early: true", "attack.bim.stop_early"),
        ("method: bim", "method: bin", "attack.bim: .* 'bim'"),
        ("lr: 5e-3", "lr: 0,005", "train.cnn.5: unknown key"),
        ("test_resnet", "resnet-18", "train.cnn.architecture: .* 'resnet18'"),
        ("test_resnet", "resnet18.a1_in1", "'resnet18.a1_in1k'"),
        ("victims: [cnn, vit]", "victims: [cnn, vti]", "victims: 'vti' is not under `train`"),
        ("victims: [cnn, vit]", "victims: [cnn, cnn]", "twice"),
        ("  bim:", "  bim; ls:", "attack.bim; ls"),
        ("test: 0.2", "test: 20", "split: .* shares"),
        ("path: data/generate/sar.zip", "path: ~/photos", "ingest.sar.path: .* does not expand ~"),
        ("  sar: {kind", "  radar: {kind", "ingest.sar.path: .* no entry of `generate`"),
        ("fit_images: 48", "fit_images: 0", "to fit the detector on"),
        ("width: 320", "widht: 320", "scenario.cone.camera.widht: unknown key; .* 'width'"),
        ("per_runway: 6", "cone: {}", "either per_runway"),
        ("scenario: cone", "scenario: con", "render.rendered.scenario: .* 'cone'"),
        ("strategy: care", "strategy: cera", "sim2real.care.strategy: should be 'real'"),
        ("{size: yolov8n}", "{weights: my.pt}", "backbone: .* `trusted: true`"),
        ("{size: yolov8n}", "{timm: resnet-18}", "backbone.timm: .* 'resnet18'"),
        ("bank_deg: 7", "bank: 7", "alerts.bank: unknown key; .* 'bank_deg'"),
        ("fog: 1, rain", "fog+hail: 1, rain", "no kind 'hail'"),
        (
            "ground: data/ground",
            "ground: photos",
            "render.rendered.ground: should be one of data/ground",
        ),
        ("device: auto", "device: gpu", "device: should be 'auto', 'cpu' or 'cuda'"),
        ("device: auto", "device: auto\ndevice: cpu", "not valid YAML"),
    ],
)
def test_a_mistake_is_named_before_any_work(workspace, old, new, message):
    assert old in PARAMS.read_text()
    PARAMS.write_text(PARAMS.read_text().replace(old, new))
    with pytest.raises(InputError, match=message):
        stage("check")
    assert not Path("data").exists()


def test_params_as_notepad_saves_them(workspace):
    expected = read_yaml(PARAMS)
    PARAMS.write_text(PARAMS.read_text(), encoding="utf-8-sig", newline="\r\n")
    assert read_yaml(PARAMS) == expected


def test_switching_profile_keeps_sources_and_saves_edits(workspace):
    mine = {"path": "../forêt: 2", "group": r"(f\d+)_"}
    edit_params(ingest={"mine": mine}, seeds=[4, 5])
    before = PARAMS.read_bytes()
    shown = aerobust("profile", "standard")
    assert "replaces your edits to: seeds." in shown.output
    assert Path("params.1.bak").read_bytes() == before
    now = read_yaml(PARAMS)
    assert (now["ingest"], now["generate"], now["image_px"]) == ({"mine": mine}, {}, 128)
    aerobust("profile", "ucm")
    assert list(read_yaml(PARAMS)["ingest"]) == ["ucm", "mine"]
    assert Path("params.1.bak").read_bytes() == before


def test_switching_profile_keeps_what_own_entries_need(workspace):
    mine = {"scenario": "cone", "ground": "data/ground"}
    edit_params(render={"mine": mine})
    aerobust("profile", "ucm")
    now = read_yaml(PARAMS)
    assert (now["render"], list(now["scenario"]), list(now["airports"])) == (
        {"mine": mine},
        ["cone"],
        ["fictional"],
    )
    stage("check")


def test_a_lane_that_was_switched_off_stays_off(workspace):
    edit_params(render={})
    aerobust("profile", "standard")
    assert read_yaml(PARAMS)["render"] == {}


def test_upgrade_adds_what_is_missing_and_keeps_every_edit(workspace):
    whole = PARAMS.read_text().replace("seeds: [0]", "seeds: [7]  # mine")
    older = whole[: whole.index("\n# The runway detector")]
    PARAMS.write_text(older.rstrip(), encoding="utf-8-sig", newline="\r\n")
    with pytest.raises(InputError, match="`aerobust upgrade` adds it"):
        stage("check")
    assert "backbone, detector" in aerobust("upgrade").output
    assert PARAMS.read_text() == whole
    assert "up to date" in aerobust("upgrade").output
    PARAMS.write_text(older.replace("profile: smoke", "profile: Smoke"))
    assert "the nearest valid one is 'smoke'" in aerobust("upgrade").stderr


def test_an_unknown_profile_changes_nothing(workspace):
    shown = aerobust("profile", "standrad")
    assert shown.exit_code == 1
    assert "'standard'" in shown.output
    assert PARAMS.read_text() == profile_text("smoke")


def test_upgrade_adds_no_defense_of_a_classifier_that_is_not_trained(workspace):
    old = YAML().load(profile_text("standard"))
    del old["defend"], old["combine"], old["bundle"], old["train"]["mobilenet"]
    YAML().dump(old, workspace / "params.yaml")
    assert aerobust("upgrade").exit_code == 0
    stage("check")
    assert set(read_yaml(workspace / "params.yaml")["combine"]) == {"learned", "robust"}
