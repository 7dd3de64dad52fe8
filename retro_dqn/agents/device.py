"""Which device, precision and threads to use."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

import torch

from retro_dqn.errors import UserError


def choose_device(name: str, key: str = "device") -> torch.device:
    name = name.lower()
    if not re.fullmatch(r"auto|cpu|cuda(:(0|[1-9]\d?))?", name):
        raise UserError(f"{key}: '{name}' is not known. Choose auto, cpu, cuda or cuda:N.")
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    device = torch.device(name)
    if device.type == "cuda" and (device.index or 0) >= torch.cuda.device_count():
        raise UserError(
            f"{key}: there is no '{name}'; PyTorch sees {torch.cuda.device_count()} CUDA devices. "
            "Choose cpu, or install PyTorch's CUDA build."
        )
    if device.type == "cuda" and device.index is None:
        return torch.device("cuda", torch.cuda.current_device())
    return device


@contextmanager
def torch_threads(count: int) -> Iterator[None]:
    before = torch.get_num_threads()
    torch.set_num_threads(count)
    try:
        yield
    finally:
        torch.set_num_threads(before)


def has_fast_bf16(device: torch.device) -> bool:
    """Elsewhere bf16 is emulated, and slower than fp32."""
    if device.type == "cuda":
        return torch.cuda.get_device_capability(device)[0] >= 8
    # The public torch.cpu.get_capabilities is newer than our oldest torch.
    return torch.cpu._is_avx512_bf16_supported()
