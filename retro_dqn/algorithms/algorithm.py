"""The interface of a learning algorithm: its config, policy, agent and memory."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

from retro_dqn.config.hooks import Hooks
from retro_dqn.config.schema import Config
from retro_dqn.system.machine import usable_cores

if TYPE_CHECKING:
    import torch

    from retro_dqn.agents.base import BaseAgent
    from retro_dqn.agents.policy import Policy
    from retro_dqn.networks.body import Inputs

MOST_DEFAULT_WORKERS = 64


def default_workers(cores: int | None = None) -> int:
    """Many for each core: acting costs little more for a batch, and they outlast an update."""
    return min(8 * (cores or usable_cores()), MOST_DEFAULT_WORKERS)


class StepMemory(NamedTuple):
    """The steps that an agent keeps."""

    key: str  # which sets their number
    steps: int
    step_bytes: float
    devices: Sequence[torch.device]  # among which they are split
    copied_bytes: float = 0  # of each step, on a GPU that learns from all at once


class Algorithm(ABC):
    own_keys: Sequence[str]  # and whole sections, which no other algorithm reads
    networks_in_a_model: int
    moves_deaths_back: bool  # by `reward.life_loss_delay`

    @abstractmethod
    def conflicts(self, config: Config) -> Iterator[str]:
        """A message for each setting that it cannot work with."""

    def workers(self, config: Config) -> int:
        """The default of `env.workers`."""
        return default_workers()

    def with_threads(self, config: Config, cores: int) -> Config:
        """With the numbers of threads that the user left open."""
        # Half of the cores are left to the emulators, and small networks gain nothing past four.
        threads = config.agent.threads or min(max(cores // 2, 1), 4)
        return config.but(agent=config.agent.but(threads=threads))

    @abstractmethod
    def memory(
        self, config: Config, frame_shape: tuple[int, ...], learner: torch.device
    ) -> StepMemory: ...

    @abstractmethod
    def policy(self, config: Config, inputs: Inputs, device: torch.device) -> Policy:
        """With fresh weights, from torch's global generator."""

    @abstractmethod
    def agent(
        self,
        config: Config,
        policy: Policy,
        inputs: Inputs,
        frame_shape: tuple[int, ...],
        hooks: Hooks,
        seed: int,
    ) -> BaseAgent:
        """Any further network also draws its weights from that generator."""
