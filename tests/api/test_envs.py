"""make_env, make_vec_env, the Gymnasium ID, and the kinds of observation."""

import subprocess
import sys
from contextlib import closing
from pathlib import Path

import gymnasium
import numpy as np
import pytest
import torch
import yaml

import retro_dqn
from retro_dqn import UserError
from retro_dqn.networks.scaler import InputScaler
from retro_dqn.records.spaces import pack, unpack
from retro_dqn.setup.parts.agents import build_agent
from tests.envs.test_game import EXACT, THROW
from tests.support import (
    AT_START,
    BOSS_ADDRESS,
    GAME,
    QUICK,
    begin_episode,
    config_with,
    game_copy,
    observe,
    state_with_boss_health,
)
from tests.survival.runs import RUN

pytestmark = pytest.mark.usefixtures("brief_scoring")
BOTH = {"env.observation": "pixels+variables"}


@pytest.mark.parametrize("settings", [{}, BOTH])
def test_the_vector_env_plays_as_gymnasiums_own_of_single_envs(settings):
    settings = settings | {"env.max_steps": 12}
    game = game_copy(Path("g"), {"Weak.state": state_with_boss_health(5)})
    options = {"settings": settings, "state": ["Fight", "Weak"]}
    ours = retro_dqn.make_vec_env(game, 3, **options)
    theirs = gymnasium.vector.SyncVectorEnv([lambda: retro_dqn.make_env(game, **options)] * 3)
    assert isinstance(ours, gymnasium.vector.VectorEnv)
    assert ours.observation_space == theirs.observation_space
    np.testing.assert_equal(ours.reset(seed=3), theirs.reset(seed=3))
    wins = 0
    for step in range(45):
        stepped = ours.step([THROW, THROW, step % 8])
        np.testing.assert_equal(stepped, theirs.step([THROW, THROW, step % 8]))
        wins += sum(stepped[4].get("is_success", ()))
    assert wins > 0
    with pytest.raises(ValueError, match="0 to 7"):
        ours.step([0, 8, 0])
    ours.close(), theirs.close()


def test_an_episode_starts_from_any_state_of_the_folder_or_a_snapshot():
    game = game_copy(Path("g"), {"Weak.state": state_with_boss_health(50)})
    with retro_dqn.make_env(game, settings={"env.sticky": 0}) as env:
        assert env.reset(options={"state": "weak"})[1]["boss"] == 50
        assert env.reset()[1] == AT_START
        hurt = next(info for *_, info in (env.step(THROW) for _ in range(99)) if info != AT_START)
        here = {"state": env.snapshot()}
        first, second = (env.reset(seed=seed, options=here) for seed in (1, 2))
        np.testing.assert_equal(first, second)
        assert first[1] == hurt and env.step(1)[1] == 0
        for options, words in (
            ({"state": "Weka"}, "Did you mean 'Weak'"),
            ({"state": 3}, "no state or snapshot"),
            ({"stat": "Weak"}, "'stat' is not known"),
        ):
            with pytest.raises(UserError, match=words):
                env.reset(options=options)


def test_a_gymnasium_envs_own_options_reach_it():
    with retro_dqn.make_env(env="CartPole-v1") as env:
        assert env.reset(options={"low": 0.1, "high": 0.1})[0] == pytest.approx([0.1] * 4)


def test_the_id_works_in_either_order_of_imports():
    script = (
        "import {}, gymnasium\n"
        "print(gymnasium.make('{}:RetroDQN-v0').reset()[1], gymnasium.make_vec('RetroDQN-v0', 2))"
    )
    for names in (("retro_dqn", "retro_dqn.api"), ("gymnasium", "retro_dqn")):
        command = [sys.executable, "-c", script.format(*names)]
        done = subprocess.run(command, capture_output=True, text=True)
        assert "'boss': 320" in done.stdout and "GameVectorEnv" in done.stdout, done.stderr


def test_ram_is_observed_at_the_bytes_that_move_and_the_model_keeps_them():
    first = retro_dqn.train(steps=150, settings=QUICK | {"env.observation": "ram"}, run_dir=RUN)
    addresses = yaml.safe_load((RUN / "config.yaml").read_text())["env"]["ram_addresses"]
    assert first.updates > 0 and 20 < len(addresses) < 2048
    with retro_dqn.make_env(model=RUN) as env:
        frame = env.reset()[0][-len(addresses) :]
    low = addresses.index(BOSS_ADDRESS)
    assert frame[low] + 256 * frame[low + 1] == AT_START["boss"]
    assert retro_dqn.train(resume=RUN, steps=200).updates > first.updates


