"""PPO, with an optional intrinsic reward."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from retro_dqn.agents.base import SCALER_SAMPLES, BaseAgent, action_durations
from retro_dqn.agents.device import torch_threads
from retro_dqn.agents.optimiser import Optimiser
from retro_dqn.agents.policy import ActorPolicy
from retro_dqn.config.schedules import value_at
from retro_dqn.config.schema import Config
from retro_dqn.losses.ppo import clipped_loss, generalised_advantages
from retro_dqn.networks.curiosity import Curiosity
from retro_dqn.records.steps import Steps
from retro_dqn.replay.frame_replay import FrameReplay
from retro_dqn.replay.rollout import Rollout
from retro_dqn.system.transfer import to_device

_CRITIC_FOLLOWS_SHARE = 0.1
_MOST_WEIGHT = 2.0


def _standardised(values: np.ndarray) -> np.ndarray:
    return (values - values.mean()) / (values.std() + 1e-8)


class PpoAgent(BaseAgent):
    """Steps that are in flight while it learns join the next rollout, with their own log-probs.

    A checkpoint leaves an unfinished rollout out.
    """

    def __init__(
        self,
        config: Config,
        policy: ActorPolicy,
        rollout: Rollout,
        curiosity: Curiosity | None,
        seed: int,
    ) -> None:
        metrics = ("loss", "value_loss", "entropy", "clipped_share", "approx_kl")
        super().__init__(config, policy, metrics, seed)
        self.network, self.rollout = policy.network, rollout
        self._curious = curiosity and (curiosity, Optimiser(config.agent, curiosity))
        if self._curious:
            self._parts["curiosity"], self._parts["curiosity_optimiser"] = self._curious
        self._per_rollout: defaultdict[str, list[float]] = defaultdict(list)

    def act(self, obs: np.ndarray, envs: Sequence[int], step: int) -> tuple[np.ndarray, np.ndarray]:
        with torch.inference_mode():
            outputs, values = self.network(self.policy.inputs(obs))
            if self.needs_centring:  # so that what is measured is random play
                outputs = torch.zeros_like(outputs)
            actions = self._sample_actions(outputs)
            log_probs = self.network.evaluate_actions(outputs, actions)[0]
        drawn = actions.cpu().numpy()
        self.rollout.decided(
            envs[0],
            observation=obs,
            action=drawn,
            log_prob=log_probs.cpu().numpy(),
            value=values.cpu().numpy(),
        )
        if self.policy.actions.bounds:
            controls = self.policy.actions.from_unit(drawn)
            return controls, controls
        return drawn, outputs.softmax(dim=1).cpu().numpy()

    def _sample_actions(self, outputs: Tensor) -> Tensor:
        if self.network.log_std is None:
            return (outputs + self._tensor(self._rng.gumbel(size=outputs.shape))).argmax(dim=1)
        noise = self._tensor(self._rng.standard_normal(outputs.shape, np.float32))
        return outputs + noise * self.network.log_std.exp()

    def _tensor(self, array: np.ndarray) -> Tensor:
        return to_device(np.ascontiguousarray(array), self.device)

    def observe(self, steps: Steps) -> None:
        rewards = steps.results["learning_reward"]
        self.rollout.add(steps.envs, rewards, self.terminal(steps), steps.frames)
        self.rollout.begin_episodes(steps.started)

    def update(self, step: int) -> None:
        rollout, rate = self.rollout, value_at(self.config.agent.learning_rate, step)
        if not rollout.is_full:
            return
        with torch_threads(self.config.ppo.threads or torch.get_num_threads()):
            advantages = self._advantages(rate)
            # Channels go last once, and not in each epoch.
            obs = self._tensor(rollout["observation"]).movedim(1, -1).contiguous()
            if self.needs_centring or self._centres_on:
                some = self._tensor(self._rng.permutation(rollout.size)[:SCALER_SAMPLES])
                self._centre_input(obs[some].movedim(-1, 1), step)
            returns = self._tensor(advantages + rollout["value"])
            if variance := returns.var().item():
                explained = 1 - advantages.var(ddof=1) / variance
                self._per_rollout["explained_variance"].append(explained)
            self.network.follow_returns(returns, _CRITIC_FOLLOWS_SHARE if self.updates else 1.0)
            actions = self._tensor(rollout["action"])
            old_logs = self._log_probs(obs, actions)
            weights = (old_logs - self._tensor(rollout["log_prob"])).exp().clamp(max=_MOST_WEIGHT)
            weighted = weights * self._tensor(_standardised(advantages))
            columns = (obs, actions, old_logs, weighted, returns)
            self._follow_schedules(step)
            for _ in range(self.config.ppo.epochs):
                for rows in map(self._tensor, self._minibatches()):
                    self._gradient_step(*(column.index_select(0, rows) for column in columns))
        rollout.clear()

    @torch.no_grad()
    def _log_probs(self, obs: Tensor, actions: Tensor) -> Tensor:
        """By the network as it now learns, so that a round's first ratios are 1.

        Steps were drawn in fp32, and some before the last round or with inputs scaled otherwise.
        That gap is an importance weight, outside the clip (Hilton et al., 2022).
        """
        network, parts = self.network, obs.split(self.config.agent.batch_size)
        with self._precision():
            outputs = [network(network.scaler(part.movedim(-1, 1)))[0] for part in parts]
        return network.evaluate_actions(torch.cat(outputs), actions)[0]

    def _minibatches(self) -> list[np.ndarray]:
        size = self.rollout.size
        return np.array_split(self._rng.permutation(size), size // self.config.agent.batch_size)

    def _advantages(self, rate: float) -> np.ndarray:
        rollout, config = self.rollout, self.config
        rewards = config.curiosity.game_reward * rollout["reward"]
        if self._curious:
            # Standardised, since a bonus that is always positive rewards never ending an episode.
            rewards += config.curiosity.weight * _standardised(self._intrinsic_rewards(rate))
        values, successors = rollout["value"], rollout["successor"]
        next_values = values[successors]
        last = np.flatnonzero(successors < 0)
        with torch.no_grad():
            inputs = self.policy.inputs(rollout.next_observations(last))
            next_values[last] = self.network(inputs)[1].cpu().numpy()
        discount: float | np.ndarray = config.agent.discount
        if (durations := action_durations(config)) is not None:
            discount = discount ** durations[rollout["action"]]
        return generalised_advantages(
            *(rewards, values, next_values, rollout["terminal"], successors),
            *(discount, config.ppo.gae_lambda),
        )

    def _intrinsic_rewards(self, rate: float) -> np.ndarray:
        """Each step's prediction error just before the curiosity module is trained on it."""
        assert self._curious
        (curiosity, optimiser), rollout = self._curious, self.rollout
        optimiser.set_rate(rate)
        rewards = np.zeros(rollout.size, np.float32)
        for rows in self._minibatches():
            obs = self.policy.inputs(rollout["observation"][rows])
            next_obs = self.policy.inputs(rollout.next_observations(rows))
            with self._precision():
                errors, loss = curiosity(obs, self._tensor(rollout["action"][rows]), next_obs)
            optimiser.minimise(loss)
            rewards[rows] = errors.cpu().numpy()
        self._per_rollout["intrinsic_reward"].append(rewards.mean())
        return rewards

    def _gradient_step(
        self, obs: Tensor, actions: Tensor, old_logs: Tensor, advantages: Tensor, returns: Tensor
    ) -> None:
        config, network = self.config.ppo, self.network
        with self._precision():
            outputs, values = network(network.scaler(obs.movedim(-1, 1)))
        log_probs, entropy = network.evaluate_actions(outputs, actions)
        log_ratios = log_probs - old_logs
        ratios = log_ratios.exp()
        value_loss = ((values - returns) / network.value_std).square().mean()
        loss = clipped_loss(ratios, advantages, config.clip)
        loss = loss + config.value_weight * value_loss - config.entropy_bonus * entropy
        if self.demo_replay:
            loss = loss + self._imitation * self._cloning_loss(self.demo_replay)
        self._optimiser.minimise(loss)
        clipped_share = ((ratios - 1).abs() > config.clip).float().mean()
        approx_kl = (ratios - 1 - log_ratios).mean()
        self._sums += torch.stack([loss, value_loss, entropy, clipped_share, approx_kl]).detach()
        self.updates += 1

    def _cloning_loss(self, demos: FrameReplay) -> Tensor:
        batch, network = demos.sample(self._demo_rows()), self.network
        with self._precision():
            outputs = network(network.scaler(batch.stacks[0].movedim(-1, 1)))[0]
        log_probs = network.evaluate_actions(outputs, batch.actions)[0]
        return -self.config.demo.batch_share * log_probs.mean()

    def take_metrics(self, step: int) -> dict[str, float]:
        means = {name: float(np.mean(values)) for name, values in self._per_rollout.items()}
        self._per_rollout.clear()
        return super().take_metrics(step) | means
