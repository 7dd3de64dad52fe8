"""`new --play`, on the real emulator, with recordings that are made from input scripts."""

import random
from pathlib import Path

import numpy as np
import pytest
import yaml

import retro_dqn
from benchmarks.scripted_movies import write_movie
from retro_dqn.config.documents import read_json
from retro_dqn.experiments.control import Control, direction_axes
from retro_dqn.experiments.pool import TracerPool
from retro_dqn.finder.evidence.wins import _new_values, _stops
from retro_dqn.finder.proof import End
from retro_dqn.finder.replay import replay
from retro_dqn.finder.rules import Rule, Rules
from retro_dqn.finder.traces.recordings import usual_chords
from retro_dqn.integration.rom import read_rom
from retro_dqn.integration.state import read_state
from retro_dqn.setup.request import Request
from retro_dqn.tools.game_files import GameFiles
from retro_dqn.tools.new.bundled import bundled_rules
from retro_dqn.tools.new.movies import Movies, read_recordings
from tests.finder.test_rank import plays_of
from tests.support import BOSS_ADDRESS, FIXTURES, QUICK_SETS, WARDEN, WEAK_BOSS, game_copy

# Each begins at the title.
QUEST = "wait 20, START, wait 30, (RIGHT 52, RIGHT+A 12)*3, RIGHT 20, wait 60"
TWINS = "wait 20, START, wait 10, LEFT 20, (B)*12, wait 30, L 20, RIGHT 40, (B)*16, wait 50"


def shown(cli, rom, script, *options, **marks):
    movie = write_movie(Path("me.bk2"), read_rom(FIXTURES / rom), None, script, **marks)
    return cli("new", "g", "--rom", FIXTURES / rom, "--play", movie, *options, "--json")


def addresses(part):
    info, scenario = read_json(Path("g/data.json"))["info"], read_json(Path("g/scenario.json"))
    return {info[name]["address"] for name in scenario[part]["variables"]}


def test_a_fight_gives_its_boss_among_decoys(cli):
    """The boss has a copy, a bar and a tally, and there are a timer and ammunition."""
    script = "wait 10, RIGHT 120, (A 4, wait 4)*17, wait 60"
    found = shown(cli, "duel/duel2.gba", script, start=10, won=320).json
    assert (found["goal"], found["proven"]) == ("boss", True), found["doubts"]
    assert (found["count"]["address"], found["count"]["type"]) == (0x02030010, "<i4")
    assert found["player"]["address"] == 0x02000402
    assert found["actions"] == ["NOOP", "RIGHT", "tap A"]
    played = cli("play", "g/demo.bk2", "--json").json
    assert (played["returns"], played["win_rate"]) == ([72_000], 1)


def test_the_replay_of_a_recording_with_a_lost_life_is_of_its_last_attempt():
    rom, script = read_rom(FIXTURES / "duel/duel3.gba"), "wait 930, LEFT 120, (B 4, wait 4)*37"
    boss, player = (
        Rule({name: {"address": address, "type": type_}}, {name: {"op": "zero"}})
        for name, address, type_ in (("boss", 0x02012346, "<d2"), ("player", 0x03000801, "|d1"))
    )
    rules = Rules(Rule(boss.variables, {"boss": {"penalty": -1}}), [player], boss)
    (recording,) = read_recordings(rom, Movies([write_movie(Path("m.bk2"), rom, None, script)]))
    with TracerPool(rom, recording.state) as pool:
        played = pool.call(replay, rules, recording, Control(direction_axes(rom.console)))
    assert (played.trial.end, played.trial.earned) == (End.WON, 250)
    assert 880 < played.first_frame < 930 and len(played.episode.inputs) < 450


def test_two_enemies_both_earn_and_the_start_is_found_past_the_title(cli):
    found = shown(cli, "arcade/twins.gba", TWINS).json
    assert found["actions"] == ["NOOP", "LEFT", "RIGHT", "tap B"]  # L does nothing
    assert addresses("reward") == {0x2000060, 0x2000070}
    assert cli("play", "g/demo.bk2", "--json").json["returns"] == [28]


def test_several_recordings_of_a_level_give_progress_and_a_win_that_other_play_has_too(cli):
    """Of two more recordings, one is won too, and one is lost after a step back."""
    rom = read_rom(FIXTURES / "arcade/quest.gba")
    won = write_movie(Path("won.bk2"), rom, None, QUEST.replace("wait 30", "wait 90"))
    lost = write_movie(Path("lost.bk2"), rom, None, "wait 20, START, RIGHT 50, LEFT 30, RIGHT 99")
    more = "--play", won, "--play", lost
    found = shown(cli, "arcade/quest.gba", QUEST, *more, "--start", 0.6, "--won", 5).json
    assert (found["goal"], found["proven"]) == ("progress", True), found["doubts"]
    assert found["actions"] == ["NOOP", "LEFT", "RIGHT", "RIGHT+A"]
    assert found["progress"]["address"] == 0x2000080
    solved = retro_dqn.solve("g", seed=0, steps=20_000)
    assert solved.won and solved.raw_return > 190


def test_a_recording_that_ends_in_a_loss_gives_its_start_and_actions_and_no_win(cli):
    found = shown(
        cli, "arcade/quest.gba", "wait 20, START, wait 30, RIGHT 52, RIGHT+A 12, RIGHT 200"
    )
    assert found.json["goal"] == "progress" and found.json["actions"][:2] == ["NOOP", "RIGHT"]
    assert not Path("g/demo.bk2").exists()


