"""The quantile Huber loss of IQN (Dabney et al., 2018), with a threshold of 1."""

import torch
from torch import Tensor


def quantile_loss(quantiles: Tensor, taus: Tensor, targets: Tensor) -> Tensor:
    """[batch, quantile] twice and [batch, sample], to [batch]."""
    errors = targets[:, None, :] - quantiles[:, :, None]
    sizes = errors.abs()
    huber = torch.where(sizes <= 1, errors.square() / 2, sizes - 0.5)
    taus = taus[:, :, None]
    return (torch.where(errors < 0, 1 - taus, taus) * huber).mean(dim=2).sum(dim=1)
