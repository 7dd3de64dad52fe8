"""PPO, with or without curiosity, as an `Algorithm`."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from retro_dqn.algorithms.algorithm import MOST_DEFAULT_WORKERS, Algorithm, StepMemory
from retro_dqn.config.hooks import Hooks
from retro_dqn.config.schema import Config
from retro_dqn.records.spaces import frame_bytes

if TYPE_CHECKING:
    import torch

    from retro_dqn.agents.base import BaseAgent
    from retro_dqn.agents.policy import Policy
    from retro_dqn.networks.body import Inputs

_HORIZON_STEPS = 32  # of each env in a rollout
_MOST_THREADS = 8


def _dqn_choices(config: Config) -> list[str]:
    network = config.network
    is_chosen = {
        f"network.value={network.value}": network.value != "scalar",
        "network.dueling": network.dueling,
        "network.noisy": network.noisy,
        "network.spectral_norm": network.spectral_norm,
        "network.heads": network.heads > 1,
        "agent.munchausen": config.agent.munchausen,
        "replay.prioritised": config.replay.prioritised,
        "a loss hook": "loss" in config.hooks,
    }
    return [key for key, chosen in is_chosen.items() if chosen]


class Ppo(Algorithm):
    own_keys = ("ppo", "evaluation.sample", "curiosity.game_reward")
    networks_in_a_model = 1
    moves_deaths_back = False

    def conflicts(self, config: Config) -> Iterator[str]:
        if keys := _dqn_choices(config):
            yield (
                f"{', '.join(keys)}: only DQN has this, and agent.algorithm is ppo. Give "
                "--config ppo, and no DQN choice with it."
            )
        if config.agent.batch_size > config.ppo.rollout_steps:
            yield "agent.batch_size: is more than the ppo.rollout_steps that it is drawn from."

    def workers(self, config: Config) -> int:
        """They divide its rollout, and so must not follow the machine."""
        return min(max(config.ppo.rollout_steps // _HORIZON_STEPS, 1), MOST_DEFAULT_WORKERS)

    def with_threads(self, config: Config, cores: int) -> Config:
        """The emulators wait while it learns, so its updates may take all cores."""
        threads = config.ppo.threads or config.agent.threads or min(cores, _MOST_THREADS)
        return super().with_threads(config.but(ppo=config.ppo.but(threads=threads)), cores)

    def memory(
        self, config: Config, frame_shape: tuple[int, ...], learner: torch.device
    ) -> StepMemory:
        import torch

        from retro_dqn.replay.rollout import Rollout

        stack = config.env.frame_stack
        return StepMemory(
            "ppo.rollout_steps",
            config.ppo.rollout_steps,
            Rollout.bytes_per_step(frame_shape, stack),
            [torch.device("cpu")],
            copied_bytes=2 * stack * frame_bytes(frame_shape),  # once more, with channels last
        )

    def policy(self, config: Config, inputs: Inputs, device: torch.device) -> Policy:
        from retro_dqn.agents.policy import ActorPolicy, placed
        from retro_dqn.networks.actor_critic import ActorCritic

        actions = config.env.action_space
        network = placed(ActorCritic(config.network, inputs, actions), inputs, device)
        return ActorPolicy(network, inputs.shape, actions, inputs.variables)

    def agent(
        self,
        config: Config,
        policy: Policy,
        inputs: Inputs,
        frame_shape: tuple[int, ...],
        hooks: Hooks,
        seed: int,
    ) -> BaseAgent:
        from retro_dqn.agents.policy import ActorPolicy, placed
        from retro_dqn.agents.ppo import PpoAgent
        from retro_dqn.networks.curiosity import Curiosity
        from retro_dqn.replay.rollout import Rollout

        assert isinstance(policy, ActorPolicy)
        curiosity = None
        if features := config.curiosity.features:
            curiosity = Curiosity(config.network, inputs, policy.actions, features == "learned")
            curiosity = placed(curiosity, inputs, policy.device)
        env, steps = config.env, config.ppo.rollout_steps
        rollout = Rollout(steps, env.workers or 1, frame_shape, env.frame_stack, env.action_space)
        return PpoAgent(config, policy, rollout, curiosity, seed)
