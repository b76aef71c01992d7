"""Attacks the runway detector, alone and in the chain, before and after it is hardened."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import groupby, islice
from typing import Self, get_args

import numpy as np
import pandas as pd
import torch
from pydantic import model_validator

from pipeline.attacks.budget import Budget
from pipeline.attacks.settings import check_distance
from pipeline.landing.detector import load_detector
from pipeline.landing.layers import as_pixels, as_tensor
from pipeline.landing.sabotage import (
    Goal,
    Target,
    painted,
    perturbed,
    random_ground_patch,
    train_ground_patch,
)
from pipeline.onboard.alerts import Limits
from pipeline.onboard.chain import Networks
from pipeline.recognition.precision import choose_device
from pipeline.render.landing.trials import Trials, render_flights
from pipeline.stages.calibration import load_calibration
from pipeline.stages.landing import run_on_frames, trial_frames, weights_path
from pipeline.stages.networks import chain_networks, detector_of, has_refiner, module_of
from pipeline.stages.workspace import output, section, settings
from pipeline.store.files import atomic_folder, write_table
from pipeline.store.frames import Frame, approached_runway, decode_picture, showing, write_frames
from pipeline.store.params import Count, Positive, Settings, Whole
from pipeline.store.results import Row, rows, write_results
from pipeline.store.shards import Pixels
from pipeline.store.work import progress
from pipeline.studies.positioning import outcomes, under_sabotage
from pipeline.studies.scoring import look_at

MAX_DISTANCE_NM = 1.5
DEFENSES = {"none": "mix", "hardened": "hardened"}
# Of a flight's frames, the attacker learns on every fourth and is scored on those midway between.
FRAME_STRIDE = 4


class Sabotage(Settings):
    eps: Positive = 4 / 255
    steps: Count = 10
    frames: Count = 100
    flights: Whole = 2
    patch_steps: Count = 200

    @model_validator(mode="after")
    def _in_pixel_units(self) -> Self:
        check_distance(self.eps, "linf", "eps")
        return self


def _pixel_attacks(
    target: Target, frames: list[Frame], chosen: Sabotage
) -> Iterator[tuple[str, list[Frame]]]:
    budget, rng = Budget("linf", chosen.eps), np.random.default_rng(0)

    def noisy(frame: Frame) -> Pixels:
        clean = as_tensor(decode_picture(frame.image)[None], torch.device("cpu"))
        noise = chosen.eps * torch.randn_like(clean).sign()
        return as_pixels(budget.stored(clean, clean + noise))[0].numpy()

    yield "none", frames
    yield "noise", [showing(frame, noisy(frame)) for frame in frames]
    for goal in get_args(Goal):
        yield (
            goal,
            [
                showing(frame, perturbed(target, frame, goal, budget, chosen.steps, rng))
                for frame in progress(frames, goal)
            ],
        )


def _patch_attacks(
    target: Target, flights: list[list[Frame]], chosen: Sabotage
) -> Iterator[tuple[str, list[Frame]]]:
    rng = np.random.default_rng(0)
    scored = [flight[FRAME_STRIDE // 2 :: FRAME_STRIDE] for flight in flights]
    yield "none", [frame for flight in scored for frame in flight]
    for goal in (None, *get_args(Goal)):
        frames = []
        for flight, own in zip(flights, scored, strict=True):
            patch = (
                random_ground_patch(target.device)
                if goal is None
                else train_ground_patch(
                    target, flight[::FRAME_STRIDE], goal, chosen.patch_steps, rng
                )
            )
            frames += [
                showing(each, as_pixels(painted(patch, each))[0].cpu().numpy()) for each in own
            ]
        yield goal or "noise", frames


def _flights(count: int) -> list[list[Frame]]:
    """With no cockpit in view, which the patch would be painted over."""
    trials = settings(Trials, "trials").model_copy(update={"flights": count, "cockpit": 0})
    frames = render_flights(trials, output("data", "ground"))
    return [list(flight) for _, flight in groupby(frames, lambda frame: frame.airport)]


def main() -> None:
    chosen, limits = settings(Sabotage, "sabotage"), settings(Limits, "alerts")
    device, chain = (
        choose_device(section("device")),
        load_calibration("rustan").chain(chain_networks()[0]),
    )
    near = (
        frame
        for frame in trial_frames("test", "cone")
        if frame.path and frame.path[0] <= MAX_DISTANCE_NM and approached_runway(frame)
    )
    stills, flights = list(islice(near, chosen.frames)), _flights(chosen.flights)
    refiner = module_of("refiner").to(device).requires_grad_(False) if has_refiner() else None
    results: list[Row] = []
    tables, shown = [], []
    for defense, stage in DEFENSES.items():
        detector = load_detector(weights_path(stage)).requires_grad_(False)
        detector.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        target, runner = Target(detector, refiner, device), detector_of(stage)[0]
        systems = {"detector": Networks(runner), "chain": replace(chain, detector=runner)}
        torch.manual_seed(0)
        threats = {
            "pixels": _pixel_attacks(target, stills, chosen) if stills else (),
            "patch": _patch_attacks(target, flights, chosen) if flights else (),
        }
        for threat, attacks in threats.items():
            for attack, frames in attacks:
                keys: Row = {"defense": defense, "attack": attack, "condition": threat}
                keys |= {"level": chosen.eps} if threat == "pixels" else {}
                for model, networks in systems.items():
                    seen = look_at(networks, frames, attack)
                    table = outcomes(
                        seen, load_calibration("rustan"), limits, as_video=threat == "patch"
                    )
                    results += rows(under_sabotage(seen, table), model=model, **keys)
                    tables.append(table.assign(model=model, **keys))
                if defense == "none" and attack != "none":
                    nearest = min(frames, key=lambda frame: abs((frame.path or [0])[0] - 0.35))
                    shown.append(replace(nearest, id=f"{threat} {attack}", depth=None))
    with atomic_folder(output("reports", "sabotage")) as folder:
        write_results(folder, results, study="sabotage", dataset="trials")
        write_table(folder / "predictions.parquet", pd.concat(tables or [pd.DataFrame({"id": []})]))
        write_frames(folder, shown, {})


if __name__ == "__main__":
    run_on_frames(main, output("reports", "sabotage"))
