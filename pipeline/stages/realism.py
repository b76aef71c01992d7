"""Measures synthesized weather: the paper's Table III, and whether prompts control it."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import cycle, islice

import numpy as np
import pandas as pd
import torch

from pipeline.metrics.estimates import grouped_median, grouped_rate
from pipeline.recognition.precision import choose_device
from pipeline.stages.judges import FOLDER as JUDGES
from pipeline.stages.landing import run_after, trial_frames, weights_path
from pipeline.stages.networks import chain_networks, module_of
from pipeline.stages.weather_lane import PAIRS, Realism, Synthesis, natural_pairs, read_embedded
from pipeline.stages.workspace import output, section, settings
from pipeline.store.files import atomic_folder, write_table
from pipeline.store.frames import Frame, decode_picture, without_weather, write_frames
from pipeline.store.results import Row, rows, write_results
from pipeline.store.weights import read_weights
from pipeline.store.work import progress
from pipeline.studies.restoration import corner_drifts_px
from pipeline.studies.scoring import look_at
from pipeline.weather.climate import Climate, load_climate
from pipeline.weather.likeness import Describer, likeness
from pipeline.weather.namer import Namer
from pipeline.weather.obedience import measured, names_given
from pipeline.weather.synthesis import Order, synthesize
from pipeline.weather.translators import translated
from pipeline.weather.wording import Embedded, grade_of, read_prompt

DIFFUSIONS = {"controlnet": "diffusion", "finetuned": "finetune"}
RENDERED = "rendered"


def _made(climate: Climate, texts: Embedded, orders: Iterable[Order]) -> list[Frame]:
    steps = settings(Synthesis, "synthesis").steps
    return [each.frame for each in progress(synthesize(climate, texts, orders, steps), "synthesis")]


def _table_three(climates: dict[str, Climate], namer: Namer, count: int) -> Iterator[Row]:
    """Each method is asked for the weather that the renderer gave the frame. The reference is
    rendered weather at other airports, so the renderer's own row is the floor.
    """
    device, captions = choose_device(section("device")), read_embedded("captions")
    frames, reference = (list(islice(natural_pairs(s), count)) for s in ("test", "validation"))
    weathers = [(str(frame.weather), grade_of(frame.weather_strength or 0)) for frame in frames]
    named = list(map(read_prompt, captions.texts))
    orders = [
        Order(frame, named.index((each,)), 0) for frame, each in zip(frames, weathers, strict=True)
    ]
    weights, facts = read_weights(JUDGES / "features.safetensors")
    describe = Describer(facts["architecture"], weights, device)

    def described(some: list[Frame]) -> list[torch.Tensor]:
        parts = (describe(decode_picture(frame.image)) for frame in progress(some, "features"))
        return [torch.stack(column) for column in zip(*parts, strict=True)]

    def sets() -> Iterator[tuple[str, list[Frame]]]:
        yield RENDERED, frames
        yield "clear", [replace(frame, image=frame.clear_image or b"") for frame in frames]
        for name in section("translator"):
            adder = module_of("translator", name).to(device)
            yield (
                f"translator/{name}",
                [translated(adder, *pair) for pair in zip(frames, weathers, strict=True)],
            )
        yield from ((name, _made(climate, captions, orders)) for name, climate in climates.items())

    true = described(reference)[0]
    groups = [frame.group for frame in reference], [frame.group for frame in frames]
    for model, made in sets():
        features, logits = described(made)
        figures = likeness(true, features, logits, groups)
        if model != "clear":
            is_right = names_given(namer, made) == np.array([kind for kind, _ in weathers])[:, None]
            figures |= {
                "kind_right_alone": grouped_rate(is_right[:, 0], groups[1]),
                "kind_right": grouped_rate(is_right[:, 1], groups[1]),
            }
        yield from rows(figures, model=model, dataset="natural")


def _control(
    climate: Climate, namer: Namer, count: int
) -> tuple[list[Row], pd.DataFrame, list[Frame]]:
    """The prompts in params, on the clear twins of the frames close to the runway."""
    prompts = read_embedded("asked")
    clear = list(map(without_weather, islice(trial_frames("test", "final", "pairs"), count)))
    orders = [
        Order(frame, n % len(prompts.texts), 0) for n, frame in zip(range(count), cycle(clear))
    ]
    made = _made(climate, prompts, orders)
    again = _made(climate, prompts, (order._replace(seed=1) for order in orders))
    table = measured(namer, made, again)
    is_light = table["prompt"].map(
        lambda text: {grade for _, grade in read_prompt(text)} == {"light"}
    )

    chain = replace(chain_networks(with_distiller=False)[0], reader=None)
    light = [frame for frame, is_kept in zip(made, is_light, strict=True) if is_kept]
    seen = [look_at(chain, each, "corners") for each in (light, map(without_weather, light))]
    drifts, of_groups = corner_drifts_px(*seen)
    results = rows({"corner_drift_px": grouped_median(drifts, of_groups)})
    for prompt, own in [("none", table), *table.groupby("prompt", sort=False)]:
        figures = {
            **{
                key: grouped_rate(own[key], own["group"])
                for key in ("kind_right", "kind_right_alone")
            },
            **{
                key: grouped_median(own[key], own["group"])
                for key in ("visibility_m", "seed_change")
            },
        }
        results += rows(figures, condition=prompt)
    day = next((frame for frame in clear if frame.light == "day"), clear[0])
    gallery = _made(
        climate, prompts, (Order(day, n, 0) for n in range(min(16, len(prompts.texts))))
    )
    return results, table, gallery


def main() -> None:
    count, device = settings(Realism, "realism").frames, choose_device(section("device"))
    climates = {
        name: load_climate(weights_path(stage), device) for name, stage in DIFFUSIONS.items()
    }
    namer = Namer()
    namer.load_state_dict(read_weights(JUDGES / "namer.safetensors")[0])
    namer.to(device).eval()
    control, table, gallery = _control(climates["controlnet"], namer, count)
    results = [{**row, "model": "controlnet", "dataset": "prompts"} for row in control]
    results += _table_three(climates, namer, count)
    with atomic_folder(output("reports", "realism")) as folder:
        write_results(folder, results, study="realism")
        write_table(folder / "predictions.parquet", table)
        write_frames(folder, gallery, {})


if __name__ == "__main__":
    run_after(PAIRS, main, output("reports", "realism"))
