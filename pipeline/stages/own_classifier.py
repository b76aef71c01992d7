"""Puts a classifier that the user brings to the tests, on their test folder. It trains nothing."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Literal, Self

import numpy as np
import pandas as pd
import torch
from pydantic import model_validator
from torch import Tensor, nn

from pipeline.attacks.methods import NEED_NO_GRADIENT
from pipeline.ingest.archives import as_folder
from pipeline.ingest.samples import fitted_samples, group_names
from pipeline.ingest.splits import ranked
from pipeline.ingest.survey import choose_rule, survey
from pipeline.metrics.estimates import under_attack
from pipeline.onboard.runtimes import open_session
from pipeline.recognition.classifier import logits_of, to_unit
from pipeline.recognition.own import Preprocessed, from_architecture, matched_classes
from pipeline.recognition.zoo import look_up
from pipeline.stages.assess import assess
from pipeline.stages.attack import attacked_batches, plan
from pipeline.stages.study import Images, Study
from pipeline.stages.workspace import ImageSide, output, run, section, settings
from pipeline.store.errors import InputError, about
from pipeline.store.files import atomic_folder
from pipeline.store.params import Number, Positive, Settings
from pipeline.store.plugins import plugin
from pipeline.store.results import Row, rows
from pipeline.store.shards import read_index, write_shards

UNTRUSTED = (
    "a .pt file of ultralytics can run code as it loads; add `trusted: true` if you trust it"
)


class OwnClassifier(Settings):
    path: Path
    test: Path
    architecture: str | None = None
    factory: str | None = None
    trusted: bool = False
    classes: list[str | int] | None = None
    input_px: ImageSide | None = None
    fit: Literal["resize", "crop", "letterbox"] = "resize"
    channel_order: Literal["rgb", "bgr"] = "rgb"
    mean: list[Number] | None = None
    std: list[Positive] | None = None

    @property
    def is_onnx(self) -> bool:
        return self.path.suffix.lower() == ".onnx" and not self.factory

    @model_validator(mode="after")
    def _can_be_built(self) -> Self:
        if self.architecture and (self.factory or self.is_onnx):
            raise ValueError("`architecture` is for a file of weights, without a `factory`")
        if not (self.architecture or self.factory or self.is_onnx):
            if not self.trusted:
                raise ValueError(f"give its `architecture` or a `factory`; {UNTRUSTED}")
        elif not (self.classes and self.input_px):
            raise ValueError("give `classes`, in the order of the model's outputs, and `input_px`")
        if self.classes and len(set(map(str, self.classes))) < max(2, len(self.classes)):
            raise ValueError("`classes` should be two or more different names")
        if len(self.mean or ()) != len(self.std or ()) or len(self.mean or ()) not in (0, 1, 3):
            raise ValueError("`mean` and `std` should each have a number for every channel")
        return self


@dataclass(frozen=True)
class OwnStudy(Study):
    shards: Path

    @property
    def folder(self) -> Path:
        return self.shards

    @cached_property
    def index(self) -> pd.DataFrame:
        table = ranked(read_index(self.shards), np.random.default_rng(self.seed))
        return table.set_index("id").sort_values("rank", kind="stable")

    def images(self, split: str, limit: int | None = None) -> Images:
        """There are only test images. A patch is made on the last, which are attacked last."""
        return self.images_with_ids(list(self.index.index[:: 1 if split == "test" else -1][:limit]))


def _model(chosen: OwnClassifier) -> tuple[Preprocessed, list[str], int]:
    """With its classes and its input size."""
    classes, input_px = list(map(str, chosen.classes or ())), chosen.input_px or 0
    mean, std, network = [0.0] * 3, [1.0] * 3, None
    if chosen.architecture:
        architecture = look_up(chosen.architecture)
        mean, std = list(architecture.mean), list(architecture.std)
        network = from_architecture(chosen.architecture, chosen.path, len(classes), input_px)
    elif chosen.factory:
        network = plugin(chosen.factory)(chosen.path)
    elif not chosen.is_onnx:
        from pipeline.landing.yolo import trained_model  # Seconds to import.

        stock = trained_model(chosen.path, ("classify",))
        network, classes = stock.model.float(), classes or list(stock.names.values())
        input_px = input_px or stock.overrides.get("imgsz", 224)
    session = open_session(chosen.path, "onnxruntime") if chosen.is_onnx else None

    def in_onnx(images: Tensor) -> Tensor:  # One at a time: many files fix their batch size.
        assert session
        outputs = [session(image[None]) for image in images.detach().cpu().numpy()]
        return torch.from_numpy(np.concatenate(outputs)).to(images)

    model = Preprocessed(
        in_onnx if network is None else network,
        chosen.mean or mean,
        chosen.std or std,
        chosen.channel_order,
    )
    return model, classes, input_px


def _ingest(chosen: OwnClassifier, classes: list[str], shape: list[int], folder: Path) -> None:
    """Of a data set that has splits, the test split."""
    with about("test"), as_folder(chosen.test) as root:
        found = survey(root)
        if found.unreadable or not found.images:
            raise InputError((found.unreadable or [f"{chosen.test} holds no images"])[0])
        images = [image for image in found.images if image.entry.split == "test"] or found.images
        rule = choose_rule(found, shape[1], "resize")[0]
        rule = replace(
            rule,
            channels=shape[0],
            crop_px=2**31 if chosen.fit == "crop" else None,
            letterbox=chosen.fit == "letterbox",
        )
        names = matched_classes(list(found.classes), classes)
        samples = fitted_samples(images, group_names(images, None), rule)
        write_shards(
            folder,
            (replace(each, label=names[each.label], split="test") for each in samples),
            {"classes": classes, "shape": shape, "built_in": False},
        )


def _attacked(study: Study, model: nn.Module, *, has_gradients: bool) -> Iterator[Row]:
    for name in section("attack"):
        if (chosen := plan(name)).sample.method in NEED_NO_GRADIENT or has_gradients:
            images = study.images("test", chosen.sample.test_images)
            made = attacked_batches(model, images, chosen.sample.method, name, **chosen.settings)
            after = torch.cat([logits_of(model, pixels) for _, pixels in made])
            verdicts = (
                each.argmax(1) == images.labels for each in (logits_of(model, images.pixels), after)
            )
            level = chosen.budget.eps if chosen.budget else None
            yield from rows(
                under_attack(*verdicts),
                study="attack",
                attack=name,
                level=level,
                model=study.dataset,
            )


def main(name: str) -> None:
    chosen = settings(OwnClassifier, "own_classifier", name)
    with (
        about(f"own_classifier.{name}"),
        atomic_folder(output("reports", "own_classifier", name)) as folder,
    ):
        model, classes, input_px = _model(chosen)
        _ingest(chosen, classes, [model.mean.shape[1], input_px, input_px], folder)
        study = OwnStudy(name, 0, folder)
        model.to(study.device).try_on(
            to_unit(study.images("test", 2).pixels, study.device), len(classes)
        )
        results, predictions = assess(
            study, model, name, "none", has_examples=False, has_gradients=not chosen.is_onnx
        )
        results += _attacked(study, model, has_gradients=not chosen.is_onnx)
        study.write(folder, "defenses", results, predictions)


if __name__ == "__main__":
    run(main)
