"""Raw MSTAR chips: an ASCII Phoenix header, then big-endian magnitude and phase planes."""

import re
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

MAGIC = b"[PhoenixHeaderVer"
MAX_HEADER_BYTES = 16384


def has_chip_name(path: Path) -> bool:
    """Chips end in a serial number, as in HB03787.015."""
    return re.fullmatch(r"\.\d{3,4}", path.suffix) is not None


def is_chip(start: bytes) -> bool:
    return start.lstrip().startswith(MAGIC)


def _field(content: bytes, name: str, default: str | None = None) -> str:
    match = re.search(rb"^%b=[ \t]*(\S+)" % name.encode(), content[:MAX_HEADER_BYTES], re.MULTILINE)
    if (value := match[1].decode("ascii") if match else default) is None:
        raise ValueError(f"its MSTAR header has no {name}")
    return value


def read_chip(content: bytes) -> tuple[NDArray[np.float32], str]:
    """The magnitude plane and the target's type."""
    height, width = int(_field(content, "NumberOfRows")), int(_field(content, "NumberOfColumns"))
    start = int(_field(content, "PhoenixHeaderLength")) + int(
        _field(content, "native_header_length", "0")
    )
    if min(height, width, start) < 1 or len(content) < start + 8 * height * width:
        raise ValueError(f"too short for the {width} x {height} chip that its header describes")
    magnitude = np.frombuffer(content, ">f4", height * width, start).reshape(height, width)
    return magnitude.astype(np.float32), _field(content, "TargetType")
