"""The Q-network: a body, and heads of Q-values or their distributions."""

import math

import numpy as np
import torch
from torch import Tensor, nn

from retro_dqn.config.schema import Atoms, NetworkConfig
from retro_dqn.losses.values import CategoricalValues, QuantileValues, ScalarValues, Values
from retro_dqn.networks.body import Body, Inputs
from retro_dqn.networks.noisy import NoisyLinear, linear, through
from retro_dqn.networks.scaler import InputScaler

_COSINES = 64
_LARGEST_UPSIDE = 3  # in learning reward, so that the faint tail on far atoms does not decide


def spaced_atoms(config: Atoms) -> Tensor:
    """Evenly spaced, or only near 0 and ever wider beyond, so that few atoms cover a wide range."""
    # On the meta device, where a model's layers are checked, linspace takes a second of imports.
    if config.even_within is None:
        return torch.linspace(*config.range, config.count, device="cpu")
    first, last = (math.asinh(end / config.even_within) for end in config.range)
    return config.even_within * torch.linspace(first, last, config.count, device="cpu").sinh()


class QuantileEmbedding(nn.Linear):
    """IQN's view of the features for each quantile (Dabney et al., 2018)."""

    frequencies: Tensor
    midpoints: Tensor

    def __init__(self, features: int, quantiles: int) -> None:
        super().__init__(_COSINES, features)
        self.register_buffer("frequencies", math.pi * torch.arange(_COSINES), persistent=False)
        midpoints = (torch.arange(quantiles)[None] + 0.5) / quantiles
        self.register_buffer("midpoints", midpoints, persistent=False)

    def views(self, features: Tensor, taus: Tensor | None) -> Tensor:
        """[batch, feature] to [batch, quantile, feature]. Acting takes evenly spaced taus."""
        taus = self.midpoints if taus is None else taus
        return features[:, None] * self((taus[..., None] * self.frequencies).cos()).relu()


class QNetwork(Body):
    """Each head has a row of its own in the outputs, so a loss need not know that there are any."""

    atoms: Tensor | None

    def __init__(self, config: NetworkConfig, inputs: Inputs, actions: int) -> None:
        super().__init__(config, inputs)
        self.scaler = InputScaler(inputs.shape, config.centre_input, inputs.variables)
        self.heads, self._dueling = config.heads, config.dueling
        self._streams = actions + config.dueling
        self.register_buffer("atoms", spaced_atoms(config.atoms) if config.value == "c51" else None)
        width = 1 if self.atoms is None else len(self.atoms)
        self.head = linear(self.widths[-1], self.heads * self._streams * width, config.noisy)
        # A raw vector has too few features to carry the quantile, so one layer goes first.
        self._shared_layers = 0 if self.convolutions or self.custom else min(len(self.hidden), 1)
        self.quantiles = (
            QuantileEmbedding(self.widths[self._shared_layers], config.quantiles)
            if config.value == "iqn"
            else None
        )

    def draw_noise(self, rng: np.random.Generator) -> None:
        for layer in (*self.hidden, self.head):
            if isinstance(layer, NoisyLinear):
                layer.draw_noise(rng)

    def forward(self, inputs: Tensor, noisy: bool = False) -> Tensor:
        """The scaler's output to Q-values [batch, head, action]."""
        return self.q_values(self.outputs(inputs, None, noisy)).unflatten(0, (-1, self.heads))

    @property
    def values(self) -> Values:
        """What its outputs mean."""
        if self.atoms is not None:
            return CategoricalValues(self.atoms)
        return ScalarValues() if self.quantiles is None else QuantileValues()

    def q_values(self, outputs: Tensor) -> Tensor:
        """[row, action, atom] to [row, action]."""
        return self.values.means(outputs)

    def q_values_and_upsides(self, outputs: Tensor) -> tuple[Tensor, Tensor]:
        """[row, action] each. An upside is the return's upper semi-deviation, or 0 for a scalar."""
        if self.atoms is None:
            returns, probs = outputs, torch.full_like(outputs, 1 / outputs.shape[2])
        else:
            returns, probs = self.atoms, outputs.softmax(dim=2)
        means = (probs * returns).sum(dim=2)
        gains = (returns - means[..., None]).clamp_(0, _LARGEST_UPSIDE)
        return means, gains.square_().mul_(probs).sum(dim=2).sqrt_()

    def outputs(self, inputs: Tensor, taus: Tensor | None = None, noisy: bool = False) -> Tensor:
        """[batch * head, action, atom]: a Q-value, C51's logits, or quantiles at `taus`."""
        features = self.convolved(inputs)
        if self.quantiles is None:
            features = self.through_hidden(features, noisy=noisy)
        else:
            features = self.through_hidden(features, slice(self._shared_layers), noisy)
            features = self.quantiles.views(features, taus)
            features = self.through_hidden(features, slice(self._shared_layers, None), noisy)
        if self.atoms is None:  # bf16 keeps three digits, too few for the gaps between returns
            with torch.autocast(features.device.type, enabled=False):
                outputs = through(self.head, features.float(), noisy)
        else:
            outputs = through(self.head, features, noisy).float()
        if self.quantiles is not None:
            outputs = outputs.transpose(1, 2)
        outputs = outputs.reshape(inputs.shape[0] * self.heads, self._streams, -1)
        if not self._dueling:
            return outputs
        advantages, value = outputs.split([self._streams - 1, 1], dim=1)
        return advantages + (value - advantages.mean(dim=1, keepdim=True))
