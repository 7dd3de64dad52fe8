"""The suite's rules, on scripted trainers."""

from pathlib import Path
from types import SimpleNamespace

import pytest

from benchmarks import race, racing
from benchmarks.common import spec_of
from benchmarks.suite_table import comparison, suite_table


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
    ninja.check(4_999, winning(1))
    assert not played
    ninja.check(5_008, winning(2))
    ninja.check(9_999, winning(1))
    assert len(played) == 1 and not ninja.is_over
    clock[0] += 90
    ninja.check(10_000, winning(1))
    assert sum(count for count, _ in played[1:]) == 100 and len(dict(map(reversed, played))) == 5
    assert ninja.result.items() >= {"reached": True, "steps": 10_000, "minutes": 1.5}.items()


@pytest.mark.parametrize(("score", "episodes"), [(17, 16), (18, 100)])
def test_the_last_weights_play_a_hundred_episodes_unless_they_clearly_miss(score, episodes):
    played = []

    def play(count, seed):
        played.append(count)
        return [SimpleNamespace(raw_return=score)] * count

    assert race.Race(race.SUITE["pong"]).finish(1, play)["reached"] == (score == 18)
    assert sum(played) == episodes


def test_a_level_is_won_by_its_return():
    level = race.SUITE["level"]
    assert [level.score(SimpleNamespace(raw_return=n, won=None)) for n in (254, 255)] == [0, 1]


def test_boxing_is_played_with_the_scenario_that_reads_a_knockout(monkeypatch):
    def stop(run, *_):
        raise InterruptedError(run.spec.integration.scenario_path)

    monkeypatch.setattr(racing, "train_run", stop)
    for experiments in ("folder_gaps", "player_view"):  # which take seconds on the Atari
        monkeypatch.setattr(f"retro_dqn.setup.games.{experiments}.found_once", lambda *_: None)
    monkeypatch.setattr("retro_dqn.setup.settings.rewards._RANDOM_STEPS", 10)
    with pytest.raises(InterruptedError) as stop:
        racing.run("boxing", 1)
    (ours,), peers = stop.value.args, spec_of("boxing", {}).integration.scenario_path
    assert ours == peers and Path(ours).parent.name == "knockout"


def test_the_mean_leaves_out_our_misses_and_calls_a_rivals_a_bound():
    runs = {
        "ninja": [(True, 1), (True, 2)],
        "tilt": [(True, 1), (False, 8)],
        "pong": [(False, 1), (False, 100)],
    }
    results = {
        f"{game}-{trainer}-1": {"reached": reached, "steps": cost, "minutes": cost}
        for game, pair in runs.items()
        for trainer, (reached, cost) in zip(("ours", "sb3-ppo"), pair, strict=True)
    }
    text = comparison(results, "sb3-ppo")
    assert "at least 4.0 times the steps" in text and "over 2 of the 9" in text


def test_a_row_from_another_machine_is_marked_and_stays_out_of_the_means():
    def run(cost, hardware):
        costs = {"steps": 1000 * cost, "minutes": cost, "hardware": hardware}
        return costs | {"reached": True, "mean_return": 9, "win_rate": None}

    rows = {"ours-1": run(9, "slow"), "ours-2": run(1, "fast"), "sb3-ppo-1": run(2, "fast")}
    text = suite_table({f"ninja-{name}": row for name, row in rows.items()})
    assert "9.0 min** (9.0), `screen` view †<br>**1,000 steps, 1.0 min** (9.0), " in text
    assert "On fast." in text and "† is on slow," in text and "2.0 times the minutes" in text
