"""DQN's acting, its replay, and when it updates. `losses/dqn.py` has what it minimises."""

import copy
import logging
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

import numpy as np
import torch
from torch import Tensor

from retro_dqn.agents.averaging import WeightAverage
from retro_dqn.agents.base import SCALER_SAMPLES, BaseAgent
from retro_dqn.agents.cuda_graph import Graphed
from retro_dqn.agents.dqn_learner import DqnLearner
from retro_dqn.agents.exploration import Explorer
from retro_dqn.agents.policy import QPolicy
from retro_dqn.agents.support import Support
from retro_dqn.config.hooks import LossHook
from retro_dqn.config.schedules import value_at
from retro_dqn.config.schema import Config
from retro_dqn.records.steps import SavedState, Steps
from retro_dqn.replay.frame_replay import Batch, FrameReplay
from retro_dqn.system.transfer import observations_on, to_device

log = logging.getLogger("retro_dqn")


class DqnAgent(BaseAgent):
    def __init__(
        self,
        config: Config,
        policy: QPolicy,
        replay: FrameReplay,
        seed: int,
        loss: LossHook | None = None,
    ) -> None:
        super().__init__(config, policy, ("loss", "mean_q"), [seed, 1])
        self.online, self.replay = policy.network, replay
        self.networks["target"] = self.target = copy.deepcopy(self.online).requires_grad_(False)
        self._average = None
        if config.agent.weight_averaging:
            self._average = WeightAverage(self.online, config.agent.weight_averaging)
            self.policy = copy.copy(policy)
            self.networks["average"] = self.policy.network = self._average.network
        self.warm_at_step = self._steps_not_learned_from = config.warmup_steps
        self._config, envs = config.agent, config.env.workers or 1
        self._explorer = Explorer(envs, config.agent.longest_random_steps, seed)
        self._parts["explorer"] = self._explorer
        # Spread evenly, so that some envs play safe while others take risks.
        self._optimism_factors = (2 * np.arange(envs) + 1) / envs
        self._episode_heads = np.zeros(envs, np.int64)
        atoms = [net.atoms for net in (self.online, self.target) if net.atoms is not None]
        self._support = Support(config, atoms) if atoms else None
        networks, shape = (self.online, self.target), policy.observation_shape
        self._learner = DqnLearner(config, *networks, self._optimiser, shape, self._bf16, loss)
        # A tensor, so that a CUDA graph sees its schedule.
        self._importance = torch.zeros((), device=replay.device)
        # A graph can hold the sampling too, unless the frames lie on another device. It would
        # run a hook's Python only once.
        self.learn = self._graphed(self._learn, replay.is_on_learner and not loss)
        self.gradient_step = self._graphed(self._gradient_step, not (replay.is_on_learner or loss))
        self.values_for = cache(lambda envs: self._graphed(self._values))

    def _graphed(self, function: Callable[..., Any], is_wanted: bool = True) -> Callable[..., Any]:
        is_possible = self.device.type == "cuda" and self._config.cuda_graph
        return Graphed(function, self.device) if is_wanted and is_possible else function

    def take_metrics(self, step: int) -> dict[str, float]:
        return super().take_metrics(step) | {"epsilon": value_at(self._config.epsilon, step)}

    @torch.inference_mode()
    def _values(self, obs: Tensor) -> Tensor:
        """[2, env, head, action]: the Q-values, and then their upsides."""
        outputs = self.online.outputs(self.online.scaler(obs), noisy=True)
        values = self.online.q_values_and_upsides(outputs)
        return torch.stack(values).unflatten(1, (-1, self.online.heads))

    def act(self, obs: np.ndarray, envs: Sequence[int], step: int) -> tuple[np.ndarray, np.ndarray]:
        self.online.draw_noise(self._rng)
        by_head = self.values_for(len(envs))(observations_on(self.device, obs)).cpu().numpy()
        rows = slice(envs[0], envs[-1] + 1)
        q_values, upsides = by_head[:, np.arange(len(obs)), self._episode_heads[rows]]
        optimism = value_at(self._config.optimism, step) * self._optimism_factors[rows, None]
        epsilon = value_at(self._config.epsilon, step)
        return self._explorer.choose(q_values + optimism * upsides, epsilon, envs[0]), q_values

    def store(self, steps: Steps, replay: FrameReplay) -> None:
        super().store(steps, replay)
        if self._support:
            ends = self.terminal(steps) | steps.results["truncated"]
            self._support.note(steps.envs, steps.results["learning_reward"], ends)

    def observe(self, steps: Steps) -> None:
        self.store(steps, self.replay)
        self.replay.begin_episodes(steps.started, steps.first_frames, steps.earlier_frames)
        for env in steps.started:
            self._explorer.begin_episode(env, env in steps.exploring)
            self._episode_heads[env] = self._rng.integers(self.online.heads)

    def update(self, step: int) -> None:
        due = int((step - self._steps_not_learned_from) / self._config.steps_per_update)
        if self.updates >= due or not self.replay.can_sample:
            return
        self.replay.sync()
        if self.needs_centring:
            self._centre_and_sync(step)
        self._follow_schedules(step)
        self._importance.fill_(value_at(self.config.replay.importance, step))
        while self.updates < due:
            self.learn(self.draw_for_update())
            self.updates += 1
            if self._average:
                self._average.add(self.updates)
            if self.updates % self._config.target_sync_updates == 0:
                self._centre_and_sync(step)

    def _learn(self, draws: Tensor) -> None:
        """One update. Any rows from demonstrations come first."""
        rows = self._demo_rows()
        batch = self.replay.batch_at(draws[0, rows:], self._importance)
        if self.demo_replay:
            stacks, *rest = zip(self.demo_replay.batch_at(draws[0, :rows]), batch, strict=True)
            batch = Batch(torch.cat(stacks, dim=1), *map(torch.cat, rest))
        errors = self.gradient_step(draws[1:].to(self.device), *batch)
        self.replay.priorities.revise(errors[rows:])

    def _gradient_step(self, draws: Tensor, *batch: Tensor) -> Tensor:
        """Returns each row's error. A graph takes only plain tensors."""
        errors, metrics = self._learner.step(
            Batch(*batch), draws, self._demo_rows(), self._imitation
        )
        self._sums += metrics
        return errors

    def _centre_and_sync(self, step: int) -> None:
        if self.needs_centring or self._centres_on:
            self._centre_input(self.replay.sample(SCALER_SAMPLES).stacks[0].movedim(-1, 1), step)
        self.target.load_state_dict(self.online.state_dict())

    def draw_for_update(self) -> Tensor:
        """[number, batch]: where in replay each row lies, and then the learner's own draws."""
        batch, rows = self._config.batch_size, self._demo_rows()
        of_demos = self.demo_replay.fractions(rows) if self.demo_replay else np.zeros(0)
        fractions = np.concatenate([of_demos, self.replay.fractions(batch - rows)])
        return to_device(np.vstack([fractions, self._learner.draw(self._rng)]), self.replay.device)

    def state_dict(self) -> SavedState:
        return super().state_dict() | {
            "steps_not_learned_from": self._steps_not_learned_from,
            "replay": self.replay.state_dict() if self.config.checkpoint.replay else None,
        }

    def load_state_dict(self, state: SavedState, step: int) -> None:
        super().load_state_dict(state, step)
        self._steps_not_learned_from = int(state["steps_not_learned_from"])
        if state["replay"]:
            return self.replay.load_state_dict(state["replay"])
        log.info("Its replay was not saved, so it warms up again.")
        self.warm_at_step = step + self.config.warmup_steps
        learned_from = round(self.updates * self._config.steps_per_update)
        self._steps_not_learned_from = self.warm_at_step - learned_from
