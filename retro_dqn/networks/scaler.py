"""From frames to a network's inputs."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from retro_dqn.records.spaces import is_vector, pixel_shape, variable_rows


class InputScaler(nn.Module):
    """Once fitted, it removes a picture's scenery, or standardises each feature of a vector."""

    offset: Tensor
    scale: Tensor
    _SMALLEST_PIXEL_STD, _SMALLEST_FEATURE_STD = 16.0, 1e-6
    # A feature can go far beyond what random play showed, so past this it grows as its logarithm.
    _LINEAR_WITHIN = 5.0

    def __init__(self, shape: tuple[int, ...], will_be_fitted: bool, variables: int = 0) -> None:
        super().__init__()
        self._variable_count, shape = variables, pixel_shape(shape, variables)
        self.variables = InputScaler((shape[0] * variables,), will_be_fitted) if variables else None
        self._is_vector, self._squashes = is_vector(shape), will_be_fitted
        self.register_buffer("offset", torch.zeros(1, *shape))
        scale = torch.ones(1, *shape) if self._is_vector else torch.tensor(1 / 255)
        self.register_buffer("scale", scale)

    def _unpacked(self, stacks: Tensor) -> tuple[Tensor, Tensor]:
        height, size = self.offset.shape[2], 4 * self._variable_count
        rows = stacks[:, :, height:].flatten(2)[..., :size]
        return stacks[:, :, :height], rows.flatten(1).contiguous().view(torch.float32)

    def fit(self, stacks: Tensor, share: float = 1.0) -> None:
        """These stacks make up `share` of all that has been measured."""
        if self.variables:
            stacks, variables = self._unpacked(stacks)
            self.variables.fit(variables, share)
        values = stacks.float()
        mean = values.mean(dim=0, keepdim=True)
        old_mean = -self.offset / self.scale
        variance = share * (values - mean).square().mean(dim=0, keepdim=True) + (1 - share) * (
            self.scale**-2 + share * (mean - old_mean).square()
        )
        if self._is_vector:
            std = variance.sqrt().where(variance > self._SMALLEST_FEATURE_STD**2, 1.0)
        else:
            std = variance.mean().sqrt().clamp(min=self._SMALLEST_PIXEL_STD)
        self.scale.copy_(1 / std)
        self.offset.copy_(-old_mean.lerp(mean, share) * self.scale)

    def forward(self, stacks: Tensor) -> Tensor:
        """[batch, feature] or [batch, channel, height, width] to floats, channels last."""
        if self.variables:
            return self.of_parts(*self._unpacked(stacks))
        if self._is_vector:
            return self.of_parts(stacks)
        pixels = stacks.to(torch.float32, memory_format=torch.channels_last)
        return torch.addcmul(self.offset, pixels, self.scale, out=pixels)

    def of_parts(self, stacks: Tensor, variables: Tensor | None = None) -> Tensor:
        """With any variables apart from the pixels, and in operations that ONNX has."""
        inputs, within = torch.addcmul(self.offset, stacks.float(), self.scale), self._LINEAR_WITHIN
        if self._is_vector:
            return within * (inputs / within).asinh() if self._squashes else inputs
        if self.variables is None or variables is None:
            return inputs
        # The variables go on in the rows that held their bytes.
        channels, width, count = stacks.shape[1], stacks.shape[3], self._variable_count
        scaled = self.variables.of_parts(variables).unflatten(1, (channels, count))
        rows = functional.pad(scaled, (0, variable_rows(count, width) * width - count))
        return torch.cat([inputs, rows.unflatten(2, (-1, width))], dim=2)
