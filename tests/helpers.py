"""Files and commands as a user would make and run them."""

import importlib
from pathlib import Path

import numpy as np
from PIL import Image
from ruamel.yaml import YAML
from torch import nn
from typer.testing import CliRunner

from pipeline.cli import app
from pipeline.stages.workspace import params

ROOT = Path(__file__).parent.parent


class Rounding(nn.Module):
    """Masks a model's gradients, and changes none of its answers on 8-bit images."""

    def __init__(self, model):
        super().__init__()
        self.model = model

    def forward(self, images):
        return self.model((255 * images).round() / 255)


def noise(seed, shape=(20, 20, 3)):
    return np.random.default_rng(seed).integers(0, 256, shape, dtype=np.uint8)


def save(path, pixels, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    (pixels if isinstance(pixels, Image.Image) else Image.fromarray(pixels)).save(path, **options)
    return path


def class_folders(root, classes=("a", "b"), count=6, first_seed=0):
    for c, name in enumerate(classes):
        for i in range(count):
            save(root / name / f"{i}.png", noise(first_seed + 100 * c + i))
    return root


def edit_params(folder=Path(), **sections):
    yaml = YAML()
    content = yaml.load(folder / "params.yaml")
    content.update(sections)
    yaml.dump(content, folder / "params.yaml")


def stage(name, *arguments):
    """Run a stage in this process, in the working directory."""
    params.cache_clear()
    importlib.import_module(f"pipeline.stages.{name}").main(*map(str, arguments))


def aerobust(*arguments):
    params.cache_clear()
    return CliRunner().invoke(app, [*map(str, arguments)], catch_exceptions=False)
