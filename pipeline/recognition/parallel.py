"""Data-parallel training: what the processes that torchrun starts exchange. Alone, nothing."""

import math
import os
from collections.abc import Iterable, Sequence
from typing import Annotated, Self

import torch
from pydantic import Field, model_validator
from torch import Tensor, nn
from torch import distributed as dist

from pipeline.store.params import Count, Settings


class Batches(Settings):
    batch_size: Annotated[Count, Field(ge=2)] = 32
    processes: Count = 1
    """They share each batch. It changes the draws, so it is tracked like any setting."""

    @model_validator(mode="after")
    def _feeds_every_process(self) -> Self:
        if self.batch_size < 2 * self.processes:
            raise ValueError("`batch_size` should be at least twice `processes`")
        return self


def join(device: torch.device) -> None:
    """NCCL needs a GPU for each process; Gloo lets them share one, or have none."""
    gpus = torch.cuda.device_count() if device.type == "cuda" else 0
    if gpus:
        torch.cuda.set_device(int(os.environ["LOCAL_RANK"]) % gpus)
    dist.init_process_group("nccl" if gpus >= int(os.environ["LOCAL_WORLD_SIZE"]) else "gloo")


def rank() -> int:
    return dist.get_rank() if dist.is_initialized() else 0


def size() -> int:
    return dist.get_world_size() if dist.is_initialized() else 1


def share_of(batch_size: int) -> int:
    return math.ceil(batch_size / size())


def own_rows(batch: Tensor) -> Tensor:
    """This process's part. Parts are equal, so a batch that does not divide repeats a few rows."""
    share = max(2, share_of(len(batch)))  # One image would break BatchNorm.
    return batch[(rank() * share + torch.arange(share)) % len(batch)]


def from_first[Shared](value: Shared) -> Shared:
    values = [value]
    if size() > 1:
        dist.broadcast_object_list(values)
    return values[0]


def _average(tensors: Sequence[Tensor]) -> None:
    flat = torch.cat([tensor.flatten() for tensor in tensors])
    dist.all_reduce(flat)
    for tensor, total in zip(tensors, flat.split([t.numel() for t in tensors]), strict=True):
        tensor.copy_(total.view_as(tensor) / size())


@torch.no_grad()
def average_gradients(parameters: Iterable[Tensor]) -> None:
    """Not by DistributedDataParallel, since our losses run a network many times in a step."""
    if size() > 1:
        listed = list(parameters)
        gradients = [torch.zeros_like(p) if p.grad is None else p.grad for p in listed]
        used = listed[0].new_tensor([p.grad is not None for p in listed])
        _average([*gradients, used])
        for parameter, gradient, is_used in zip(listed, gradients, used.tolist(), strict=True):
            parameter.grad = gradient if is_used else None


def share_state(network: nn.Module) -> None:
    """The first process's. Each gathers BatchNorm's statistics from its own images."""
    for tensor in network.state_dict().values() if size() > 1 else ():
        dist.broadcast(dense := tensor.contiguous(), 0)
        tensor.copy_(dense)
