"""Temporal-difference targets and losses."""

from typing import Literal

from torch import Tensor
from torch.nn import functional


def td_targets(returns: Tensor, discounts: Tensor, next_q: Tensor, chooser_q: Tensor) -> Tensor:
    """`chooser_q` picks the next action and `next_q` values it: both [batch, action].

    The online network chooses in double DQN, and the target network in plain DQN.
    """
    chosen = chooser_q.argmax(dim=1, keepdim=True)
    return returns + discounts * next_q.gather(1, chosen).squeeze(1)


def td_loss(q_taken: Tensor, targets: Tensor, kind: Literal["huber", "squared"]) -> Tensor:
    loss = functional.huber_loss if kind == "huber" else functional.mse_loss
    return loss(q_taken, targets)