def test_a_boss_of_another_state_is_found_in_a_movie_that_ends_with_the_blow(cli, solved):
    result = cli("new", "g", "--rom", WARDEN / "rom.gba", "--play", solved.movie, "--json")
    assert (result.json["goal"], result.json["proven"]) == ("boss", True), result.err
    assert addresses("reward") == {BOSS_ADDRESS}
    start, recorded = Path("g/Start.state"), solved.movie.with_name("Fight.state")
    assert read_state(start).data == read_state(recorded).data
    assert cli("play", "g/demo.bk2", "--json").json["returns"] == [WEAK_BOSS]


def test_a_clock_that_stops_at_a_death_is_no_win():
    """The bytes are the clock, and a flag. Idle play dies early, and the recording lives on."""
    idle = [[min(sample // 20, 3), 0] for sample in range(200)]
    recorded = [[sample // 20, sample > 180] for sample in range(200)]
    *others, recording = plays_of(idle, recorded).traces
    assert _new_values(recording, 100, others).offsets.tolist() == [1]


def test_a_busy_byte_is_a_sign_where_it_comes_to_rest_at_a_value_of_its_own():
    """As Boxing's score does at a knockout."""
    recorded = [[sample if sample < 100 else 192] for sample in range(120)]
    *others, recording = plays_of([[0]] * 120, recorded).traces
    assert _new_values(recording, 50, others).values.tolist() == [192]


def test_only_a_byte_that_always_ran_and_does_so_by_itself_shows_that_play_stopped():
    """The bytes are a clock, a position and a sound."""
    idle = [[sample, 0, sample] for sample in range(120)]
    recorded = [[min(n, 100), min(n, 90), np.clip(n, 75, 95)] for n in range(120)]
    idle_trace, recording = plays_of(idle, recorded).traces
    stops = _stops(recording, 50, idle_trace)
    assert (stops.offsets.tolist(), stops.samples.tolist()) == ([0], [101])


def test_a_win_that_leaves_ram_as_a_loss_does_is_found_where_play_stops(cli):
    """The upper byte of the boss's health reaches 0 long before, and a lost life stops play too."""
    script = "wait 930, LEFT 120, (B 4, wait 4)*38, wait 100"
    found = shown(cli, "duel/duel3.gba", script, start=10, won=1379).json
    assert (found["goal"], found["proven"]) == ("boss", True), found["doubts"]
    played = cli("play", "g/demo.bk2", "--json").json
    assert (played["returns"], played["win_rate"]) == ([250], 1)


def test_a_bundled_folders_reward_is_read_as_it_is_written():
    bundled = GameFiles.open(Request("Hero-Atari2600"))
    theirs = read_json(bundled.folder.path / "scenario.json")
    assert bundled_rules(bundled.rom).scenario["reward"] == theirs["reward"]


def test_a_bundled_folder_keeps_its_rules_and_gains_a_start_a_win_and_actions(cli, monkeypatch):
    camera = Rule({"x": {"address": 0x2000080, "type": "<u2"}}, {"x": {"reward": 3}})
    monkeypatch.setattr("retro_dqn.tools.new.create.bundled_rules", lambda rom: Rules(camera))
    found = shown(cli, "arcade/quest.gba", QUEST, "--start", 0.6, "--won", 5).json
    assert found["goal"] == "bundled" and "NOOP" in found["actions"]
    assert read_json(Path("g/scenario.json"))["reward"] == {"variables": camera.terms}
    assert cli("play", "g/demo.bk2", "--json").json["win_rate"] == 1


def test_train_takes_the_folders_demo_only_where_reward_is_sparse(cli, solved, monkeypatch):
    def demos(*more):
        run = cli("train", "--game", game, "--steps", 4, *QUICK_SETS, *more, "--json").json
        return yaml.safe_load(Path(run["run_dir"], "config.yaml").read_text())["demos"]

    game = game_copy(Path("g").absolute(), {"demo.bk2": solved.movie.read_bytes()})
    assert demos() == []
    monkeypatch.setattr("retro_dqn.setup.parts.demos._SPARSE_FROM_STEPS", 2)
    assert demos() == [str(game / "demo.bk2")] and demos("--set", "demos=[]") == []


@pytest.mark.parametrize(
    ("script", "options", "words"),
    [
        (QUEST, ["--won", 99], "Give an earlier --won"),
        (QUEST, ["--start", 4, "--won", 2], "from a second to 20 minutes apart"),
        (QUEST, ["--start", "nan"], "--start"),
        ("wait 200", [], "no button pressed"),
    ],
)
def test_a_recording_that_shows_nothing_is_refused_and_nothing_is_written(
    cli, script, options, words
):
    result = shown(cli, "arcade/quest.gba", script, *options)
    assert result.status and words in result.err and not Path("g").exists()


def test_a_recording_of_another_rom_is_refused(cli, solved):
    result = cli("new", "g", "--rom", FIXTURES / "arcade/quest.gba", "--play", solved.movie)
    assert result.status == 1 and "another ROM" in result.err


def test_every_button_is_in_some_action_and_no_action_is_a_slip_of_the_fingers():
    names = ["LEFT", "RIGHT", "UP", "DOWN", "A", "B", "L", "R"]
    for seed in range(30):
        rng = np.random.default_rng(seed)
        pressed = rng.random((random.Random(seed).randint(5, 400), 8)) < rng.random(8) / 2
        chords = usual_chords(pressed, names)
        assert chords[0] == () and len(chords) <= 16 and {n for c in chords for n in c} == {*names}
        assert not any({"LEFT", "RIGHT"} <= set(chord) for chord in chords)
    walk_and_slip = np.array([[1, 0]] * 9 + [[1, 1]] + [[0, 1]] * 9, bool)
    assert usual_chords(walk_and_slip, ["LEFT", "B"]) == [(), ("LEFT",), ("B",)]
