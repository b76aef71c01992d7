"""Fits the chain's score threshold and its intervals, on validation frames."""

from dataclasses import asdict, replace
from itertools import islice

import numpy as np
import torch

from pipeline.onboard.alerts import Limits
from pipeline.onboard.chain import Calibration, Networks
from pipeline.onboard.detections import MARKINGS, RUNWAY
from pipeline.stages.landing import is_idle, run_on_frames, trial_frames
from pipeline.stages.networks import chain_networks, has_distiller
from pipeline.stages.pool import frames_in
from pipeline.stages.workspace import output, settings
from pipeline.store.errors import InputError
from pipeline.store.files import atomic_folder
from pipeline.store.stamps import METADATA_KEY, read_stamp, stamp
from pipeline.store.work import worker_count
from pipeline.studies.positioning import calibrate
from pipeline.studies.restoration import ap_lost
from pipeline.studies.scoring import look_at

FOLDER = output("models", "calibration")
MAX_REAL_FRAMES, MAX_WEATHER_FRAMES = 2000, 150


def chains() -> tuple[dict[str, Networks], bool]:
    """The chain with RuSTaN and without, and whether its detector gives corners."""
    networks, blueprint = chain_networks()
    return {"rustan": networks, "none": replace(networks, localiser=None)}, blueprint.has_corners


def load_calibration(model: str) -> Calibration:
    path = FOLDER / f"{model}.json"
    try:
        return Calibration(**read_stamp(path.read_bytes(), path))
    except FileNotFoundError:
        raise InputError(f"{path} is missing: run `dvc repro` or `dvc pull`") from None


def workspace_chain(callers: int = 1) -> tuple[Networks, Calibration, Limits]:
    """With any generator. torch's threads are shared among those that will call it."""
    limits = settings(Limits, "alerts")
    if is_idle(FOLDER):
        raise InputError("no runway detector has been trained: params.yaml has no training frames")
    calibration = load_calibration("rustan")
    torch.set_num_threads(max(1, worker_count() // callers))
    return chain_networks(with_distiller=calibration.has_distiller)[0], calibration, limits


def _distilling_helps(networks: Networks) -> bool:
    """On validation frames in weather: the markings' mAP and the runway's AP, together."""
    if not networks.distiller:
        return False
    frames = list(islice(trial_frames("validation", "final", "pairs"), MAX_WEATHER_FRAMES))
    own, plain = (
        look_at(replace(each, reader=None), frames, "weather", with_markings=True)
        for each in (networks, replace(networks, distiller=None))
    )
    return bool(
        np.nansum([ap_lost(own, plain, labels).value for labels in (MARKINGS, [RUNWAY])]) < 0
    )


def main() -> None:
    by_model, has_corners = chains()
    use = Calibration(
        0, has_distiller=has_distiller(), distils=_distilling_helps(by_model["rustan"])
    )
    with atomic_folder(FOLDER) as folder:
        for model, networks in by_model.items():
            cone, away = (
                look_at(use.chain(networks), trial_frames("validation", subset), model)
                for subset in ("cone", "away")
            )
            real = look_at(
                use.chain(networks),
                islice(frames_in("validation", real=True), MAX_REAL_FRAMES),
                model,
            )
            calibration = calibrate(cone, away, real, has_corners=has_corners)
            fitted = asdict(
                replace(calibration, has_distiller=use.has_distiller, distils=use.distils)
            )
            (folder / f"{model}.json").write_text(stamp(fitted)[METADATA_KEY], encoding="utf-8")


if __name__ == "__main__":
    run_on_frames(main, FOLDER)
