"""Which slots are drawn: all usable ones alike, or by their last error (Schaul et al., 2016)."""

import math

import numpy as np
import torch
from torch import Tensor

from retro_dqn.replay.mirror import Mirror
from retro_dqn.system.transfer import to_device

_SMALLEST_ERROR, _LARGEST_ERROR = 1e-6, 1e6
_BLOCK = 256
_NEARLY_1 = 1 - 1e-12


def find(weights: Tensor, fractions: Tensor) -> Tensor:
    """The places in [block, slot] that lie these fractions of the way through its total.

    The sums are made anew each time, so that rounding cannot build up.
    """
    sums = weights.sum(dim=1).double()
    ends = sums.cumsum(dim=0)
    points = fractions.clamp(max=_NEARLY_1) * ends[-1]
    blocks = torch.searchsorted(ends, points, right=True).clamp_(max=len(ends) - 1)
    within = (1 - (ends[blocks] - points) / sums[blocks]).nan_to_num_().clamp_(0, _NEARLY_1)
    ends = weights[blocks].cumsum(dim=1, dtype=torch.float64)
    slots = torch.searchsorted(ends, within[:, None] * ends[:, -1:], right=True)[:, 0]
    return blocks * weights.shape[1] + slots.clamp_(max=weights.shape[1] - 1)


class Priorities:
    """A slot that is not `usable` has none. With no `exponent`, all others have 1."""

    def __init__(self, slots: int, exponent: float | None, device: torch.device) -> None:
        self._blocks = torch.zeros(math.ceil(slots / _BLOCK), _BLOCK, device=device)
        self.values = self._blocks.view(-1)[:slots]
        self.usable = Mirror((slots,), bool, device)
        self.highest = torch.ones((), device=device)
        self.exponent = exponent
        self._drawn = torch.zeros(0, dtype=torch.int64, device=device)

    def sync(self) -> None:
        """A new step gets the highest priority so far, so that it is soon seen."""
        slots, is_usable = self.usable.take_changes()
        self.values.index_copy_(0, slots, self.highest * is_usable)

    def restore(self, slots: np.ndarray, saved: Tensor) -> None:
        """Give usable slots the priorities that they had, if any."""
        self.sync()
        where, saved = to_device(slots, self.values.device), saved.to(self.values)
        new = self.values[where]
        self.values[where] = saved.where(saved > 0, new) * new.sign()

    def draw(self, fractions: Tensor, importance: Tensor | float) -> tuple[Tensor, Tensor]:
        """Slots and their weights. The largest weight is 1, or all are 0 if no slot is usable."""
        self._drawn = find(self._blocks, fractions).clamp_(max=len(self.values) - 1)
        priorities = self.values[self._drawn]
        if self.exponent is None:
            return self._drawn, priorities
        weights = (priorities.min() / priorities) ** importance
        return self._drawn, weights.where(priorities > 0, priorities)

    def revise(self, errors: Tensor) -> None:
        """For the slots last drawn. The agent reports an error that is no number."""
        if self.exponent is None:
            return
        errors = errors.to(self.values.device).nan_to_num(_LARGEST_ERROR)
        priorities = errors.clamp(_SMALLEST_ERROR, _LARGEST_ERROR) ** self.exponent
        self.values[self._drawn] = priorities * self.values[self._drawn].sign()
        self.highest.clamp_(min=priorities.max())
