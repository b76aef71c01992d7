"""Fits the detectors of adversarial images on validation examples, and tests them."""

import hashlib
from collections.abc import Callable
from itertools import product
from pathlib import Path
from typing import Annotated

import pandas as pd
import torch
from pydantic import Field
from torch import Tensor

from pipeline.defenses import trials
from pipeline.defenses.detector import Detector, noisy_copies
from pipeline.defenses.regression import TOGETHER
from pipeline.defenses.signals import Signals
from pipeline.recognition.classifier import batches, run_on, to_unit
from pipeline.stages.study import Images, Study
from pipeline.stages.workspace import Name, output, run, section, settings
from pipeline.store.errors import InputError, warn
from pipeline.store.files import atomic_folder, read_table
from pipeline.store.params import Count, Settings
from pipeline.store.results import ENSEMBLE, Row, rows
from pipeline.store.shards import read_images, shard_facts
from pipeline.store.weights import read_weights, write_weights
from pipeline.store.work import progress

DEPLOYED = (TOGETHER, "extended")


class Detect(Settings):
    models: Annotated[list[Name], Field(min_length=1)]
    layers: Annotated[Count, Field(ge=2)] = 5
    neighbours: Annotated[Count, Field(ge=2)] = 20
    reference_images: Count = 2000


def _detector_path(study: Study) -> Path:
    return output("models", "detect", study.dataset, study.seed, suffix=".safetensors")


def _digests(study: Study, names: list[str]) -> list[str]:
    return [hashlib.sha256(study.model_path(name).read_bytes()).hexdigest() for name in names]


def load_detector(study: Study) -> Detector:
    tensors, facts = read_weights(_detector_path(study))
    networks = list(study.models(facts["models"]).values())
    if facts["digests"] != _digests(study, facts["models"]):
        raise InputError(f"{_detector_path(study)} was fitted to other models: run `dvc repro`")
    return Detector.from_tensors(
        networks, tensors, layers=facts["layers"], neighbours=facts["neighbours"]
    )


def reference_images(study: Study, chosen: Detect) -> Images:
    training = study.index[study.index["split"] == "train"]
    # Even the rarest class needs a reference image.
    wanted = (training["rank"] < chosen.reference_images) | ~training["label"].duplicated()
    return study.images_with_ids(list(training.index[wanted]))


def _fit_signals(study: Study, chosen: Detect) -> Signals:
    reference = reference_images(study, chosen)
    networks = list(study.models(chosen.models).values())
    return Signals.fit(
        networks,
        reference.pixels,
        reference.labels,
        layers=chosen.layers,
        neighbours=chosen.neighbours,
    )


@torch.no_grad()
def observe(
    study: Study,
    signals: Callable[[Tensor], Tensor],
    cells: list[tuple[str, str]],
    only_ids: list[str] | None = None,
) -> tuple[pd.DataFrame, Tensor]:
    """A row, and its signals, for each clean image, successful example and noisy copy."""
    tables, failed, values = [], [], []
    for victim, attack in progress(cells, "detect"):
        folder = study.examples_folder(victim, attack)
        outcomes = read_table(folder / "predictions.parquet").assign(victim=victim, attack=attack)
        outcomes = outcomes[outcomes["id"].isin(only_ids)] if only_ids else outcomes
        worked = outcomes[outcomes["success"]]
        clean, examples = (
            study.images_with_ids(list(worked["id"])),
            read_images(folder, list(worked["id"])),
        )
        for part in batches(len(worked)):
            adversarial = to_unit(examples[part], study.device)
            noisy = noisy_copies(to_unit(clean.pixels[part], study.device), adversarial)
            values += [signals(adversarial).cpu(), signals(noisy).cpu()]
            tables += [worked.iloc[part].assign(kind=kind) for kind in ("adversarial", "noisy")]
        failed.append(outcomes[~outcomes["success"]].assign(kind="failed"))
    columns = ["id", "split", "kind", "attack", "victim"]
    copies = pd.concat(tables + failed)[columns]
    sources = copies[["id", "split"]].drop_duplicates().assign(kind="clean")
    on_clean = run_on(signals, study.images_with_ids(list(sources["id"])).pixels, study.device)
    values += [torch.full((sum(map(len, failed)), on_clean.shape[1]), torch.nan), on_clean]
    return pd.concat([copies, sources], ignore_index=True), torch.cat(values)


def main(dataset: str, seed: str) -> None:
    study, chosen = Study(dataset, int(seed)), settings(Detect, "detect")
    victims, attacks = section("victims"), list(section("attack"))
    torch.manual_seed(study.seed)
    signals = _fit_signals(study, chosen)
    table, values = observe(study, signals, list(product(victims, attacks)))
    results: list[Row] = []
    predictions = []

    def test(detectors: dict[tuple[int, str], Detector], attack: str, name: str) -> None:
        level = shard_facts(study.examples_folder(victims[0], attack))["level"]
        for (network, defense), detector in detectors.items():
            model = ENSEMBLE if network == TOGETHER else chosen.models[network]
            keys = {"study": name, "model": model, "defense": defense}
            for condition, aimed_at in {"none": victims, **{v: [v] for v in victims}}.items():
                scored = trials.score(
                    detector, values, trials.select(table, "test", [attack], aimed_at)
                )
                results.extend(
                    rows(
                        trials.summarise(scored),
                        attack=attack,
                        level=level,
                        condition=condition,
                        **keys,
                    )
                )
                if condition == "none":
                    predictions.append(scored.assign(attack=attack, **keys))

    everything = trials.select(table, "validation", attacks, victims)
    if not trials.can_fit(everything):
        raise InputError(
            f"attack: fewer than {trials.MIN_ATTACKED_SOURCES} validation images of {dataset} "
            "were attacked "
            "successfully, too few to fit a detector; raise `eps`, `fit_images` or "
            "`split.validation`"
        )
    general = trials.fit(signals, values, everything)
    for attack in progress(attacks, "fit"):
        test({key: general[key] for key in [(TOGETHER, "combined"), DEPLOYED]}, attack, "guard")
        others = trials.select(table, "validation", [a for a in attacks if a != attack], victims)
        if trials.can_fit(others):
            blind = (
                general if len(others) == len(everything) else trials.fit(signals, values, others)
            )
            test({key: blind[key] for key in [(TOGETHER, "combined"), DEPLOYED]}, attack, "unseen")
        if trials.can_fit(own := trials.select(table, "validation", [attack], victims)):
            test(trials.fit(signals, values, own), attack, "detect")
        elif len(own):
            warn(f"attack.{attack}: too few successes on {dataset} to fit a detector of its own")

    facts = {**chosen.model_dump(), "digests": _digests(study, chosen.models)}
    with atomic_folder(output("reports", "detect", dataset, seed)) as folder:
        study.write(folder, "detect", results, predictions)
        write_weights(_detector_path(study), general[DEPLOYED].state_dict(), facts)


if __name__ == "__main__":
    run(main)
