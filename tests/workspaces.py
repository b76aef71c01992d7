"""A workspace that real DVC has run the smoke profile in."""

import os
import re
import shutil
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

from pipeline.store.params import read_yaml
from tests.helpers import ROOT, edit_params
from tests.own_files import own_models
from tests.runway_files import flight, voc_frames

STAGES = read_yaml(ROOT / "dvc.yaml")["stages"]
ODD_CLASSES = {"tank": "<b>x", "truck": "=1+1", "dozer": "$\\oops$"}


def environment(**more):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    names = {f"GIT_{who}_NAME": "test" for who in ("AUTHOR", "COMMITTER")}
    return {
        **os.environ,
        **names,
        "EMAIL": "test@localhost",
        "PATH": path,
        "HF_HUB_OFFLINE": "1",
    } | more


def shell(folder, command):
    return subprocess.run(
        command, shell=True, cwd=folder, env=environment(), capture_output=True, text=True
    )


def succeeds(folder, command):
    done = shell(folder, command)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def repro(folder, options=""):
    """The stages that ran."""
    return set(re.findall(r"Running stage '(.+)':", succeeds(folder, f"dvc repro {options}")))


def wait_for(condition, seconds=90):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.01)
    return found


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def is_open(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@contextmanager
def started(folder, *command, **variables):
    """A process, which is killed at the end with all that it has started."""
    with psutil.Popen([*map(str, command)], cwd=folder, env=environment(**variables)) as process:
        try:
            yield process
        finally:
            for each in [process, *process.children(True)] if process.poll() is None else ():
                with suppress(psutil.NoSuchProcess):
                    each.kill()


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


def init_from(package, folder):
    """Installs a wheel or a Git URL ahead of the checkout, and has that make a workspace."""
    site = folder.with_name(f"{folder.name}-site")
    options = "--quiet --no-index --no-deps --no-build-isolation --no-compile"
    succeeds(folder.parent, f"python -m pip install {options} --target {site} {package}")
    succeeds(folder.parent, f"PYTHONPATH={site} {site}/bin/aerobust init {folder} --profile smoke")
    return site


def build(folder):
    """A finished workspace, from a wheel. Its SAR set is a folder with awkward class names."""
    succeeds(ROOT, f"python -m hatchling build --target wheel --directory {folder}-wheel")
    init_from(f"{folder}-wheel/*.whl", folder)
    shell(folder, "python -m pipeline.stages generate sar").check_returncode()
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
