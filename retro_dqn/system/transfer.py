"""From numpy to a device."""

from collections.abc import Sequence

import numpy as np
import torch


def to_device(array: np.ndarray, device: torch.device) -> torch.Tensor:
    """On a CPU it shares the array's memory. To a GPU it goes pinned, so that nobody waits."""
    tensor = torch.from_numpy(array)
    if device.type != "cuda":
        return tensor
    return tensor.contiguous().pin_memory().to(device, non_blocking=True)


def in_one_copy(arrays: Sequence[np.ndarray], device: torch.device) -> list[torch.Tensor]:
    """The widest types come first, so that each array stays aligned."""
    parts = [np.ascontiguousarray(array).reshape(-1).view(np.uint8) for array in arrays]
    moved = to_device(np.concatenate(parts), device).split([len(part) for part in parts])
    return [
        part.view(getattr(torch, array.dtype.name)).view(array.shape)
        for part, array in zip(moved, arrays, strict=True)
    ]
