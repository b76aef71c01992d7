"""Fine-tunes one model on one data set."""

import zlib

import torch
from pydantic import StrictBool

from pipeline.recognition.classifier import Blueprint, new_classifier, save_classifier
from pipeline.recognition.training import Recipe, train
from pipeline.recognition.zoo import look_up
from pipeline.stages.pretrained import weights_path
from pipeline.stages.study import Study
from pipeline.stages.trainers import training_of
from pipeline.stages.workspace import ImageSide, run, settings
from pipeline.store.weights import read_weights


class Model(Recipe):
    architecture: str
    pretrained: StrictBool
    input_px: ImageSide | None = None


def main(dataset: str, seed: str, name: str) -> None:
    study, chosen = Study(dataset, int(seed)), settings(Model, "train", name)
    facts = study.facts
    input_px = chosen.input_px or look_up(chosen.architecture).required_px or facts["shape"][1]
    blueprint = Blueprint(
        chosen.architecture, facts["classes"], facts["shape"], input_px, facts["fit"]
    )
    # By name too, or two entries with one architecture would be one model twice.
    torch.manual_seed(zlib.crc32(f"{seed} {name}".encode()))
    with training_of(f"train.{name}", chosen):
        images = study.images("train")
        model = new_classifier(blueprint, read_weights(weights_path(name))[0]).to(study.device)
        train(model, images.pixels, images.labels, chosen, any_orientation=facts["any_orientation"])
    save_classifier(study.model_path(name), model)


if __name__ == "__main__":
    run(main)
