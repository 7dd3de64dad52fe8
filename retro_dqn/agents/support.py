"""Keep C51's atoms as wide as the returns. Beyond them, all returns would be learned alike."""

import logging
from collections.abc import Sequence

import numpy as np
from torch import Tensor

from retro_dqn.config.schema import Config
from retro_dqn.networks.q_network import spaced_atoms

log = logging.getLogger("retro_dqn")

# Rewards are summed backward as they come, which can fall a third short of a return.
_NEAR_THE_END, _HEADROOM = 0.75, 2


class Support:
    def __init__(self, config: Config, atoms: Sequence[Tensor]) -> None:
        """`atoms` are the networks' own, which their files keep."""
        self._config, self._discount = config.network.atoms, config.agent.discount
        self._atoms, self._range = atoms, self._config.range
        self._sums = np.zeros(config.env.workers or 1)

    def _fits(self, sums: np.ndarray) -> bool:
        low, high = (_NEAR_THE_END * end for end in self._range)
        return min(low, 0) <= sums.min() and sums.max() <= max(high, 0)

    def note(self, envs: np.ndarray, rewards: np.ndarray, ends: np.ndarray) -> None:
        sums = self._discount * self._sums[envs] + rewards
        self._sums[envs] = sums * ~ends
        if len(sums) and not self._fits(sums):
            self._widen(sums)

    def _widen(self, sums: np.ndarray) -> None:
        low, high = self._range = self._atoms[0][0].item(), self._atoms[0][-1].item()
        if self._fits(sums):  # those of loaded weights
            return
        if self._config.even_within is None:  # as in a paper, and wider ones would be too coarse
            self._range = (-np.inf, np.inf)
            log.warning(
                "returns come near the ends of network.atoms.range (%g to %g), and any beyond are "
                "learned alike. Lower reward.scale, or give --set network.atoms.even_within=2, "
                "with which the range grows by itself.",
                *(low, high),
            )
            return
        reach = _HEADROOM * float(np.abs(sums).max())
        self._range = min(low, -reach), max(high, reach)
        for atoms in self._atoms:
            atoms.copy_(spaced_atoms(self._config.but(range=self._range)))
