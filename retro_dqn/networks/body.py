"""What every network begins with: convolutions for a picture, then hidden layers."""

from collections.abc import Iterator
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils.parametrizations import spectral_norm
from torch.nn.utils.parametrize import ParametrizationList

from retro_dqn.config.hooks import NetworkHook
from retro_dqn.config.schema import Convolution, NetworkConfig
from retro_dqn.errors import UserError
from retro_dqn.networks.custom import CustomTorso
from retro_dqn.networks.noisy import linear, through
from retro_dqn.records.spaces import is_vector, pixel_shape


def _convolution(channels: int, layer: Convolution) -> nn.Conv2d:
    return nn.Conv2d(channels, layer.channels, layer.kernel, layer.stride, layer.padding)


class ImpalaStage(nn.Module):
    """A convolution, a pool that halves the picture, and two residual blocks."""

    def __init__(self, channels: int, layer: Convolution, is_normed: bool) -> None:
        super().__init__()
        self.entry = _convolution(channels, layer)
        plain = [nn.Conv2d(layer.channels, layer.channels, 3, padding=1) for _ in range(4)]
        inner = [spectral_norm(part) if is_normed else part for part in plain]
        self.blocks = nn.ModuleList(
            nn.Sequential(nn.ReLU(), first, nn.ReLU(), second)
            for first, second in (inner[:2], inner[2:])
        )

    def forward(self, inputs: Tensor) -> Tensor:
        inputs = functional.max_pool2d(self.entry(inputs), 3, 2, 1)
        for block in self.blocks:
            inputs = inputs + block(inputs)
        return inputs


def convolved_shapes(
    config: NetworkConfig, input_shape: tuple[int, ...]
) -> Iterator[tuple[Convolution, tuple[int, ...]]]:
    """Each layer, with the shape of its output."""
    sides = list(input_shape[1:])
    for layer in config.convolutions:
        sides = [(n + 2 * layer.padding - layer.kernel) // layer.stride + 1 for n in sides]
        if min(sides) < 1:
            raise UserError(
                f"network.convolutions shrink a {input_shape[2]}x{input_shape[1]} frame to "
                "nothing. Raise env.size, or use smaller kernels and strides."
            )
        sides = sides if config.torso == "plain" else [(side + 1) // 2 for side in sides]
        yield layer, (layer.channels, *sides)


class Inputs(NamedTuple):
    shape: tuple[int, ...]
    variables: int = 0  # packed into each channel of a picture
    network: NetworkHook | None = None


class Body(nn.Module):
    """`widths` has the number of features before each hidden layer, and after the last."""

    def __init__(self, config: NetworkConfig, inputs: Inputs) -> None:
        super().__init__()
        self._is_plain, self._pool_to = config.torso == "plain", config.pool_to
        self._is_normed = config.spectral_norm
        self.convolutions = nn.ModuleList()
        self._shape = shape = pixel_shape(inputs.shape, inputs.variables)
        self._variables = inputs.variables
        self.custom = CustomTorso(inputs.network, shape) if inputs.network else None
        if self.custom:
            first = self.custom.features
        else:
            first = shape[0] if is_vector(shape) else self._build(config, shape)
        self.widths = [first + shape[0] * inputs.variables, *config.hidden]
        self.hidden, self.norms = nn.ModuleList(), nn.ModuleList()
        for features, size in zip(self.widths, config.hidden, strict=False):
            self.hidden.append(linear(features, size, config.noisy))
            self.norms.append(nn.LayerNorm(size) if config.layer_norm else nn.Identity())

    def _build(self, config: NetworkConfig, input_shape: tuple[int, ...]) -> int:
        shape = input_shape
        for layer, output_shape in convolved_shapes(config, input_shape):
            if self._is_plain:
                self.convolutions.append(_convolution(shape[0], layer))
            else:
                self.convolutions.append(ImpalaStage(shape[0], layer, config.spectral_norm))
            shape = output_shape
        return shape[0] * (config.pool_to**2 if config.pool_to else shape[1] * shape[2])

    @torch.no_grad()
    def refine_spectral_norms(self) -> None:
        """One power iteration. Acting makes none, so evaluations cannot change a run."""
        for module in self.modules() if self._is_normed else ():
            if isinstance(module, ParametrizationList):
                module.train()()
                module.eval()

    def convolved(self, inputs: Tensor) -> Tensor:
        """The scaler's output to [batch, feature]."""
        if not self._variables:
            return self._torso(inputs)
        height = self._shape[1]
        variables = inputs[:, :, height:].flatten(2)[..., : self._variables].flatten(1)
        pixels = inputs[:, :, :height].contiguous(memory_format=torch.channels_last)
        return torch.cat([self._torso(pixels), variables], dim=1)

    def _torso(self, inputs: Tensor) -> Tensor:
        if self.custom:
            return self.custom(inputs)
        if inputs.ndim == 2:
            return inputs
        for convolution in self.convolutions:
            inputs = convolution(inputs).relu_() if self._is_plain else convolution(inputs)
        if not self._is_plain:
            inputs = inputs.relu()
        if self._pool_to:
            inputs = functional.adaptive_max_pool2d(inputs, self._pool_to)
        return inputs.flatten(1)

    def through_hidden(
        self, features: Tensor, layers: slice = slice(None), noisy: bool = False
    ) -> Tensor:
        for layer, norm in list(zip(self.hidden, self.norms, strict=True))[layers]:
            features = norm(through(layer, features, noisy)).relu()
        return features

    def forward(self, inputs: Tensor) -> Tensor:
        return self.through_hidden(self.convolved(inputs))
