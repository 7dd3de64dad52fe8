"""Gymnasium's environments, Atari, and a game's variables as what the agent sees."""

import sys
from pathlib import Path

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces

import retro_dqn
from retro_dqn.algorithms.algorithm import default_workers
from retro_dqn.envs.env import Env
from retro_dqn.envs.games.game import Start
from retro_dqn.system.opencv import cv2
from tests.support import (
    AT_START,
    QUICK,
    QUICK_SETS,
    config_with,
    finish,
    game_copy,
    spec_of,
    start,
)
from tests.survival.runs import RUN, episodes_of, scalars

BREAKOUT = "ALE/Breakout-v5"
OWN_MODULE = """
import gymnasium, pathlib
pathlib.Path("imported").touch()
gymnasium.register("Mine-v0", "gymnasium.envs.classic_control:CartPoleEnv", max_episode_steps=9)
"""


@pytest.fixture
def register(monkeypatch):
    """An environment that exists in this process alone, whose reward is the sum of its action."""

    def make(observation_space, action_space):
        class Echo(gymnasium.Env):
            def __init__(self):
                self.observation_space, self.action_space = observation_space, action_space

            def reset(self, seed=None, options=None):
                return observation_space.sample(), {}

            def step(self, action):
                assert action_space.contains(action)
                return observation_space.sample(), np.sum(action), True, False, {"is_success": 1}

        spec = gymnasium.envs.registration.EnvSpec("Echo-v0", Echo)
        monkeypatch.setitem(gymnasium.registry, spec.id, spec)
        return spec.id

    return make


@pytest.mark.parametrize("preset", ["cpu", "ppo"])
def test_cartpole_is_learned_and_the_model_plays_gymnasiums_own(preset):
    settings = {"evaluation.episodes": 8, "env.workers": 16, "env.backend": "serial"}
    result = retro_dqn.train(
        env="CartPole-v1", config=preset, steps=9000, seed=0, settings=settings
    )
    assert result.best_evaluation.mean_return > 100 > 2 * result.random_play.mean_return
    policy, env = retro_dqn.load(result.run_dir), gymnasium.make("CartPole-v1")
    observation = env.reset(seed=0)[0]
    for _ in range(50):
        observation, _, has_fallen, *_ = env.step(policy.act(observation))
        assert not has_fallen


def test_pendulum_trains_resumes_and_plays_with_continuous_actions(cli):
    assert "Give --config ppo" in cli("train", "--env", "Pendulum-v1").err
    options = ("--env", "Pendulum-v1", "--config", "ppo", "--set", "ppo.rollout_steps=128")
    options += ("--set", "env.workers=2", "--set", "evaluation.episodes=1", "--run-dir", RUN)
    first = cli("train", *options, "--steps", 400, "--json").json
    assert [(row["length"], row["ending"]) for row in episodes_of()] == [("200", "step_cap")] * 2
    assert first["mean_return"] < -400  # raw, where clipped it could not pass -200
    assert (
        cli("train", "--resume", RUN, "--steps", 600, "--json").json["updates"] > first["updates"]
    )
    assert "env_id" in cli("train", "--resume", RUN, "--env", "MountainCarContinuous-v0").err
    report = cli("play", RUN, "--video", "a.mp4", "--set", "env.max_steps=5", "--json").json
    assert (report["game"], report["action_counts"]) == ("Pendulum-v1", {})
    assert Path("a.mp4").stat().st_size and "--bk2" in cli("play", RUN, "--bk2", "movies").err
    with retro_dqn.make_env(model=RUN) as env:
        assert env.action_space == gymnasium.make("Pendulum-v1").action_space
        assert env.action_space.contains(retro_dqn.load(RUN).act(env.reset()[0]))
    more = retro_dqn.train(init_from=RUN, steps=300, settings={"env.workers": 1})
    assert more.updates > 0 and more.best_evaluation.mean_return < 0


