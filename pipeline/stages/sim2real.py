"""Trains Faster R-CNN under one strategy, and runs it on the held-out sets."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd
from pydantic import StrictBool

from pipeline.geometry.warps import picture_bounds
from pipeline.landing.bank import Bank
from pipeline.landing.rcnn import Rcnn
from pipeline.landing.samples import Window
from pipeline.landing.strategies import (
    NIGHT_SHARE,
    Strategy,
    Training,
    batches,
    either,
    train_rcnn,
    windows_of,
)
from pipeline.onboard import windows
from pipeline.onboard.chain import Sighting
from pipeline.onboard.detections import RUNWAY, decode
from pipeline.onboard.looks import level_boxes_of, search
from pipeline.recognition.optimiser import seeded
from pipeline.recognition.precision import choose_device
from pipeline.stages.landing import HELD_OUT_DOMAINS, domain, is_idle, leave_idle, weights_path
from pipeline.stages.trainers import training_of
from pipeline.stages.workspace import output, run, section, settings
from pipeline.store.errors import warn
from pipeline.store.files import atomic_folder, write_table
from pipeline.store.frames import decode_picture
from pipeline.store.params import Settings
from pipeline.store.weights import read_weights, write_weights
from pipeline.studies.scoring import Seen, predictions_table


class Run(Settings):
    strategy: Strategy
    night: StrictBool = False


def _train(model: Rcnn, chosen: Run, training: Training) -> None:
    rng = seeded(training)
    day, night, real = (
        Bank(domain(name), runways_only=True)
        for name in ("synthetic_day", "synthetic_night", "train")
    )
    day = day if len(day) else night
    real_odds = len(real) / (len(real) + len(day))

    def batches_of(size: int) -> Iterator[list[Window]]:
        by_day, by_night, filmed = (windows_of(bank, training, rng) for bank in (day, night, real))
        synthetic = either(by_day, by_night, NIGHT_SHARE * chosen.night, rng)
        return batches(chosen.strategy, synthetic, filmed, real_odds, size, rng)

    care_weight = training.care_weight * (chosen.strategy == "care")
    train_rcnn(model, batches_of, training, choose_device(section("device")), rng, care_weight)


def _seen(model: Rcnn, name: str, training: Training) -> Iterator[Seen]:
    for frame in domain(name):
        image = decode_picture(frame.image)
        if training.whole_frames:
            view = windows.fitted(
                picture_bounds(np.eye(3), frame.width, frame.height), training.window_px
            )
            found = decode(
                model.rows(windows.cut(image, view, training.window_px)[None])[0], [RUNWAY]
            )
            found = replace(found, boxes=level_boxes_of(found.boxes, view))
        else:
            found = search(model.rows, image, np.eye(3))
        yield Seen(replace(frame, image=b""), Sighting(found, None, []))


def main(name: str) -> None:
    chosen, training = settings(Run, "sim2real", name), settings(Training, "rcnn")
    if is_idle(output("data", "domains")):
        leave_idle(output("models", "sim2real", name))
        return
    if chosen.night and not any(domain("synthetic_night")):
        warn(
            f"sim2real.{name}: no training frame is at night, so it is trained and "
            "reported as by day"
        )
        chosen = Run(strategy=chosen.strategy)
    tensors, facts = read_weights(weights_path("warm"))
    model = Rcnn(facts["backbone"])
    model.load_state_dict(tensors)
    with training_of(f"sim2real.{name}", training):
        _train(model, chosen, training)
    tables = [
        predictions_table(list(_seen(model, held_out, training))).assign(condition=held_out)
        for held_out in HELD_OUT_DOMAINS
    ]
    with atomic_folder(output("models", "sim2real", name)) as folder:
        write_weights(folder / "weights.safetensors", model.state_dict(), facts)
        write_table(folder / "predictions.parquet", pd.concat(tables), chosen.model_dump())


if __name__ == "__main__":
    run(main)
