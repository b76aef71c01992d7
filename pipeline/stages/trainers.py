"""What the stages that train share: their processes, and their checkpoints."""

import hashlib
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path

from pipeline.recognition import parallel
from pipeline.recognition.epochs import CHECKPOINTS, Checkpoints
from pipeline.recognition.precision import choose_device
from pipeline.stages.workspace import checkpoint_folder, cluster, params, section, this_cell
from pipeline.store.errors import InputError, about
from pipeline.store.files import ANOTHER_WRITES
from pipeline.store.params import NonNegative, checked, read_yaml
from pipeline.store.work import worker_count

STAGES_FILE = Path("dvc.yaml")
CHECKPOINT_S = 30


def _inputs_digest(chosen: parallel.Batches) -> str:
    """Of all that dvc.yaml declares. A path that varies by cell counts as its whole folder."""
    stage = read_yaml(STAGES_FILE)["stages"][this_cell()[0]]
    stage = stage.get("do", stage)
    sections = [params().get(key) for key in stage["params"]]
    digest = hashlib.sha256(repr((chosen, sections)).encode())
    for root in (Path(dep.partition("$")[0]) for dep in stage["deps"]):
        for path in sorted(filter(Path.is_file, [root, *root.rglob("*")])):
            with path.open("rb") as file:
                digest.update(bytes(path) + hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()


def _run_under_torchrun(processes: int) -> None:
    from torch.distributed.elastic.multiprocessing.errors import ChildFailedError
    from torch.distributed.run import main as torchrun

    shared = cluster()
    here, left_over = divmod(processes, shared.machines)
    if left_over:
        raise InputError(f"`processes` should be a multiple of cluster.machines, {shared.machines}")
    cores = str(max(1, worker_count() // here))
    os.environ.update(AEROBUST_FORK="0", AEROBUST_WORKERS=cores, OMP_NUM_THREADS=cores)
    meeting = {
        "nnodes": shared.machines,
        "nproc-per-node": here,
        "rdzv-backend": "c10d",
        "rdzv-endpoint": shared.rendezvous or "localhost:0",
        "rdzv-id": "-".join(this_cell()),
    }
    options = [f"--{name}={value}" for name, value in meeting.items()]
    try:
        torchrun([*options, "--module", "pipeline.stages", *this_cell()])
    except ChildFailedError:
        raise InputError("one of the training processes failed; its message is above") from None


@contextmanager
def training_of(where: str, chosen: parallel.Batches) -> Iterator[None]:
    """With several `processes`, each of them runs the whole stage, and this one ends here."""
    interval_s = checked(
        NonNegative, os.environ.get("AEROBUST_CHECKPOINT_S", CHECKPOINT_S), "AEROBUST_CHECKPOINT_S"
    )
    kept = Checkpoints(checkpoint_folder(), cache(lambda: _inputs_digest(chosen)), interval_s)
    with about(where):
        if "TORCHELASTIC_RUN_ID" in os.environ:
            parallel.join(choose_device(section("device")))
            ANOTHER_WRITES.set(os.environ["LOCAL_RANK"] != "0")
        elif chosen.processes > 1:
            _run_under_torchrun(chosen.processes)
            sys.exit()
        token = CHECKPOINTS.set(kept if STAGES_FILE.is_file() else None)
        try:
            yield
        finally:
            CHECKPOINTS.reset(token)
