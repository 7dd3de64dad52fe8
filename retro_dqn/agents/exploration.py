"""Epsilon-greedy exploration, whose random actions can last several steps.

One random step rarely crosses a room or holds a crouch. With lengths drawn in proportion to
1 / length squared, most stay short and a few go far (Dabney et al., 2021, "ez-greedy").
An env that has long gone without a reward explores more, whatever the schedule says.
"""

import math

import numpy as np

from retro_dqn.records.steps import SavedState

# An env has stalled once it has waited this many times the mean wait for a reward.
_MEAN_WAITS, _LEAST_WAIT_STEPS = 3, 48
_STALLED_EPSILON = 0.4


class Explorer:
    def __init__(self, envs: int, longest_steps: int, seed: int, sees_stalls: bool = False) -> None:
        self._rng = np.random.default_rng(seed)
        lengths = np.arange(1, longest_steps + 1)
        probs = lengths**-2.0 / (lengths**-2.0).sum()
        self._cumulative = np.cumsum(probs)[:-1]
        self._mean_length = float(probs @ lengths)
        self._action, self._steps_left, self._waited = np.zeros((3, envs), np.int64)
        self._sees_stalls, self._steps, self._gains = sees_stalls, 0, 0
        self._has_costs = False

    def note(self, envs: np.ndarray, has_gained: np.ndarray, rewards: np.ndarray) -> None:
        self._has_costs |= bool((rewards < 0).any())
        self._waited[envs] = (self._waited[envs] + 1) * ~has_gained
        self._steps, self._gains = self._steps + len(envs), self._gains + int(has_gained.sum())

    def _has_stalled(self, rows: slice) -> np.ndarray:
        # A game that only ever costs has something to learn from, and no reward to wait for.
        before_any = math.inf if self._has_costs else 0
        usual = _MEAN_WAITS * self._steps / self._gains if self._gains else before_any
        return self._sees_stalls & (self._waited[rows] > max(usual, _LEAST_WAIT_STEPS))

    def choose(self, q_values: np.ndarray, epsilon: float, first_env: int = 0) -> np.ndarray:
        """[env, action] to [env]. Epsilon is the share of all steps that are random."""
        envs, actions = q_values.shape
        rows = slice(first_env, first_env + envs)
        action, steps_left = self._action[rows], self._steps_left[rows]
        epsilons = np.maximum(epsilon, _STALLED_EPSILON * self._has_stalled(rows))
        start_probs = epsilons / (epsilons + (1 - epsilons) * self._mean_length)
        start, which, length = self._rng.random((3, envs))
        starts = (steps_left == 0) & (start < start_probs)
        if starts.any():
            action[starts] = which[starts] * actions
            steps_left[starts] = 1 + np.searchsorted(self._cumulative, length[starts])
        at_random = steps_left > 0
        steps_left -= at_random
        return np.where(at_random, action, q_values.argmax(axis=1))

    def begin_episode(self, env: int, is_midgame: bool = False) -> None:
        """From a snapshot, the wait for a reward goes on."""
        self._steps_left[env] = 0
        self._waited[env] *= is_midgame

    def state_dict(self) -> SavedState:
        return {"random": self._rng.bit_generator.state, "waits": [self._steps, self._gains]}

    def load_state_dict(self, state: SavedState) -> None:
        self._rng.bit_generator.state = state["random"]
        self._steps, self._gains = state["waits"]
