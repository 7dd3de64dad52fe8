"""The intrinsic curiosity module (Pathak et al., 2017): a forward model's error as reward."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from retro_dqn.config.schema import NetworkConfig
from retro_dqn.networks.body import Body, Inputs
from retro_dqn.records.spaces import ActionSpace

_HIDDEN = 256
_FORWARD_SHARE = 0.2


def _predictor(inputs: int, outputs: int) -> nn.Module:
    return nn.Sequential(nn.Linear(inputs, _HIDDEN), nn.ReLU(), nn.Linear(_HIDDEN, outputs))


class Curiosity(nn.Module):
    """Learned features predict the action; random ones stay fixed (Burda et al., 2018)."""

    def __init__(
        self,
        config: NetworkConfig,
        inputs: Inputs,
        actions: ActionSpace,
        learns_features: bool,
    ) -> None:
        super().__init__()
        self.encoder = Body(config, inputs).requires_grad_(learns_features)
        features, self._choices = self.encoder.widths[-1], len(actions.choices)
        self.next_features = _predictor(features + len(actions.names), features)
        self.action = _predictor(2 * features, len(actions.names)) if learns_features else None

    def forward(self, obs: Tensor, actions: Tensor, next_obs: Tensor) -> tuple[Tensor, Tensor]:
        """Each step's intrinsic reward [batch], and the loss that trains the module."""
        phi, next_phi = self.encoder(obs).float(), self.encoder(next_obs).float()
        taken = (
            functional.one_hot(actions, self._choices) if self._choices else actions.clamp(-1, 1)
        )
        # Detached, since features that were trained to be predictable would shrink to nothing.
        change = self.next_features(torch.cat([phi.detach(), taken], dim=1)).float()
        errors = (change - (next_phi - phi).detach()).square().mean(dim=1)
        if self.action is None:
            return errors.detach(), errors.mean()
        predicted = self.action(torch.cat([phi, next_phi], dim=1)).float()
        inverse_loss = (
            functional.cross_entropy(predicted, actions)
            if self._choices
            else functional.mse_loss(predicted, taken)
        )
        return errors.detach(), inverse_loss.lerp(errors.mean(), _FORWARD_SHARE)
