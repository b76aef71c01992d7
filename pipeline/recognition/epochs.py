"""The steps of a training run, in epochs. A later run can resume at any, and ends the same."""

import hashlib
import io
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextvars import ContextVar
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import nn

from pipeline.recognition import parallel
from pipeline.store.files import atomic
from pipeline.store.work import progress

CHECKSUM_BYTES = 32


@dataclass(frozen=True)
class Checkpoints:
    folder: Path
    inputs_digest: Callable[[], str]
    """Asked for only once there is a checkpoint, since it reads all the data."""
    interval_s: float

    def _checksum(self, content: bytes) -> bytes:
        return hashlib.sha256(self.inputs_digest().encode() + content).digest()

    def save(self, name: str, state: object) -> None:
        torch.save(state, buffer := io.BytesIO())
        with atomic(self.folder / name) as draft:
            draft.write_bytes(self._checksum(content := buffer.getvalue()) + content)

    def load(self, name: str) -> Any:
        """None for one that is missing, damaged, or from other inputs."""
        if not (path := self.folder / name).is_file():
            return None
        stored = path.read_bytes()
        if stored[:CHECKSUM_BYTES] != self._checksum(content := stored[CHECKSUM_BYTES:]):
            return None
        return torch.load(io.BytesIO(content), "cpu", weights_only=True)


CHECKPOINTS: ContextVar[Checkpoints | None] = ContextVar("checkpoints", default=None)


def steps_left(
    label: str,
    steps: int,
    steps_per_epoch: int,
    network: nn.Module,
    rules: Sequence[torch.optim.Optimizer],
    rng: np.random.Generator | None = None,
) -> Iterator[int]:
    """Each epoch seeds torch, alike in all processes, and `rng`, differently in each."""
    seed, first = parallel.from_first(int(torch.randint(2**31, ()))), 0
    parts: list[nn.Module | torch.optim.Optimizer] = [network, *rules]
    kept, saved_s = CHECKPOINTS.get(), time.monotonic()
    if kept and (found := parallel.from_first(None if parallel.rank() else kept.load(label))):
        first, states = found
        for part, state in zip(parts, states, strict=True):
            part.load_state_dict(state)
        print(f"{label}: resuming at step {first} of {steps}", file=sys.stderr)
    for step in progress(range(first, steps), label, steps - first):
        if step % steps_per_epoch == 0:
            parallel.share_state(network)
            is_due = kept and step > first and time.monotonic() - saved_s >= kept.interval_s
            if kept and is_due and not parallel.rank():
                kept.save(label, (step, [part.state_dict() for part in parts]))
                saved_s = time.monotonic()
            torch.manual_seed(seed + step)
            if rng:
                rng.bit_generator.state = np.random.PCG64([seed, step, parallel.rank()]).state
        yield step
    parallel.share_state(network)
