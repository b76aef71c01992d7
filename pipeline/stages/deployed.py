"""The workspace's guarded classifier, as the commands and the workbench run it."""

from dataclasses import asdict
from typing import Any

import numpy as np

from pipeline.defenses.guarded import Guarded
from pipeline.onboard.runtimes import Session
from pipeline.recognition.classifier import run_on
from pipeline.stages.detect import load_detector
from pipeline.stages.study import Study
from pipeline.stages.workspace import output, section
from pipeline.store.errors import InputError
from pipeline.store.params import nearest
from pipeline.store.results import ENSEMBLE, read_results


def chosen_study(dataset: str | None) -> Study:
    """Under the first seed."""
    names: list[str] = list(section("ingest"))
    if not names:
        raise InputError("ingest: is empty in params.yaml, so there is no classifier")
    if dataset is None and len(names) > 1:
        raise InputError(f"choose whose models to use with --dataset: {', '.join(names)}")
    if dataset is not None and dataset not in names:
        raise InputError(f"--dataset: '{dataset}' is not under `ingest`; {nearest(dataset, names)}")
    return Study(dataset or names[0], section("seeds")[0])


def load_guarded(study: Study, name: str = ENSEMBLE) -> Guarded:
    """Of the ensemble, or of an entry of `defend` or `combine`."""
    detector = load_detector(study)
    if name == ENSEMBLE:
        weights = section("ensemble")
        return Guarded(
            list(study.models(weights).values()), list(weights.values()), detector
        ).eval()
    if name in section("defend"):
        return Guarded([study.defended(name)], [1], detector).eval()
    fitted = read_results(output("reports", "combine", study.dataset, study.seed, name))
    weights = fitted.query("metric == 'weight'")
    members = [study.member(each) for each in weights["condition"]]
    return Guarded(members, list(weights["value"]), detector).eval()


def workspace_classifier(dataset: str | None) -> tuple[Session, dict[str, Any]]:
    study = chosen_study(dataset)
    guarded = load_guarded(study)

    def session(pictures: np.ndarray) -> np.ndarray:
        return run_on(guarded, pictures.transpose(0, 3, 1, 2), study.device).numpy()

    return session, asdict(study.models(section("ensemble")).popitem()[1].blueprint)
