"""The Q-network: convolutions, hidden layers, and a head of Q-values or their distributions."""

import math

import torch
from torch import Tensor, nn

from retro_dqn.config.schema import Atoms, NetworkConfig
from retro_dqn.errors import UserError


class InputScaler(nn.Module):
    """Bytes to floats. Once fitted, it removes the scenery, so that what moves stands out."""

    offset: Tensor
    scale: Tensor
    _SMALLEST_SPREAD = 16.0

    def __init__(self, shape: tuple[int, ...]) -> None:
        super().__init__()
        self.register_buffer("offset", torch.zeros(1, *shape))
        self.register_buffer("scale", torch.tensor(1 / 255))

    def fit(self, stacks: Tensor) -> None:
        pixels = stacks.float()
        mean = pixels.mean(dim=0, keepdim=True)
        self.scale.copy_(1 / (pixels - mean).std().clamp(min=self._SMALLEST_SPREAD))
        self.offset.copy_(-mean * self.scale)

    def forward(self, stacks: Tensor) -> Tensor:
        """uint8 [batch, channel, height, width] to channels-last floats."""
        pixels = stacks.to(torch.float32, memory_format=torch.channels_last)
        return torch.addcmul(self.offset, pixels, self.scale, out=pixels)


def spaced_atoms(config: Atoms) -> Tensor:
    """Evenly spaced, or only near 0 and ever wider beyond, so that few atoms cover a wide range."""
    if config.even_within is None:
        return torch.linspace(*config.range, config.count)
    first, last = (math.asinh(end / config.even_within) for end in config.range)
    return config.even_within * torch.linspace(first, last, config.count).sinh()


class QNetwork(nn.Module):
    atoms: Tensor | None

    def __init__(self, config: NetworkConfig, input_shape: tuple[int, ...], actions: int) -> None:
        super().__init__()
        channels, height, width = input_shape
        self.scaler = InputScaler(input_shape)
        self.convolutions = nn.ModuleList()
        for layer in config.convolutions:
            self.convolutions.append(
                nn.Conv2d(channels, layer.channels, layer.kernel, layer.stride, layer.padding)
            )
            channels = layer.channels
            height, width = (
                (side + 2 * layer.padding - layer.kernel) // layer.stride + 1
                for side in (height, width)
            )
            if height < 1 or width < 1:
                raise UserError(
                    f"network.convolutions shrink a {input_shape[2]}x{input_shape[1]} frame to "
                    "nothing. Raise env.size, or use smaller kernels and strides."
                )
        features = channels * height * width
        self.hidden, self.norms = nn.ModuleList(), nn.ModuleList()
        for size in config.hidden:
            self.hidden.append(nn.Linear(features, size))
            self.norms.append(nn.LayerNorm(size) if config.layer_norm else nn.Identity())
            features = size
        self._dueling = config.dueling
        self.register_buffer("atoms", spaced_atoms(config.atoms) if config.value == "c51" else None)
        self._width = 1 if self.atoms is None else len(self.atoms)
        self.head = nn.Linear(features, (actions + config.dueling) * self._width)

    def forward(self, inputs: Tensor) -> Tensor:
        """The scaler's output [batch, channel, height, width] to Q-values [batch, action]."""
        return self.q_values(self.outputs(inputs))

    def q_values(self, outputs: Tensor) -> Tensor:
        if self.atoms is None:
            return outputs.squeeze(2)
        return (outputs.softmax(dim=2) * self.atoms).sum(dim=2)

    def outputs(self, inputs: Tensor) -> Tensor:
        """[batch, action, atom]: C51's logits, or a single Q-value."""
        for convolution in self.convolutions:
            inputs = convolution(inputs).relu_()
        features = inputs.flatten(1)
        for linear, norm in zip(self.hidden, self.norms, strict=True):
            features = norm(linear(features)).relu()
        # bf16 keeps three digits, too few for the gaps between actions.
        with torch.autocast(features.device.type, enabled=False):
            outputs = self.head(features.float()).unflatten(1, (-1, self._width))
        if not self._dueling:
            return outputs
        advantages, value = outputs[:, :-1], outputs[:, -1:]
        return advantages + (value - advantages.mean(dim=1, keepdim=True))
