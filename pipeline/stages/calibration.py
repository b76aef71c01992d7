"""Fits the chain's score threshold and its intervals, on validation frames."""

import json
from dataclasses import asdict, replace
from itertools import islice

import torch

from pipeline.onboard.alerts import Limits
from pipeline.onboard.chain import Calibration, Networks
from pipeline.stages.landing import is_idle, run_on_frames, trial_frames
from pipeline.stages.networks import chain_networks, has_distiller
from pipeline.stages.pool import frames_in
from pipeline.stages.workspace import output, settings
from pipeline.store.errors import InputError
from pipeline.store.files import atomic_folder
from pipeline.store.stamps import METADATA_KEY, read_stamp, stamp
from pipeline.store.work import worker_count
from pipeline.studies.positioning import calibrate
from pipeline.studies.scoring import look_at

FOLDER = output("models", "calibration")
MAX_REAL_FRAMES = 2000


def chains() -> tuple[dict[str, Networks], bool]:
    """The chain with RuSTaN and without, and whether its detector gives corners."""
    networks, blueprint = chain_networks()
    return {"rustan": networks, "none": replace(networks, localiser=None)}, blueprint.has_corners


def load_calibration(model: str) -> Calibration:
    path = FOLDER / f"{model}.json"
    try:
        return Calibration(**read_stamp(path.read_bytes(), path))
    except (FileNotFoundError, json.JSONDecodeError):
        raise InputError(f"{path} is missing or damaged: run `dvc repro` or `dvc pull`") from None


def workspace_chain(callers: int = 1) -> tuple[Networks, Calibration, Limits]:
    """The chain as it was calibrated. torch's threads are shared among those that will call it."""
    limits = settings(Limits, "alerts")
    if is_idle(FOLDER):
        raise InputError("no runway detector has been trained: params.yaml has no training frames")
    calibration = load_calibration("rustan")
    torch.set_num_threads(max(1, worker_count() // callers))
    return chain_networks(with_distiller=calibration.has_distiller)[0], calibration, limits


def main() -> None:
    by_model, has_corners = chains()
    with atomic_folder(FOLDER) as folder:
        for model, networks in by_model.items():
            cone, away = (
                look_at(networks, trial_frames("validation", subset), model)
                for subset in ("cone", "away")
            )
            real = look_at(
                networks, islice(frames_in("validation", real=True), MAX_REAL_FRAMES), model
            )
            calibration = calibrate(cone, away, real, has_corners=has_corners)
            fitted = asdict(replace(calibration, has_distiller=has_distiller()))
            (folder / f"{model}.json").write_text(stamp(fitted)[METADATA_KEY], encoding="utf-8")


if __name__ == "__main__":
    run_on_frames(main, FOLDER)
