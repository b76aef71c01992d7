"""Tensors as safetensors files, with the facts needed to rebuild their module."""

import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import Tensor, uint8

from pipeline.store.errors import InputError
from pipeline.store.files import atomic
from pipeline.store.stamps import METADATA_KEY, DamagedError, read_stamp, stamp


def _checksum(tensors: Mapping[str, Tensor]) -> int:
    """safetensors notices a file that is cut short, but not a changed byte."""
    total = 0
    for name, tensor in sorted(tensors.items()):
        content = tensor.reshape(-1).view(uint8).numpy().data
        total = zlib.crc32(content, zlib.crc32(name.encode(), total))
    return total


def write_weights(path: Path, tensors: Mapping[str, Tensor], facts: dict[str, Any]) -> None:
    # Cloned, because safetensors refuses tensors that share memory.
    plain = {name: tensor.detach().cpu().contiguous().clone() for name, tensor in tensors.items()}
    with atomic(path) as draft:
        draft.write_bytes(save(plain, stamp(facts | {"crc32": _checksum(plain)})))


def read_weights(path: Path) -> tuple[dict[str, Tensor], dict[str, Any]]:
    if not path.is_file():
        raise InputError(f"{path} is missing: run `dvc repro` or `dvc pull`")
    try:
        with safe_open(path, "pt") as file:
            facts = read_stamp((file.metadata() or {}).get(METADATA_KEY), path)
            tensors = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
    except SafetensorError as error:
        raise DamagedError(path) from error
    if facts.pop("crc32", None) not in (None, _checksum(tensors)):
        raise DamagedError(path)
    return tensors, facts
