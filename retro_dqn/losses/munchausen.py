"""Munchausen targets (Vieillard et al., 2020), whose policy is a softmax of the Q-values."""

import torch
from torch import Tensor

from retro_dqn.losses.dqn import Loss, Network
from retro_dqn.losses.td import Transitions, of_actions
from retro_dqn.losses.values import Values


def munchausen_bonus(
    q_values: Tensor, actions: Tensor, scale: float, temperature: float, floor: float
) -> Tensor:
    """What is added to the reward [batch]: less, the more the policy dislikes the action."""
    logs = (q_values / temperature).log_softmax(dim=1).gather(1, actions[:, None])[:, 0]
    return scale * (temperature * logs).clamp(min=floor)


def soft_choice(q_values: Tensor, temperature: float) -> tuple[Tensor, Tensor]:
    """The policy's probabilities [batch, action], and what its entropy is worth [batch]."""
    logs = (q_values / temperature).log_softmax(dim=1)
    probs = logs.exp()
    return probs, -temperature * (probs * logs).sum(dim=1)


def munchausen_loss(
    online: Network,
    target: Network,
    batch: Transitions,
    values: Values,
    scale: float,
    temperature: float,
    floor: float,
) -> Loss:
    """As `dqn_loss`, with the target network's soft policy in place of the best action."""
    with torch.no_grad():
        next_outputs = target(batch.next_obs, batch.next_taus)
        q_values = values.means(target(batch.obs))
        bonus = munchausen_bonus(q_values, batch.actions, scale, temperature, floor)
        probs, entropy = soft_choice(values.means(next_outputs), temperature)
        next_value = (probs[..., None] * values.distribution(next_outputs)).sum(dim=1)
        batch = batch._replace(returns=batch.returns + bonus + batch.discounts * entropy)
    outputs = online(batch.obs, batch.taus)
    losses, errors = values.loss(of_actions(outputs, batch.actions), next_value, batch)
    return Loss(losses, errors, outputs)
