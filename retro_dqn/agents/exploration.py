"""Epsilon-greedy exploration, whose random actions can last several steps.

One random step rarely crosses a room or holds a crouch. With lengths drawn in proportion to
1 / length squared, most stay short and a few go far (Dabney et al., 2021, "ez-greedy").
"""

import numpy as np

from retro_dqn.records.steps import SavedState

# A try at the frontier begins with this many steps of at least this epsilon.
_TRY_STEPS = 32
_TRY_EPSILON = 0.3


class Explorer:
    def __init__(self, envs: int, longest_steps: int, seed: int) -> None:
        self._rng = np.random.default_rng(seed)
        lengths = np.arange(1, longest_steps + 1)
        probs = lengths**-2.0 / (lengths**-2.0).sum()
        self._cumulative = np.cumsum(probs)[:-1]
        self._mean_length = float(probs @ lengths)
        self._action, self._steps_left, self._try_steps_left = np.zeros((3, envs), np.int64)

    def choose(self, q_values: np.ndarray, epsilon: float, first_env: int = 0) -> np.ndarray:
        """[env, action] to [env]. Epsilon is the share of all steps that are random."""
        envs, actions = q_values.shape
        rows = slice(first_env, first_env + envs)
        action, steps_left = self._action[rows], self._steps_left[rows]
        is_trying = self._try_steps_left[rows] > 0
        self._try_steps_left[rows] -= is_trying
        epsilons = np.where(is_trying, max(epsilon, _TRY_EPSILON), epsilon)
        start_probs = epsilons / (epsilons + (1 - epsilons) * self._mean_length)
        start, which, length = self._rng.random((3, envs))
        starts = (steps_left == 0) & (start < start_probs)
        if starts.any():
            action[starts] = which[starts] * actions
            steps_left[starts] = 1 + np.searchsorted(self._cumulative, length[starts])
        at_random = steps_left > 0
        steps_left -= at_random
        return np.where(at_random, action, q_values.argmax(axis=1))

    def begin_episode(self, env: int, is_a_try: bool = False) -> None:
        self._steps_left[env] = 0
        self._try_steps_left[env] = _TRY_STEPS if is_a_try else 0

    def state_dict(self) -> SavedState:
        return {"random": self._rng.bit_generator.state}

    def load_state_dict(self, state: SavedState) -> None:
        self._rng.bit_generator.state = state["random"]
