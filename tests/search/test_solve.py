"""`solve`, on the real emulator."""

import signal
from pathlib import Path

import av
import pytest

import retro_dqn
from retro_dqn.finder.rules import PLACES_SCRIPT, Rules
from retro_dqn.search.search import Search
from retro_dqn.setup.request import Request
from retro_dqn.tools import solving
from tests.playback.in_child import replay
from tests.support import (
    NO_AUTO,
    WEAK_BOSS,
    finish,
    game_copy,
    in_worker,
    spec_of,
    start,
    state_with_boss_health,
    write_files,
)
from tests.toys import X, Y, add, nes_rom, pressing, store, toy, when


def short_fight(files=None):
    return game_copy(
        Path("g").absolute(), {"Fight.state": state_with_boss_health(16)} | (files or {})
    )


def exact(spec):
    return spec.without_randomness(spec.integration.states[0])


def test_a_win_on_our_game_replays_in_stable_retro_itself(solved):
    assert (solved.won, solved.raw_return) == (True, WEAK_BOSS)
    total, frames = in_worker(replay, solved.movie, solved.movie.parent)
    assert (total, -(-frames // 4)) == (WEAK_BOSS, solved.length)


def test_the_command_films_its_win_and_keeps_what_follows(cli):
    game = short_fight()
    result = cli("solve", game, "--seed", 1, "--video", "a.mp4", "--save-state", "End", "--json")
    report = result.json
    assert (report["won"], report["return"]) == (True, 16) and "and no agent" in result.err
    assert report["length"] < report["steps_searched"] and report["hits_taken"] >= 0
    with av.open("a.mp4") as video:
        assert -(-len(list(video.decode(video=0))) // 4) == report["length"] + 45  # it runs on
    assert (
        cli("check", game, "--state", "End", "--steps", 0, *NO_AUTO, "--json").json["variables"][
            "boss"
        ]
        == 320  # START begins the next fight
    )
    assert cli("play", report["movie"], "--json").json["win_rate"] == 1
    assert "exists" in cli("solve", game, "--save-state", "End").err


def test_a_seed_and_steps_repeat_a_search_with_any_number_of_workers():
    def search(seed, workers):
        found = Search(exact(spec_of()), seed, workers=workers).run(lambda state: state.steps < 700)
        return found.best.actions, found.steps, found.cells

    assert search(1, 1) == search(1, 5) != search(2, 5)


def test_challenges_improve_on_the_first_win():
    game = short_fight({"Fight.state": state_with_boss_health(40)})
    first = retro_dqn.solve(game, seed=2)
    unhurt = retro_dqn.solve(game, seed=2, challenge="no-hit")
    quick = retro_dqn.solve(game, seed=2, challenge="Fastest", steps=first.steps_searched + 1500)
    assert unhurt.won and unhurt.hits_taken == 0 < first.hits_taken
    assert quick.won and quick.length < first.length


@pytest.mark.parametrize(
    ("game", "is_exact"), [("Boxing-Atari2600", True), ("Pong-Atari2600", False)]
)
def test_with_no_win_the_best_return_is_what_its_movie_scores(cli, game, is_exact):
    """Pong's paddle is no part of a state."""
    actions = "--set", "env.actions=[NOOP, UP, DOWN, RIGHT, RIGHT+BUTTON, BUTTON]"
    result = cli("solve", game, "--seed", 1, "--steps", 700, *actions, "--json")
    assert result.json["won"] is result.json["hits_taken"] is None
    assert cli("play", result.json["movie"], *actions, "--json").json["returns"] == [
        result.json["return"]
    ]
    if is_exact:
        assert result.json["return"] > 0 and "replays from the start" not in result.err


def test_a_game_that_snapshots_cannot_hold_is_searched_from_the_start(caplog, monkeypatch):
    caplog.set_level("INFO", "retro_dqn")
    monkeypatch.setattr("retro_dqn.search.search._FIRST_CHECK_STEPS", 300)
    script = "do local n = 0 function pay() n = n + 1 return n > 3 and n < 9 and 1 or 0 end end"
    scenario = {"reward": {"script": "lua:pay"}, "scripts": ["s.lua"]}
    game = short_fight({"scenario.json": scenario, "s.lua": script, "retro-dqn.yaml": None})
    found = Search(exact(spec_of(game)), 1).run(lambda state: state.steps < 900)
    assert found.best.raw_return == 5 and caplog.text.count("replays from the start") == 1
    assert "what the script s.lua remembers, since it defines a function inside" in caplog.text


def test_a_cost_for_time_does_not_keep_the_search_at_the_start():
    reward = {"time": {"reward": -1}, "variables": {"boss": {"penalty": -1}}}
    done = {"variables": {"boss": {"op": "zero"}, "hero": {"op": "zero"}}}
    found = retro_dqn.solve(
        short_fight({"scenario.json": {"reward": reward, "done": done}}), steps=3000, seed=1
    )
    assert found.won and found.raw_return < 0


LOSSES_WITH_NO_LIFE = {
    "Fight.state": state_with_boss_health(320),
    "scenario.json": {
        "reward": {"variables": {"boss": {"penalty": -1}}},
        "done": {"variables": {"hero": {"op": "less-than", "reference": 100}}},
    },
    "retro-dqn.yaml": "actions: [RIGHT, tap B]\nwin: {variables: {boss: {op: zero}}}",
}


@pytest.mark.parametrize(
    ("files", "steps", "words"),
    [
        (
            {"retro-dqn.yaml": "life: hero\nwin: {variables: {boss: {op: negative}}}"},
            1200,
            "moved on",
        ),
        (
            {"retro-dqn.yaml": "actions: [UP]\nwin: {variables: {boss: {op: zero}}}\nlife: hero"},
            60,
            "No reward ever",
        ),
        ({"Fight.state": state_with_boss_health(320)}, 300, "more --minutes"),
        (LOSSES_WITH_NO_LIFE, 600, "more --minutes"),
    ],
)
def test_with_no_win_found_it_says_how_far_it_came_and_why(cli, files, steps, words):
    result = cli("solve", short_fight(files), "--seed", 1, "--steps", steps, "--json")
    assert (result.status, result.json["won"]) == (0, False)
    assert words in result.err and "At its best: boss = " in result.err


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["Airstriker-Genesis", "--challenge", "fastest"], "has no 'win'"),
        (["--challenge", "nohit"], "Did you mean 'no-hit'"),
        (["--out", "a.zip"], "should end in .bk2"),
        (["--out", "/proc/nowhere/a.bk2"], "cannot be written"),
        (["--video", "a.avi"], ".mp4 or .gif"),
    ],
)
def test_bad_options_are_refused_before_the_search(cli, options, words):
    result = cli("solve", *options)
    assert result.status == 1 and words in result.err and "Searching" not in result.out


