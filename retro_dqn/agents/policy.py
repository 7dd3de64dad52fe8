"""A trained network, ready to act."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any, TypeVar

import numpy as np
import torch
from torch import Tensor

from retro_dqn.networks.actor_critic import ActorCritic
from retro_dqn.networks.body import Inputs
from retro_dqn.networks.q_network import QNetwork
from retro_dqn.records.spaces import Action, ActionSpace, frame_dtype, is_vector, pack
from retro_dqn.system.transfer import observations_on

Network = TypeVar("Network", bound=torch.nn.Module)


def placed(network: Network, inputs: Inputs, device: torch.device) -> Network:
    """On its device, and in the memory layout that is fastest. A user's network keeps its own."""
    layout = torch.preserve_format if inputs.network else torch.channels_last
    return network.eval().to(device, memory_format=layout)  # type: ignore[call-overload]


class Policy(ABC):
    def __init__(
        self,
        network: QNetwork | ActorCritic,
        observation_shape: tuple[int, ...],
        actions: ActionSpace,
        variables: int = 0,
    ) -> None:
        self._variables = variables
        self.network, self.observation_shape = network, observation_shape
        self.actions, self.action_names = actions, actions.names
        self.device = next(network.parameters()).device

    @property
    def value_kind(self) -> str:
        return "Q-values"

    def _packed(self, observations: Any) -> np.ndarray:
        if self._variables and isinstance(observations, Mapping):
            return pack(observations["pixels"], observations["variables"], self._variables)
        return observations

    def _checked(self, observations: Any) -> np.ndarray:
        """In the network's layout and type, where the one that was given can mean only that."""
        batch, shape = np.asarray(self._packed(observations)), self.observation_shape
        if batch.shape[1:] != shape and batch.shape[1:] == (*shape[1:], shape[0]):
            batch = np.moveaxis(batch, -1, 1)
        if batch.shape[1:] != shape:
            raise ValueError(
                f"This model sees frames of shape {shape}, and got a batch of shape {batch.shape}. "
                "act() takes one and decide() a batch, from retro_dqn.make_env(model=...)."
            )
        if batch.dtype != frame_dtype(shape):
            given, batch = batch, batch.astype(frame_dtype(shape))
            if not is_vector(shape) and (given != batch).any():
                raise ValueError("This model sees whole numbers from 0 to 255, and scales them.")
        if is_vector(shape) and not np.isfinite(batch).all():
            raise ValueError("The observation holds nan or inf.")
        return batch if batch.flags.writeable and min(batch.strides) >= 0 else batch.copy()

    def inputs(self, observations: np.ndarray) -> Tensor:
        return self.network.scaler(observations_on(self.device, self._checked(observations)))

    @abstractmethod
    def decide(self, observations: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """A batch's best actions, and the values [batch, action] behind them."""

    def q_values(self, observations: np.ndarray) -> np.ndarray:
        """Observations [batch, ...] to float32 [batch, action]."""
        raise TypeError(
            "A PPO model has no Q-values. decide() gives its actions and their probabilities."
        )

    def act(self, observation: np.ndarray) -> Action:
        """The best action for one observation."""
        batch = np.asarray(self._packed(observation))[None]
        return self.actions.unbatch(self.decide(batch)[0])[0]


class QPolicy(Policy):
    network: QNetwork

    def by_head(self, observations: np.ndarray) -> np.ndarray:
        """Q-values [batch, head, action]."""
        with torch.inference_mode():
            return self.network(self.inputs(observations)).cpu().numpy()

    def q_values(self, observations: np.ndarray) -> np.ndarray:
        return self.by_head(observations).mean(axis=1)

    def decide(self, observations: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The heads vote, and their mean Q-value breaks a tie."""
        by_head = self.by_head(observations)
        means = by_head.mean(axis=1)
        votes = (by_head.argmax(axis=2)[..., None] == np.arange(means.shape[1])).sum(axis=1)
        has_most = votes == votes.max(axis=1, keepdims=True)
        return np.where(has_most, means, -np.inf).argmax(axis=1), means


class ActorPolicy(Policy):
    network: ActorCritic

    @property
    def value_kind(self) -> str:
        return "Controls" if self.actions.bounds else "Probabilities"

    def decide(self, observations: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        with torch.inference_mode():
            outputs = self.network(self.inputs(observations))[0].cpu()
        if self.actions.bounds:
            means = self.actions.from_unit(outputs.numpy())
            return means, means
        return outputs.argmax(dim=1).numpy(), outputs.softmax(dim=1).numpy()