@pytest.mark.parametrize(
    ("seen", "taken", "shape", "last_reward"),
    [
        (spaces.Discrete(5), spaces.Discrete(3, start=-4), (5,), -2),
        (spaces.Box(0, 255, (96, 96, 3), np.uint8), spaces.MultiDiscrete([2, 3]), (4, 48, 48), 3),
        (spaces.Box(0, 255, (40, 50), np.uint8), spaces.MultiBinary(3), (4, 40, 50), 3),
        (spaces.Dict(a=spaces.Box(0, 9, (7, 3), np.uint8), b=spaces.Discrete(2)), None, (23,), 1),
    ],
)
def test_every_kind_of_space_is_taken(register, seen, taken, shape, last_reward):
    with retro_dqn.make_env(env=register(seen, taken or spaces.Discrete(2))) as env:
        assert env.reset()[0].shape == shape
        assert env.step(env.action_space.n - 1)[1:] == (
            last_reward,
            True,
            False,
            {"is_success": True},
        )


@pytest.mark.parametrize(
    ("seen", "taken", "words"),
    [
        (spaces.Discrete(2), spaces.MultiBinary(40), "up to 256 choices"),
        (spaces.Discrete(2), spaces.Box(-np.inf, np.inf, (1,)), "bounded Box"),
        (spaces.Sequence(spaces.Discrete(2)), spaces.Discrete(2), "fixed size"),
        (spaces.Discrete(10**6), spaces.Discrete(2), "limit of 65,536"),
        (spaces.Discrete(2), spaces.Discrete(2), "could not render"),
    ],
)
def test_what_an_environment_cannot_do_is_named(register, cli, seen, taken, words):
    result = cli("train", "--env", register(seen, taken), "--videos")
    assert result.status == 1 and words in result.err and not Path("runs").exists()


@pytest.mark.parametrize(
    ("options", "status", "words"),
    [
        (["--env", "CartPol-v1"], 1, "Did you mean 'CartPole-v1'"),
        (["--env", "nowhere:X-v0"], 1, "No module named 'nowhere'"),
        (["--env", "CartPole-v1", "--game", "X"], 2, "not both"),
        (["--env", "CartPole-v1", "--rom", "x.gba"], 1, "rom: cannot go with"),
        (["--env", "CartPole-v1", "--set", "env.observation=ram"], 1, "env.observation=ram"),
        (["--env", "CartPole-v1", "--set", "env.variables=[a]"], 1, "env.variables: cannot go"),
    ],
)
def test_bad_options_get_one_message(cli, options, status, words):
    result = cli("train", *options)
    assert result.status == status and words in result.err


@pytest.mark.parametrize(
    ("options", "threads"),
    [([], (4, 8)), (["--set", "agent.threads=1"], (1, 1)), (["--env", "CartPole-v1"], (1, 1))],
)
def test_only_pictures_get_many_threads(cli, monkeypatch, options, threads):
    monkeypatch.setattr("retro_dqn.setup.new_run.usable_cores", lambda: 16)
    cli("train", "--config", "ppo", "--steps", 1, *QUICK_SETS, *options, "--run-dir", RUN)
    config = config_with({}, RUN / "config.yaml")
    assert (config.agent.threads, config.ppo.threads) == threads


def test_an_environment_that_draws_makes_no_noise_without_a_display():
    result = finish(start("eval", "--env", "CartPole-v1", "--policy", "random", "--episodes", 2))
    assert (result.status, result.err) == (0, "")


def test_only_the_command_line_can_import_a_module(cli, monkeypatch, tmp_path):
    Path("own_envs.py").write_text(OWN_MODULE)
    monkeypatch.syspath_prepend(tmp_path)
    Path("theirs.yaml").write_text("env_id: own_envs:Mine-v0")
    assert "--env" in cli("train", "--config", "theirs.yaml").err and not Path("imported").exists()
    try:
        result = cli("eval", "--env", "own_envs:Mine-v0", "--policy", "random", "--json")
    finally:
        del gymnasium.registry["Mine-v0"], sys.modules["own_envs"]
    assert max(result.json["lengths"]) == 9


