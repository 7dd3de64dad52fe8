"""Double DQN."""

import copy
import math
from collections.abc import Callable, Sequence

import numpy as np
import torch
from torch import Tensor

from retro_dqn.agents.cuda_graph import Graphed
from retro_dqn.agents.device import has_fast_bf16
from retro_dqn.agents.exploration import Explorer
from retro_dqn.agents.optimiser import Optimiser
from retro_dqn.agents.policy import Policy
from retro_dqn.config.schema import Config
from retro_dqn.errors import UserError
from retro_dqn.losses.categorical import categorical_loss
from retro_dqn.losses.td import of_actions, td_loss
from retro_dqn.records import SavedState, Step
from retro_dqn.replay.frame_replay import FrameReplay
from retro_dqn.schedules import value_at


class DqnAgent:
    def __init__(self, config: Config, policy: Policy, replay: FrameReplay, seed: int) -> None:
        self.policy = policy
        self.online = policy.network
        self.target = copy.deepcopy(self.online).requires_grad_(False)
        self.replay = replay
        self.updates = 0
        self._config = config.agent
        self._warmup_steps = self.learning_from_step = config.warmup_steps
        self._steps_not_learned_from = config.warmup_steps
        self._life_loss_ends_return = config.reward.life_loss_ends_return
        self.device = next(self.online.parameters()).device
        self._optimiser = Optimiser(config.agent, self.online)
        self._explorer = Explorer(config.env.workers or 1, config.agent.longest_random_steps, seed)
        self.needs_centring = config.network.centre_input
        precision = config.agent.precision
        self._bf16 = precision == "bf16" or (precision == "auto" and has_fast_bf16(self.device))
        # Summed on the device, so that an update waits for no read.
        self._loss_and_q = torch.zeros(2, device=self.device)
        self._updates_summed = 0
        self.update: Callable[..., None] = self._update
        if self.device.type == "cuda" and config.agent.cuda_graph:
            self.update = Graphed(self._update, self.device)

    def epsilon(self, step: int) -> float:
        return value_at(self._config.epsilon, step)

    def explore(
        self, observations: np.ndarray, step: int, first_worker: int = 0
    ) -> tuple[np.ndarray, np.ndarray]:
        """Epsilon-greedy actions [worker], and the Q-values [worker, action] behind them."""
        q_values = self.policy.q_values(observations)
        return self._explorer.choose(q_values, self.epsilon(step), first_worker), q_values

    def begin_episode(self, worker: int, frame: np.ndarray) -> None:
        self._explorer.begin_episode(worker)
        self.replay.begin_episode(worker, frame)

    def remember(
        self, workers: np.ndarray, actions: np.ndarray, steps: Sequence[Step], frames: np.ndarray
    ) -> None:
        """One step of each of these workers."""
        rewards = np.array([step.learning_reward for step in steps])
        terminal = np.array(
            [step.terminated or (step.life_lost and self._life_loss_ends_return) for step in steps]
        )
        self.replay.add(workers, actions, rewards, terminal, frames)

    def learn(self, step: int) -> None:
        """Make the updates that are due by this step."""
        due = int((step - self._steps_not_learned_from) / self._config.steps_per_update)
        if self.updates >= due or not self.replay.can_sample:
            return
        if self.needs_centring:
            self._centre_input()
        self._optimiser.set_rate(value_at(self._config.learning_rate, step))
        while self.updates < due:
            self.update(*self.replay.sample(self._config.batch_size))
            self.updates += 1
            self._updates_summed += 1
            if self.updates % self._config.target_sync_updates == 0:
                self.target.load_state_dict(self.online.state_dict())

    def warm_up_again(self, step: int) -> None:
        """Fill an empty replay before the next update, and owe no updates for that time."""
        self.learning_from_step = step + self._warmup_steps
        learned_from = round(self.updates * self._config.steps_per_update)
        self._steps_not_learned_from = self.learning_from_step - learned_from

    def _centre_input(self) -> None:
        stacks = self.replay.sample(256).stacks[0]
        for network in (self.online, self.target):
            network.scaler.fit(stacks.permute(0, 3, 1, 2))
        self.needs_centring = False

    def _update(self, stacks: Tensor, actions: Tensor, returns: Tensor, discounts: Tensor) -> None:
        before, after = (self.online.scaler(half.permute(0, 3, 1, 2)) for half in stacks)
        with torch.autocast(self.device.type, torch.bfloat16, self._bf16, cache_enabled=False):
            with torch.no_grad():
                valued = self.target.outputs(after)
                # Double DQN: the online network chooses the action that the target one values.
                chooser = self.online.outputs(after) if self._config.double else valued
                following = of_actions(valued, self.online.q_values(chooser).argmax(dim=1))
            taken = of_actions(self.online.outputs(before), actions)
        if self.online.atoms is None:
            loss = td_loss(taken[:, 0], following[:, 0], returns, discounts, self._config.loss)
        else:
            loss = categorical_loss(taken, following, returns, discounts, self.online.atoms)
        self._optimiser.minimise(loss)
        mean_q = self.online.q_values(taken.detach()[:, None]).mean()
        self._loss_and_q += torch.stack([loss.detach(), mean_q])

    def take_statistics(self) -> dict[str, float]:
        """Means over the updates since the last call."""
        if not self._updates_summed:
            return {}
        self.require_finite()
        loss, mean_q = (self._loss_and_q / self._updates_summed).tolist()
        self._loss_and_q.zero_()
        self._updates_summed = 0
        return {"loss": loss, "mean_q": mean_q}

    def require_finite(self) -> None:
        loss = self._loss_and_q[0].item()
        if not math.isfinite(loss):
            cause = f"The loss became {loss}"
        elif not all(parameter.isfinite().all() for parameter in self.online.parameters()):
            cause = "The weights became nan or infinite"
        else:
            return
        raise UserError(
            f"{cause} by update {self.updates:,}. The last checkpoint is kept: resume it with a "
            "lower agent.learning_rate, or start again with reward.clip set."
        )

    def state_dict(self) -> SavedState:
        """Without the replay, which a checkpoint may leave out."""
        return {
            "online": self.online.state_dict(),
            "target": self.target.state_dict(),
            "optimiser": self._optimiser.state_dict(),
            "explorer": self._explorer.state_dict(),
            "updates": self.updates,
            "steps_not_learned_from": self._steps_not_learned_from,
            "needs_centring": self.needs_centring,
        }

    def load_state_dict(self, state: SavedState) -> None:
        self.online.load_state_dict(state["online"])
        self.target.load_state_dict(state["target"])
        self._optimiser.load_state_dict(state["optimiser"])
        self._explorer.load_state_dict(state["explorer"])
        self.updates = int(state["updates"])
        self._steps_not_learned_from = int(state["steps_not_learned_from"])
        self.needs_centring = bool(state["needs_centring"])
