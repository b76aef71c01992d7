"""`aerobust classify`."""

import json
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from pipeline.ingest.fit import FitRule, read_fitted
from pipeline.ingest.layout import list_images
from pipeline.onboard.bundles import open_classifier
from pipeline.onboard.runtimes import Runtime, Session
from pipeline.store.errors import InputError, printable
from pipeline.store.work import progress, thread_map

BATCH_SIZE = 8


def _image_paths(given: Path) -> list[Path]:
    if not given.exists():
        raise InputError(f"{given} does not exist")
    if not (paths := list_images(given) if given.is_dir() else [given]):
        raise InputError(f"{given} holds no images")
    return paths


def _classifier(
    dataset: str | None, bundle: Path | None, runtime: Runtime | None
) -> tuple[Session, dict[str, Any]]:
    if bundle and dataset:
        raise InputError("give --dataset or --bundle, not both")
    if bundle:
        return open_classifier(bundle, runtime)
    from pipeline.stages.deployed import workspace_classifier  # Needs torch.

    return workspace_classifier(dataset)


def classify_files(
    inputs: list[Path],
    dataset: str | None,
    bundle: Path | None,
    runtime: Runtime | None,
    *,
    as_json: bool,
) -> None:
    """Prints nothing unless every image can be read."""
    paths = [path for given in inputs for path in _image_paths(given)]
    session, facts = _classifier(dataset, bundle, runtime)
    images, lines = thread_map(partial(read_fitted, FitRule(**facts["fit"])), paths), []
    for start in progress(range(0, len(paths), BATCH_SIZE), "classify"):
        part = paths[start : start + BATCH_SIZE]
        verdicts = session(np.stack([next(images) for _ in part]).transpose(0, 2, 3, 1))
        for path, (*chances, score) in zip(part, verdicts.tolist(), strict=True):
            label, flag = (
                facts["classes"][np.argmax(chances)],
                "ADVERSARIAL" if score > 0 else "clean",
            )
            fields = {
                "source": str(path),
                "class": label,
                "confidence": max(chances),
                "adversarial": score > 0,
            }
            line = "\t".join(map(printable, [str(path), label, f"{max(chances):.3f}", flag]))
            lines.append(json.dumps({**fields, "detector_score": score}) if as_json else line)
    print(*lines, sep="\n")
