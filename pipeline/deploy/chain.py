"""The landing chain as a bundle."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from torch import nn

from pipeline.deploy.onnx_files import Parts, write_onnx
from pipeline.onboard.chain import Networks, observe
from pipeline.onboard.designators import DESIGNATORS
from pipeline.onboard.refinement import PATCH_PX
from pipeline.onboard.runtimes import Precision
from pipeline.onboard.windows import DESIGNATOR_PX
from pipeline.store.frames import LABELS
from pipeline.store.shards import Pixels

# Of each network, what costs the time, and the precisions at which it is then faster.
COSTLY: dict[str, tuple[Parts, tuple[Precision, ...]]] = {
    "detector": (lambda network: network.yolo.body(), ("bfloat16", "int8")),
    "distiller": (lambda network: [network.unet], ("int8",)),
    "refiner": (lambda network: [network.near, network.wide], ("bfloat16", "int8")),
    "localiser": (lambda network: [network.features], ("int8",)),
}
FIXED_SIZES = {"refiner": PATCH_PX, "reader": DESIGNATOR_PX}
MAX_SAMPLES = 48
DESCRIPTION = {
    "input": "Every file takes `pictures`: RGB bytes (n, height, width, 3), unscaled.",
    "order": ["distiller", "localiser", "detector", "refiner", "reader"],
    "distiller": (
        "The frame, padded by reflection to multiples of 32, to the cleared frame in bytes."
    ),
    "localiser": "A thumbnail to a 3 x 3 matrix M. Turn the frame by atan2(M[1, 0], M[1, 1]).",
    "detector": (
        "A level window, with sides in multiples of 32, to a row for each cell: a score "
        "for each of "
        f"{', '.join(LABELS)}; the box x0 y0 x1 y1; four corners; and their expected "
        "errors, all in "
        "the window's pixels. Search the frame, look at each find close up, and suppress overlaps."
    ),
    "refiner": (
        "A patch {} x {} round a marking or a runway's end, to (label, corner, x y and errors)."
    ).format(*PATCH_PX),
    "reader": "A designator made a square {} x {}, to logits for `designators`.".format(
        *DESIGNATOR_PX
    ),
    "corners": "Far left, far right, near right, near left. Pixel (0, 0) is the top-left edge.",
    "designators": " ".join(DESIGNATORS),
}


def samples_of(networks: Networks, pictures: Iterable[Pixels]) -> dict[str, list[Pixels]]:
    """What each network is given as the chain runs on these frames."""
    given: dict[str, list[Pixels]] = defaultdict(list)

    def recording(name: str, network: Any, batch: Pixels) -> Any:
        given[name].append(batch)
        return network(batch)

    present = ((name, each) for name, each in vars(networks).items() if each)
    recorded = Networks(**{name: partial(recording, name, each) for name, each in present})
    for picture in pictures:
        observe(recorded, picture)
    for name, (width, height) in FIXED_SIZES.items():  # These may have had nothing to look at.
        given[name].append(np.zeros((1, height, width, 3), np.uint8))
    return {name: each[:: -(-len(each) // MAX_SAMPLES)] for name, each in given.items()}


def write_chain(
    folder: Path,
    modules: Mapping[str, nn.Module],
    samples: Mapping[str, list[Pixels]],
    precision: Precision,
) -> dict[str, Precision]:
    """Returns each file's own precision."""
    written: dict[str, Precision] = {}
    for name, module in modules.items():
        costly, faster = COSTLY.get(name, (lambda _: [], ()))
        written[name] = precision if precision in faster else "float32"
        any_size = name not in FIXED_SIZES
        write_onnx(
            folder / f"{name}.onnx", module, costly, samples[name], written[name], any_size=any_size
        )
    return written
