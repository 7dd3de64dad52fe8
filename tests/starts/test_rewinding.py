"""Going back after a lost life, and finding when that life was really lost."""

from pathlib import Path

import numpy as np
import pytest

import retro_dqn
from retro_dqn.envs.games.game import Start
from retro_dqn.envs.vector.start_chooser import StartChooser
from retro_dqn.envs.vector.vector_env import VectorEnv, _method
from retro_dqn.replay.frame_replay import FrameReplay
from retro_dqn.setup.request import Request
from retro_dqn.setup.resolve import resolve
from retro_dqn.setup.settings.rewards import describe_reward, settle_reward
from retro_dqn.starts.training_starts import TrainingStarts
from tests.support import GAME, HERO_HEALTH, QUICK, game_copy, layers_of, spec_of
from tests.toys import CLOCK, TICK, X, Y, add, at_least, nes_rom, pressing, store, toy, when

pytestmark = pytest.mark.usefixtures("brief_scoring")


class Rewinding(StartChooser):
    def __init__(self, env):
        self.env = env

    def start(self, env, seed):
        return Start(seed, is_logged=env != self.env, rewinds=env == self.env)


def settled(game, settings=None):
    return settle_reward(*resolve(Request(str(game), layers=layers_of(settings))))


def stand_still(spec, steps, seed=0):
    """Env 1 rewinds, and env 0 does not. Yields each step with the variables after it."""
    with VectorEnv(spec, 2, with_variables=True, chooser=Rewinding(1)) as envs:
        envs.start(seed)
        idle = spec.action_names.index("NOOP") if "NOOP" in spec.action_names else 1
        for _ in range(steps):
            yield envs.step([0, 1], [idle, idle]), envs.values.copy()


@pytest.mark.parametrize("backend", ["subprocess", "serial"])
def test_most_hits_are_taken_back_and_only_whole_episodes_are_scored(backend):
    spec = spec_of(settings={"env.backend": backend})
    hero, health, rewound, stood, told = spec.variable_names.index("hero"), HERO_HEALTH, 0, 0, []
    for steps, values in stand_still(spec, 700):
        told += steps.episodes.items()
        result = steps.results[1]
        if result["life_lost"] and 1 in steps.started:
            rewound += values[1, hero] >= health
            assert result["truncated"] or result["terminated"]
        stood += result["life_lost"] and 1 not in steps.started
        health = values[1, hero]
    assert rewound > 3 * stood > 0
    assert told and {(row, episode.ending) for row, episode in told} == {(0, "lost")}


@pytest.mark.parametrize("backend", ["subprocess", "serial"])
def test_a_rewind_keeps_the_frame_stack_the_pad_and_the_baseline_of_a_win(backend):
    """It plays on exactly as it did the first time."""
    rom = nes_rom(TICK + pressing("A", add(X, 1)) + when(CLOCK, 200, add(Y, -1)), store(Y, 5))
    win = {"variables": {"clock": at_least(180) | {"measurement": "delta"}}}
    rules = {"x": X, "clock": CLOCK, "life": Y}, {"x": {"reward": 1}}, {"clock": at_least(204)}
    game = toy(rom, *rules, life="life", actions=["turbo A"], win=win)
    settings = {"env.observation": "variables", "env.sticky": 0, "env.idle_frames": 0}
    spec = spec_of(game, settings | {"env.frame_skip": 3, "env.backend": backend})
    stacks, rewinds = {}, 0
    with VectorEnv(spec, 1, chooser=Rewinding(0)) as envs:
        first_clock = envs.start(0).first_frames[0, 0]
        for _ in range(400):
            steps, stack = envs.step([0], [0]), envs.observations[0].tolist()
            assert stacks.setdefault(stack[-3], stack) == stack  # by its clock
            rewinds += bool(steps.earlier_frames)
            assert envs.call(0, _method, "game.finish") == (stack[-3] - first_clock >= 180)
    assert rewinds > 5


def test_replay_has_the_stack_that_a_rewind_began_with():
    replay, frames = (
        FrameReplay(100, 1, (1,), 3, 1, 0.9, 0),
        np.arange(9, dtype=np.float32)[:, None],
    )
    replay.begin_episodes([0], [frames[0]])
    replay.begin_episodes([0], [frames[7]], {0: frames[5:7]})
    replay.add(np.array([0]), np.array([0]), np.ones(1), np.zeros(1), frames[8:])
    assert replay.sample(4).stacks.unique(dim=1).tolist() == [[[5, 6, 7]], [[6, 7, 8]]]


def test_a_seed_repeats_its_rewinds():
    def starts(seed):
        return [steps.started for steps, _ in stand_still(spec_of(), 200, seed)]

    assert starts(0) == starts(0) != starts(1)


def test_a_death_that_is_counted_late_is_measured_and_rewound_past():
    config, spec = settled("Airstriker-Genesis")
    delay = config.reward.life_loss_delay
    assert 16 <= delay <= 24 and f"{delay} steps earlier" in describe_reward(config, spec)
    lost = np.flatnonzero([steps.results["life_lost"][1] for steps, _ in stand_still(spec, 500)])
    assert len(lost) > 3 and np.diff(lost).min() > delay


def test_a_hit_that_is_counted_at_once_has_no_delay():
    reward = settled(GAME)[0].reward
    assert (reward.life_loss_delay, reward.life_loss_ends_return) == (0, True)


def test_a_hit_is_not_terminal_where_that_would_save_a_time_penalty():
    scenario = {"reward": {"variables": {"boss": {"penalty": -1}}, "time": {"reward": -0.01}}}
    game = game_copy(Path("Timed-GbAdvance"), {"scenario.json": scenario})
    assert settled(game)[0].reward.life_loss_ends_return is False
    assert settled(game, {"reward.life_loss_ends_return": True})[0].reward.ends_return


def test_which_envs_rewind():
    def rewinding(count, game=GAME, share=0.5):
        spec = spec_of(
            game, {"env.workers": count, "env.rewind_share": share, "env.view": "screen"}
        )
        return TrainingStarts(spec, 0).rewinding_envs

    assert rewinding(8) == {1, 3, 5, 7}
    assert rewinding(1, share=0.9) == rewinding(8, "Pong-Atari2600") == set()


def test_a_run_logs_only_episodes_that_were_played_whole():
    class Episodes(retro_dqn.Callback, list):
        def on_episode(self, progress, episode):
            self.append(episode)

    settings = QUICK | {"env.max_steps": 30, "env.rewind_share": 0.5}
    run = retro_dqn.train(steps=120, seed=0, settings=settings, callbacks=[told := Episodes()])
    retro_dqn.train(resume=run.run_dir, steps=240, callbacks=[told])
    assert [episode.steps for episode in told] == [30] * 4
