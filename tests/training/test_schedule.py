"""When a run is scored, what that costs it, and what it keeps of the final games."""

import os
import shutil
import signal
from itertools import pairwise
from pathlib import Path

import pytest

import retro_dqn
from retro_dqn.errors import UserError
from retro_dqn.runs.evaluations import read_evaluations
from retro_dqn.runs.folder import RunFolder
from retro_dqn.runs.recording import read_recording
from retro_dqn.runs.stored_scores import read_scores
from retro_dqn.runs.weights import load_weights
from retro_dqn.training.callbacks import Display
from tests.survival.runs import RUN, same_weights, saved_state
from tests.toys import CLOCK, TICK, X, add, nes_rom, pressing, toy

CART = {"env": "CartPole-v1", "seed": 1}
TINY = {"env.backend": "serial", "evaluation.episodes": 2, "network.hidden": [8]}
UNTAUGHT = {"warmup_steps": 10**6, "env.workers": 2, "reward.clip": 1, "env.frame_skip": 1}
UNTAUGHT |= {"evaluation.episodes": 1, "replay.capacity_steps": 2000}


class Evaluations(retro_dqn.Callback, list):
    def on_evaluation(self, progress, score, is_best):
        self.append(progress.steps)


class Clock(Display):
    """A second passes for each step of the first env, and for each scored step."""

    now = 0

    def monotonic(self):
        return self.now

    def on_steps(self, progress, look):
        self.now += 1

    def on_scoring(self, purpose, games, steps):
        self.now += 1


def test_evaluations_come_at_growing_steps_and_change_no_training(monkeypatch):
    retro_dqn.train(**CART, steps=2400, settings=TINY, run_dir="plain")
    monkeypatch.setattr("retro_dqn.training.evaluator._FIRST_SHORT_AT_STEP", 400)
    settings, told = TINY | {"evaluation.every_steps": 2000}, Evaluations()
    retro_dqn.train(**CART, steps=2400, settings=settings, run_dir=RUN, callbacks=[told])
    assert told[0] == 400 and told[-2:] == [2000, 2400] and len(told) >= 5
    assert all(later >= 1.5 * earlier for earlier, later in pairwise(told[:-2]))
    assert [kept.step for kept in read_evaluations(RunFolder(RUN))] == told
    assert same_weights("plain", RUN)


def test_minutes_count_training_alone_and_its_last_weights_are_scored(monkeypatch):
    monkeypatch.setattr("retro_dqn.training.progress.time", clock := Clock())
    settings, told = TINY | {"evaluation.every_steps": 200}, Evaluations()
    result = retro_dqn.train(**CART, minutes=1, settings=settings, callbacks=[clock, told])
    assert (result.stopped_by, result.seconds) == ("minutes", 60) and clock.now > 100
    assert told == [200, 400, result.steps] and result.steps == 59 * 8 + 4


def test_fresh_games_that_outlast_their_time_give_way_to_the_score_that_chose(monkeypatch, cli):
    monkeypatch.setattr("retro_dqn.training.evaluator._SECONDS_TO_FINISH", 0)
    sets = ("--set", "evaluation.every_steps=40", "--set", "env.backend=serial")
    result = cli("train", "--env", "CartPole-v1", "--steps", 80, *sets, "--run-dir", RUN, "--json")
    chosen = load_weights(RUN / "weights/best.safetensors")
    assert result.json["best_evaluation"]["returns"] == chosen.score.returns
    assert not result.json["is_scored_afresh"] and "Fresh games were cut short" in result.err
    assert not read_scores(RunFolder(RUN)).is_fresh
    assert read_recording(RunFolder(RUN), chosen.steps).score == chosen.score


def test_ctrl_c_skips_the_final_scoring_and_loses_nothing():
    class Impatient(Display):
        def on_scoring(self, purpose, games, steps):
            os.kill(os.getpid(), signal.SIGINT)

    whole = retro_dqn.train(**CART, steps=80, settings=TINY, run_dir="whole")
    with pytest.raises(KeyboardInterrupt) as interrupt:
        retro_dqn.train(**CART, steps=80, settings=TINY, run_dir=RUN, callbacks=[Impatient()])
    assert interrupt.value.result.best_evaluation is None and same_weights("whole", RUN)
    assert saved_state()["progress"]["steps"] == 80
    assert retro_dqn.train(resume=RUN).best_evaluation == whole.best_evaluation


def test_a_game_that_stalls_is_cut_short_and_called_so(cli):
    reward = {"variables": {"x": {"reward": 1}}, "time": {"reward": -0.5}}
    game = toy(nes_rom(pressing("RIGHT", add(X, 1))), {"x": X}, reward, actions=["LEFT"])
    sets = [part for item in UNTAUGHT.items() for part in ("--set", "{}={}".format(*item))]
    result = cli("train", "--game", game, "--steps", 2, *sets, "--json")
    for score in (result.json["best_evaluation"], result.json["random_play"]):
        assert (score["lengths"], score["endings"]) == ([1000], {"no_progress": 1})
    assert result.json["best_evaluation"]["returns"] == [-5000]
    assert "1 cut short in a stall" in result.err and "Scoring random play" in result.err


def test_a_game_with_no_end_is_cut_off_and_random_play_gets_as_long(monkeypatch):
    monkeypatch.setattr("retro_dqn.training.scoring._LONGEST_GAME_STEPS", 300)
    monkeypatch.setattr("retro_dqn.training.evaluator._RANDOM_GAME_STEPS", 100)
    game = toy(nes_rom(TICK), {"clock": (CLOCK, "<u2")}, {"clock": {"reward": 1}})
    settings = UNTAUGHT | {"env.max_steps": 10**9, "evaluation.step_budget": 10}
    result = retro_dqn.train(game, steps=2, settings=settings)
    assert result.best_evaluation.returns == result.random_play.returns == [300]
    assert "1 cut off at the cap of 300 steps" in str(result.best_evaluation)


def test_the_final_games_are_recorded_and_a_damaged_record_is_passed_over(quick_run, caplog):
    run = RunFolder(shutil.copytree(quick_run.run_dir, RUN))
    recording = read_recording(run, quick_run.best_step)
    assert quick_run.is_scored_afresh and recording.score == quick_run.best_evaluation
    assert [game.returns[-1] for game in recording.games] == recording.score.returns
    assert read_recording(run, quick_run.best_step + 1) is None
    content = Path(run.recording).read_bytes()
    run.recording.write_bytes(content.replace(b'\\"version\\":1', b'\\"version\\":9'))
    with pytest.raises(UserError, match="Upgrade"):
        read_recording(run, quick_run.best_step)
    for damaged in (content[:-9], content[:-1] + bytes([content[-1] ^ 1])):
        run.recording.write_bytes(damaged)
        assert read_recording(run, quick_run.best_step) is None
    assert caplog.text.count("is damaged") == 2
