"""Where replay keeps its frames: in host memory, or on one or more devices.

A store is written and read from the host. It makes stacks from slots on its own `device`.
"""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from retro_dqn.records.spaces import frame_dtype, is_vector
from retro_dqn.system.transfer import interleaved, to_device


class HostFrames:
    """Also for all vectors, which are too small to be worth keeping on a device."""

    device = torch.device("cpu")

    def __init__(self, slots: int, shape: tuple[int, ...], learner: torch.device) -> None:
        self._frames = np.zeros((slots, *shape), frame_dtype(shape))
        self._learner = learner

    def write(self, slots: np.ndarray, frames: np.ndarray) -> None:
        self._frames[slots] = frames

    def read(self, slots: np.ndarray) -> np.ndarray:
        return self._frames[slots]

    def stack(self, slots: Tensor) -> Tensor:
        """Slots [stack, depth] to [stack, ..., depth * channel], on the learner."""
        shape = self._frames.shape[1:]
        stacks = self._frames.take(slots.numpy(), axis=0).reshape(len(slots), -1, *shape[1:])
        return to_device(stacks if is_vector(shape) else interleaved(stacks), self._learner)


class DeviceFrames:
    """Each device holds a band of every frame's rows, so all do equal work on any sample."""

    def __init__(
        self,
        slots: int,
        shape: tuple[int, ...],
        learner: torch.device,
        devices: Sequence[torch.device],
    ) -> None:
        channels, height, width = shape
        heights = [len(rows) for rows in np.array_split(np.arange(height), len(devices))]
        self._bands = [
            torch.empty((slots, channels, rows, width), dtype=torch.uint8, device=device)
            for rows, device in zip(heights, devices, strict=True)
        ]
        self._learner, self.device = learner, devices[0]

    def write(self, slots: np.ndarray, frames: np.ndarray) -> None:
        parts = np.array_split(frames.astype(np.uint8, copy=False), len(self._bands), axis=2)
        for band, part in zip(self._bands, parts, strict=True):
            band.index_copy_(0, to_device(slots, band.device), to_device(part, band.device))

    def read(self, slots: np.ndarray) -> np.ndarray:
        parts = [band[to_device(slots, band.device)].cpu() for band in self._bands]
        return torch.cat(parts, dim=2).numpy()

    def stack(self, slots: Tensor) -> Tensor:
        parts = [
            band[slots.to(band.device)].flatten(1, 2).permute(0, 2, 3, 1).to(self._learner)
            for band in self._bands
        ]
        return torch.cat(parts, dim=1).contiguous()