def test_atari_frames_are_the_pooled_screens_and_fire_starts_each_life():
    spec = spec_of(None, {"env.size": [84, 84], "env.whole_factors": False}, env_id=BREAKOUT)
    assert spec.reward.life_loss_ends_return and spec.env.workers == default_workers()
    assert (spec.env.idle_frames, spec.env.sticky, spec.reward.clip) == (30, 0.25, 1)
    env, steps = Env(spec), []
    env.reset(Start(0))
    while not (steps and steps[-1].episode):
        frame, step = env.step(spec.action_names.index("NOOP"), film=True)
        steps.append(step)
        if not step.episode:
            grey = cv2.cvtColor(np.maximum(*env.footage.screens[2:]), cv2.COLOR_RGB2GRAY)
            assert np.array_equal(
                frame[0], cv2.resize(grey, (84, 84), interpolation=cv2.INTER_AREA)
            )
    assert steps[-1].terminated and sum(step.life_lost for step in steps) == 5


def test_atari_logs_raw_rewards_and_learns_clipped_ones():
    env = Env(spec_of(None, env_id="ALE/SpaceInvaders-v5"))
    env.reset(Start(0))
    rewarded = [step for step in (env.step(1)[1] for _ in range(200)) if step.reward]
    assert min(step.reward for step in rewarded) >= 5 and {s.learning_reward for s in rewarded} == {
        1
    }


@pytest.mark.parametrize(
    ("env", "settings", "shape"),
    [
        (BREAKOUT, {}, (4, 42, 53)),
        (BREAKOUT, {"env.observation": "ram"}, (4 * 128,)),
        ("ALE/Breakout-ram-v5", {}, (4 * 128,)),
    ],
)
def test_atari_trains_on_pixels_and_on_ram(env, settings, shape):
    settings = QUICK | settings | {"env.workers": 1, "evaluation.episodes": 1, "warmup_steps": 20}
    result = retro_dqn.train(env=env, steps=50, settings=settings)
    assert result.updates > 0 and retro_dqn.load(result.run_dir).observation_shape == shape


@pytest.mark.usefixtures("brief_scoring")
def test_a_games_variables_can_be_what_is_seen(cli):
    settings = {"env.observation": "variables"}
    with retro_dqn.make_env(settings=settings) as env:
        assert env.reset()[0].tolist() == [AT_START["boss"], AT_START["hero"]] * 4
        for _ in range(100):
            observation, *_, info = env.step(0)
        assert observation[-2:].tolist() == [info["boss"], info["hero"]] != [*AT_START.values()]
    first = retro_dqn.train(steps=200, settings=QUICK | settings, run_dir=RUN)
    assert retro_dqn.train(resume=RUN, steps=300).updates > first.updates > 0
    assert cli("eval", RUN, "--episodes", 1, "--json").json["lengths"] == [40]


@pytest.mark.usefixtures("brief_scoring")
def test_only_curiosity_trains_with_no_reward_and_its_own_is_no_return(cli, tmp_path):
    scenario = {"done": {"variables": {"hero": {"op": "zero"}}}}
    game = ("--game", game_copy(tmp_path / "g", {"scenario.json": scenario}), *QUICK_SETS)
    assert "reward: is always 0" in cli("train", *game, "--config", "ppo").err
    options = ("--config", "curiosity", "--set", "ppo.rollout_steps=256", "--run-dir", RUN)
    assert cli("train", *game, *options, "--steps", 300, "--json").json["mean_return"] == 0
    assert set(scalars("Performance/episodic_return")) == {0}
    assert min(scalars("Learning/intrinsic_reward")) > 0
    assert cli("play", RUN, "--json").json["returns"] == [0]
