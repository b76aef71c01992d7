"""A two-node Ray cluster, and two training processes, on loopback."""

import shutil
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil
import pytest
import torch

from pipeline.store.params import read_yaml
from pipeline.store.weights import read_weights
from tests.helpers import edit_params
from tests.workspaces import contents, free_port, repro, shell, started, succeeds, wait_for

ON_LOOPBACK = {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0", "RAY_USAGE_STATS_ENABLED": "0"}
WITH_A_TOKEN = {"RAY_AUTH_MODE": "token", "RAY_AUTH_TOKEN": "5ec2e7" * 8}
TWO_NODES = """
import signal, sys
from ray.cluster_utils import Cluster

cluster, size = Cluster(), {"num_cpus": 1, "object_store_memory": 2**28}
cluster.add_node(gcs_server_port=int(sys.argv[1]), include_dashboard=False, **size)
cluster.add_node(**size)
open("ready", "w")
signal.pause()
"""
SPREAD = {
    "ingest sar": "data/ingest/sar",
    "footage filmed": "data/frames/filmed",
    "flights flown": "data/frames/flown",
    "attack sar 0 cnn bim": "data/attack/sar/0/cnn/bim",
    "synthesis": "data/synthesis",
}


@pytest.fixture
def ray_nodes(monkeypatch):
    """They start in an empty folder, and so see nothing of the workspace."""
    for name, value in (ON_LOOPBACK | WITH_A_TOKEN).items():
        monkeypatch.setenv(name, value)
    port = free_port()
    with (
        TemporaryDirectory(ignore_cleanup_errors=True) as folder,  # Its sockets need a short path.
        started(folder, "python", "-c", TWO_NODES, port, RAY_TMPDIR=folder) as ray,
    ):
        wait_for(lambda: Path(folder, "ready").exists() or ray.poll())
        yield f"127.0.0.1:{port}", processes_named("raylet", ray)


def processes_named(title, node):
    found = []
    for process in node.children(recursive=True):
        with suppress(psutil.Error):
            found += [process] * process.name().startswith(title)
    return found


def test_ray_writes_the_same_shards_even_if_a_worker_is_killed(built, clone, ray_nodes):
    address, nodes = ray_nodes
    edit_params(clone, cluster={"address": address})
    assert repro(clone) == {"check"}

    shutil.rmtree(clone / "data/frames/rendered")
    with started(clone, "python", "-m", "pipeline.stages", "render", "rendered") as stage:
        wait_for(lambda: processes_named("ray::_call", nodes[1]))[0].kill()
        wait_for(lambda: processes_named("ray::_call", nodes[0]))
        assert stage.wait(120) == 0
    assert contents(clone / "data/frames") == contents(built / "data/frames")
    for cell, folder in SPREAD.items():
        shutil.rmtree(clone / folder)
        succeeds(clone, f"python -m pipeline.stages {cell}")
        assert contents(clone / folder) == contents(built / folder), cell

    (clone / "my chips/=1+1/cut.png").write_bytes(b"")
    refused = shell(clone, "python -m pipeline.stages ingest sar")
    assert "error: ingest.sar: =1+1/cut.png: cannot be read" in refused.stderr


def test_an_absent_cluster_is_named_at_once(clone):
    edit_params(clone, cluster={"address": f"127.0.0.1:{free_port()}"})
    refused = shell(clone, "python -m pipeline.stages ingest sar")
    assert "cluster.address: no Ray answers at 127.0.0.1" in refused.stderr


def test_two_processes_train_what_one_does(clone):
    """The ViT has no BatchNorm, so only rounding tells the two apart."""
    models, weights = read_yaml(clone / "params.yaml")["train"], []
    # 144 training images make batches of 24, which two processes can halve.
    for changes in ({"lr": 1e-12}, {}, {"processes": 2}):
        own = models["vit"] | {"epochs": 2, "batch_size": 24} | changes
        edit_params(clone, train=models | {"vit": own})
        succeeds(clone, "python -m pipeline.stages train sar 0 vit")
        tensors = read_weights(clone / "models/train/sar/0/vit.safetensors")[0]
        weights.append(torch.cat([each.flatten() for each in tensors.values()]))
    start, alone, shared = weights
    assert 0 < (shared - alone).norm() < 0.05 * (alone - start).norm()


def test_two_machines_end_with_the_same_landing_network(built, clone, tmp_path):
    meeting = {"machines": 2, "rendezvous": f"127.0.0.1:{free_port()}"}
    edit_params(clone, cluster=meeting, detector={"steps": 3, "batch_size": 8, "processes": 2})
    shutil.rmtree(clone / "models/detector")
    other = shutil.copytree(clone, tmp_path / "other", ignore=shutil.ignore_patterns(".dvc"))
    command = "python", "-m", "pipeline.stages", "detector"
    with started(clone, *command) as first, started(other, *command) as second:
        assert (first.wait(180), second.wait(180)) == (0, 0)
    assert contents(clone / "models/detector") == contents(other / "models/detector") != {}
    trained, start = (
        read_weights(clone / f"models/{name}/weights.safetensors")[0]
        for name in ("detector", "backbone")
    )
    assert not trained["corners.0.weight"].equal(start["corners.0.weight"])
