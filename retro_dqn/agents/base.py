"""What DQN and PPO have in common: the optimiser, precision, input scaling, metrics and state."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from retro_dqn.agents.agent import Agent
from retro_dqn.agents.device import has_fast_bf16
from retro_dqn.agents.optimiser import Optimiser
from retro_dqn.agents.policy import Policy
from retro_dqn.config.schedules import value_at
from retro_dqn.config.schema import Config
from retro_dqn.errors import UserError
from retro_dqn.integration.inputs import steps_taken
from retro_dqn.records.steps import SavedState, Steps
from retro_dqn.replay.frame_replay import FrameReplay

SCALER_SAMPLES = 256
_LEAST_BF16_SIDE = 32  # bf16 has given nan on frames of 16 pixels or less


def action_durations(config: Config) -> np.ndarray | None:
    """In steps, for the discount. None where every action takes one."""
    actions = () if config.env_id else (config.env.actions or {}).values()
    durations = [steps_taken(action, config.env.frame_skip) for action in actions]
    return np.array(durations) if max(durations, default=1) > 1 else None


class BaseAgent(Agent):
    def __init__(self, config: Config, policy: Policy, metrics: Sequence[str], seed: Any) -> None:
        """The first of the metrics is the loss."""
        self.config, self.policy, self.device = config, policy, policy.device
        self.networks: dict[str, torch.nn.Module] = {"online": policy.network}
        self._optimiser = Optimiser(config.agent, policy.network)
        self._rng = np.random.default_rng(seed)
        # Whatever else has a state dict to be saved.
        self._parts: dict[str, Any] = {"optimiser": self._optimiser}
        self.demo_replay: FrameReplay | None = None
        self.imitation: list[tuple[int, float]] = []  # the schedule of that loss's weight
        # A tensor, so that a CUDA graph sees its schedule.
        self._imitation = torch.zeros((), device=self.device)
        self.updates = self.warm_at_step = 0
        precision, sides = config.agent.precision, policy.observation_shape[1:]
        is_tiny = min(sides, default=_LEAST_BF16_SIDE) < _LEAST_BF16_SIDE
        is_worth_it = has_fast_bf16(self.device) and not is_tiny
        self._bf16 = precision == "bf16" or (precision == "auto" and is_worth_it)
        self.needs_centring = config.network.centre_input
        self._centres_on = config.network.centre_input and config.network.centre_from == "running"
        self._steps_measured = self._measured_until = 0
        self._metrics = metrics
        # Summed on the device, so that an update waits for no read.
        self._sums = torch.zeros(len(metrics), device=self.device)
        self._summed_from = 0

    def terminal(self, steps: Steps) -> np.ndarray:
        """Whether each step is terminal for learning, as a lost life can be."""
        results = steps.results
        return results["terminated"] | (results["life_lost"] & self.config.reward.ends_return)

    def store(self, steps: Steps, replay: FrameReplay) -> None:
        """A lost life is terminal at the step where the player lost control."""
        rewards, reward = steps.results["learning_reward"], self.config.reward
        replay.add(steps.envs, steps.actions, rewards, self.terminal(steps), steps.frames)
        if reward.ends_return and reward.delay_steps:
            for row in np.flatnonzero(steps.results["life_lost"]).tolist():
                since_hit = int(steps.results["steps_since_hit"][row])
                replay.terminate_earlier(int(steps.envs[row]), since_hit)

    def _demo_rows(self) -> int:
        """How many of a batch's rows are from demonstrations."""
        rows = self.config.demo.batch_share * self.config.agent.batch_size
        return min(math.ceil(rows), self.config.agent.batch_size - 1) if self.demo_replay else 0

    def _follow_schedules(self, step: int) -> None:
        self._optimiser.set_rate(value_at(self.config.agent.learning_rate, step))
        if self.demo_replay:
            self._imitation.fill_(value_at(self.imitation, step))

    def _precision(self) -> torch.autocast:
        return torch.autocast(self.device.type, torch.bfloat16, self._bf16, cache_enabled=False)

    def keep_centring(self, steps_measured: int) -> None:
        """For weights whose inputs were measured in another run."""
        self.needs_centring, self._steps_measured = False, steps_measured

    def _centre_input(self, obs: Tensor, step: int) -> None:
        """`obs` are a sample of the steps since the last call."""
        new = max(step - self._measured_until, 1)
        self._steps_measured += new
        self.policy.network.scaler.fit(obs, new / self._steps_measured)
        self._measured_until, self.needs_centring = step, False

    def take_metrics(self, step: int) -> dict[str, float]:
        values = {"learning_rate": value_at(self.config.agent.learning_rate, step)}
        if count := self.updates - self._summed_from:
            self._require_finite()
            values |= zip(self._metrics, (self._sums / count).tolist(), strict=True)
            self._sums.zero_()
            self._summed_from = self.updates
        return values

    def _require_finite(self) -> None:
        loss, trained = self._sums[0].item(), self.networks["online"].parameters()
        if not math.isfinite(loss):
            cause = f"The loss became {loss}"
        elif not all(weights.isfinite().all() for weights in trained):
            cause = "The weights became nan or infinite"
        else:
            return
        raise UserError(
            f"{cause} by update {self.updates:,}. The last checkpoint is kept: resume it with a "
            f"lower agent.learning_rate{' or agent.precision=fp32' * self._bf16}, or start again "
            "with reward.clip set."
        )

    def state_dict(self) -> SavedState:
        self._require_finite()
        return {name: part.state_dict() for name, part in (self.networks | self._parts).items()} | {
            "dice": self._rng.bit_generator.state,  # the generator's key in stored checkpoints
            "updates": self.updates,
            "needs_centring": self.needs_centring,
            "measured": [self._steps_measured, self._measured_until],
        }

    def load_state_dict(self, state: SavedState, step: int) -> None:
        for name, part in (self.networks | self._parts).items():
            part.load_state_dict(state[name])
        self._rng.bit_generator.state = state["dice"]
        self.updates = self._summed_from = int(state["updates"])
        self.needs_centring = bool(state["needs_centring"])
        self._steps_measured, self._measured_until = map(int, state["measured"])
