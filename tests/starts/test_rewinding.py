"""Going back after a lost life, and finding when that life was really lost."""

import random
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import retro_dqn
from retro_dqn.config.layers import file_layer, merge_layers
from retro_dqn.envs.games.game import Start
from retro_dqn.envs.start_chooser import StartChooser
from retro_dqn.envs.vector.vector_env import VectorEnv
from retro_dqn.replay.frame_replay import FrameReplay
from retro_dqn.runs.migrations import read_config
from retro_dqn.setup.request import Request
from retro_dqn.setup.resolve import resolve
from retro_dqn.setup.settings.rewards import describe_reward, settle_reward
from retro_dqn.starts.frontier import TRUE_START, Frontier, Point
from retro_dqn.starts.rewinding import Rewinder
from retro_dqn.starts.shares import assign_choosers
from tests.support import FIXTURES, GAME, HERO_HEALTH, QUICK, game_copy, layers_of, spec_of
from tests.toys import CLOCK, TICK, X, Y, Z, add, at_least, nes_rom, pressing, store, toy, when


def settled(game, settings=None):
    return settle_reward(*resolve(Request(str(game), layers=layers_of(settings))))


def stand_still(spec, steps, seed=0):
    """Env 1 rewinds, and env 0 does not. Yields each step with the variables after it."""
    choosers = [StartChooser(), Rewinder(0.5, spec.reward.delay_steps)]
    with VectorEnv(spec, 2, with_variables=True, choosers=choosers) as envs:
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
    with VectorEnv(spec, 1, choosers=[Rewinder(1, 0)]) as envs:
        first_clock = envs.start(0).first_frames[0, 0]
        for _ in range(400):
            steps, stack = envs.step([0], [0]), envs.observations[0].tolist()
            assert stacks.setdefault(stack[-3], stack) == stack  # by its clock
            rewinds += bool(steps.earlier_frames)
            assert envs.call(0, finishes_as_won) == (stack[-3] - first_clock >= 180)
    assert rewinds > 5


def finishes_as_won(env):
    return env.game.finish()


def test_replay_has_the_stack_that_a_rewind_began_with():
    replay, frames = (
        FrameReplay(100, 1, (1,), 3, 1, 0.9, 0),
        np.arange(9, dtype=np.float32)[:, None],
    )
    replay.begin_episode(0, frames[0])
    replay.begin_episode(0, frames[7], frames[5:7])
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
    def rewinding(spec, count, demo_share=0):
        (curriculum := StartChooser()).share = demo_share
        assigned = assign_choosers(spec, count, curriculum)
        return [env for env in range(count) if isinstance(assigned[env], Rewinder)]

    assert rewinding(spec := spec_of(), 8) == [1, 3, 5, 7]
    assert rewinding(spec, 8, demo_share=0.5) == [2, 6]
    assert rewinding(spec_of(settings={"env.rewind_share": 0.9}), 1) == []
    assert rewinding(spec_of("Pong-Atari2600"), 8) == []


def test_a_stalled_env_searches_on_from_the_places_it_reached_and_finds_a_far_reward():
    """Random play drifts towards the wall on the left."""
    walk = pressing("RIGHT", add(X, 2)) + when(X, 0, pressing("LEFT", add(X, -2)), holds=False)
    rom = nes_rom(walk + when(X, 240, store(Y, 1)))
    actions = {f"{n}": move for n, move in enumerate(["RIGHT"] * 4 + ["LEFT"] * 5)}
    game = toy(rom, {"y": Y}, {"y": {"reward": 1}}, {"y": at_least(1)}, actions=actions)
    spec = spec_of(
        game, {"env.view": "player", "env.player": {"x": {"address": X}, "y": {"address": Z}}}
    )
    rng, found = np.random.default_rng(0), np.zeros(2)
    with VectorEnv(spec, 2, choosers=[StartChooser(), Rewinder(0.5, 0)]) as envs:
        envs.start(0)
        for _ in range(4000):  # the median is about 900
            found += envs.step([0, 1], rng.integers(9)).results["reward"]
            if found.any():
                break
    assert found[0] == 0 < found[1]


def test_the_frontier_leaves_play_alone_while_rewards_come_and_gives_up_in_the_end():
    frontier, points, progress = Frontier(random.Random(0)), [], 0
    for step in range(5000):
        frontier.note(step % 100, Point(progress, Start(earned=step)))
        progress += step < 500 and step % 60 == 40
        points.append(point := frontier.after_step(progress))
        progress = point.progress if point else progress
    assert not any(points[:550]) and any(points[550:700])
    assert points.count(TRUE_START) == 1 and len(frontier._starts) <= 64


