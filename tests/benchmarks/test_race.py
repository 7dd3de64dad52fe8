"""The suite's rules, on scripted trainers."""

from pathlib import Path
from types import SimpleNamespace

import pytest

import retro_dqn
from benchmarks import race, racing
from benchmarks.common import spec_of
from benchmarks.suite_table import comparison


def test_only_a_hundred_fresh_episodes_reach_a_mark_and_scoring_takes_no_time(monkeypatch):
    clock, played = [0], []
    monkeypatch.setattr(race, "time", SimpleNamespace(monotonic=lambda: clock[0]))

    def winning(every):
        def play(episodes, seed):
            clock[0] += 1000
            played.append((episodes, seed))
            return [SimpleNamespace(raw_return=9, won=n % every == 0) for n in range(episodes)]

        return play

    ninja = race.Race(race.SUITE["ninja"])
    ninja.note(10_000, [3])
    ninja.check(10_000, winning(1))
    assert not played
    ninja.note(20_000, [9] * 10)
    ninja.check(20_000, winning(2))
    assert len(played) == 1 and not ninja.is_over
    clock[0] += 90
    ninja.check(30_000, winning(1))
    assert sum(count for count, _ in played[1:]) == 100 and len(dict(map(reversed, played))) == 4
    assert ninja.result.items() >= {"reached": True, "steps": 30_000, "minutes": 1.5}.items()


def test_a_trainer_that_notes_no_episode_gets_no_result():
    with pytest.raises(RuntimeError, match="never checked"):
        race.Race(race.SUITE["ninja"]).finish(10_000, lambda *_: [])


def test_boxing_is_played_with_the_scenario_that_reads_a_knockout(monkeypatch):
    def played(callback, config, spec, run_dir):
        assert spec.integration.scenario_path == spec_of("boxing", {}).integration.scenario_path
        raise InterruptedError(spec.integration.scenario_path)

    train = retro_dqn.train
    watch = type("Watch", (retro_dqn.Callback,), {"on_start": played})()
    quick = {"callbacks": [watch], "settings": {"env.workers": 1}}
    monkeypatch.setattr(retro_dqn, "train", lambda game, **given: train(game, **given | quick))
    with pytest.raises(InterruptedError) as stop:
        racing.run("boxing", 1)
    assert Path(stop.value.args[0]).parent.name == "knockout"


def test_the_mean_leaves_out_our_misses_and_calls_a_rivals_a_bound():
    runs = {
        "ninja": [(True, 1), (True, 2)],
        "tilt": [(True, 1), (False, 8)],
        "pong": [(False, 1), (False, 100)],
    }
    results = {
        f"{game}-{trainer}-1": {"reached": reached, "steps": cost, "minutes": cost}
        for game, pair in runs.items()
        for trainer, (reached, cost) in zip(("ours", "first"), pair, strict=True)
    }
    text = comparison(results, "first")
    assert "at least 4.0 times the steps" in text and "over 2 of the 7" in text
