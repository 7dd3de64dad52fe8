"""Where replay keeps its frames: in host memory, or on one or more devices.

A store takes slots, and frames [slot, ...], on its own `device`.
"""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from retro_dqn.records.spaces import frame_dtype, is_vector
from retro_dqn.system.opencv import cv2
from retro_dqn.system.transfer import to_device


class HostFrames:
    """Also for all vectors, which are too small to be worth keeping on a device."""

    device = torch.device("cpu")

    def __init__(self, slots: int, shape: tuple[int, ...], learner: torch.device) -> None:
        self._frames = np.zeros((slots, *shape), frame_dtype(shape))
        self._learner = learner

    def write(self, slots: Tensor, frames: Tensor) -> None:
        self._frames[slots.numpy()] = frames.numpy()

    def read(self, slots: Tensor) -> np.ndarray:
        return self._frames[slots.numpy()]

    def stack(self, slots: Tensor) -> Tensor:
        """Slots [stack, depth] to [stack, ..., depth * channel], on the learner."""
        if is_vector(self._frames.shape[1:]):
            return to_device(self.read(slots).reshape(len(slots), -1), self._learner)
        _, channels, height, width = self._frames.shape
        planes = slots.numpy()[..., None] * channels + np.arange(channels)
        by_plane = planes.reshape(len(slots), -1).T
        gathered = self._frames.reshape(-1, height * width).take(by_plane, axis=0)
        # On a CPU, OpenCV weaves planes into channels quicker than torch.
        woven = cv2.merge(list(gathered)).reshape(len(slots), height, width, -1)
        return to_device(woven, self._learner)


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

    def write(self, slots: Tensor, frames: Tensor) -> None:
        parts = frames.tensor_split(len(self._bands), dim=2)
        for band, part in zip(self._bands, parts, strict=True):
            band[slots.to(band.device)] = part.to(band.device)

    def read(self, slots: Tensor) -> np.ndarray:
        parts = [band[slots.to(band.device)].cpu() for band in self._bands]
        return torch.cat(parts, dim=2).numpy()

    def stack(self, slots: Tensor) -> Tensor:
        parts = [
            band[slots.to(band.device)].flatten(1, 2).permute(0, 2, 3, 1).to(self._learner)
            for band in self._bands
        ]
        return torch.cat(parts, dim=1).contiguous()
