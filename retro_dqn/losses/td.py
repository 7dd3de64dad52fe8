"""Temporal-difference targets and losses."""

from typing import Literal, NamedTuple

import torch
from torch import Tensor
from torch.nn import functional


class Transitions(NamedTuple):
    """A batch to learn from. The observations are as the networks take them."""

    obs: Tensor
    actions: Tensor
    returns: Tensor  # the discounted rewards of up to n steps
    discounts: Tensor  # of the value after those, and 0 past a terminal step
    next_obs: Tensor
    taus: Tensor | None = None  # IQN's quantiles [batch, quantile], for `obs`
    next_taus: Tensor | None = None


def of_actions(outputs: Tensor, actions: Tensor) -> Tensor:
    """[batch, action, atom] to [batch, atom], for one action in each row."""
    return outputs.gather(1, actions.view(-1, 1, 1).expand(-1, 1, outputs.shape[2])).squeeze(1)


def td_loss(q_taken: Tensor, targets: Tensor, kind: Literal["huber", "squared"]) -> Tensor:
    """All are [batch]."""
    loss = functional.huber_loss if kind == "huber" else functional.mse_loss
    return loss(q_taken, targets, reduction="none")


def margin_loss(q_values: Tensor, actions: Tensor, margin: float) -> Tensor:
    """How far another action comes within `margin` of the demonstrated one (Hester et al., 2018).

    [batch, action] and [batch], to [batch].
    """
    margins = torch.full_like(q_values, margin).scatter_(1, actions[:, None], 0)
    return (q_values + margins).amax(dim=1) - q_values.gather(1, actions[:, None])[:, 0]
