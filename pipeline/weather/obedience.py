"""Whether synthesized weather is what was asked for, told from the pictures alone."""

from collections.abc import Sequence

import cv2
import numpy as np
import pandas as pd
import torch

from pipeline.landing.layers import as_tensor
from pipeline.recognition.classifier import batches, device_of
from pipeline.render.landing.weather import KINDS
from pipeline.store.frames import Frame, decode_depth, decode_picture
from pipeline.weather.layer import fit_air, visibility_m
from pipeline.weather.namer import Namer
from pipeline.weather.scenes import Scene


def _pictures(frame: Frame) -> tuple[np.ndarray, np.ndarray]:
    return decode_picture(frame.image), decode_picture(frame.clear_image or frame.image)


@torch.no_grad()
def names_given(namer: Namer, frames: Sequence[Frame]) -> np.ndarray:
    """(frames, 2): the kind, from the frame alone and from the frame beside its clear twin."""
    device = device_of(namer)
    logits = [
        namer(*(as_tensor(each[None], device) for each in _pictures(frame))) for frame in frames
    ]
    return np.array(list(KINDS))[torch.cat(logits).argmax(2).cpu().numpy()]


def visibilities_m(frames: Sequence[Frame], device: torch.device) -> list[float]:
    """By fitting Koschmieder's law to each frame and its twin."""
    found = []
    for part in batches(len(frames), 64):
        degraded, clear = zip(*map(_pictures, frames[part]), strict=True)
        ranges = (decode_depth(frame.depth or b"") for frame in frames[part])
        scenes = [Scene(*pair) for pair in zip(clear, ranges, strict=True)]
        found += visibility_m(fit_air(scenes, degraded, device)).tolist()
    return found


def measured(namer: Namer, frames: Sequence[Frame], reseeded: Sequence[Frame]) -> pd.DataFrame:
    """A row a frame. Of a mixture, either kind is right."""
    names = names_given(namer, frames)
    is_right = np.array(
        [
            np.isin(own, str(frame.weather).split("+"))
            for own, frame in zip(names, frames, strict=True)
        ]
    )
    pairs = zip(frames, reseeded, strict=True)
    return pd.DataFrame(
        {
            "id": [frame.id for frame in frames],
            "group": [frame.group for frame in frames],
            "prompt": [frame.subset for frame in frames],
            "named": names[:, 1],
            "kind_right_alone": is_right[:, 0],
            "kind_right": is_right[:, 1],
            "visibility_m": visibilities_m(frames, device_of(namer)),
            "seed_change": [
                cv2.absdiff(*(decode_picture(x.image) for x in pair)).mean() for pair in pairs
            ],
        }
    )
