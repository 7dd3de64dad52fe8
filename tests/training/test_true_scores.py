"""A score is the model's own, the better weights are chosen, and a poor result is called so."""

import re
import shlex
from pathlib import Path

import pytest

import retro_dqn
from retro_dqn.records.scores import Score
from retro_dqn.records.steps import Episode
from retro_dqn.training.comparison import standing
from tests.models import always_choose
from tests.support import QUICK, UNMEASURED
from tests.toys import CLOCK, TICK, X, Y, add, at_least, nes_rom, pressing, store, toy, when

WALK = nes_rom(TICK + pressing("RIGHT", add(X, 1)) + pressing("LEFT", add(X, -1)), store(X, 100))
SMALL = {"env.workers": 2, "replay.capacity_steps": 2000, "network.hidden": [32]}


def wrapping_level():
    """Holding RIGHT for all of it goes 240 pixels, and has a raw return of -16."""
    reward = {"x": {"reward": 1, "penalty": 1}}
    variables, ends = {"x": X, "clock": CLOCK}, {"clock": at_least(250)}
    return toy(WALK, variables, reward, ends, actions=["LEFT", "RIGHT"])


def test_a_game_that_is_won_by_holding_one_button_is_won():
    """Its screen never changes, and letting go loses."""
    let_go = when(X, 0, when(0xF0, 0, store(Y, 1), mask=1), holds=False)
    rom = nes_rom(let_go + pressing("RIGHT", TICK, store(X, 1)))
    variables, far = {"held": (CLOCK, "<u2"), "fell": Y}, {"held": at_least(500)}
    rules = {"held": {"reward": 1}}, far | {"fell": at_least(1)}
    game = toy(rom, variables, *rules, actions=["NOOP", "RIGHT"], win={"variables": far})
    run = retro_dqn.train(game, steps=2, seed=0, settings=QUICK).run_dir
    always_choose(run, 1)

    whole = {"model": run, "settings": {"env.max_steps": 600}}
    assert retro_dqn.evaluate(episodes=2, seed=1, **whole).returns == [500, 500]
    policy, ends = retro_dqn.load(run), [False]
    with retro_dqn.make_env(**whole) as env:
        observation = env.reset(seed=0)[0]
        while not any(ends):
            observation, _, *ends, info = env.step(policy.act(observation))
    assert info["is_success"]


def test_a_counter_that_wraps_does_not_choose_the_weights_that_go_back(monkeypatch):
    monkeypatch.setattr("retro_dqn.training.evaluator._RANDOM_PLAY_STEPS", 1)
    game, settings = wrapping_level(), SMALL | {"evaluation.episodes": 2}
    first = retro_dqn.train(game, steps=2, seed=0, settings=settings).run_dir
    always_choose(first, 0)
    backward = retro_dqn.evaluate(first, episodes=2, seed=0)
    assert backward.mean_return > 0 > max(backward.corrected_returns)

    settings |= {"warmup_steps": 100, "agent.steps_per_update": 4, "agent.batch_size": 16}
    settings |= {"agent.epsilon": 0.5, "agent.learning_rate": 0.01}
    result = retro_dqn.train(init_from=first, steps=500, seed=0, settings=settings)
    best = result.best_evaluation
    assert best.mean_return < 0 and min(best.corrected_returns) > 200
    assert result.against_random_play == "better" and "without counters that wrapped" in str(best)


def test_a_search_goes_on_past_a_counter_that_wraps(cli):
    movie = retro_dqn.solve(wrapping_level(), steps=3000, seed=0).movie
    played = cli("play", movie, "--json").json
    assert played["mean_return"] + played["mean_correction"] > 200


def test_train_says_when_its_model_is_worse_than_random_play(cli):
    """A point is for a new press, and a network that sees one picture holds one action."""
    released = when(0xF0, 0, store(Y, 1), mask=0x40)
    rom = nes_rom(TICK + released + pressing("B", when(Y, 1, add(X, 1), store(Y, 0))))
    rules = {"points": {"reward": 1}}, {"clock": at_least(200)}
    game = toy(rom, {"points": X, "clock": CLOCK}, *rules, actions=["NOOP", "B"])
    settings = SMALL | UNMEASURED | {"evaluation.episodes": 4}
    small = [part for item in settings.items() for part in ("--set", "{}={}".format(*item))]
    result = cli("train", "--game", game, "--steps", 100, "--run-dir", "my run", *small, "--json")
    assert result.json["against_random_play"] == "worse"
    assert "is worse than random play. The run ended before its first update" in result.err
    advised = shlex.split(re.search(r"Train for longer: retro-dqn (.*)", result.err)[1])
    assert cli(*advised, "--steps", 110, "--json").json["steps"] == 110 and Path("my run").exists()


@pytest.mark.parametrize(
    ("ours", "theirs", "expected"),
    [
        ([1000, 3000], [200, 230, 180], "better"),  # although two games give a wide interval
        ([5, 9, 7, 8] * 8, [2, 6, 4, 3] * 8, "better"),
        ([1, 1, 1], [12, 16, 14], "worse"),
        ([3, 9, 5], [4, 7, 5], "unclear"),
        ([0, 0], [0, 0], "unclear"),
        ([26], [25], "unclear"),
    ],
)
def test_how_a_score_stands_against_a_baseline(ours, theirs, expected):
    scores = (Score([Episode(r, 1, "done", None) for r in each], {}) for each in (ours, theirs))
    assert standing(*scores) == expected
