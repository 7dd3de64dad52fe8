"""Double DQN."""

import copy
import warnings
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from retro_dqn.agents.cuda_graph import Graphed
from retro_dqn.agents.device import has_fast_bf16
from retro_dqn.agents.exploration import Explorer
from retro_dqn.agents.policy import Policy
from retro_dqn.config.schema import AgentConfig, Config
from retro_dqn.losses.td import td_loss, td_targets
from retro_dqn.records import Step
from retro_dqn.replay.frame_replay import FrameReplay
from retro_dqn.schedules import value_at

# The updates before a graph's capture are eager on purpose.
warnings.filterwarnings("ignore", "This instance was constructed with capturable=True")


def _optimiser(config: AgentConfig, parameters: list[torch.nn.Parameter]) -> torch.optim.Optimizer:
    device = parameters[0].device
    options: dict[str, Any] = {"eps": config.optimiser_epsilon}
    if device.type == "cuda":  # a graph sees a new rate only through a tensor
        options |= {"lr": torch.zeros((), device=device), "capturable": True}
    if config.optimiser == "adam":
        return torch.optim.Adam(parameters, fused=True, **options)
    return torch.optim.RMSprop(parameters, foreach=True, **options)  # it has no fused form


class DqnAgent:
    def __init__(self, config: Config, policy: Policy, replay: FrameReplay, seed: int) -> None:
        self.policy = policy
        self.online = policy.network
        self.target = copy.deepcopy(self.online).requires_grad_(False)
        self.replay = replay
        self.updates = 0
        self._config = config.agent
        self._warmup_steps = config.warmup_steps
        self._life_loss_ends_return = config.reward.life_loss_ends_return
        self._parameters = list(self.online.parameters())
        self._device = self._parameters[0].device
        self._optimiser = _optimiser(config.agent, self._parameters)
        self._explorer = Explorer(config.env.workers or 1, config.agent.longest_random_steps, seed)
        self.needs_centring = config.network.centre_input
        precision = config.agent.precision
        self._bf16 = precision == "bf16" or (precision == "auto" and has_fast_bf16(self._device))
        # Summed on the device, so that an update waits for no read.
        self._loss_and_q = torch.zeros(2, device=self._device)
        self._updates_summed = 0
        self.update: Callable[..., None] = self._update
        if self._device.type == "cuda" and config.agent.cuda_graph:
            self.update = Graphed(self._update, self._device)

    def epsilon(self, step: int) -> float:
        return value_at(self._config.epsilon, step)

    def explore(self, observations: np.ndarray, step: int) -> tuple[np.ndarray, np.ndarray]:
        """Epsilon-greedy actions [worker], and the Q-values [worker, action] behind them."""
        q_values = self.policy.q_values(observations)
        return self._explorer.choose(q_values, self.epsilon(step)), q_values

    def begin_episode(self, worker: int, frame: np.ndarray) -> None:
        self._explorer.begin_episode(worker)
        self.replay.begin_episode(worker, frame)

    def remember(self, actions: np.ndarray, steps: Sequence[Step], frames: np.ndarray) -> None:
        """One step of each of the first workers."""
        rewards = np.array([step.learning_reward for step in steps])
        terminal = np.array(
            [step.terminated or (step.life_lost and self._life_loss_ends_return) for step in steps]
        )
        self.replay.add(np.arange(len(steps)), actions, rewards, terminal, frames)

    def learn(self, step: int) -> None:
        """Make the updates that are due by this step."""
        due = int((step - self._warmup_steps) / self._config.steps_per_update)
        if self.updates >= due or not self.replay.can_sample:
            return
        if self.needs_centring:
            self._centre_input()
        self._set_learning_rate(value_at(self._config.learning_rate, step))
        while self.updates < due:
            self.update(*self.replay.sample(self._config.batch_size))
            self.updates += 1
            self._updates_summed += 1
            if self.updates % self._config.target_sync_updates == 0:
                self.target.load_state_dict(self.online.state_dict())

    def _set_learning_rate(self, rate: float) -> None:
        group = self._optimiser.param_groups[0]
        group["lr"] = group["lr"].fill_(rate) if isinstance(group["lr"], Tensor) else rate

    def _centre_input(self) -> None:
        stacks = self.replay.sample(256).stacks[0]
        for network in (self.online, self.target):
            network.scaler.fit(stacks.permute(0, 3, 1, 2))
        self.needs_centring = False

    def _update(self, stacks: Tensor, actions: Tensor, returns: Tensor, discounts: Tensor) -> None:
        before, after = (self.online.scaler(half.permute(0, 3, 1, 2)) for half in stacks)
        with torch.autocast(self._device.type, torch.bfloat16, self._bf16, cache_enabled=False):
            with torch.no_grad():
                next_q = self.target(after)
                chooser_q = self.online(after) if self._config.double else next_q
            q_taken = self.online(before).gather(1, actions[:, None]).squeeze(1)
        targets = td_targets(returns, discounts, next_q, chooser_q)
        loss = td_loss(q_taken, targets, self._config.loss)

        self._optimiser.zero_grad()
        loss.backward()
        if self._config.max_gradient_norm:
            limit = self._config.max_gradient_norm
            torch.nn.utils.clip_grad_norm_(self._parameters, limit, foreach=True)
        self._optimiser.step()
        self._loss_and_q += torch.stack([loss.detach(), q_taken.detach().mean()])

    def take_statistics(self) -> dict[str, float]:
        """Means over the updates since the last call."""
        if not self._updates_summed:
            return {}
        loss, mean_q = (self._loss_and_q / self._updates_summed).tolist()
        self._loss_and_q.zero_()
        self._updates_summed = 0
        return {"loss": loss, "mean_q": mean_q}
