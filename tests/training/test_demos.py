"""Learning from demonstrations."""

import shutil
from pathlib import Path

import numpy as np
import pytest

import retro_dqn
from retro_dqn.envs.curriculum import Curriculum
from retro_dqn.envs.demos import Demo, load_demo
from retro_dqn.records.steps import Episode
from tests.support import QUICK, QUICK_SETS, WEAK_BOSS, spec_of
from tests.survival.runs import RUN, episodes_of, saved_state


def test_a_demo_holds_what_the_agent_would_have_seen(solved):
    demo = load_demo(spec_of(solved.movie.parent), solved.movie, None, snapshot_bytes=4 << 20)
    assert demo.returns[-1] == WEAK_BOSS and len(demo.steps) == solved.length + 1
    assert 5 < len(demo.snapshots) <= 11
    with retro_dqn.make_env(
        solved.movie.parent, settings={"env.sticky": 0, "env.idle_frames": 0}
    ) as env:
        env.reset()
        for steps in demo.steps[1:30]:
            assert np.array_equal(env.step(steps.actions[0])[0][-1], steps.frames[0, 0])
        taken = max(demo.snapshots)
        info = env.reset(options={"state": demo.snapshots[taken]})[1]
    assert info["boss"] == pytest.approx(WEAK_BOSS - demo.returns[taken], abs=10)


def test_starts_move_backward_from_each_payment_as_the_agent_succeeds():
    returns = [0] * 100 + [1] * 100 + [3]
    curriculum = Curriculum([Demo([], returns, {n: n for n in range(0, 200, 4)})], 0.5, 4)
    assert curriculum.envs == [1, 3]

    def starts(count, earned):
        for seed in range(count):
            yield curriculum.start(1, seed).state
            curriculum.note(1, Episode(earned, 1, "step_cap", None))

    assert set(starts(200, 0)) == {*range(72, 100, 4), *range(176, 200, 4)}
    assert {start for start in starts(400, 1) if start < 100} == set(range(0, 100, 4))
    assert {start for start in starts(200, 0) if start >= 100} <= set(range(176, 200, 4))
    assert curriculum.start(1, 0).max_steps < 300


@pytest.mark.parametrize("preset", ["cpu", "ppo"])
def test_a_run_scores_true_starts_alone_and_resumes_with_its_demos(solved, preset):
    movies = [shutil.copy(solved.movie, name) for name in ("a.bk2", "b.bk2")]
    settings = QUICK | {"ppo.rollout_steps": 64, "agent.batch_size": 16, "ppo.epochs": 1}
    settings |= {"replay.prioritised": preset == "cpu"}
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


def test_buttons_that_match_no_action_are_counted(solved, cli):
    options = ("--demo", solved.movie, "--steps", 2, *QUICK_SETS)
    assert (
        "taken as the nearest" in cli("train", *options, "--set", "env.actions=[LEFT, RIGHT]").out
    )
    refused = cli("train", *options, "--game", "Airstriker-Genesis", "--run-dir", RUN)
    assert "another ROM" in refused.err and not RUN.exists()
