"""`aerobust classify`."""

import json
from functools import partial
from pathlib import Path

import numpy as np
import torch

from pipeline.defenses.ensemble import combine
from pipeline.ingest.decode import decode
from pipeline.ingest.fit import FitRule, fit
from pipeline.ingest.layout import list_images
from pipeline.recognition.classifier import batches, to_unit
from pipeline.stages.detect import load_detector
from pipeline.stages.study import Study
from pipeline.stages.workspace import section
from pipeline.store.errors import InputError, printable
from pipeline.store.params import nearest
from pipeline.store.shards import Pixels
from pipeline.store.work import parallel_map, progress


def _choose_dataset(name: str | None) -> str:
    names: list[str] = list(section("ingest"))
    if not names:
        raise InputError("ingest: is empty in params.yaml, so there is no classifier")
    if name is None and len(names) > 1:
        raise InputError(f"choose whose models to use with --dataset: {', '.join(names)}")
    if name is not None and name not in names:
        raise InputError(f"--dataset: '{name}' is not under `ingest`; {nearest(name, names)}")
    return name or names[0]


def _image_paths(given: Path) -> list[Path]:
    if not given.exists():
        raise InputError(f"{given} does not exist")
    if not (paths := list_images(given) if given.is_dir() else [given]):
        raise InputError(f"{given} holds no images")
    return paths


def _read(rule: FitRule, path: Path) -> Pixels:
    image = decode(path, str(path))
    if image.depth != "8-bit" and image.depth not in rule.ranges:
        raise InputError(
            f"{path} has {image.depth} pixels of more than 8 bits, and the training "
            "images had none "
            "such to take a scale from: save it as 8-bit, as they were"
        )
    return fit(image, rule)


@torch.no_grad()
def classify_files(inputs: list[Path], dataset: str | None, *, as_json: bool) -> None:
    """Uses the first seed's models. Prints nothing unless every image can be read."""
    paths = [path for given in inputs for path in _image_paths(given)]
    study, weights = Study(_choose_dataset(dataset), section("seeds")[0]), section("ensemble")
    detector, members = load_detector(study), list(study.models(weights).values())
    blueprint = members[0].blueprint
    read = partial(_read, FitRule(**blueprint.fit))

    lines = []
    for part in progress(list(batches(len(paths))), "classify"):
        images = to_unit(np.stack(list(parallel_map(read, paths[part], "read"))), study.device)
        confidences, classes = (
            combine([m(images) for m in members], list(weights.values())).exp().max(1)
        )
        columns = classes.tolist(), confidences.clamp(max=1).tolist(), detector(images).tolist()
        for path, index, confidence, score in zip(paths[part], *columns, strict=True):
            label, flag = blueprint.classes[index], "ADVERSARIAL" if score > 0 else "clean"
            fields = {
                "source": str(path),
                "class": label,
                "confidence": confidence,
                "adversarial": score > 0,
            }
            line = "\t".join(map(printable, [str(path), label, f"{confidence:.3f}", flag]))
            lines.append(json.dumps({**fields, "detector_score": score}) if as_json else line)
    print(*lines, sep="\n")
