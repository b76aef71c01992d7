"""The models that docs/own-models.md speaks of, and its examples."""

import re
import warnings

import numpy as np
import timm
import torch
from ruamel.yaml import YAML
from safetensors.torch import save_file
from torch import nn

from pipeline.landing.yolo import stock_model
from tests.helpers import ROOT, save

# Each class has one channel brighter than the others.
CLASSES = {"Boat": (200, 60, 60), "car": (60, 200, 60), "plane": (60, 60, 200)}
MASKING = """
from torch import nn


class Rounded(nn.Module):
    def forward(self, images):
        return (255 * images).round() / 255


def rounded(model, images, labels):
    return nn.Sequential(Rounded(), model)
"""


def documented(folder):
    """Writes the page's modules, and returns its sections of params."""
    page, sections = (ROOT / "docs/own-models.md").read_text(), {}
    for name, code in re.findall(r"```python\n# (\S+)\n(.*?)```", page, re.DOTALL):
        (folder / name).write_text(code)
    for text in re.findall(r"```yaml\n(.*?)```", page, re.DOTALL):
        sections |= YAML(typ="safe").load(text)
    return sections


def by_colour(weight):
    model = nn.Sequential(nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(3, 3))
    model[2].load_state_dict({"weight": weight, "bias": torch.zeros(3)})
    return model


def _ultralytics(path, architecture, names):
    model = stock_model(architecture)
    own = type(model.model)(architecture, nc=len(names), verbose=False)
    own.names = dict(enumerate(names))
    torch.save({"model": own, "train_args": {"imgsz": 32, "task": model.task}}, path)


def documented_models(folder):
    rng = np.random.default_rng(0)
    for name, colour in CLASSES.items():
        for number in range(4):
            save(
                folder / f"photos/{name}/{number}.png",
                np.uint8(colour + rng.integers(40, size=(24, 40, 3))),
            )
    torch.manual_seed(0)
    save_file(
        timm.create_model("test_resnet", num_classes=3).state_dict(), folder / "resnet.safetensors"
    )
    torch.save(by_colour(torch.eye(3).flip(1)).state_dict(), folder / "tiny.pt")  # It takes BGR.
    _ultralytics(folder / "yolo-cls.pt", "yolov8n-cls.yaml", ["boat", "car", "plane"])
    _ultralytics(folder / "yolo.pt", "yolov8n.yaml", ["strip"])
    with warnings.catch_warnings(action="ignore"):
        probabilities = nn.Sequential(by_colour(9 * torch.eye(3)), nn.Softmax(1))
        torch.onnx.export(
            probabilities, (torch.zeros(1, 3, 32, 32),), folder / "tiny.onnx", dynamo=False
        )
        torch.onnx.export(
            nn.Threshold(0, 0),
            (torch.zeros(1, 1, 8, 8),),
            folder / "bright.onnx",
            input_names=["grey"],
            dynamic_axes={"grey": {2: "height", 3: "width"}},
            dynamo=False,
        )


def own_models(folder):
    """For the shared workspace: one model of each sort, and a defense that masks its gradients."""
    documented_models(folder / "my models")
    sections = documented(folder)
    (folder / "plugins/masking.py").write_text(MASKING)
    classifier, detector = (
        sections["own_classifier"]["from_code"],
        sections["own_detector"]["other"],
    )
    return {
        "own_classifier": {
            "mine": classifier | {"path": "my models/tiny.pt", "test": "my models/photos"}
        },
        "own_detector": {"mine": detector | {"path": "my models/bright.onnx"}},
        "combine": {
            "both": {"members": ["hard", "vit"], "weights": "learned"},
            "masked": {"members": ["cnn"], "function": "masking:rounded"},
        },
    }
