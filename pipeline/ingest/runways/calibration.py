"""A camera from the YAML, XML or JSON file that OpenCV's calibration writes."""

from pathlib import Path
from typing import Any

import cv2
import numpy as np

from pipeline.geometry.camera import CameraSettings
from pipeline.store.errors import MALFORMED, InputError
from pipeline.store.params import checked
from pipeline.store.sheets import read_text

NODES = {
    "matrix": "camera_matrix",
    "distortion": "distortion_coefficients",
    "width": "image_width",
    "height": "image_height",
}


def _numbers(node: cv2.FileNode) -> Any:
    """Not by `mat()`, which writes past its buffer if `rows` or `cols` is wrong."""
    if node.isMap():
        return _numbers(node.getNode("data"))
    if node.isSeq():
        return [_numbers(node.at(place)) for place in range(node.size())]
    if not (node.isInt() or node.isReal()):
        raise ValueError("it is not a number")
    return node.real()


def read_calibration(path: Path) -> CameraSettings:
    try:
        storage = cv2.FileStorage(read_text(path), cv2.FILE_STORAGE_READ | cv2.FILE_STORAGE_MEMORY)
        nodes = {
            key: node for key, name in NODES.items() if not (node := storage.getNode(name)).empty()
        }
        values = {key: _numbers(node) for key, node in nodes.items()}
        values["matrix"] = np.reshape(values["matrix"], (3, 3)).tolist()
    except InputError:
        raise
    except (cv2.error, SystemError, *MALFORMED):
        raise InputError(f"{path} is not an OpenCV calibration with a camera_matrix") from None
    return checked(CameraSettings, values, str(path))
