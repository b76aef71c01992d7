"""A camera from the YAML, XML or JSON file that OpenCV's calibration writes."""

from pathlib import Path

import cv2

from pipeline.geometry.camera import CameraSettings
from pipeline.store.errors import InputError
from pipeline.store.params import checked
from pipeline.store.sheets import read_text

NODES = {
    "matrix": "camera_matrix",
    "distortion": "distortion_coefficients",
    "width": "image_width",
    "height": "image_height",
}


def read_calibration(path: Path) -> CameraSettings:
    try:
        storage = cv2.FileStorage(read_text(path), cv2.FILE_STORAGE_READ | cv2.FILE_STORAGE_MEMORY)
        nodes = {
            key: node for key, name in NODES.items() if not (node := storage.getNode(name)).empty()
        }
        values = {
            key: node.mat().squeeze().tolist() if node.isMap() else node.real()
            for key, node in nodes.items()
        }
    except (cv2.error, SystemError, AttributeError):
        values = {}
    if "matrix" not in values:
        raise InputError(f"{path} is not an OpenCV calibration with a camera_matrix")
    return checked(CameraSettings, values, str(path))
