"""The three forms of a value: one number, C51's probabilities, and IQN's quantiles.

Outputs are [batch, action, atom], and those of one action [batch, atom].
"""

from dataclasses import dataclass
from typing import Literal, Protocol

from torch import Tensor

from retro_dqn.losses.categorical import categorical_loss
from retro_dqn.losses.quantile import quantile_loss
from retro_dqn.losses.td import Transitions, td_loss


class Values(Protocol):
    def means(self, outputs: Tensor) -> Tensor:
        """The Q-values [batch, action]."""

    def distribution(self, outputs: Tensor) -> Tensor:
        """Outputs in a form that can be averaged."""

    def loss(self, taken: Tensor, next_value: Tensor, batch: Transitions) -> tuple[Tensor, Tensor]:
        """Each row's loss and error, from its action's outputs and the distribution after it."""


def _targets(next_value: Tensor, batch: Transitions) -> Tensor:
    return batch.returns[:, None] + batch.discounts[:, None] * next_value


def _errors(taken: Tensor, targets: Tensor) -> Tensor:
    return (targets.mean(dim=1) - taken.detach().mean(dim=1)).abs()


@dataclass(frozen=True)
class ScalarValues:
    kind: Literal["huber", "squared"] = "huber"

    def means(self, outputs: Tensor) -> Tensor:
        return outputs.mean(dim=2)

    def distribution(self, outputs: Tensor) -> Tensor:
        return outputs

    def loss(self, taken: Tensor, next_value: Tensor, batch: Transitions) -> tuple[Tensor, Tensor]:
        targets = _targets(next_value, batch)
        return td_loss(taken[:, 0], targets[:, 0], self.kind), _errors(taken, targets)


@dataclass(frozen=True)
class CategoricalValues:
    """The outputs are logits, one for each of these returns."""

    atoms: Tensor

    def means(self, outputs: Tensor) -> Tensor:
        return (outputs.softmax(dim=2) * self.atoms).sum(dim=2)

    def distribution(self, outputs: Tensor) -> Tensor:
        return outputs.softmax(dim=-1)

    def loss(self, taken: Tensor, next_value: Tensor, batch: Transitions) -> tuple[Tensor, Tensor]:
        losses = categorical_loss(taken, next_value, batch.returns, batch.discounts, self.atoms)
        return losses, losses.detach()


class QuantileValues:
    """The outputs are the returns at a batch's `taus`."""

    def means(self, outputs: Tensor) -> Tensor:
        return outputs.mean(dim=2)

    def distribution(self, outputs: Tensor) -> Tensor:
        return outputs

    def loss(self, taken: Tensor, next_value: Tensor, batch: Transitions) -> tuple[Tensor, Tensor]:
        assert batch.taus is not None
        taus = batch.taus.repeat_interleave(len(taken) // len(batch.taus), dim=0)  # for each head
        targets = _targets(next_value, batch)
        return quantile_loss(taken, taus, targets), _errors(taken, targets)
