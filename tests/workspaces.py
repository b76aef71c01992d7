"""A workspace that real DVC has run the smoke profile in."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

from pipeline.profiles import profile_text
from pipeline.store.params import read_yaml
from tests.helpers import ROOT, edit_params
from tests.own_files import own_models
from tests.runway_files import flight, voc_frames

STAGES = read_yaml(ROOT / "dvc.yaml")["stages"]
ODD_CLASSES = {"tank": "<b>x", "truck": "=1+1", "dozer": "$\\oops$"}


def shell(folder, command):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    environment = {**os.environ, "PATH": path, "HF_HUB_OFFLINE": "1"}
    return subprocess.run(
        command, shell=True, cwd=folder, env=environment, capture_output=True, text=True
    )


def repro(folder):
    """The stages that ran."""
    done = shell(folder, "dvc repro")
    assert done.returncode == 0, done.stdout + done.stderr
    return set(re.findall(r"Running stage '(.+)':", done.stdout))


def copy(source, target):
    target.parent.mkdir(parents=True, exist_ok=True)
    if source.is_dir():
        shutil.copytree(
            source, target, dirs_exist_ok=True, ignore=shutil.ignore_patterns("__pycache__")
        )
    else:
        shutil.copy(source, target)


def contents(path):
    return {
        file.relative_to(path): file.read_bytes()
        for file in [path, *path.rglob("*")]
        if file.is_file()
    }


def build(folder):
    """A finished workspace, whose SAR set is a user's folder with awkward class names."""
    folder.mkdir()
    for name in (
        "pipeline",
        "plugins",
        "dvc.yaml",
        "constraints.txt",
        ".gitignore",
        ".dvcignore",
        ".dvc/config",
        ".dvc/.gitignore",
    ):
        copy(ROOT / name, folder / name)
    (folder / "params.yaml").write_text(profile_text("smoke"))
    shell(folder, "git init -q && python -m pipeline.stages generate sar").check_returncode()
    shutil.unpack_archive(folder / "data/generate/sar.zip", folder / "my chips")
    for old, new in ODD_CLASSES.items():
        (folder / "my chips" / old).rename(folder / "my chips" / new)
    voc_frames(folder / "my frames")
    flight(folder / "my flight")
    sources = {
        "ingest": {"sar": {"path": "my chips"}},
        "drape": {"mine": {"path": "my chips"}},
        "footage": {"filmed": {"path": "my frames"}},
        "flights": {
            "flown": {
                "path": "my flight",
                "runways": "my flight/runways.json",
                "camera": {"fov_horizontal_deg": 60},
            }
        },
    }
    edit_params(folder, **sources, **own_models(folder))
    assert {name.split("@")[0] for name in repro(folder)} == STAGES.keys() - {"download"}
    return folder
