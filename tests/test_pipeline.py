"""The smoke profile through real DVC."""

import json
import re
import shutil
import subprocess
import sys
from functools import cache, reduce
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from ruamel.yaml import YAML

from pipeline.recognition.classifier import logits_of
from pipeline.stages.study import Study
from pipeline.store.frames import read_frames
from pipeline.store.params import read_yaml
from pipeline.store.results import COLUMN_TYPES
from pipeline.store.shards import read_images
from tests.helpers import aerobust, edit_params, stage
from tests.workspaces import STAGES, contents, copy, repro, shell


def test_a_second_repro_runs_nothing(clone):
    shell(clone, 'python -c "import pipeline.cli, pipeline.profiles"').check_returncode()
    assert repro(clone) == set()


def test_editing_then_removing_an_attack(clone):
    attacks = read_yaml(clone / "params.yaml")["attack"]
    attacks["bim"]["eps"] = "16/255"
    edit_params(clone, attack=attacks)
    following = {f"{name}@sar-0" for name in ("ensemble", "adaptive", "detect", "evade")}
    following |= {"check", "assess@sar-0-hard", "combine@sar-0-both", "guarded@sar", "report"}
    following |= {"combine@sar-0-masked", "own_classifier@mine"}
    assert repro(clone) == following | {"attack@sar-0-cnn-bim", "attack@sar-0-vit-bim"}

    edit_params(clone, attack={"bim": attacks["bim"]})
    assert repro(clone) == following
    assert "deepfool" not in set(pd.read_parquet(clone / "reports/results.parquet")["attack"])
    assert "deepfool" not in (clone / "reports/metrics.json").read_text()
    assert "deepfool on" not in (clone / "reports/index.html").read_text()


@pytest.mark.parametrize(
    ("sections", "studies"),
    [
        (
            ["ingest"],
            {"frames", "crosswind", "pose", "alerts", "lard synthetic", "lard real", "sim2real"}
            | {"weather", "realism", "sabotage", "bundle"},
        ),
        (
            ["render", "footage", "flights"],
            {"recognition", "attack", "ensemble", "transfer", "adaptive", "detect", "guard"}
            | {"unseen", "rivals", "evade", "defenses", "shown", "direct", "masking", "physical"}
            | {"natural", "timing", "bundle"},
        ),
    ],
)
def test_either_lane_can_be_switched_off(clone, sections, studies):
    for folder in (
        ("data/frames",)
        if "render" in sections
        else ("data/ingest", "data/attack", "reports/detect")
    ):
        shutil.rmtree(clone / folder)
    edit_params(clone, **{key: {} for key in [*sections, "own_classifier", "own_detector"]})
    ran = repro(clone)
    assert (
        ran >= {"check", "report"} if "render" in sections else ran == {"check", "timing", "report"}
    )
    assert (clone / "models/detector/idle").exists() == ("render" in sections)
    assert set(pd.read_parquet(clone / "reports/results.parquet")["study"]) == studies


def test_new_real_frames_do_not_repeat_the_synthetic_training(clone):
    edit_params(clone, footage={"filmed": {"path": "my frames", "split": "train"}})
    assert repro(clone, "mix") == {"check", "footage@filmed", "pool", "mix"}


def test_a_new_prompt_does_not_train_diffusion_again(clone):
    edit_params(clone, prompts=["thin haze"])
    assert repro(clone, "synthesis") == {"check", "prompts", "synthesis"}
    made = [
        frame
        for name in ("rendered", "real_train")
        for frame in read_frames(clone / "data/synthesis" / name)
    ]
    assert {frame.weather for frame in made} == {"haze"}


def test_the_weather_lane_can_be_switched_off(clone, monkeypatch):
    edit_params(clone, pairs={"train_frames": 0})
    repro(clone)
    assert not {"weather", "realism"} & set(
        pd.read_parquet(clone / "reports/results.parquet")["study"]
    )
    monkeypatch.chdir(clone)
    assert aerobust("predict", "my frames/images/clip0_0.jpg").exit_code == 0


def test_the_report_flags_a_planted_model_that_masks_its_gradients(built):
    page = (built / "reports/index.html").read_text()
    assert re.findall(r"(\w+) may mask its gradients[^<]*zero on 100%", page) == ["masked"]
    assert "masked (suspect)" in page
    assert "Choose masked" not in page


def test_a_killed_client_takes_its_stage_along_and_leaves_no_output(clone):
    edit_params(clone, rustan={"steps": 10**6})
    shutil.rmtree(clone / "models/rustan")
    command = [sys.executable, "-m", "pipeline.stages", "rustan"]
    with subprocess.Popen(command, cwd=clone, stderr=subprocess.PIPE) as client:
        assert client.stderr.read(1)  # The progress bar has appeared.
        client.kill()
        client.communicate(timeout=30)  # The pipe closes only when the stage has ended too.
    assert not (clone / "models/rustan").exists()


