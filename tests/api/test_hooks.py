"""A user's own reward, network and wrappers."""

import linecache
import threading
from pathlib import Path

import gymnasium
import numpy as np
import psutil
import pytest
from torch import nn

import retro_dqn
from retro_dqn import UserError
from tests.support import AT_START, QUICK, QUICK_SETS, game_copy, workers_of
from tests.survival.runs import RUN, episodes_of, saved_state

HOOKS = """
import gymnasium
from torch import nn

def reward(before, after, raw):
    return raw / 8 + after["hero"] - before["hero"]

def network(shape):
    return nn.Sequential(nn.Conv2d(shape[0], 4, 4, 4), nn.Flatten())

class Halved(gymnasium.ObservationWrapper):
    def __init__(self, env):
        super().__init__(env)
        self.observation_space = gymnasium.spaces.Box(0, 255, (1, 20, 60), "uint8")

    def observation(self, frame):
        return frame[:, 20:]

wrappers = [Halved]
"""


def train(steps=200, settings=None, **options):
    settings = QUICK | (settings or {})
    return retro_dqn.train(steps=steps, seed=1, settings=settings, run_dir=RUN, **options)


def stored_rewards():
    replay = saved_state()["replay"]
    return replay["rewards"][replay["has_step"]].tolist()


@pytest.mark.usefixtures("brief_scoring")
def test_a_reward_hook_is_learned_from_as_it_stands_and_returns_stay_raw():
    calls = []

    def reward(before, after, raw):
        calls.append((before, after, raw))
        return 3 * raw + after["hero"] - before["hero"]

    result = train(400, {"env.max_steps": 100}, reward=reward)
    assert len(calls) == 400 and sum(before == AT_START for before, *_ in calls) >= 4
    assert all(raw == before["boss"] - after["boss"] for before, after, raw in calls)
    assert {24, -20} <= set(stored_rewards()) <= {0, 24, -20, 4, 30, 10}
    assert sum(float(row["return"]) for row in episodes_of()) == sum(raw for *_, raw in calls)
    assert retro_dqn.evaluate(result.run_dir, episodes=1).win_rate == 0
    with pytest.raises(UserError, match=r"your own reward.*reward=\.\.\."):
        retro_dqn.train(resume=RUN, steps=500)
    assert retro_dqn.train(init_from=RUN, steps=2, settings=QUICK).steps == 2


def test_a_reward_hook_can_pay_where_the_scenario_does_not():
    game = game_copy(
        Path("g"), {"scenario.json": {"done": {"variables": {"hero": {"op": "zero"}}}}}
    )
    assert train(20, game=game, reward=lambda *_: 0.5).random_play.mean_return == 0
    assert set(stored_rewards()) == {0.5}
    assert retro_dqn.evaluate(RUN, episodes=1).returns == [0]


class Awkward(nn.Module):
    """What users write: view, batch norm, a lazy layer, an unused one and tied weights."""

    def __init__(self, shape):
        super().__init__()
        self.conv, self.norm = nn.Conv2d(shape[0], 4, 4, 4), nn.BatchNorm2d(4)
        self.last, self.unused = nn.LazyLinear(8), nn.Linear(2, 2)
        self.tied = self.conv

    def forward(self, inputs):
        return self.last(self.norm(self.conv(inputs)).view(len(inputs), -1))


@pytest.mark.parametrize("preset", ["cpu", "curiosity"])
@pytest.mark.usefixtures("brief_scoring")
def test_a_network_hook_trains_resumes_and_is_needed_to_load(preset):
    settings = {"ppo.rollout_steps": 64, "agent.batch_size": 16, "ppo.epochs": 1}
    first = train(140, settings, network=Awkward, config=preset)
    assert retro_dqn.train(resume=RUN, steps=280, network=Awkward).updates > first.updates > 0
    with pytest.raises(UserError, match="your own network"):
        retro_dqn.load(RUN)
    with pytest.raises(UserError, match="other layers"):
        retro_dqn.load(RUN, network=lambda shape: nn.Flatten())
    policy = retro_dqn.load(RUN, network=Awkward)
    (norm,) = (m for m in policy.network.modules() if isinstance(m, nn.BatchNorm2d))
    tracked = norm.num_batches_tracked.item()
    assert policy.act(np.zeros(policy.observation_shape, np.uint8)) in range(8)
    assert norm.num_batches_tracked == tracked > 0


