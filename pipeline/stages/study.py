"""One data set under one seed: its images and trained models, for the stages that need both."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import cache, cached_property, partial
from pathlib import Path
from typing import Any

import pandas as pd
import torch
from torch import Tensor, nn

from pipeline.defenses.ensemble import Ensemble
from pipeline.recognition.classifier import Classifier, load_classifier, to_unit
from pipeline.recognition.precision import choose_device
from pipeline.stages.workspace import output, section
from pipeline.store.files import read_table, write_table
from pipeline.store.results import Row, write_results
from pipeline.store.shards import Pixels, read_images, shard_facts


@dataclass(frozen=True)
class Images:
    ids: list[str]
    pixels: Pixels
    labels: Tensor

    def part(self, rows: slice) -> Images:
        return Images(self.ids[rows], self.pixels[rows], self.labels[rows])


@dataclass(frozen=True)
class Study:
    dataset: str
    seed: int

    @cached_property
    def device(self) -> torch.device:
        return choose_device(section("device"))

    @property
    def folder(self) -> Path:
        return output("data", "ingest", self.dataset)

    @cached_property
    def facts(self) -> dict[str, Any]:
        return shard_facts(self.folder)

    @cached_property
    def index(self) -> pd.DataFrame:
        path = output("data", "split", self.dataset, self.seed, suffix=".parquet")
        return read_table(path).set_index("id").sort_values("rank", kind="stable")

    def images(self, split: str, limit: int | None = None) -> Images:
        """A limit takes a class-balanced sample, which every larger sample contains."""
        return self.images_with_ids(list(self.index.index[self.index["split"] == split][:limit]))

    def images_with_ids(self, ids: list[str]) -> Images:
        labels = pd.Index(self.facts["classes"]).get_indexer(self.index.loc[ids, "label"])
        return Images(ids, read_images(self.folder, ids), torch.tensor(labels))

    def training_tensors(self) -> tuple[Tensor, Tensor]:
        """For the user's functions: images in [0, 1] and their labels, on the CPU."""
        training = self.images("train")
        return to_unit(training.pixels, torch.device("cpu")), training.labels

    def model_path(self, name: str) -> Path:
        return output("models", "train", self.dataset, self.seed, name, suffix=".safetensors")

    @cached_property
    def _loaded(self) -> Callable[[Path], Classifier]:
        return cache(partial(load_classifier, device=self.device))

    def models(self, names: Iterable[str]) -> dict[str, Classifier]:
        """Each is loaded once, and shared: copy one before training it."""
        return {name: self._loaded(self.model_path(name)) for name in names}

    def member(self, name: str) -> nn.Module:
        return self.defended(name) if name in section("defend") else self.models([name])[name]

    def ensemble(self, weights: Mapping[str, float]) -> Ensemble:
        return Ensemble(list(self.models(weights).values()), list(weights.values())).eval()

    def defended(self, name: str) -> Ensemble:
        """What `defend` trained: one or more members, of equal weight."""
        folder = output("models", "defend", self.dataset, self.seed, name)
        paths = sorted({folder / "0.safetensors", *folder.glob("*.safetensors")})
        members = [load_classifier(path, self.device) for path in paths]
        return Ensemble(members, [1] * len(members)).eval()

    def examples_folder(self, victim: str, attack: str) -> Path:
        return output("data", "attack", self.dataset, self.seed, victim, attack)

    def predictions(self, images: Images, logits: Tensor, **columns: object) -> pd.DataFrame:
        """A row for each image, with classes by name."""
        classes = self.facts["classes"]
        confidence, predicted = logits.softmax(1).max(1)
        return pd.DataFrame({"id": images.ids}).assign(
            label=[classes[i] for i in images.labels.tolist()],
            prediction=[classes[i] for i in predicted.tolist()],
            confidence=confidence.numpy(),
            **columns,  # type: ignore[arg-type]
        )

    def write(
        self, folder: Path, study: str, rows: list[Row], predictions: list[pd.DataFrame]
    ) -> None:
        write_results(folder, rows, study=study, dataset=self.dataset, seed=self.seed)
        write_table(folder / "predictions.parquet", pd.concat(predictions, ignore_index=True))
