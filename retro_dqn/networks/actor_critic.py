"""PPO's network: what to do, and what the state is worth."""

import math

import torch
from torch import Tensor, nn

from retro_dqn.config.schema import NetworkConfig
from retro_dqn.networks.body import Body, Inputs
from retro_dqn.networks.scaler import InputScaler
from retro_dqn.records.spaces import ActionSpace, is_vector

_HALF_LOG_TAU = math.log(math.tau) / 2
_SMALLEST_VALUE_STD = 0.05


class ActorCritic(nn.Module):
    """The actor gives logits or, for continuous actions, a Gaussian's means from -1 to 1."""

    value_mean: Tensor
    value_std: Tensor

    def __init__(self, config: NetworkConfig, inputs: Inputs, actions: ActionSpace) -> None:
        super().__init__()
        self.scaler = InputScaler(inputs.shape, config.centre_input, inputs.variables)
        self.body = Body(config, inputs)
        # Convolutions cost enough to be worth sharing. Small layers learn better apart.
        self.critic_body = Body(config, inputs) if is_vector(inputs.shape) else None
        features, count = self.body.widths[-1], len(actions.names)
        self.actor, self.critic = nn.Linear(features, count), nn.Linear(features, 1)
        with torch.no_grad():  # so that play begins at random
            self.actor.weight.mul_(0.01)
            self.actor.bias.zero_()
        self.log_std = nn.Parameter(torch.full((count,), -0.5)) if actions.bounds else None
        self.register_buffer("value_mean", torch.zeros(()))
        self.register_buffer("value_std", torch.ones(()))

    def forward(self, inputs: Tensor) -> tuple[Tensor, Tensor]:
        """The scaler's output to the actor's [batch, action], and values [batch]."""
        features = self.body(inputs)
        for_critic = features if self.critic_body is None else self.critic_body(inputs)
        with torch.autocast(inputs.device.type, enabled=False):
            values = self.critic(for_critic.float())[:, 0] * self.value_std + self.value_mean
            return self.actor(features.float()), values

    def evaluate_actions(self, outputs: Tensor, actions: Tensor) -> tuple[Tensor, Tensor]:
        """The log-probability of each row's action, and the mean entropy."""
        if self.log_std is None:
            logs = outputs.log_softmax(dim=1)
            return logs.gather(1, actions[:, None])[:, 0], -(logs.exp() * logs).sum(dim=1).mean()
        distances = (actions - outputs) / self.log_std.exp()
        logs = -distances.square() / 2 - self.log_std - _HALF_LOG_TAU
        return logs.sum(dim=1), (self.log_std + _HALF_LOG_TAU + 0.5).sum()

    @torch.no_grad()
    def follow_returns(self, returns: Tensor, share: float) -> None:
        """Move the critic's units towards those of the returns, and leave its values as they are.

        Rewards of any size are then learned at one rate (van Hasselt et al., 2016, "PopArt").
        """
        mean = self.value_mean.lerp(returns.mean(), share)
        std = self.value_std.lerp((returns - mean).square().mean().sqrt(), share)
        std = std.clamp(min=_SMALLEST_VALUE_STD)
        self.critic.weight.mul_(self.value_std / std)
        self.critic.bias.mul_(self.value_std).add_(self.value_mean - mean).div_(std)
        self.value_mean.copy_(mean)
        self.value_std.copy_(std)
