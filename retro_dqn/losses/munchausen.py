"""Munchausen targets (Vieillard et al., 2020), whose policy is a softmax of the Q-values."""

from torch import Tensor


def munchausen_bonus(
    q_values: Tensor, actions: Tensor, scale: float, temperature: float, floor: float
) -> Tensor:
    """What is added to the reward [batch]: less, the more the policy dislikes the action."""
    logs = (q_values / temperature).log_softmax(dim=1).gather(1, actions[:, None])[:, 0]
    return scale * (temperature * logs).clamp(min=floor)


def soft_choice(q_values: Tensor, temperature: float) -> tuple[Tensor, Tensor]:
    """The policy's probabilities [batch, action], and what its entropy is worth [batch]."""
    logs = (q_values / temperature).log_softmax(dim=1)
    probs = logs.exp()
    return probs, -temperature * (probs * logs).sum(dim=1)
