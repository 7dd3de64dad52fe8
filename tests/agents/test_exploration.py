"""Exploration in an env that has stalled."""

import numpy as np

from retro_dqn.agents.exploration import Explorer


def test_in_training_only_an_env_that_has_stalled_explores_more():
    explorer, values, envs = Explorer(2, 1, 0, sees_stalls=True), np.eye(8)[[0, 0]], np.arange(2)
    actions = []
    for step in range(600):
        actions.append(explorer.choose(values, 0))
        explorer.note(envs, np.array([step % 10 == 0, False]), np.zeros(2))
    rewarded, stalled = np.transpose(actions) != 0
    assert not rewarded.any() and not stalled[:48].any() and 0.25 < stalled[100:].mean() < 0.45


def test_a_game_with_only_penalties_never_stalls():
    explorer = Explorer(1, 1, 0, sees_stalls=True)
    for step in range(300):
        explorer.note(np.arange(1), np.zeros(1, bool), np.array([-(step == 20)]))
        assert explorer.choose(np.eye(8)[:1], 0) == 0
