"""Who plays an evaluation: a model's policy, or a simple one that needs no torch."""

import random
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from retro_dqn.agents.loops import LoopBreaker
from retro_dqn.config.schema import EvaluationConfig
from retro_dqn.errors import UserError, suggestion
from retro_dqn.records.spaces import Action, ActionSpace

if TYPE_CHECKING:
    from retro_dqn.agents.policy import Policy

# From an observation, its greedy action and its values, to the action that is taken.
Chooser = Callable[[Any, Action, np.ndarray], Action]


@dataclass(frozen=True)
class Player:
    # Observations [batch, ...] to the greedy actions, and the values [batch, action] behind them.
    decide: Callable[[Any], tuple[np.ndarray, np.ndarray]]
    epsilon: float
    value_kind: str = "Q-values"
    samples: bool = False
    holds_one_action: bool = False
    breaks_loops: bool = False

    def repeats_itself(self, sticky: float) -> bool:
        """Whether the same game always gets the same buttons."""
        is_random = self.epsilon or self.samples or self.breaks_loops
        return not is_random and (self.holds_one_action or not sticky)

    def chooser(self, space: ActionSpace, rng: random.Random) -> Chooser:
        """For one episode."""
        loops = LoopBreaker(len(space.names), rng)

        def choose(observation: Any, greedy: Action, values: np.ndarray) -> Action:
            if rng.random() < self.epsilon:
                return space.sample(rng)
            action = rng.choices(range(len(values)), values.tolist())[0] if self.samples else greedy
            return loops(observation, action) if self.breaks_loops else action

        return choose


def policy_player(policy: "Policy", config: EvaluationConfig) -> Player:
    samples = config.sample and policy.value_kind == "Probabilities"
    return Player(
        policy.decide, config.epsilon, policy.value_kind, samples, breaks_loops=policy.breaks_loops
    )


def simple_player(policy: str, space: ActionSpace) -> Player:
    """From "random" or "hold:ACTION"."""
    kind, _, held = policy.partition(":")
    action_names, values = space.choices, np.zeros(len(space.names), np.float32)
    if kind.lower() == "hold":
        names = [name.lower() for name in action_names]
        if held.lower() not in names:
            raise UserError(
                f"--policy: '{held}' is not an action. {suggestion(held, action_names)}"
            )
        values[names.index(held.lower())] = 1
    elif policy.lower() != "random":
        raise UserError(f"--policy: '{policy}' is not known. Write random or hold:ACTION.")

    def decide(batch: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return np.full(len(batch), values.argmax()), np.tile(values, (len(batch), 1))

    return Player(decide, 0.0 if values.any() else 1.0, holds_one_action=values.any().item())
