"""A trained network, ready to act."""

import numpy as np
import torch

from retro_dqn.networks.q_network import QNetwork
from retro_dqn.transfer import to_device


class Policy:
    def __init__(
        self, network: QNetwork, observation_shape: tuple[int, ...], action_names: list[str]
    ) -> None:
        self.network = network
        self.observation_shape = observation_shape
        self.action_names = action_names
        self._device = next(network.parameters()).device

    def q_values(self, observations: np.ndarray) -> np.ndarray:
        """uint8 [batch, channel, height, width] to float32 [batch, action]."""
        with torch.inference_mode():
            stacks = to_device(observations, self._device)
            return self.network(self.network.scaler(stacks)).cpu().numpy()

    def act(self, observation: np.ndarray) -> int:
        """The best action for one observation of `retro_dqn.make_env`."""
        if np.shape(observation) != self.observation_shape:
            raise ValueError(
                f"This model sees frames of shape {self.observation_shape}, not "
                f"{np.shape(observation)}. Make its env with retro_dqn.make_env(model=...)."
            )
        return int(self.q_values(np.array([observation], np.uint8))[0].argmax())
