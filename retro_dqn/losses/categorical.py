"""C51: a return as probabilities over fixed atoms (Bellemare et al., 2017)."""

import torch
from torch import Tensor
from torch.nn import functional


def categorical_targets(
    returns: Tensor, discounts: Tensor, next_probs: Tensor, atoms: Tensor
) -> Tensor:
    """Move `next_probs` [batch, atom] by the rewards, and share each between the atoms beside it.

    The shares keep the mean, however the atoms are spaced.
    """
    moved = (returns[:, None] + discounts[:, None] * atoms).clamp(atoms[:1], atoms[-1:])
    above = torch.searchsorted(atoms, moved).clamp_(min=1)
    below = above - 1
    to_above = next_probs * (moved - atoms[below]) / (atoms[above] - atoms[below])
    targets = torch.zeros_like(next_probs).scatter_add_(1, above, to_above)
    return targets.scatter_add_(1, below, next_probs - to_above)


def categorical_loss(
    logits: Tensor, next_probs: Tensor, returns: Tensor, discounts: Tensor, atoms: Tensor
) -> Tensor:
    """[batch], from [batch, atom] of the action taken and of the state n steps later."""
    targets = categorical_targets(returns, discounts, next_probs, atoms)
    return functional.cross_entropy(logits, targets, reduction="none")
