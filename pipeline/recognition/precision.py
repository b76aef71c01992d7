"""Which device to use, when 16-bit arithmetic pays on it, and how to keep it fed."""

import ctypes
import platform
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager

import torch
from torch import Tensor, nn
from torch.nn.attention import SDPBackend, sdpa_kernel

from pipeline.store.cluster import Needs
from pipeline.store.errors import InputError
from pipeline.store.work import shard_map

M_TRIM_THRESHOLD, M_MMAP_MAX = -1, -4


def _keep_freed_memory() -> None:
    """glibc hands large blocks back at once; faulting them in again costs a fifth of a step."""
    if platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        libc.mallopt(M_MMAP_MAX, 0)
        libc.mallopt(M_TRIM_THRESHOLD, 2**31 - 1)


class _Depthwise(nn.Conv2d):
    def forward(self, input: Tensor) -> Tensor:
        is_slow = self.weight.requires_grad or (input.requires_grad and self.stride != (1, 1))
        if not (is_slow and torch.is_grad_enabled() and torch.is_autocast_enabled("cpu")):
            return super().forward(input)
        with torch.autocast("cpu", enabled=False):
            bias = None if self.bias is None else self.bias.float()
            return self._conv_forward(input.float(), self.weight.float(), bias).bfloat16()


def speed_up_depthwise(network: nn.Module) -> None:
    """On a CPU, only the plain 3 x 3 depthwise convolution has a fast bfloat16 backward pass.

    The others take 3 to 20 times as long as in float32, so they use that when one is to follow.
    """
    for layer in network.modules():
        if type(layer) is not nn.Conv2d or not layer.groups == layer.in_channels > 1:
            continue
        if (layer.stride, layer.kernel_size) != ((1, 1), (3, 3)):
            layer.__class__ = _Depthwise


def prepare_to_train(network: nn.Module) -> None:
    speed_up_depthwise(network)
    network.to(memory_format=torch.channels_last).train()


def choose_device(name: str) -> torch.device:
    """Also sets this process up to compute on it."""
    if name == "cuda" and not torch.cuda.is_available():
        raise InputError("device: is cuda, but torch finds no CUDA device; use auto or cpu")
    _keep_freed_memory()
    # By default CUDA's float32 convolutions keep only 10 bits, which blurs narrow verdicts.
    torch.backends.cudnn.allow_tf32 = False
    torch.backends.cuda.enable_cudnn_sdp(False)  # It plans afresh for every size of batch.
    return torch.device("cuda" if name != "cpu" and torch.cuda.is_available() else "cpu")


def device_map[Item, Result](
    function: Callable[[Item], Result], items: Iterable[Item], device: torch.device
) -> Iterator[Result]:
    """`shard_map` for work in torch. Workers take our thread count, which orders its sums."""
    threads = torch.get_num_threads()

    def as_here(item: Item) -> Result:
        torch.set_num_threads(threads)
        choose_device(device.type)
        return function(item)

    return shard_map(as_here, items, map, Needs(cores=threads, gpus=int(device.type == "cuda")))


def has_bfloat16(device: torch.device) -> bool:
    """Whether the hardware computes in bfloat16. Emulating it is slower than float32."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()


@contextmanager
def mixed_precision(device: torch.device, *, enabled: bool = True) -> Iterator[None]:
    """Autocast to bfloat16 where the hardware has it."""
    with ExitStack() as stack:
        if enabled and has_bfloat16(device):
            stack.enter_context(torch.autocast(device.type, torch.bfloat16))
            if device.type == "cpu":
                # The fused CPU attention kernel's bfloat16 backward pass costs as much as the
                # rest of a ViT together; plain matrix products take a tenth of that.
                stack.enter_context(sdpa_kernel(SDPBackend.MATH))
                reduced = torch.backends.cuda.allow_fp16_bf16_reduction_math_sdp  # CPU too.
                stack.callback(reduced, torch.backends.cuda.fp16_bf16_reduction_math_sdp_allowed())
                reduced(True)
        yield
