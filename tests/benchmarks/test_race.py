"""The suite's rules, on scripted trainers."""

from pathlib import Path
from types import SimpleNamespace

import pytest

from benchmarks import race, racing, table
from benchmarks.common import spec_of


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


@pytest.mark.parametrize("name", table.TABLES)
def test_the_manuals_tables_are_those_of_the_saved_rows_and_of_one_machine(name):
    (machine,) = {run["hardware"] for run in table.TABLES[name].saved_results().values()}
    assert table.page_with(name, machine) == (table.DOCS / table.TABLES[name].page).read_text()


def test_rows_from_another_machine_leave_a_table(monkeypatch):
    monkeypatch.setattr(table, "RESULTS", Path())
    monkeypatch.setattr(table, "DOCS", Path())
    Path("results.md").write_text("Above\n<!-- suite -->\n<!-- /suite -->\nBelow\n")
    for seed, minutes, machine in ((1, 9, "slow"), (2, 1, "fast")):
        run = {"reached": True, "steps": 5_000, "minutes": minutes, "hardware": machine}
        table.publish(f"ninja-ours-{seed}", run)
    page = Path("results.md").read_text()
    assert "1.0 min" in page and "On fast." in page and "9.0 min" not in page
    assert page.startswith("Above") and page.endswith("Below\n")
