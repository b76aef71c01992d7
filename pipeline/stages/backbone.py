"""Builds the untrained runway detector, so that DVC tracks its starting weights like any input."""

import hashlib
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Literal, Self

import torch
from pydantic import model_validator
from torch import Tensor

from pipeline.landing.detector import Blueprint, Detector, save_detector
from pipeline.landing.yolo import read_checkpoint
from pipeline.recognition.zoo import download_weights, look_up
from pipeline.stages.landing import run_on_frames, weights_path
from pipeline.stages.workspace import output, settings
from pipeline.store.errors import InputError, about
from pipeline.store.params import Settings


class Backbone(Settings):
    size: Literal["yolov8n", "yolov8s", "yolov8m", "yolov8l", "yolov8x"] = "yolov8n"
    timm: str | None = None
    pretrained: bool = True
    weights: str | None = None
    trusted: bool = False
    sha256: str | None = None

    @model_validator(mode="after")
    def _has_one_start(self) -> Self:
        if self.weights and self.timm:
            raise ValueError("give `timm` or `weights`, not both")
        if self.weights and not self.trusted:
            raise ValueError(
                "a .pt file can run code as it loads; add `trusted: true` if you trust `weights`"
            )
        return self


def _read(chosen: Backbone, weights: str) -> dict[str, Tensor]:
    """DVC cannot watch a file that is optional, so its digest in params stands for it."""
    if not (path := Path(weights)).is_file():
        if weights != f"{chosen.size}.pt":
            raise InputError(
                f"weights: {weights} does not exist, and is not {chosen.size}.pt, which can "
                "be downloaded"
            )
        with TemporaryDirectory() as folder:
            return read_checkpoint(Path(folder, weights))
    if (digest := hashlib.sha256(path.read_bytes()).hexdigest()) != (chosen.sha256 or "").lower():
        raise InputError(f"sha256: should be {digest}, the digest of {weights}")
    return read_checkpoint(path.resolve())


def _start_from(detector: Detector, given: dict[str, Tensor]) -> None:
    """All but the last layer of each head, since our labels and bins are not the file's."""
    own = detector.yolo.state_dict()
    last_layers = tuple(
        f"model.22.{head}.{level}.2." for head in ("cv2", "cv3") for level in range(3)
    )
    fitting = {
        name: tensor
        for name, tensor in given.items()
        if name in own and own[name].shape == tensor.shape and not name.startswith(last_layers)
    }
    if any(name not in fitting for name in own if not name.startswith("model.22.")):
        raise InputError(
            f"weights: are not those of a {detector.blueprint.size}; set `size` to match"
        )
    detector.yolo.load_state_dict(fitting, strict=False)


def main() -> None:
    chosen = settings(Backbone, "backbone")
    with about("backbone"):
        tensors = (
            download_weights(look_up(chosen.timm)) if chosen.timm and chosen.pretrained else None
        )
        torch.manual_seed(0)
        detector = Detector(Blueprint(chosen.size, chosen.timm), tensors)
        if chosen.weights:
            _start_from(detector, _read(chosen, chosen.weights))
    save_detector(weights_path("backbone"), detector)


if __name__ == "__main__":
    run_on_frames(main, output("models", "backbone"))
