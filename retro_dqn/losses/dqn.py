"""The double DQN loss (van Hasselt et al., 2016), on n-step returns."""

from typing import NamedTuple, Protocol

import torch
from torch import Tensor

from retro_dqn.losses.td import Transitions, of_actions
from retro_dqn.losses.values import Values


class Network(Protocol):
    def __call__(self, obs: Tensor, taus: Tensor | None = None) -> Tensor:
        """[batch, action, atom]. A plain Q-value is one atom, and only IQN takes `taus`."""


class Loss(NamedTuple):
    losses: Tensor  # [batch]
    errors: Tensor  # [batch], which set replay's priorities
    outputs: Tensor  # of the online network for `obs`


def dqn_loss(
    online: Network, target: Network, batch: Transitions, values: Values, double: bool = True
) -> Loss:
    """Moves Q(s, a) toward r + discount * Q_target(s', argmax_a' Q(s', a'))."""
    with torch.no_grad():
        next_outputs = target(batch.next_obs, batch.next_taus)
        # Double DQN: the online network chooses the action that the target network values.
        choosing = online(batch.next_obs) if double else next_outputs
        next_actions = values.means(choosing).argmax(dim=1)
        next_value = values.distribution(of_actions(next_outputs, next_actions))
    outputs = online(batch.obs, batch.taus)
    losses, errors = values.loss(of_actions(outputs, batch.actions), next_value, batch)
    return Loss(losses, errors, outputs)
