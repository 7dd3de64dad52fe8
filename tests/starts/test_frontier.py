"""Exploring from the shared archive where training stalls."""

import numpy as np
import pytest

import retro_dqn
from retro_dqn.agents.exploration import Explorer
from retro_dqn.envs.vector.vector_env import VectorEnv
from retro_dqn.setup.new_run import new_run
from retro_dqn.setup.request import Request
from retro_dqn.setup.resumed_run import resumed_run
from retro_dqn.starts.training_starts import TrainingStarts, has_a_frontier
from retro_dqn.training.progress import Progress
from retro_dqn.training.saver import restore
from tests.support import QUICK, layers_of, spec_of, write_files
from tests.survival.runs import RUN, flattened, saved_state, scalars
from tests.toys import CLOCK, TICK, X, Y, Z, add, at_least, nes_rom, pressing, store, toy, when

FRONTIER = {"env.player": {"x": {"address": X}, "y": {"address": Z}}, "env.frontier_tries": 16}
FRONTIER |= {"env.rewind_share": 0.5, "env.workers": 2}
BY_SCRIPT = """local last
function pay()
  local gain = data.x - (last or data.x)
  last = data.x
  return gain - 0.01
end"""


def training_envs(spec):
    starts = TrainingStarts(spec, 0)
    envs = VectorEnv(spec, spec.env.workers, with_variables=True, chooser=starts)
    envs.start(0)
    return envs, starts


def test_stalled_envs_search_on_from_the_places_they_reached_and_find_a_far_reward():
    """Random play drifts towards the wall on the left."""
    walk = pressing("RIGHT", add(X, 2)) + when(X, 0, pressing("LEFT", add(X, -2)), holds=False)
    rom = nes_rom(walk + when(X, 240, store(Y, 1)))
    actions = ["RIGHT", "LEFT", "LEFT+A", "LEFT+RIGHT+A", "RIGHT+B", "LEFT+B"]
    game = toy(rom, {"y": Y}, {"y": {"reward": 1}}, {"y": at_least(1)}, actions=actions)
    settings = FRONTIER | {"env.no_progress_steps": None, "env.workers": 8}
    rng, found = np.random.default_rng(0), np.zeros(8)
    with training_envs(spec_of(game, settings))[0] as envs:
        for _ in range(1500):
            found += envs.step(range(8), rng.integers(6, size=8)).results["reward"]
            if found.any():
                break
    assert found[::2].sum() == 0 < found[1::2].sum()


def forked_road(time_reward=0, has_a_script=False):
    """X runs up to 48 by itself, and on to 250 only if A was down at 40."""
    runs = when(X, 48, add(X, 1), holds=False) + when(X, 48, when(Y, 1, add(X, 1)))
    road = when(X, 40, pressing("A", store(Y, 1))) + when(X, 250, runs, holds=False)
    rom = nes_rom(TICK + when(CLOCK, 0, road, mask=3))
    reward = {"variables": {"x": {"reward": 1}}, "time": {"reward": time_reward}}
    options = {"actions": ["NOOP", "A"], "config": {"env": {"sticky": 0}}}
    if has_a_script:
        reward, options["scenario"] = {"script": "lua:pay"}, {"scripts": ["s.lua"]}
    game = toy(rom, {"x": X}, reward, {"x": at_least(250)}, **options)
    return write_files(game, {"s.lua": BY_SCRIPT} if has_a_script else {})


@pytest.mark.parametrize("rules", [{}, {"time_reward": -0.01}, {"has_a_script": True}], ids=str)
def test_a_dead_end_is_left_from_before_its_rewards_and_the_way_past_is_repeated(rules):
    envs, _ = training_envs(spec_of(forked_road(**rules), FRONTIER))
    seen, rewards = [], []
    with envs:
        for step in range(900):
            steps = envs.step([1], [step > 70])  # it misses the turn the first time
            seen.append(envs.values[1, 0])
            rewards.append(steps.results["reward"][0])
    passes = np.count_nonzero(np.diff(np.greater(seen, 60).astype(int)) == 1)
    assert seen[70] == 48 and passes >= 4
    assert min(rewards) > -0.1 and max(rewards) <= 2  # going back earns and costs nothing


def test_an_env_goes_on_from_the_cells_of_another():
    """Env 0 keeps no snapshots of its own, and always misses the turn."""
    envs, starts = training_envs(spec_of(forked_road(), FRONTIER | {"env.no_progress_steps": 200}))
    furthest, logged = 0, []
    with envs:
        for step in range(900):
            steps = envs.step([0, 1], [0, step > 70])
            furthest = max(furthest, envs.values[0, 0])
            logged += [episode.raw_return for episode in steps.episodes.values()]
    assert furthest > 100 and 0 < max(logged) <= 48
    assert starts.metrics()["Frontier/highest_return"] > 100


def test_a_reward_for_staying_alive_is_no_stall():
    with training_envs(spec_of(forked_road(0.01), FRONTIER))[0] as envs:
        assert not any(envs.step([1], [0]).started for _ in range(300))


def test_a_try_begins_with_more_random_actions():
    explorer, values = Explorer(200, 1, 0), np.tile(np.eye(8)[0], (200, 1))
    for env in range(200):
        explorer.begin_episode(env, is_a_try=env < 100)
    is_random = np.array([explorer.choose(values, 0) for _ in range(40)]) != 0
    assert is_random[:32, :100].mean() == pytest.approx(0.3 * 7 / 8, abs=0.03)
    assert not is_random[32:].any() and not is_random[:, 100:].any()


@pytest.mark.usefixtures("brief_scoring")
def test_a_checkpoint_keeps_the_archive_and_its_cells_still_play():
    settings = QUICK | FRONTIER | {"env.max_steps": 150, "env.actions": ["NOOP"]}
    game = forked_road(has_a_script=True)
    retro_dqn.train(game, steps=500, seed=0, settings=settings, run_dir=RUN)
    with resumed_run(RUN, Request()) as run:
        restore(run, Progress(run.config.limits))
        cells = [*run.starts.frontier.archive]
        again = {name: part.tobytes() for name, part in run.starts.frontier.state_dict().items()}
    assert len(cells) == scalars("Frontier/cells")[-1] > 5 and any(cell.visits for cell in cells)
    assert again == dict(flattened(saved_state()["archive"]))
    with retro_dqn.make_env(model=RUN) as env:
        x = env.reset(options={"state": cells[2].midgame})[1]["x"]
        assert x // 24 == cells[2].place[0] and env.step(0)[1] == pytest.approx(0.96)


def test_the_frontier_finds_the_player_whatever_the_view():
    def started(settings):
        layers = layers_of(QUICK | {"env.view": "screen"} | settings)
        with new_run(Request("Airstriker-Genesis", layers=layers)) as run:
            return run.spec

    spec = started({"env.rewind_share": 0.5})
    assert spec.env.player.x.address == 0xFF0268 and spec.env.view == "screen"
    assert spec.frame_shape == started({}).frame_shape
    assert has_a_frontier(spec_of(forked_road(), FRONTIER | {"env.view": "screen"}))
