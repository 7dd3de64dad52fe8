import random

import numpy as np
import pytest
import torch

from retro_dqn.losses.ppo import clipped_loss, generalised_advantages
from retro_dqn.records.spaces import ActionSpace
from retro_dqn.replay.rollout import Rollout


@pytest.mark.parametrize(("terminal", "last"), [(True, 2 - 1), (False, 2 + 0.5 * 8 - 1)])
def test_advantages_as_by_hand_stop_at_an_ending_and_count_what_a_limit_cut(terminal, last):
    rewards, values, next_values = np.array([[1.0, 2, 100], [4, 1, 0], [1, 8, 0]])
    ends, successors = np.array([False, terminal, True]), np.array([1, -1, -1])
    found = generalised_advantages(rewards, values, next_values, ends, successors, 0.5, 0.5)
    assert found.tolist() == [(1 + 0.5 * 1 - 4) + 0.25 * last, last, 100]


@pytest.mark.parametrize("seed", range(10))
def test_a_rollouts_advantages_equal_a_plain_sum_along_each_episode(seed):
    rng, rollout = random.Random(seed), Rollout(60, 3, (1,), 2, ActionSpace(["A"]))
    episodes = {worker: [] for worker in range(3)}
    steps = []  # each with its episode, and its place there
    while not rollout.is_full:
        worker = rng.randrange(3)
        value, reward, following, terminal = *(rng.random() for _ in "abc"), rng.random() < 0.15
        rollout.decided(worker, observation=np.array([[0, value]]), value=np.array([value]))
        rollout.add(*(np.array([part]) for part in (worker, reward, terminal, [following])))
        steps.append((episodes[worker], len(episodes[worker])))
        episodes[worker].append((reward + 0.9 * following * (not terminal) - value, terminal))
        if rng.random() < 0.15:
            episodes[worker] = []
            rollout.begin_episodes([worker])

    def by_loop(episode, start):
        total = 0
        for distance, (error, terminal) in enumerate(episode[start:]):
            total += (0.9 * 0.8) ** distance * error
            if terminal:
                break
        return total

    values, next_values = rollout.next_observations(np.arange(60)).T
    found = generalised_advantages(
        rollout["reward"], values, next_values, rollout["terminal"], rollout["successor"], 0.9, 0.8
    )
    assert found == pytest.approx([by_loop(*step) for step in steps], abs=1e-5)


def test_clipping_stops_only_the_changes_that_have_gone_far_enough():
    ratios = torch.tensor([1.5, 1.5, 0.5, 0.5], requires_grad=True)
    loss = clipped_loss(ratios, torch.tensor([1.0, -1, 1, -1]), 0.2)
    loss.backward()
    assert loss.item() == pytest.approx(-(1.2 - 1.5 + 0.5 - 0.8) / 4, abs=1e-6)
    assert ratios.grad.tolist() == [0, 0.25, -0.25, 0]