def test_predict_runs_the_trained_chain(built, tmp_path, monkeypatch):
    monkeypatch.chdir(built)
    frame = next(read_frames(Path("data/trials/test")))
    (tmp_path / "a.jpg").write_bytes(frame.image)
    done = aerobust("predict", tmp_path / "a.jpg", "--fov", 30, "--runway-size", "2500x45")
    line = json.loads(done.stdout)
    assert line.keys() >= {"source", "detections", "pose", "alerts"}
    assert line["pose"] or line["alerts"] == ["no_reliable_runway"]


def test_no_trial_is_at_a_training_airport_and_a_sweep_only_rolls(built):
    pool, validation, test = (
        pd.read_parquet(built / f"data/{name}/images-00000.parquet")
        for name in ("pool/first", "trials/validation", "trials/test")
    )
    groups = [set(table["group"]) for table in (pool, validation, test)]
    assert len(set.union(*groups)) == sum(map(len, groups))
    level, rolled = (np.stack(test.query(f"subset == 'roll {angle}'")["pose"]) for angle in (0, 15))
    assert (abs(rolled - level) == [0, 0, 0, 0, 0, 15]).all()


def test_a_mistake_stops_repro_with_one_line_and_loses_nothing(clone):
    before = contents(clone / "reports")
    edit_params(clone, split={"tset": 0.2})
    done = shell(clone, "dvc repro")
    assert done.returncode
    assert (
        done.stderr.splitlines()[0]
        == "error: split.tset: unknown key; the nearest valid one is 'test'"
    )
    assert "Traceback" not in done.stderr
    markers = {path: content for path, content in before.items() if path.name == ".keep"}
    assert contents(clone / "reports") | markers == before  # The failed check's own outputs aside.


@cache
def locked(folder):
    return read_yaml(folder / "dvc.lock")["stages"]


def test_a_code_edit_reruns_only_the_stages_that_import_it(clone):
    for name in ("studies/strategies.py", "report/page.html", "cli/gating.py"):
        with (clone / "pipeline" / name).open("a") as file:
            file.write("\n")
    assert repro(clone) == {"check", "strategies", "report"}


@pytest.mark.parametrize("name", [name for name in STAGES if name != "download"])
def test_no_stage_can_go_stale(built, tmp_path, name):
    """Given only what it declares, and the code that `check` lists, it writes the same bytes."""
    cell = next(v for k, v in locked(built).items() if k.split("@")[0] == name)
    listed = re.findall(r" (pipeline/.*)", (built / "data/code" / name).read_text())
    # The last only starts a stage.
    for path in [*(dep["path"] for dep in cell["deps"]), *listed, "pipeline/stages/__main__.py"]:
        copy(built / path, tmp_path / path)
    if any(dep["path"].startswith("data/plugins") for dep in cell["deps"]):  # Digests of these.
        copy(built / "plugins", tmp_path / "plugins")
    tracked = {}
    for key, value in cell.get("params", {}).get("params.yaml", {}).items():
        *parents, last = key.split(".")
        reduce(lambda node, part: node.setdefault(part, {}), parents, tracked)[last] = value
    YAML().dump(tracked, tmp_path / "params.yaml")
    if name == "check":
        for source in built.glob("my *"):  # It looks only at whether they exist.
            copy(source, tmp_path / source.name)
    done = shell(tmp_path, cell["cmd"])
    assert done.returncode == 0, done.stderr
    for out in cell["outs"] if name != "timing" else ():  # It alone reads the clock.
        assert contents(tmp_path / out["path"]) == contents(built / out["path"])


def test_stored_examples_work_as_counted(built, monkeypatch):
    monkeypatch.chdir(built)
    study = Study("sar", 0)
    for victim, model in study.models(["cnn", "vit"]).items():
        for attack, reach in (("bim", 8), ("deepfool", 255)):
            folder = study.examples_folder(victim, attack)
            outcomes = pd.read_parquet(folder / "predictions.parquet")
            clean, stored = (
                study.images_with_ids(list(outcomes["id"])),
                read_images(folder, outcomes["id"]),
            )
            was_right, is_right = (
                logits_of(model, p).argmax(1) == clean.labels for p in (clean.pixels, stored)
            )
            assert (was_right & ~is_right).tolist() == list(outcomes["success"])
            assert outcomes["success"].any() or victim == "vit"  # It may learn only one answer.
            assert abs(stored.astype(int) - clean.pixels).max() <= reach