def test_ctrl_c_keeps_the_best_and_nothing_loads_torch():
    Path("torch.py").write_text("raise SystemExit('torch was imported')")
    process = start("solve", "Airstriker-Genesis", "--out", "a.bk2", "--json")
    assert "Searching" in process.stderr.readline()
    process.send_signal(signal.SIGINT)
    result = finish(process)
    assert result.status == 130 and result.json["length"] > 0 and Path("a.bk2").exists()


def stages(**settings):
    """Walking right wins a stage, and the next begins at once."""
    rom = nes_rom(pressing("RIGHT", add(X, 1)) + when(X, 60, store(X, 0), add(Y, 1)))
    passed = {"stage": {"measurement": "delta", "op": "positive"}}
    settings = {"actions": ["LEFT", "RIGHT"], "win": {"variables": passed}} | settings
    return toy(rom, {"x": X, "stage": Y}, {"x": {"reward": 1}}, passed, **settings)


def test_with_no_win_no_state_is_saved(cli):
    game = stages(actions=["LEFT"])
    result = cli("solve", game, "--steps", 50, "--save-state", "Stage2", "--json")
    assert (result.status, result.json["state"]) == (1, None) and "It leads to" not in result.err
    assert "No state was saved" in result.err and Path(result.json["movie"]).exists()
    undefined = cli("solve", stages(name="Open", win=None), "--save-state", "Stage2")
    assert undefined.status == 1 and "defines none" in undefined.err
    assert not [*Path().rglob("Stage2*")]


def test_a_state_that_took_the_name_during_the_search_is_kept():
    game = stages()

    def save_meanwhile(*_):
        write_files(game, {"Stage2.state": b"mine", "Stage2.png": b"my picture"})

    found = solving.solve(Request(str(game)), seed=0, save_as="Stage2", show=save_meanwhile)
    assert found.won and found.state.read_bytes() != b"mine"
    assert (game / "Stage2.state.~1~").read_bytes() == b"mine"
    assert (game / "Stage2.png.~1~").read_bytes() == b"my picture"


def test_the_finders_script_for_places_is_searched_from_snapshots(cli, monkeypatch):
    monkeypatch.setattr("retro_dqn.search.search._FIRST_CHECK_STEPS", 300)
    rom = nes_rom(pressing("RIGHT", add(X, 1)) + pressing("LEFT", add(X, -1)), store(X, 128))
    reward, scripts = {"script": "lua:new_place"}, {"scripts": [PLACES_SCRIPT]}
    game = toy(rom, {"x": X}, reward, scenario=scripts, actions=["LEFT", "RIGHT"])
    write_files(game, {PLACES_SCRIPT: Rules(None, places={"x": 16}).script})
    result = cli("solve", game, "--steps", 1500, "--seed", 0, "--json")
    assert result.json["return"] == 15 and "replays from the start" not in result.err


def test_a_config_chooses_the_game_of_solve_and_check(cli):
    Path("mine.yaml").write_text(f"game: {stages()}")
    assert cli("solve", "--config", "mine.yaml", "--json").json["game"] == "Toy"
    checked = cli("check", "--config", "mine.yaml", "--steps", 0, *NO_AUTO)
    assert f"Next: retro-dqn train --game {Path('Toy').absolute()}" in checked.out
