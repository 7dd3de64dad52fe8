"""A greedy policy gets out of a loop, and is left alone otherwise."""

import random
from dataclasses import replace

import numpy as np
import pytest
import torch

import retro_dqn
from retro_dqn.agents.exploration import Explorer
from retro_dqn.agents.loops import LoopBreaker
from retro_dqn.runs.weights import load_weights, save_weights
from tests.support import QUICK
from tests.toys import X, Y, add, at_least, nes_rom, pressing, store, toy, when


def taken(frames, actions):
    breaker = LoopBreaker(4, random.Random(0))
    pairs = zip(frames, actions, strict=True)
    return np.array([breaker(np.full((1, 2, 2), frame), action) for frame, action in pairs])


@pytest.mark.parametrize("period", [1, 2, 30])
def test_a_cycle_is_broken_ever_more_firmly_although_a_clock_ticks(period):
    steps = np.arange(200)
    frames = steps % period + 100 * (steps // 15) * (period == 1)
    differs = taken(frames, steps % 2) != steps % 2
    assert not differs[:28].any() and differs[28:80].any() and differs[100:].mean() > 0.4


def test_play_that_changes_is_left_alone_but_for_a_long_hold():
    steps = np.arange(500)
    assert np.array_equal(taken(steps, steps // 80 % 4), steps // 80 % 4)
    assert np.flatnonzero(taken(steps, 0 * steps)).tolist() == [90, 181, 272, 363, 454]


def test_a_model_that_holds_a_button_which_needs_a_new_press_still_ends_its_game():
    released = when(0xF0, 0, store(Y, 1), mask=0x80)
    rom = nes_rom(released + pressing("A", when(Y, 1, add(X, 1), store(Y, 0))))
    game = toy(rom, {"x": X}, {"x": {"reward": 1}}, {"x": at_least(4)}, actions=["A", "NOOP"])
    settings = QUICK | {"network.value": "scalar", "network.dueling": False}
    run = retro_dqn.train(game, steps=2, seed=0, settings=settings)
    weights = load_weights(model := run.run_dir / "weights/last.safetensors")
    online = {**weights.online, "head.bias": torch.tensor([100.0, 0])}
    save_weights(model, replace(weights, online=online))

    whole = {"model": model, "settings": {"env.max_steps": 600}}
    assert retro_dqn.evaluate(episodes=2, seed=0, epsilon=0, **whole).returns == [4, 4]
    policy, ends = retro_dqn.load(model), [False]
    with retro_dqn.make_env(**whole) as env:
        observation = env.reset(seed=0)[0]
        while not any(ends):
            assert policy.decide(observation[None])[0] == [0]
            observation, _, *ends, info = env.step(policy.act(observation))
    assert info["x"] == 4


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