def forked_road(time_reward):
    """X runs up to 60 by itself, and on to 250 only if A was down at 40."""
    runs = when(X, 60, add(X, 1), holds=False) + when(X, 60, when(Y, 1, add(X, 1)))
    road = when(X, 40, pressing("A", store(Y, 1))) + when(X, 250, runs, holds=False)
    rom = nes_rom(TICK + when(CLOCK, 0, road, mask=3))
    reward = {"variables": {"x": {"reward": 1}}, "time": {"reward": time_reward}}
    game = toy(rom, {"x": X}, reward, {"x": at_least(250)}, actions=["NOOP", "A"])
    player = {"x": {"address": X}, "y": {"address": Z}}
    return spec_of(game, {"env.view": "player", "env.player": player, "env.sticky": 0})


@pytest.mark.parametrize("time_reward", [0, -0.01])
def test_a_dead_end_is_left_from_before_its_rewards_and_the_way_past_is_repeated(time_reward):
    seen = []
    spec = forked_road(time_reward)
    with VectorEnv(spec, 1, with_variables=True, choosers=[Rewinder(1, 0)]) as envs:
        envs.start(0)
        while len(seen) < 3000 and max(seen, default=0) < 240:
            envs.step([0], [len(seen) > 70])  # it misses the turn the first time
            seen.append(envs.values[0, 0])
    passes = np.count_nonzero(np.diff(np.greater(seen, 65).astype(int)) == 1)
    assert seen[70] == 60 and seen[-1] >= 240 and passes == 5


@pytest.mark.parametrize(("share", "still_logged"), [(0.5, {0}), (0, {0, 1, 2, 3})])
def test_an_env_that_was_stuck_joins_the_search_and_the_first_never_does(share, still_logged):
    spec = forked_road(0)
    spec = replace(spec, env=spec.env.but(rewind_share=share))
    with VectorEnv(spec, 4, choosers=assign_choosers(spec, 4, StartChooser())) as envs:
        envs.cut_after(60)
        envs.start(0)
        logged = [{*envs.step(range(4), 0).episodes} for _ in range(260)]
    assert set().union(*logged[:130]) >= {0, 2} and set().union(*logged[130:]) == still_logged


def test_a_reward_for_staying_alive_is_no_stall():
    with VectorEnv(forked_road(0.01), 1, choosers=[Rewinder(1, 0)]) as envs:
        envs.start(0)
        assert not any(envs.step([0], [0]).started for _ in range(300))


class AtTheBest(StartChooser):
    is_scored, best = False, Start()

    def start(self, env, seed):
        return Start(seed, chooser=AtTheBest())

    def after_step(self, env, reward, life_lost, has_ended):
        if env.earned > self.best.earned:
            self.best = Start(state=env.midgame(), earned=env.earned)
        return self.best if has_ended else None


def test_one_class_adds_a_kind_of_start():
    game = toy(nes_rom(TICK), {"clock": (CLOCK, "<u2")}, {"clock": {"reward": 1}})
    spec = spec_of(game, {"env.max_steps": 5, "env.idle_frames": 0})
    with VectorEnv(spec, 2, with_variables=True, choosers=[StartChooser(), AtTheBest()]) as envs:
        envs.start(0)
        scored = [row for _ in range(15) for row in envs.step([0, 1], 0).episodes]
        assert scored == [0] * 3 and np.diff(envs.values[:, 0]) == 15 * spec.env.frame_skip


def test_a_run_logs_only_episodes_that_were_played_whole():
    class Episodes(retro_dqn.Callback, list):
        def on_episode(self, progress, episode):
            self.append(episode)

    settings = QUICK | {"env.max_steps": 60, "env.rewind_share": 0.5}
    run = retro_dqn.train(steps=240, seed=0, settings=settings, callbacks=[told := Episodes()])
    retro_dqn.train(resume=run.run_dir, steps=480, callbacks=[told])
    assert [episode.steps for episode in told] == [60] * 4


@pytest.mark.parametrize("version", ["v1", "v2"])
def test_an_earlier_runs_config_learns_as_it_did(version):
    stored = read_config(FIXTURES / "formats" / version / "run/config.yaml")
    config = merge_layers([file_layer("cpu"), stored])
    assert config == merge_layers([stored])
    assert config.env.rewind_share == config.agent.random_shift == config.reward.delay_steps == 0
    assert config.env.view == "screen"
    assert config.agent.optimism == [(0, 0)] and config.agent.weight_averaging == 0
