"""Fetches a model's starting weights, so that DVC tracks and shares them like any input."""

from pathlib import Path

from pipeline.recognition.zoo import download_weights, look_up
from pipeline.stages.workspace import output, run, section
from pipeline.store.errors import about
from pipeline.store.weights import write_weights


def weights_path(name: str) -> Path:
    return output("models", "pretrained", name, suffix=".safetensors")


def main(name: str) -> None:
    entry = section("train")[name]
    with about(f"train.{name}"):
        tensors = download_weights(look_up(entry["architecture"])) if entry["pretrained"] else {}
    write_weights(weights_path(name), tensors, {"architecture": entry["architecture"]})


if __name__ == "__main__":
    run(main)
