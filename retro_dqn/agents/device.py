"""Which device, precision and threads to use."""

import logging
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

import torch

from retro_dqn.errors import UserError

log = logging.getLogger("retro_dqn")

_FIX = "Install a build of PyTorch that supports it."


@cache
def _why_it_cannot_run(device: torch.device) -> str | None:
    """PyTorch lists a GPU that its build has no kernels for, and fails at the first one."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            torch.ones(1, device=device).add(1).item()
    except RuntimeError as error:
        return str(error).strip().partition("\n")[0]
    return None


@cache
def _best_device() -> str:
    if not torch.cuda.is_available():
        return "cpu"
    if cause := _why_it_cannot_run(torch.device("cuda")):
        log.warning("The CPU is used, as this PyTorch cannot run on the GPU (%s). %s", cause, _FIX)
    return "cpu" if cause else "cuda"


def choose_device(name: str, key: str = "device") -> torch.device:
    name = name.lower()
    if not re.fullmatch(r"auto|cpu|cuda(:(0|[1-9]\d?))?", name):
        raise UserError(f"{key}: '{name}' is not known. Choose auto, cpu, cuda or cuda:N.")
    if name == "auto":
        name = _best_device()
    device = torch.device(name)
    if device.type == "cuda" and (device.index or 0) >= torch.cuda.device_count():
        raise UserError(
            f"{key}: there is no '{name}'; PyTorch sees {torch.cuda.device_count()} CUDA devices. "
            "Choose cpu, or install PyTorch's CUDA build."
        )
    if device.type == "cuda" and (cause := _why_it_cannot_run(device)):
        raise UserError(f"{key}: this PyTorch cannot run on '{name}' ({cause}). {_FIX}")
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
