"""Generalised advantages (Schulman et al., 2016) and PPO's clipped loss (2017)."""

import numpy as np
import torch
from torch import Tensor


def generalised_advantages(
    rewards: np.ndarray,
    values: np.ndarray,
    next_values: np.ndarray,
    terminal: np.ndarray,
    successors: np.ndarray,
    discount: float | np.ndarray,
    gae_lambda: float,
) -> np.ndarray:
    """All are [step]. A step's successor is the later one of its episode, or -1.

    A time limit has no successor and is not terminal, so it counts the value that it cut off.
    """
    advantages = (rewards + discount * next_values * ~terminal - values).tolist()
    links = np.where(terminal, -1, successors).tolist()
    decays = np.broadcast_to(discount * gae_lambda, len(links)).tolist()
    for step in reversed(range(len(links))):
        if links[step] >= 0:
            advantages[step] += decays[step] * advantages[links[step]]
    return np.array(advantages, np.float32)


def clipped_loss(ratios: Tensor, advantages: Tensor, clip: float) -> Tensor:
    """`ratios` [batch] are of each action's probability now to that when it was taken."""
    return -torch.minimum(ratios * advantages, ratios.clamp(1 - clip, 1 + clip) * advantages).mean()
