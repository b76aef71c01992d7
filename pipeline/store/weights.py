"""Tensors as safetensors files, with the facts needed to rebuild their module."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import Tensor

from pipeline.store.errors import InputError
from pipeline.store.files import atomic
from pipeline.store.stamps import METADATA_KEY, read_stamp, stamp


def write_weights(path: Path, tensors: Mapping[str, Tensor], facts: dict[str, Any]) -> None:
    # Cloned, because safetensors refuses tensors that share memory.
    plain = {name: tensor.detach().cpu().contiguous().clone() for name, tensor in tensors.items()}
    with atomic(path) as draft:
        draft.write_bytes(save(plain, stamp(facts)))


def read_weights(path: Path) -> tuple[dict[str, Tensor], dict[str, Any]]:
    if not path.is_file():
        raise InputError(f"{path} is missing: run `dvc repro` or `dvc pull`")
    try:
        with safe_open(path, "pt") as file:
            facts = read_stamp((file.metadata() or {}).get(METADATA_KEY), path)
            return {name: file.get_tensor(name) for name in file.keys()}, facts  # noqa: SIM118
    except SafetensorError as error:
        raise InputError(f"{path} is damaged; `dvc checkout --force` restores it") from error