def test_ram_addresses_are_the_consoles_own_and_must_exist():
    settings = {"env.observation": "ram", "env.frame_stack": 1}
    lives = {"env.ram_addresses": [16712282, 16712283]}  # >u2, on a core that swaps bytes
    with retro_dqn.make_env("Airstriker-Genesis", settings=settings | lives) as env:
        observation, info = env.reset()
        assert observation.tolist() == [0, info["lives"]] == [0, 3]
    with retro_dqn.make_env("Pong-Atari2600", settings=settings) as env:
        assert env.observation_space.shape == (128,)
    with pytest.raises(UserError, match="0x5 is not in RAM"):
        retro_dqn.make_env(settings=settings | {"env.ram_addresses": [5]}).reset()


@pytest.mark.parametrize("seed", range(5))
def test_variables_survive_packing_and_reach_the_network(seed):
    rng = np.random.default_rng(seed)
    depth, channels, count, width = rng.integers(1, [5, 4, 30, 40])
    pixels = rng.integers(256, size=(2, depth * channels, 6, width), dtype=np.uint8)
    values = rng.normal(0, 1e4, (2, depth * count)).astype(np.float32)
    packed = pack(pixels, values, count)
    np.testing.assert_equal(unpack(packed, count, depth), {"pixels": pixels, "variables": values})
    inputs = InputScaler(packed.shape[1:], False, count)(torch.from_numpy(packed))
    assert np.array_equal(inputs[:, ::channels, 6:].flatten(2)[..., :count].flatten(1), values)


def test_an_agent_learns_what_only_a_variable_tells():
    settings = BOTH | {"env.variables": ["side"], "env.actions": ["LEFT", "RIGHT"], "seed": 0}
    settings |= {"env.workers": 1, "env.frame_stack": 1, "warmup_steps": 0, "agent.n_step": 1}
    settings |= {"agent.steps_per_update": 1, "agent.batch_size": 16, "replay.capacity_steps": 200}
    frames = [pack(np.zeros((1, 20, 20), np.uint8), [1000 + side], 1) for side in (0, 1)]
    agent = build_agent(config_with(settings), frames[0].shape, torch.device("cpu"))
    for side, action in np.random.default_rng(0).integers(2, size=(60, 2)):
        begin_episode(agent, frames[side])
        observe(agent, [action], [(side == action, True, False)], [frames[side]])
    agent.update(60)
    assert [agent.policy.act(unpack(frame, 1)) for frame in frames] == [0, 1]


@pytest.mark.parametrize("preset", ["cpu", "ppo"])
def test_pixels_with_variables_train_and_play(cli, preset):
    settings = QUICK | BOTH | {"env.variables": ["hero"], "ppo.rollout_steps": 64}
    settings |= {"agent.batch_size": 16}
    assert retro_dqn.train(GAME, config=preset, steps=150, settings=settings, run_dir=RUN).updates
    with retro_dqn.make_env(model=RUN, settings=EXACT) as env:
        observation = env.reset()[0]
        assert env.observation_space.contains(observation)
    assert observation["pixels"].shape == (8, 40, 56) and set(observation["variables"]) == {100}
    assert retro_dqn.load(RUN).act(observation) in range(8)
    assert cli("dataset", RUN, "--episodes", 1, "--out", "data").status == 0


@pytest.mark.parametrize(
    ("kind", "words"),
    [("variables", "2 numbers"), ("pixels+variables", "56x40 grey and variables")],
)
def test_check_says_what_is_seen(cli, kind, words):
    options = ("check", "--steps", 0, "--png", "seen.png", "--set", f"env.observation={kind}")
    assert words in cli(*options).out
    assert "Did you mean 'hero'" in cli(*options, "--set", "env.variables=[heor]").out


def test_gymnasiums_own_keywords_work_on_our_id(monkeypatch):
    name = "retro_dqn.api:RetroDQN-v0"
    with closing(gymnasium.make_vec(name, 2, game=GAME, max_episode_steps=3)) as envs:
        envs.reset(seed=0)
        assert [envs.step([0, 0])[3].all() for _ in range(3)] == [False, False, True]
    with pytest.raises(UserError, match="max_episode_steps"):
        gymnasium.make_vec(name, 2, game=GAME, max_episode_steps=0)
    with gymnasium.make(name, game=GAME, render_mode="rgb_array_list") as env:
        env.reset(seed=0)
        env.step(0)
        assert [screen.shape for screen in env.render()] == [(160, 240, 3)] * 2
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    with pytest.warns(UserWarning, match="HumanRendering"):
        env = gymnasium.make(name, game=GAME, render_mode="human")
    with env:
        env.reset(seed=0)
        assert env.get_wrapper_attr("screen_size") == (240, 160)
