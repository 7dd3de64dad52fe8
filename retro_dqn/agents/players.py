"""Who plays an evaluation: a model's policy, or a simple one that needs no torch."""

import random
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from retro_dqn.config.schema import EnvConfig, EvaluationConfig
from retro_dqn.errors import UserError, suggestion
from retro_dqn.records.spaces import Action, ActionSpace

if TYPE_CHECKING:
    from retro_dqn.agents.policy import Policy


@dataclass(frozen=True)
class Player:
    # Observations [batch, ...] to the greedy actions, and the values [batch, action] behind them.
    decide: Callable[[Any], tuple[np.ndarray, np.ndarray]]
    epsilon: float
    value_kind: str = "Q-values"
    samples: bool = False
    holds_one_action: bool = False

    def repeats_itself(self, sticky: float) -> bool:
        """Whether the same game always gets the same buttons."""
        is_random = self.epsilon or self.samples
        return not is_random and (self.holds_one_action or not sticky)

    def choose(
        self, greedy: Action, values: np.ndarray, space: ActionSpace, rng: random.Random
    ) -> Action:
        """The action to take, given what `decide` made of one observation."""
        if rng.random() < self.epsilon:
            return space.sample(rng)
        if self.samples:
            return rng.choices(range(len(values)), values.tolist())[0]
        return greedy


def policy_player(policy: "Policy", config: EvaluationConfig) -> Player:
    samples = config.sample and policy.value_kind == "Probabilities"
    return Player(policy.decide, config.epsilon, policy.value_kind, samples)


def held_action(wanted: str, env: EnvConfig) -> int | None:
    """An action's number, from its name or from its buttons as a folder lists them."""

    def plain(text: str) -> str:
        return "".join(text.lower().split())

    names = env.action_space.choices
    buttons = list(env.actions.values()) if env.actions and names else []
    for labels in (names, buttons):
        for number, label in enumerate(labels):
            if plain(label) == plain(wanted):
                return number
    return None


def simple_player(policy: str, env: EnvConfig) -> Player:
    """From "random" or "hold:ACTION"."""
    kind, _, held = policy.partition(":")
    values = np.zeros(len(env.action_space.names), np.float32)
    if kind.lower() == "hold":
        if (action := held_action(held, env)) is None:
            fix = suggestion(held, env.action_space.choices)
            raise UserError(f"--policy: '{held}' is not an action. {fix}")
        values[action] = 1
    elif policy.lower() != "random":
        raise UserError(f"--policy: '{policy}' is not known. Write random or hold:ACTION.")

    def decide(batch: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return np.full(len(batch), values.argmax()), np.tile(values, (len(batch), 1))

    return Player(decide, 0.0 if values.any() else 1.0, holds_one_action=values.any().item())