def test_results_agree_with_predictions_and_headlines(built):
    results = pd.read_parquet(built / "reports/results.parquet")
    assert list(results) == list(COLUMN_TYPES)
    assert results["value"].between(results["ci_low"], results["ci_high"]).all()
    assert not results.duplicated(list(COLUMN_TYPES)[:10]).any()
    clean = pd.read_parquet(built / "reports/evaluate/sar/0/predictions.parquet").query(
        "model == 'ensemble'"
    )
    headlines = json.loads((built / "reports/metrics.json").read_text())["recognition"]["sar"]
    assert headlines["ensemble_accuracy"] == (clean["label"] == clean["prediction"]).mean()
    assert set(headlines["detector_auroc"]) == {"bim", "deepfool"}


def test_the_findings_give_the_ensembles_worst_case(built):
    headlines = json.loads((built / "reports/metrics.json").read_text())["defenses"]
    page = (built / "reports/index.html").read_text()
    stated = re.findall(r"attacked directly at L-inf 8/255, its accuracy is ([\d.]+%)", page)
    worst = [f"{each['worst_case_accuracy']['ensemble']:.1%}" for each in headlines.values()]
    assert sorted(stated) == sorted(worst)


def test_the_page_is_offline_and_class_names_stay_text(built):
    page = (built / "reports/index.html").read_text()
    assert "&lt;b&gt;x" in page
    assert "<b>" not in page
    assert not re.search(r'(src|href)="(?!data:|#)', page)
    assert "real data" in page


def test_dvc_shows_metrics_and_plots(clone):
    assert "ensemble_accuracy" in shell(clone, "dvc metrics show --json").stdout
    plots = json.loads(shell(clone, "dvc plots show --json").stdout)
    assert not plots.get("errors")
    assert {name.split("/")[2] for name in plots["data"]} == {"confusion", "attacks", "radius"}


def test_an_art_attack_runs_from_params(clone, monkeypatch):
    monkeypatch.chdir(clone)
    edit_params(
        attack={
            "momentum": {
                "method": "MomentumIterativeMethod",
                "eps": "8/255",
                "steps": 3,
                "decay": 0.9,
                "test_images": 16,
            }
        }
    )
    stage("check")
    stage("attack", "sar", 0, "cnn", "momentum")
    outcomes = pd.read_parquet("data/attack/sar/0/cnn/momentum/predictions.parquet")
    assert outcomes["success"].any()
    assert outcomes["linf"].max() == pytest.approx(8 / 255, abs=1e-6)


def test_two_seeds_are_averaged(clone, monkeypatch):
    monkeypatch.chdir(clone)
    edit_params(
        seeds=[0, 1],
        gates={
            "mean": {"study": "recognition", "model": "cnn", "metric": "accuracy", "at_least": 0}
        },
    )
    cells = [["split"], ["train", "cnn"], ["train", "vit"], ["evaluate"]]
    cells += [
        ["attack", victim, attack] for victim in ("cnn", "vit") for attack in ("bim", "deepfool")
    ]
    for name, *rest in [
        *cells,
        ["ensemble"],
        ["transfer", "cnn"],
        ["transfer", "vit"],
        ["adaptive"],
        ["detect"],
        ["defend", "hard"],
        ["assess", "hard"],
        ["combine", "both"],
        ["combine", "masked"],
        ["evade"],
    ]:
        stage(name, "sar", 1, *rest)
    stage("report")
    rows = pd.read_parquet("reports/results.parquet").query(
        "study == 'attack' and metric == 'median_l2'"
    )
    first, second, mean = rows.query("model == 'cnn' and attack == 'deepfool'")["value"]
    assert first != second
    assert mean == pytest.approx((first + second) / 2)
    assert "the worst of 1 is" in aerobust("gate").stdout


def test_classify_gives_the_reports_verdicts(built, tmp_path, monkeypatch):
    monkeypatch.chdir(built)
    scores = pd.read_parquet("reports/detect/sar/0/predictions.parquet").query(
        "study == 'guard' and defense == 'extended' and attack == 'bim' and victim == 'cnn' "
        "and kind == 'adversarial'"
    )
    for number, pixels in enumerate(
        read_images(Path("data/attack/sar/0/cnn/bim"), list(scores["id"]))
    ):
        Image.fromarray(pixels[0]).save(tmp_path / f"{number:03}.png")
    lines = pd.DataFrame(
        map(json.loads, aerobust("classify", tmp_path, "--json").stdout.splitlines())
    )
    assert list(lines["detector_score"]) == pytest.approx(list(scores["score"]), abs=0.02)
    assert list(lines["adversarial"]) == list(lines["detector_score"] > 0)
    verdicts = pd.read_parquet("reports/ensemble/sar/0/predictions.parquet").query(
        "attack == 'bim' and condition == 'cnn'"
    )
    assert list(lines["class"]) == list(verdicts.set_index("id").loc[scores["id"], "prediction"])

    (tmp_path / "broken.png").write_bytes(b"")
    refused = aerobust("classify", tmp_path)
    assert refused.exit_code == 1
    assert (
        refused.output.strip()
        == f"error: {tmp_path}/broken.png: cannot be read (the file is empty)"
    )