def test_a_network_hook_learns_cartpole():
    def network(shape):
        return nn.Sequential(nn.Linear(shape[0], 64), nn.Tanh())

    settings = {"evaluation.episodes": 4, "network.hidden": [64], "env.backend": "serial"}
    result = retro_dqn.train(
        env="CartPole-v1", steps=7000, seed=0, network=network, settings=settings
    )
    assert result.best_evaluation.mean_return > 2 * result.random_play.mean_return


class Twice(gymnasium.Wrapper):
    def step(self, action):
        first = self.env.step(action)
        observation, reward, *rest = self.env.step(action)
        return observation, reward + first[1] + 0.25, *rest


def test_wrappers_change_steps_rewards_and_endings_and_keep_the_pipeline():
    limit = lambda env: gymnasium.wrappers.TimeLimit(env, 15)  # noqa: E731

    class NoTorch(retro_dqn.Callback):
        def on_episode(self, progress, episode):
            for worker in workers_of():
                assert "libtorch" not in str(psutil.Process(worker.pid).memory_maps())

    result = train(90, wrappers=[Twice, limit], videos=True, callbacks=[NoTorch()])
    assert (result.frames, result.win_rate) == (90 * 8, 0) and set(stored_rewards()) >= {0.25, 1}
    assert {(row["length"], float(row["return"]) % 1) for row in episodes_of()} == {("15", 0)}
    assert "UP+B" in result.best_evaluation.action_counts and list(RUN.glob("videos/*.mp4"))
    with pytest.raises(UserError, match="your own wrappers"):
        retro_dqn.evaluate(RUN)


def test_wrappers_see_pixels_with_variables_and_any_gymnasium_env():
    def doubled(env):
        change = lambda seen: seen | {"variables": 2 * seen["variables"]}  # noqa: E731
        return gymnasium.wrappers.TransformObservation(env, change, env.observation_space)

    with retro_dqn.make_env(
        settings={"env.observation": "pixels+variables"}, wrappers=[doubled]
    ) as env:
        assert env.reset()[0]["variables"].tolist() == [640, 200] * 4
    with retro_dqn.make_env(env="CartPole-v1", wrappers=lambda e: Counted(e)) as env:
        assert (env.reset()[0].tolist(), env.step(0)[0].tolist()) == ([1, 0, 0], [0, 1, 0])


class Counted(gymnasium.ObservationWrapper):
    observation_space, count = gymnasium.spaces.Discrete(3), -1

    def observation(self, _):
        self.count += 1
        return self.count


@pytest.mark.usefixtures("brief_scoring")
def test_a_hooks_file_serves_every_command_and_no_model_loads_it(cli):
    Path("mine.py").write_bytes(b"\xef\xbb\xbf" + HOOKS.replace("\n", "\r\n").encode())
    hooks = ("--hooks", "mine.py")
    trained = cli("train", *hooks, "--steps", 150, *QUICK_SETS, "--run-dir", RUN)
    assert "retro-dqn play run --render --hooks mine.py" in trained.out
    for command in (("play", RUN), ("train", "--resume", RUN), ("train", "--init-from", RUN)):
        refused = cli(*command)
        assert refused.status == 1 and "network and wrappers" in refused.err
        assert "--hooks" in refused.err
    assert cli("train", "--resume", RUN, "--steps", 200, *hooks, "--json").json["steps"] == 200
    assert cli("play", RUN, *hooks, "--bk2", "movies", "--json").json["lengths"] == [40]
    assert cli("dataset", RUN, *hooks, "--episodes", 1, "--out", "data").status == 0
    checked = cli("check", *hooks, "--steps", 0).out
    assert "60x20 grey" in checked and "--hooks" in checked.splitlines()[1]


