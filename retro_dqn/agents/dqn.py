"""DQN. The form of its values, its layers, its heads and its target rule are chosen apart."""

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
from retro_dqn.agents.exploration import Explorer
from retro_dqn.agents.policy import QPolicy
from retro_dqn.agents.support import Support
from retro_dqn.config.schedules import value_at
from retro_dqn.config.schema import Config
from retro_dqn.losses.categorical import categorical_loss
from retro_dqn.losses.munchausen import munchausen_bonus, soft_choice
from retro_dqn.losses.quantile import quantile_loss
from retro_dqn.losses.td import margin_loss, of_actions, td_loss
from retro_dqn.networks.shifts import shifted
from retro_dqn.records.spaces import pixel_shape
from retro_dqn.records.steps import SavedState, Steps
from retro_dqn.replay.frame_replay import Batch, FrameReplay
from retro_dqn.system.transfer import to_device

log = logging.getLogger("retro_dqn")

_MARGIN = 0.2  # in learning reward
_LEAST_SHIFTED_SIDE = 32  # in a smaller picture, a pixel may be a whole cell of a grid


class DqnAgent(BaseAgent):
    def __init__(self, config: Config, policy: QPolicy, replay: FrameReplay, seed: int) -> None:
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
        self._explorer = Explorer(
            envs, config.agent.longest_random_steps, seed, bool(config.env.no_progress_steps)
        )
        self._parts["explorer"] = self._explorer
        # Spread evenly, so that some envs play safe while others take risks.
        self._optimism_factors = (2 * np.arange(envs) + 1) / envs
        self._episode_heads = np.zeros(envs, np.int64)
        self._sides = pixel_shape(policy.observation_shape, config.env.packed_variables)[1:]
        is_large = min(self._sides, default=0) >= _LEAST_SHIFTED_SIDE
        self._shift = config.agent.random_shift * is_large
        atoms = [net.atoms for net in (self.online, self.target) if net.atoms is not None]
        self._support = Support(config, atoms) if atoms else None
        # These keep their memory, which a CUDA graph reads and writes.
        batch, quantiles = config.agent.batch_size, config.network.quantiles
        self._taus = torch.zeros(2, batch, quantiles, device=self.device)
        self._offsets = torch.zeros(2, batch, dtype=torch.int64, device=self.device)
        self._errors = torch.zeros(batch, device=self.device)
        self._importance = torch.zeros((), device=replay.device)
        # A graph can hold the sampling too, unless the frames lie on another device.
        self.learn = self._graphed(self._learn, replay.is_on_learner)
        self.gradient_step = self._graphed(self._gradient_step, not replay.is_on_learner)
        self.values_for = cache(lambda envs: self._graphed(self._values))

    def _graphed(self, function: Callable[..., Any], is_wanted: bool = True) -> Callable[..., Any]:
        is_possible = self.device.type == "cuda" and self._config.cuda_graph
        return Graphed(function, self.device) if is_wanted and is_possible else function

    def take_metrics(self, step: int) -> dict[str, float]:
        return super().take_metrics(step) | {"epsilon": value_at(self._config.epsilon, step)}

    @torch.no_grad()
    def _values(self, seen: Tensor) -> Tensor:
        """Observations, or their slots in a replay on the learner, to [2, env, head, action].

        The Q-values come first, and then their upsides.
        """
        obs = self.replay.stack(seen).movedim(-1, 1) if self.replay.is_on_learner else seen
        outputs = self.online.outputs(self.online.scaler(obs), noisy=True)
        values = self.online.q_values(outputs), self.online.upsides(outputs)
        return torch.stack(values).unflatten(1, (-1, self.online.heads))

    def act(self, obs: np.ndarray, envs: Sequence[int], step: int) -> tuple[np.ndarray, np.ndarray]:
        self.online.draw_noise(self._rng)
        replay = self.replay
        seen = replay.latest_slots(envs) if replay.is_on_learner else to_device(obs, self.device)
        by_head = self.values_for(len(envs))(seen).cpu().numpy()
        q_values, upsides = by_head[:, np.arange(len(obs)), self._episode_heads[envs]]
        optimism = value_at(self._config.optimism, step) * self._optimism_factors[envs, None]
        epsilon = value_at(self._config.epsilon, step)
        return self._explorer.choose(q_values + optimism * upsides, epsilon, envs[0]), q_values

    def store(self, steps: Steps, replay: FrameReplay) -> None:
        super().store(steps, replay)
        if self._support:
            ends = self.terminal(steps) | steps.results["truncated"]
            self._support.note(steps.envs, steps.results["learning_reward"], ends)

    def observe(self, steps: Steps) -> None:
        self.store(steps, self.replay)
        self._explorer.note(steps.envs, steps.results["waited"] > 0, steps.results["reward"])
        for env, frame in zip(steps.started, steps.first_frames, strict=True):
            self._explorer.begin_episode(env, env in steps.earlier_frames)
            self._episode_heads[env] = self._rng.integers(self.online.heads)
            self.replay.begin_episode(env, frame, steps.earlier_frames.get(env, ()))

    def update(self, step: int) -> None:
        due = int((step - self._steps_not_learned_from) / self._config.steps_per_update)
        if self.updates >= due or not self.replay.can_sample:
            return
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
        self._offsets.copy_(draws[1:])
        self.gradient_step(*batch)
        self.replay.priorities.revise(self._errors[rows:])

    def _centre_and_sync(self, step: int) -> None:
        if self.needs_centring or self._centres_on:
            self._centre_input(self.replay.sample(SCALER_SAMPLES).stacks[0].movedim(-1, 1), step)
        self.target.load_state_dict(self.online.state_dict())

    def draw_for_update(self) -> Tensor:
        """[3, batch]: where in replay each row lies, and its shift down and across."""
        self.online.draw_noise(self._rng)
        self.target.draw_noise(self._rng)
        if self.online.quantiles is not None:
            taus = self._rng.random(self._taus.shape, np.float32)
            self._taus.copy_(to_device(taus, self.device))
        batch, rows = self._config.batch_size, self._demo_rows()
        of_demos = self.demo_replay.fractions(rows) if self.demo_replay else np.zeros(0)
        fractions = np.concatenate([of_demos, self.replay.fractions(batch - rows)])
        offsets = self._rng.integers(2 * self._shift + 1, size=(2, batch))
        return to_device(np.vstack([fractions, offsets]), self.replay.device)

    @torch.no_grad()
    def _targets(
        self, obs: Tensor, next_obs: Tensor, actions: Tensor, returns: Tensor, discounts: Tensor
    ) -> tuple[Tensor, Tensor]:
        """The n-step rewards [row], and the distribution of the next value [row, atom]."""
        config, target, taus = self._config, self.target, self._taus[1]
        next_outputs = target.outputs(next_obs, taus, noisy=True)
        if config.munchausen:
            temperature = config.munchausen_temperature
            q_values = target.q_values(target.outputs(obs, noisy=True))
            bonus = munchausen_bonus(
                q_values, actions, config.munchausen_scale, temperature, config.munchausen_floor
            )
            probs, entropy = soft_choice(target.q_values(next_outputs), temperature)
            next_dist = (probs[..., None] * target.distributions(next_outputs)).sum(dim=1)
            return returns + bonus + discounts * entropy, next_dist
        # Double DQN: the online network chooses the action that the target one values.
        selecting = self.online.outputs(next_obs, noisy=True) if config.double else next_outputs
        best = target.q_values(selecting).argmax(dim=1)
        return returns, target.distributions(of_actions(next_outputs, best))

    def _losses(
        self, taken: Tensor, next_dist: Tensor, returns: Tensor, discounts: Tensor
    ) -> tuple[Tensor, Tensor]:
        """Each row's loss, and the error that sets its priority."""
        if self.online.atoms is not None:
            losses = categorical_loss(taken, next_dist, returns, discounts, self.online.atoms)
            return losses, losses.detach()
        targets = returns[:, None] + discounts[:, None] * next_dist
        if self.online.quantiles is None:
            losses = td_loss(taken[:, 0], targets[:, 0], self._config.loss)
        else:
            losses = quantile_loss(taken, self._for_each_head(self._taus[0]), targets)
        return losses, (targets.mean(dim=1) - taken.detach().mean(dim=1)).abs()

    def _for_each_head(self, rows: Tensor) -> Tensor:
        return rows if self.online.heads == 1 else rows.repeat_interleave(self.online.heads, dim=0)

    def _gradient_step(
        self, stacks: Tensor, actions: Tensor, returns: Tensor, discounts: Tensor, weights: Tensor
    ) -> None:
        obs, next_obs = (self.online.scaler(half.movedim(-1, 1)) for half in stacks)
        if self._bf16 and self.online.convolutions:  # or autocast converts them for each pass
            obs, next_obs = obs.bfloat16(), next_obs.bfloat16()
        if self._shift:
            obs = shifted(obs, self._offsets, self._shift, self._sides[0])
        actions, returns, discounts = map(self._for_each_head, (actions, returns, discounts))
        self.online.refine_spectral_norms()
        with self._precision():
            returns, next_dist = self._targets(obs, next_obs, actions, returns, discounts)
            outputs = self.online.outputs(obs, self._taus[0], noisy=True)
            taken = of_actions(outputs, actions)
        losses, errors = self._losses(taken, next_dist, returns, discounts)
        loss = (losses * weights.flatten()).mean()
        if rows := self._demo_rows() * self.online.heads:
            margins = margin_loss(self.online.q_values(outputs[:rows]), actions[:rows], _MARGIN)
            loss = loss + self._imitation * margins.sum() / len(losses)
        self._optimiser.minimise(loss)
        if self.config.replay.prioritised:
            self._errors.copy_(errors.view_as(weights).mean(dim=1))
        mean_q = self.online.q_values(taken.detach()[:, None]).mean()
        self._sums += torch.stack([loss.detach(), mean_q])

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
