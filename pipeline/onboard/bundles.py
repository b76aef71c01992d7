"""A bundle: a folder of ONNX files, and a manifest with all else that running them takes."""

import hashlib
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field

from pipeline.onboard.chain import Calibration, Networks
from pipeline.onboard.runtimes import Precision, Runtime, Session, open_session
from pipeline.onboard.tracking import LANES
from pipeline.store.errors import InputError
from pipeline.store.params import Count, NonNegative, Settings
from pipeline.store.stamps import DamagedError, read_stamp, stamped
from pipeline.store.work import thread_map

MANIFEST = "bundle.json"
Kind = Literal["landing", "classifier"]
# The faster for each, as benchmarks/onboard.py measures them.
RUNTIMES: dict[Precision, Runtime] = {
    "float32": "onnxruntime",
    "bfloat16": "openvino",
    "int8": "onnxruntime",
}


class Bundling(Settings):
    precisions: Annotated[list[Precision], Field(min_length=1)] = ["float32"]
    tolerance: Annotated[NonNegative, Field(le=1)] = 0.01
    frames: Count = 150
    classifier: str = "ensemble"


def verdict_on(lost: Mapping[str, Any], precision: Precision, tolerance: float) -> dict[str, Any]:
    """For the manifest, from estimates of what each check lost.

    On a few frames, even the order of a sum can move AP by a point. float32 rounds nothing, so it
    fails only on a loss that is beyond doubt.
    """
    known = {name: each for name, each in lost.items() if each.n}
    judged = [
        np.fmin(each.value, each.ci_low) if precision == "float32" else each.value
        for each in known.values()
    ]
    return {
        "lost": {name: each.value for name, each in known.items()},
        "holds": all(value <= tolerance + 1e-9 for value in judged),
    }


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def write_manifest(
    folder: Path, kind: Kind, precisions: Mapping[str, Precision], facts: Mapping[str, Any]
) -> None:
    files = {path.stem: _digest(path) for path in sorted(folder.glob("*.onnx"))}
    content = stamped({"kind": kind, "precision": precisions, "sha256": files, **facts})
    (folder / MANIFEST).write_text(json.dumps(content, indent=1) + "\n", encoding="utf-8")


def read_manifest(folder: Path, kind: Kind) -> dict[str, Any]:
    try:
        facts = read_stamp((folder / MANIFEST).read_bytes(), folder / MANIFEST)
    except OSError, DamagedError:
        raise InputError(f"{folder} is no bundle: its {MANIFEST} is missing or damaged") from None
    if facts["kind"] != kind:
        raise InputError(f"{folder} is a {facts['kind']} bundle, and this needs a {kind} one")
    return facts


def open_sessions(
    folder: Path, facts: dict[str, Any], runtime: Runtime | None, callers: int
) -> dict[str, Session]:
    def opened(name: str) -> Session:
        if (
            not (path := folder / f"{name}.onnx").is_file()
            or _digest(path) != facts["sha256"][name]
        ):
            raise InputError(f"{path} is missing or damaged: export the bundle again")
        return open_session(path, runtime or RUNTIMES[facts["precision"][name]], callers)

    return dict(zip(facts["sha256"], thread_map(opened, facts["sha256"]), strict=True))


def open_chain(
    folder: Path, runtime: Runtime | None = None, callers: int = LANES
) -> tuple[Networks, Calibration]:
    facts = read_manifest(folder, "landing")
    return Networks(**open_sessions(folder, facts, runtime, callers)), Calibration(
        **facts["calibration"]
    )


def open_classifier(folder: Path, runtime: Runtime | None = None) -> tuple[Session, dict[str, Any]]:
    facts = read_manifest(folder, "classifier")
    return open_sessions(folder, facts, runtime, 1)["classifier"], facts
