"""An array that the host writes, and a device reads."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from retro_dqn.system.transfer import to_device


class Mirror:
    """A write costs two numpy calls. The rows that changed cross to the device together."""

    def __init__(self, shape: tuple[int, ...], dtype: type, device: torch.device) -> None:
        self._rows: np.ndarray = np.zeros(shape, dtype)
        self._has_changed, self._device = np.zeros(shape[0], bool), device

    def __getitem__(self, key: Any) -> np.ndarray:
        return self._rows[key]

    def write(self, slots: np.ndarray, values: Any, columns: int | slice | None = None) -> None:
        self._rows[slots if columns is None else (slots, columns)] = values
        self._has_changed[slots] = True

    def take_changes(self) -> tuple[Tensor, Tensor]:
        """On the device: the slots that were written since the last call, and their rows."""
        changed = self._has_changed.nonzero()[0]
        self._has_changed[changed] = False
        return to_device(changed, self._device), to_device(self._rows[changed], self._device)
