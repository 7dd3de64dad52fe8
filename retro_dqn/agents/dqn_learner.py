"""One gradient step of DQN: from a batch of replay, through a loss, to the optimiser."""

from collections.abc import Callable
from functools import partial

import numpy as np
import torch
from torch import Tensor

from retro_dqn.agents.optimiser import Optimiser
from retro_dqn.config.hooks import LossHook
from retro_dqn.config.schema import Config
from retro_dqn.losses.custom import hooked_loss
from retro_dqn.losses.dqn import Loss, Network, dqn_loss
from retro_dqn.losses.munchausen import munchausen_loss
from retro_dqn.losses.td import Transitions, margin_loss, of_actions
from retro_dqn.losses.values import ScalarValues, Values
from retro_dqn.networks.q_network import QNetwork
from retro_dqn.networks.shifts import shifted
from retro_dqn.records.spaces import pixel_shape
from retro_dqn.replay.frame_replay import Batch

_MARGIN = 0.2  # in learning reward, by which a demonstration's action should lead
_LEAST_SHIFTED_SIDE = 32  # in a smaller picture, a pixel may be a whole cell of a grid

LossFunction = Callable[[Network, Network, Transitions], Loss]


def _loss_function(config: Config, values: Values, hook: LossHook | None) -> LossFunction:
    agent = config.agent
    if hook:
        return partial(hooked_loss, hook=hook)
    if agent.munchausen:
        return partial(
            munchausen_loss,
            values=values,
            scale=agent.munchausen_scale,
            temperature=agent.munchausen_temperature,
            floor=agent.munchausen_floor,
        )
    return partial(dqn_loss, values=values, double=agent.double)


class DqnLearner:
    """A step reads nothing to the host and draws nothing, so a CUDA graph can hold it."""

    def __init__(
        self,
        config: Config,
        online: QNetwork,
        target: QNetwork,
        optimiser: Optimiser,
        observation_shape: tuple[int, ...],
        bf16: bool,
        hook: LossHook | None = None,
    ) -> None:
        self._online, self._target, self._optimiser, self._bf16 = online, target, optimiser, bf16
        is_scalar = config.network.value == "scalar"
        self._values = ScalarValues(config.agent.loss) if is_scalar else online.values
        self._loss = _loss_function(config, self._values, hook)
        self._batch_size = config.agent.batch_size
        self._quantiles = config.network.quantiles if config.network.value == "iqn" else 0
        self._sides = pixel_shape(observation_shape, config.env.packed_variables)[1:]
        is_large = min(self._sides, default=0) >= _LEAST_SHIFTED_SIDE
        self._shift = config.agent.random_shift if is_large else 0

    def draw(self, rng: np.random.Generator) -> np.ndarray:
        """[number, batch] for one step: each row's shift down and across, and then IQN's taus."""
        self._online.draw_noise(rng)
        self._target.draw_noise(rng)
        taus = rng.random((2, self._batch_size, self._quantiles), np.float32)
        offsets = rng.integers(2 * self._shift + 1, size=(2, self._batch_size))
        return np.vstack([offsets, *taus.swapaxes(1, 2)])

    def _network(self, network: QNetwork) -> Network:
        def outputs(obs: Tensor, taus: Tensor | None = None) -> Tensor:
            with torch.autocast(obs.device.type, torch.bfloat16, self._bf16, cache_enabled=False):
                return network.outputs(obs, taus, noisy=True)

        return outputs

    def _transitions(self, batch: Batch, draws: Tensor) -> Transitions:
        online = self._online
        obs, next_obs = (online.scaler(half.movedim(-1, 1)) for half in batch.stacks)
        if self._bf16 and online.convolutions:  # or autocast converts them for each pass
            obs, next_obs = obs.bfloat16(), next_obs.bfloat16()
        if self._shift:
            obs = shifted(obs, draws[:2].long(), self._shift, self._sides[0])
        rows = [batch.actions, batch.returns, batch.discounts]
        if online.heads > 1:  # each head has a row of its own in the outputs
            rows = [column.repeat_interleave(online.heads, dim=0) for column in rows]
        actions, returns, discounts = rows
        transitions = Transitions(obs, actions, returns, discounts, next_obs)
        if not self._quantiles:
            return transitions
        taus, next_taus = (half.T.float().contiguous() for half in draws[2:].chunk(2))
        return transitions._replace(taus=taus, next_taus=next_taus)

    def step(
        self, batch: Batch, draws: Tensor, demo_rows: int, imitation: Tensor
    ) -> tuple[Tensor, Tensor]:
        """Returns each row's error, and the loss with the mean Q-value.

        The first `demo_rows` are from demonstrations, whose actions it imitates with that weight.
        """
        transitions, values = self._transitions(batch, draws), self._values
        self._online.refine_spectral_norms()
        online, target = self._network(self._online), self._network(self._target)
        losses, errors, outputs = self._loss(online, target, transitions)
        loss = (losses * batch.weights.flatten()).mean()
        if rows := demo_rows * self._online.heads:
            margins = margin_loss(values.means(outputs[:rows]), transitions.actions[:rows], _MARGIN)
            loss = loss + imitation * margins.sum() / len(losses)
        self._optimiser.minimise(loss)
        taken = of_actions(outputs.detach(), transitions.actions)
        metrics = torch.stack([loss.detach(), values.means(taken[:, None]).mean()])
        return errors.view_as(batch.weights).mean(dim=1), metrics
