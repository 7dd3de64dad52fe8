"""A running average of a network's weights, which plays more steadily than the newest ones.

torch's AveragedModel takes 0.22 ms for each update of the default network on a CPU, against 0.05.
"""

import copy

import torch

from retro_dqn.networks.q_network import QNetwork


class WeightAverage:
    """Its window grows with the run (Shamir and Zhang, 2013), so a short run does not lag."""

    def __init__(self, trained: QNetwork, window_share: float) -> None:
        # Buffers, such as the input's scaling, are measured and not learned, so both use one set.
        shared = {id(buffer): buffer for buffer in trained.buffers()}
        self.network = copy.deepcopy(trained, shared).requires_grad_(False)
        self._averaged: list[torch.Tensor] = [*self.network.parameters()]
        self._trained: list[torch.Tensor] = [*trained.parameters()]
        self._window_share = window_share

    @torch.no_grad()
    def add(self, updates: int) -> None:
        """The trained weights as they are after this many updates."""
        window = max(self._window_share * updates, 1)
        torch._foreach_lerp_(self._averaged, self._trained, 1 / window)
