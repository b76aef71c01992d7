"""An update rule for short training: Muon for convolutions, AdamW for the rest."""

from collections.abc import Callable, Iterator
from typing import Annotated, Literal

import numpy as np
import torch
from pydantic import Field
from torch import Tensor, nn

from pipeline.recognition import parallel
from pipeline.recognition.epochs import steps_left
from pipeline.recognition.muon import Muon
from pipeline.recognition.precision import prepare_to_train
from pipeline.store.errors import InputError
from pipeline.store.params import Positive, Whole
from pipeline.store.work import in_lots

WARM_UP_SHARE, DECAY_SHARE = 0.03, 0.7
MIN_MUON_SIDE = 16
MAX_GRADIENT_NORM = 10.0
WEIGHT_DECAY = 0.03
# Streams of examples have no end, so this many steps count as an epoch.
STEPS_PER_EPOCH = 100


class Schedule(parallel.Batches):
    steps: Whole
    lr: Positive = 2e-3
    optimizer: Literal["muon", "adamw", "sgd"] = "muon"
    seed: Annotated[Whole, Field(lt=2**31)] = 0


def seeded(schedule: Schedule) -> np.random.Generator:
    """Seeds torch as well."""
    torch.manual_seed(schedule.seed)
    return np.random.default_rng(schedule.seed)


def shuffled_forever(count: int, rng: np.random.Generator) -> Iterator[int]:
    if not count:
        raise InputError("no training frame shows a runway")
    while True:
        yield from rng.permutation(count).tolist()


class Optimiser:
    """The rate rises, holds, and falls in a straight line to nothing at `steps`."""

    def __init__(self, network: nn.Module, schedule: Schedule):
        prepare_to_train(network)
        lr = self.lr = schedule.lr
        self.network, self.steps, self.taken = network, schedule.steps, 0
        self.batch_size = parallel.share_of(schedule.batch_size)
        self.parameters = [p for p in network.parameters() if p.requires_grad]
        self.rules: list[torch.optim.Optimizer]
        if schedule.optimizer == "sgd":
            self.rules = [torch.optim.SGD(self.parameters, lr, momentum=0.9, weight_decay=1e-4)]
            return
        kernels: list[Tensor] = []
        others: list[Tensor] = []
        for p in self.parameters:
            is_wide_kernel = p.ndim == 4 and min(p.shape[:2]) > MIN_MUON_SIDE
            (kernels if is_wide_kernel and schedule.optimizer == "muon" else others).append(p)
        self.rules = [torch.optim.AdamW(others, lr, (0.9, 0.99), weight_decay=0, fused=True)]
        if kernels:
            self.rules.append(Muon(kernels, lr, WEIGHT_DECAY))

    def steps_left(
        self, label: str, per_epoch: int, rng: np.random.Generator | None = None
    ) -> Iterator[int]:
        for step in steps_left(label, self.steps, per_epoch, self.network, self.rules, rng):
            self.taken = step
            yield step

    def draws[Example](
        self, label: str, rng: np.random.Generator, stream: Callable[[], Iterator[Example]]
    ) -> Iterator[Example]:
        """One for each step left. Every epoch opens `stream` afresh, so that a run can resume."""
        for step in self.steps_left(label, STEPS_PER_EPOCH, rng):
            if step % STEPS_PER_EPOCH == 0:
                opened = stream()
            yield next(opened)

    def batches[Example](
        self, label: str, rng: np.random.Generator, stream: Callable[[], Iterator[Example]]
    ) -> Iterator[list[Example]]:
        """`draws`, of this process's share of a batch."""
        return self.draws(label, rng, lambda: in_lots(stream(), self.batch_size))

    def step(self, loss: Tensor) -> None:
        if not loss.isfinite():
            raise InputError(f"training diverged; lower `lr` from {self.lr:g}")
        loss.backward()
        parallel.average_gradients(self.parameters)
        nn.utils.clip_grad_norm_(self.parameters, MAX_GRADIENT_NORM, foreach=True)
        done = (self.taken + 0.5) / self.steps
        for rule in self.rules:
            rule.param_groups[0]["lr"] = self.lr * min(
                1, done / WARM_UP_SHARE, (1 - done) / DECAY_SHARE
            )
            rule.step()
        for parameter in self.parameters:
            parameter.grad = None
