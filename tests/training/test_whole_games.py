"""A score of `eval` is of a whole game. Only a run cuts an episode that is stuck."""

import pytest

import retro_dqn
from retro_dqn.agents.players import simple_player
from retro_dqn.envs.vector.vector_env import VectorEnv
from retro_dqn.runs.migrations import weights_header
from retro_dqn.training.evaluation import Games, play_episodes
from tests.support import spec_of
from tests.toys import (
    CLOCK,
    TICK,
    X,
    Y,
    add,
    add_wide,
    at_least,
    nes_rom,
    pressing,
    store,
    toy,
    when,
)

FRAMES = {"env.frame_skip": 1, "env.idle_frames": 0}
UNTAUGHT = {"warmup_steps": 10**6, "evaluation.episodes": 1, "replay.capacity_steps": 2000}
UNTAUGHT |= {"reward.clip": 1}


class Told(retro_dqn.Callback, list):
    def on_episode(self, progress, episode):
        self.append(episode)


def late_reward(clock_pages, **options):
    """Its one reward, and its end, come after this many times 256 frames."""
    rom = nes_rom(TICK + when(CLOCK + 1, clock_pages, add(X, 1)))
    return toy(rom, {"x": X}, {"x": {"reward": 7}}, {"x": at_least(1)}, **options)


def wall(reward):
    return toy(nes_rom(pressing("RIGHT", add(X, 1))), {"x": X}, reward, actions=["LEFT"])


def test_a_long_wait_ends_no_scored_game():
    game = late_reward(5, win={"variables": {"x": at_least(1)}})
    score = retro_dqn.evaluate(game=game, policy="hold:NOOP", episodes=1, settings=FRAMES)
    assert (score.returns, score.win_rate) == ([7], 1) and score.episodes[0].steps > 1200
    with retro_dqn.make_env(game, settings=FRAMES) as env:
        env.reset(seed=0)
        while not env.episode:
            env.step(0)
    assert env.episode.ending == "won"


@pytest.mark.parametrize(("options", "steps"), [({}, 1008), ({"epsilon": 0.001}, 1300)])
def test_a_game_that_only_repeats_is_scored_as_at_its_cap(options, steps):
    game = wall({"variables": {"x": {"reward": 1}}, "time": {"reward": -0.5}})
    settings = FRAMES | {"env.max_steps": 1300}
    score = retro_dqn.evaluate(
        game=game, policy="hold:LEFT", episodes=1, settings=settings, **options
    )
    assert score.returns == [-650] and score.episodes[0].steps == pytest.approx(steps, abs=16)
    assert "the cap of 1,300 steps" in str(score) and score.as_json()["max_steps"] == 1300


def test_training_cuts_what_is_stuck_whatever_time_costs():
    game = wall({"variables": {"x": {"reward": 1}}, "time": {"reward": -0.01}})
    settings = (
        FRAMES | UNTAUGHT | {"env.workers": 2, "env.no_progress_steps": 50, "env.max_steps": 200}
    )
    result = retro_dqn.train(game, steps=300, settings=settings, callbacks=[told := Told()])
    assert len(told) > 3 and {episode.ending for episode in told} == {"no_progress"}
    assert result.best_evaluation.endings == {"step_cap": 1}


def test_a_demonstration_lifts_the_limit_above_its_longest_stall(caplog):
    caplog.set_level("INFO")
    game = late_reward(1, actions=["A"])
    movie = retro_dqn.solve(game, stop_at=7, seed=0, settings={"env.frame_skip": 32}).movie
    settings = FRAMES | UNTAUGHT | {"env.workers": 1, "env.no_progress_steps": 60}
    retro_dqn.train(game, steps=2, demo=movie, settings=settings)
    assert "env.no_progress_steps rises to 49" in caplog.text


def test_a_stop_leaves_only_the_whole_games_before_the_first_unfinished():
    spec = spec_of("CryptWarden-GbAdvance", {"env.view": "screen"})
    player = simple_player("random", spec.env)
    with VectorEnv(spec, 3) as envs:
        whole = play_episodes(envs, player, Games(0, 6)).score.episodes
        counts = []
        for steps in (30, 200, 330):
            is_over = iter([False] * steps + [True]).__next__
            score = play_episodes(envs, player, Games(0, 6), (), is_over).score
            counts.append(len(score.episodes))
            assert score.episodes == whole[: counts[-1]]
    assert counts[0] == 0 < counts[1] < counts[2]


def test_a_stored_score_of_cut_games_is_no_score_to_beat():
    def stored(ending, **cap):
        return weights_header({"score": {"episodes": [{"ending": ending}], **cap}}, "")["score"]

    assert stored("done") and stored("no_progress", max_steps=50)
    assert not stored("time_limit") and not stored("no_progress")


def test_the_number_of_evaluation_episodes_is_the_same_with_any_workers():
    def scores(workers):
        settings = UNTAUGHT | {"env.workers": workers, "evaluation.episodes": 30}
        settings |= {"env.backend": "serial", "evaluation.step_budget": 100}
        result = retro_dqn.train(env="CartPole-v1", steps=128, seed=0, settings=settings)
        return result.best_evaluation.returns, result.random_play.returns

    assert scores(2) == scores(64) and 4 < len(scores(2)[1]) < 30


@pytest.mark.parametrize(("epsilon", "stopped_by"), [(0, "steps"), (1, "stop_at")])
def test_stop_at_is_met_by_the_model_and_not_by_exploring(epsilon, stopped_by):
    """Pressing both buttons in turn is rewarded, which only random actions do."""
    both = pressing("A", store(Y, 1)) + pressing("B", when(Y, 1, add_wide(X, 1), store(Y, 0)))
    game = toy(nes_rom(both), {"x": (X, "<u2")}, {"x": {"reward": 1}}, actions=["A", "B"])
    settings = FRAMES | UNTAUGHT | {"env.workers": 8, "env.max_steps": 6, "env.sticky": 0}
    settings |= {"agent.epsilon": 1, "evaluation.epsilon": epsilon, "evaluation.episodes": 8}
    result = retro_dqn.train(game, steps=800, stop_at=0.5, seed=0, settings=settings)
    assert result.stopped_by == stopped_by and result.mean_return > 0.5
    assert (result.best_evaluation.mean_return >= 0.5) == (stopped_by == "stop_at")
    assert retro_dqn.train(resume=result.run_dir).steps == result.steps
