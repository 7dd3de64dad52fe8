"""Learning from demonstrations."""

import shutil
from pathlib import Path

import gymnasium
import numpy as np
import pytest

import retro_dqn
from retro_dqn.config.hooks import checked_hooks
from retro_dqn.envs.games.game import Start
from retro_dqn.envs.games.midgame import StartCell
from retro_dqn.envs.route import Route, RouteFollower, without_loops
from retro_dqn.envs.vector.vector_env import VectorEnv
from retro_dqn.records.steps import Episode
from retro_dqn.setup.new_run import new_run
from retro_dqn.setup.request import Request
from retro_dqn.starts.demos import Demo, load_demo
from retro_dqn.starts.training_starts import TrainingStarts
from tests.support import (
    FIXTURES,
    GAME,
    QUICK,
    QUICK_SETS,
    WEAK_BOSS,
    layers_of,
    spec_of,
    write_files,
)
from tests.survival.runs import RUN, episodes_of, saved_state
from tests.toys import X, Y, Z, add, at_least, nes_rom, pressing, store, toy, when

COLUMN_ADDRESS = 0x02000090


def movie_of(spec, actions):
    with VectorEnv(spec, 1) as envs:
        envs.reset({0: Start(0, records=True)})
        for action in actions:
            envs.step([0], [action])
        Path("played.bk2").write_bytes(envs.movie(0).content)
    return "played.bk2"


def test_a_demo_holds_what_the_agent_would_have_seen(solved):
    demo = load_demo(spec_of(solved.movie.parent), solved.movie, None, snapshot_bytes=4 << 20)
    assert demo.returns[-1] == WEAK_BOSS and len(demo.steps) == solved.length + 1
    assert 5 < len(demo.cells) <= 11
    with retro_dqn.make_env(
        solved.movie.parent, settings={"env.sticky": 0, "env.idle_frames": 0}
    ) as env:
        env.reset()
        for steps in demo.steps[1:30]:
            assert np.array_equal(env.step(steps.actions[0])[0][-2:], steps.frames[0])
        taken = max(demo.cells)
        info = env.reset(options={"state": demo.cells[taken].midgame})[1]
    assert info["boss"] == pytest.approx(WEAK_BOSS - demo.returns[taken], abs=10)


def test_starts_move_backward_from_each_reward_as_the_agent_succeeds():
    returns = [0] * 100 + [1] * 100 + [3]
    demo = Demo([], returns, {n: StartCell(midgame=n) for n in range(0, 200, 4)})
    assigned = TrainingStarts(spec_of(settings={"env.workers": 8}), 0, [demo], 0.5)
    assert (assigned.demo_envs, assigned.rewinding_envs) == ({1, 3, 5, 7}, {2, 6})
    curriculum = assigned.curriculum

    def starts(count, earned):
        for seed in range(count):
            yield curriculum.start(1, seed).state
            curriculum.on_episode(1, Episode(earned, 1, "step_cap", None))

    assert set(starts(200, 0)) == {*range(72, 100, 4), *range(176, 200, 4)}
    assert {start for start in starts(400, 1) if start < 100} == set(range(0, 100, 4))
    assert {start for start in starts(200, 0) if start >= 100} <= set(range(176, 200, 4))
    assert curriculum.start(1, 0).max_steps < 300


@pytest.mark.parametrize("preset", ["cpu", "ppo"])
@pytest.mark.usefixtures("brief_scoring")
def test_a_run_scores_true_starts_alone_and_resumes_with_its_demos(solved, preset):
    movies = [shutil.copy(solved.movie, name) for name in ("a.bk2", "b.bk2")]
    settings = QUICK | {"ppo.rollout_steps": 64, "agent.batch_size": 16, "ppo.epochs": 1}
    settings |= {"replay.prioritised": preset == "cpu", "demo.start_share": 0.5}
    first = retro_dqn.train(
        solved.movie.parent,
        config=preset,
        steps=320,
        seed=1,
        demo=movies,
        settings=settings,
        run_dir=RUN,
    )
    assert first.updates > 0 and len(episodes_of()) == first.episodes == 160 // 40
    success = saved_state()["curriculum"]["success"]
    for movie in movies:
        Path(movie).unlink()
    assert retro_dqn.train(resume=RUN, steps=322).steps == 322
    assert saved_state()["curriculum"]["success"] == success and any(success)


@pytest.mark.usefixtures("brief_scoring")
def test_buttons_that_match_no_action_are_counted(solved, cli):
    options = ("--demo", solved.movie, "--steps", 2, *QUICK_SETS)
    said = cli("train", *options, "--set", "env.actions=[LEFT, RIGHT, UP]").out
    assert "taken as the nearest" in said and "come near no action" in said
    refused = cli("train", *options, "--game", "Airstriker-Genesis", "--run-dir", RUN)
    assert "another ROM" in refused.err and not RUN.exists()


@pytest.fixture(scope="module")
def far_goal(tmp_path_factory):
    """A movie of a level with a reward only at its end, 130 steps to the right."""
    folder = tmp_path_factory.mktemp("far") / "Far"
    arrived = {"measurement": "absolute", "op": "equal", "reference": 30}
    files = {
        "rom.gba": (FIXTURES / "arcade/arcade2.gba").read_bytes(),
        "data.json": {"info": {"column": {"address": COLUMN_ADDRESS, "type": "|u1"}}},
        "scenario.json": {
            "reward": {"variables": {"column": arrived | {"reward": 1}}},
            "done": {"variables": {"column": arrived}},
        },
        "retro-dqn.yaml": {
            "actions": ["NOOP", "LEFT", "UP", "DOWN", "RIGHT"],
            "starts": {"Level": "wait 10, START 4, wait 4, A 4, wait 4"},
            "config": {"env": {"frame_skip": 2, "max_steps": 160, "idle_frames": 0}},
        },
    }
    game, only_right = write_files(folder, files), {"env.actions": ["RIGHT"]}
    return retro_dqn.solve(game, stop_at=1, settings=only_right, out=game / "right.bk2").movie