@pytest.mark.parametrize(
    ("source", "words"),
    [
        (
            "def reward(a, b, raw):\n  return a['lives']",
            ["KeyError", "line 2", "a['lives']", "saved"],
        ),
        ("def reward(a, b, raw): pass", ["gave None", "finite"]),
        ("reward = lambda a, b, raw: float('nan')", ["gave nan"]),
        ("def reward(raw): pass", ["takes 1 positional"]),
        ("def network(shape):\n  return shape[9]", ["IndexError", "line 2", "shape[9]"]),
        ("import torch\nnetwork = lambda shape: torch.nn.ReLU()", ["Flatten"]),
        ("import torch\nnetwork = torch.nn.ReLU()", ["is a module"]),
        ("wrappers = [lambda env: env.nothing]", ["AttributeError", "env.nothing"]),
        ("wrappers = [lambda env: None]", ["no gymnasium.Env"]),
        ("wrappers = [3]", ["mine.py: wrappers: should be a function"]),
        ("def reward(:", ["SyntaxError", "line 1"]),
        ("rewards = 1", ["defines none"]),
    ],
)
def test_a_bad_hook_gets_one_message_with_the_users_line(cli, source, words):
    Path("mine.py").write_text(source)
    result = cli("train", "--hooks", "mine.py", "--steps", 10, *QUICK_SETS)
    assert result.status == 1 and "retro_dqn/" not in result.err
    assert [word for word in words if word not in result.err] == []


def test_a_notebook_cells_wrapper_fails_with_its_own_line(monkeypatch):
    cell = (
        "class Late(gymnasium.RewardWrapper):\n"
        "    def reward(self, reward):\n"
        "        return 1 / (reward * 0)\n"
    )
    monkeypatch.setitem(linecache.cache, "<cell 1>", (1, None, cell.splitlines(True), "<cell 1>"))
    names = {"__name__": "__main__", "gymnasium": gymnasium}
    exec(compile(cell, "<cell 1>", "exec"), names)
    with pytest.raises(
        UserError, match=r"(?s)ZeroDivisionError.*line 3.*1 / \(reward \* 0\).*saved"
    ):
        train(wrappers=[names["Late"]])


def changed(space, change):
    return lambda env: gymnasium.wrappers.TransformObservation(env, change, space)


@pytest.mark.parametrize(
    ("wrapper", "words"),
    [
        (changed(None, lambda frame: frame[:, 1:]), "Make the two agree"),
        (changed(None, lambda frame: frame / 255), "gave float64"),
        (changed(gymnasium.spaces.Box(0, 1, (1, 40, 60)), lambda f: f / 255), "uint8 picture"),
        (
            lambda e: gymnasium.wrappers.TransformAction(e, int, gymnasium.spaces.Discrete(2)),
            "env.actions",
        ),
        (lambda env, lock=threading.Lock(): env, "cannot be sent"),  # noqa: B008
    ],
)
def test_a_wrapper_that_cannot_work_is_refused_before_training(wrapper, words):
    with pytest.raises(UserError, match=words):
        train(wrappers=[wrapper])
    assert not RUN.exists()


def test_a_channel_last_picture_from_a_wrapper_is_turned():
    space = gymnasium.spaces.Box(0, 255, (40, 60, 1), np.uint8)
    turned = changed(space, lambda frame: frame.transpose(1, 2, 0))
    with (
        retro_dqn.make_env(wrappers=[turned]) as env,
        retro_dqn.make_env(settings={"env.view": "screen"}) as plain,
    ):
        assert np.array_equal(env.reset(seed=1)[0], plain.reset(seed=1)[0])
