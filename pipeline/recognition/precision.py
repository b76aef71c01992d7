"""Which device to use, when 16-bit arithmetic pays on it, and how to keep it fed."""

import ctypes
import platform
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import torch
from torch.nn.attention import SDPBackend, sdpa_kernel

from pipeline.store.errors import InputError

M_TRIM_THRESHOLD, M_MMAP_MAX = -1, -4


def keep_freed_memory() -> None:
    """glibc hands large blocks back at once; faulting them in again costs a fifth of a step."""
    if platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        libc.mallopt(M_MMAP_MAX, 0)
        libc.mallopt(M_TRIM_THRESHOLD, 2**31 - 1)


def choose_device(name: str) -> torch.device:
    if name == "cuda" and not torch.cuda.is_available():
        raise InputError("device: is cuda, but torch finds no CUDA device; use auto or cpu")
    return torch.device("cuda" if name != "cpu" and torch.cuda.is_available() else "cpu")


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
