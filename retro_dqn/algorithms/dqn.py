"""DQN and its variants, as an `Algorithm`."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from retro_dqn.algorithms.algorithm import Algorithm, StepMemory
from retro_dqn.config.hooks import Hooks
from retro_dqn.config.schema import Config

if TYPE_CHECKING:
    import torch

    from retro_dqn.agents.base import BaseAgent
    from retro_dqn.agents.policy import Policy
    from retro_dqn.networks.body import Inputs


class Dqn(Algorithm):
    own_keys = (
        *("agent.n_step", "agent.double", "agent.loss", "agent.steps_per_update"),
        *("agent.target_sync_updates", "agent.epsilon", "agent.longest_random_steps"),
        *("agent.cuda_graph", "agent.random_shift", "agent.optimism", "agent.weight_averaging"),
        *("checkpoint.replay", "replay"),
    )
    networks_in_a_model = 2
    moves_deaths_back = True

    def conflicts(self, config: Config) -> Iterator[str]:
        if config.curiosity.features:
            yield "curiosity.features: needs agent.algorithm ppo. Give --config curiosity."
        if config.env.action_bounds:
            yield f"{config.env_id} has continuous actions, and DQN only picks. Give --config ppo."
        if config.agent.munchausen and config.agent.double:
            yield (
                "agent.munchausen and agent.double: are two rules for one target. "
                "Give --set agent.double=false."
            )

    def memory(
        self, config: Config, frame_shape: tuple[int, ...], learner: torch.device
    ) -> StepMemory:
        from retro_dqn.agents.replays import replay_devices
        from retro_dqn.replay.frame_replay import FrameReplay

        return StepMemory(
            "replay.capacity_steps",
            config.replay.capacity_steps,
            FrameReplay.bytes_per_step(frame_shape),
            replay_devices(config, frame_shape, learner),
        )

    def policy(self, config: Config, inputs: Inputs, device: torch.device) -> Policy:
        from retro_dqn.agents.policy import QPolicy, placed
        from retro_dqn.networks.q_network import QNetwork

        actions = config.env.action_space
        network = placed(QNetwork(config.network, inputs, len(actions.names)), inputs, device)
        return QPolicy(network, inputs.shape, actions, inputs.variables)

    def agent(
        self,
        config: Config,
        policy: Policy,
        inputs: Inputs,
        frame_shape: tuple[int, ...],
        hooks: Hooks,
        seed: int,
    ) -> BaseAgent:
        from retro_dqn.agents.dqn import DqnAgent
        from retro_dqn.agents.policy import QPolicy
        from retro_dqn.agents.replays import build_replay

        assert isinstance(policy, QPolicy)
        replay = build_replay(config, frame_shape, policy.device)
        return DqnAgent(config, policy, replay, seed, hooks.loss)
