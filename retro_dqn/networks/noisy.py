"""A linear layer with learned, factorised noise (Fortunato et al., 2018)."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from retro_dqn.system.transfer import to_device

_FIRST_STD = 0.5


class NoisyLinear(nn.Linear):
    """The noise is drawn beforehand by numpy, so a CUDA graph sees it, and a seed repeats it."""

    noise: Tensor

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__(inputs, outputs)
        std = _FIRST_STD / inputs**0.5
        self.weight_std = nn.Parameter(torch.full_like(self.weight, std))
        self.bias_std = nn.Parameter(torch.full_like(self.bias, std))
        self.register_buffer("noise", torch.zeros(inputs + outputs), persistent=False)

    def draw_noise(self, rng: np.random.Generator) -> None:
        normal = rng.standard_normal(len(self.noise), np.float32)
        self.noise.copy_(to_device(np.sign(normal) * np.sqrt(np.abs(normal)), self.noise.device))

    def with_noise(self, inputs: Tensor) -> Tensor:
        """Calling the layer itself leaves the noise out, as evaluation does."""
        noise_in, noise_out = self.noise.split([self.in_features, self.out_features])
        jitter = functional.linear(inputs * noise_in, self.weight_std, self.bias_std)
        return self(inputs) + jitter * noise_out


def linear(inputs: int, outputs: int, is_noisy: bool) -> nn.Linear:
    return (NoisyLinear if is_noisy else nn.Linear)(inputs, outputs)


def through(layer: nn.Module, inputs: Tensor, noisy: bool) -> Tensor:
    return layer.with_noise(inputs) if noisy and isinstance(layer, NoisyLinear) else layer(inputs)
