"""Makes and stores one attack's examples against one model."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import pandas as pd
from torch import Tensor, nn

from pipeline.attacks import attack
from pipeline.attacks.budget import Budget, length
from pipeline.attacks.methods import resolve
from pipeline.metrics.estimates import median, under_attack
from pipeline.recognition.classifier import batches, device_of, logits_of, to_pixels, to_unit
from pipeline.recognition.precision import device_map
from pipeline.stages.study import Images, Study
from pipeline.stages.workspace import run, section
from pipeline.store.errors import InputError, about
from pipeline.store.files import atomic_folder
from pipeline.store.params import Count, Settings, Whole, checked
from pipeline.store.results import rows
from pipeline.store.shards import Pixels, Sample, encode_png, write_shards
from pipeline.store.work import progress

IMAGES_PER_CALL = 64


class Sampling(Settings):
    method: str
    test_images: Count = 100
    fit_images: Whole = 100


@dataclass(frozen=True)
class Plan:
    sample: Sampling
    settings: dict[str, Any]
    budget: Budget | None
    """None for an attack that seeks the smallest distance."""
    notes: list[str]


def plan(name: str) -> Plan:
    where = f"attack.{name}"
    entry = checked(dict[str, Any], section("attack")[name], where)
    given = {key: value for key, value in entry.items() if key not in Sampling.model_fields}
    if "method" not in entry:
        raise InputError(f"{where}.method: is missing")
    sample = checked(Sampling, {key: entry[key] for key in entry.keys() - given.keys()}, where)
    method, chosen, notes = resolve(sample.method, given, where, also_known=Sampling.model_fields)
    if chosen.stop_early:
        raise InputError(
            f"{where}.stop_early: stored examples test other models, and ones that only just "
            "work would flatter them; the adaptive stage stops early by itself"
        )
    given |= {"stop_early": False, "seed": chosen.seed}
    return Plan(sample, given, chosen.budget if method.is_bounded else None, notes)


def attacked_batches(
    model: nn.Module, images: Images, method: str, label: str, *, seed: int, **settings: Any
) -> Iterator[tuple[slice, Pixels]]:
    """Adversarial copies as stored pixels, a few at a time, each lot with a seed of its own."""
    device, parts = device_of(model), list(batches(len(images.ids), IMAGES_PER_CALL))

    def attacked(lot: tuple[int, Images]) -> Pixels:
        lot_seed, clean = lot
        start = to_unit(clean.pixels, device)
        return to_pixels(attack(model, start, clean.labels, method, seed=lot_seed, **settings))

    lots = ((hash((seed, part.start)) % 2**32, images.part(part)) for part in parts)
    return zip(parts, progress(device_map(attacked, lots, device), label, len(parts)), strict=True)


def _outcomes(study: Study, model: nn.Module, clean: Images, pixels: Pixels) -> pd.DataFrame:
    change: Tensor = to_unit(pixels, study.device) - to_unit(clean.pixels, study.device)
    table = study.predictions(
        clean,
        logits_of(model, pixels),
        was_right=(logits_of(model, clean.pixels).argmax(1) == clean.labels).numpy(),
        linf=length(change, "linf").cpu().numpy(),
        l2=length(change, "l2").cpu().numpy(),
    )
    return table.assign(success=table["was_right"] & (table["prediction"] != table["label"]))


def main(dataset: str, seed: str, victim: str, name: str) -> None:
    study, chosen = Study(dataset, int(seed)), plan(name)
    model = study.models([victim])[victim]
    outcomes: list[pd.DataFrame] = []

    def samples(split: str, limit: int) -> Iterator[Sample]:
        images = study.images(split, limit)
        settings = chosen.settings | {
            "seed": hash((study.seed, chosen.settings["seed"], split == "test"))
        }
        for part, pixels in attacked_batches(
            model, images, chosen.sample.method, f"{name}, {split}", **settings
        ):
            clean = images.part(part)
            outcomes.append(_outcomes(study, model, clean, pixels).assign(split=split))
            for image_id, label, image in zip(
                clean.ids, outcomes[-1]["label"], pixels, strict=True
            ):
                yield Sample(image_id, label, split, image_id, encode_png(image))

    limits = {"test": chosen.sample.test_images, "validation": chosen.sample.fit_images}
    level = chosen.budget.eps if chosen.budget else None
    with about(f"attack.{name}"), atomic_folder(study.examples_folder(victim, name)) as folder:
        facts = {"shape": study.facts["shape"], "level": level}
        write_shards(
            folder, (s for split, limit in limits.items() for s in samples(split, limit)), facts
        )
        test = pd.concat(outcomes).query("split == 'test'")
        estimates = {
            **under_attack(test["was_right"], test["prediction"] == test["label"]),
            **{
                f"median_{norm}": median(test.loc[test["success"], norm]) for norm in ("linf", "l2")
            },
        }
        results = rows(estimates, model=victim, attack=name, condition=victim, level=level)
        study.write(folder, "attack", results, outcomes)


if __name__ == "__main__":
    run(main)