@pytest.mark.parametrize("use", [None, "batch_share", "route_bonus"])
def test_a_demos_steps_or_its_route_teach_what_exploration_does_not_find(far_goal, use):
    settings = {f"demo.{key}": 0 for key in {"start_share", "batch_share", "route_bonus"} - {use}}
    settings |= {"warmup_steps": 300, "env.workers": 4, "env.view": "screen"}
    settings |= {"agent.epsilon": [[300, 1], [1500, 0.05]], "agent.longest_random_steps": 1}
    settings |= {"agent.steps_per_update": 16, "agent.batch_size": 32, "evaluation.episodes": 2}
    settings |= {"agent.target_sync_updates": 10, "agent.discount": 0.9}
    run = retro_dqn.train(far_goal.parent, steps=3500, seed=0, demo=[far_goal], settings=settings)
    assert run.best_evaluation.mean_return == (use is not None)


@pytest.mark.parametrize("share", [0, 0.5])
def test_a_demos_curriculum_alone_teaches_what_exploration_does_not_find(share):
    """The one reward takes four buttons in turn, for 4 steps each, and any other loses."""
    buttons = ["A", "UP", "B", "DOWN"]
    moves = [
        when(Z, 4 * n, pressing(button, add(X, 1), store(Y, 0))) for n, button in enumerate(buttons)
    ]
    wrong = b"".join(pressing(button, store(Y, 1)) for button in buttons)
    stretch = bytes([0xA5, X, 0x29, 12, 0x85, Z])  # Z = X & 12
    goal = {"measurement": "absolute", **at_least(16)}
    rules = {"x": goal | {"reward": 1}}, {"x": goal, "lost": at_least(1)}
    config = {"env": {"frame_skip": 1, "sticky": 0, "idle_frames": 0}}
    rom, variables = nes_rom(b"".join([wrong, *moves, stretch])), {"x": X, "lost": Y, "stretch": Z}
    game = toy(rom, variables, *rules, actions=buttons, config=config)
    movie = movie_of(spec_of(game), np.repeat(range(4), 4))
    settings = {"demo.start_share": share, "demo.batch_share": 0, "demo.route_bonus": 0}
    settings |= {"env.observation": "variables", "env.variables": ["stretch"], "env.frame_stack": 1}
    settings |= {"warmup_steps": 400, "agent.epsilon": 0.2, "agent.longest_random_steps": 1}
    settings |= {"network.hidden": [32], "network.value": "scalar", "agent.steps_per_update": 8}
    settings |= {"agent.n_step": 1, "agent.target_sync_updates": 5, "agent.learning_rate": 0.005}
    settings |= {"env.workers": 8, "reward.clip": 1, "evaluation.episodes": 2}
    run = retro_dqn.train(game, steps=4000, seed=0, demo=movie, settings=settings)
    assert run.best_evaluation.mean_return == bool(share)


def test_a_route_drops_loops_and_rewards_only_progress():
    wandering = np.array([[0], [10], [20], [11], [1], [12], [22], [32], [42], [52], [62], [72]])
    waypoints = without_loops(wandering, np.array([10]))
    assert waypoints.ravel().tolist() == [0, 12, 22, 32, 42, 52, 62, 72]
    route = Route([0], np.array([10]), [0, 100], [waypoints, waypoints[::-1]], 0.25)
    follower = RouteFollower(route, np.array([0]), 0)

    def bonuses(*positions, earned=0):
        return [follower.bonus(np.array([position]), earned) for position in positions]

    assert bonuses(12, 12, 0, 12) == [0.25, 0, -0.25, 0.25]
    assert bonuses(200, 72, 32, 62, 72) == [0, 0, 0.5, 0.75, 0.25]  # off it, too far on, and along
    assert bonuses(72, 62, earned=100) == [0, 0.25]  # the way back, after a reward
    assert bonuses(52, earned=99) == [0.25]  # which a later cost does not undo


def mostly_standing_still(moves):
    """On our own game, whose eight actions have no NOOP."""
    spec = spec_of(settings={"env.actions": ["NOOP", "RIGHT"], "env.sticky": 0})
    return movie_of(spec, [0] * 20 + [1] * moves + [0] * 10)


@pytest.mark.parametrize("wrappers", [(), (gymnasium.wrappers.OrderEnforcing,)])
def test_standing_still_is_not_taught_as_attacking(cli, wrappers):
    movie = mostly_standing_still(moves=6)
    layers, hooks = layers_of(QUICK | {"demos": [movie, movie]}), checked_hooks(wrappers=wrappers)
    with new_run(Request(GAME, layers=layers, hooks=hooks)) as run:
        taught = run.agent.demo_replay.sample(200).actions
        assert {run.spec.action_names[action] for action in taught} == {"RIGHT"}
        assert run.agent.demo_replay.priorities.values.count_nonzero() == 12
    counts = cli("play", movie, "--json").json["action_counts"]
    assert {name: count for name, count in counts.items() if count} == {"RIGHT": 6}


@pytest.mark.usefixtures("brief_scoring")
def test_a_demo_with_no_action_in_it_does_not_stop_training():
    movie = mostly_standing_still(moves=0)
    assert retro_dqn.train(GAME, steps=150, demo=movie, settings=QUICK).updates
