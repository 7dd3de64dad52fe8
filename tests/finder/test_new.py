"""`new --goal`, on the real emulator. The fixtures' sources say where each value truly is."""

from pathlib import Path

import pytest
import yaml

import retro_dqn
from retro_dqn.config.documents import read_json
from retro_dqn.experiments import plays
from retro_dqn.finder import goals, proof, suspects
from retro_dqn.finder.scorer import rank
from retro_dqn.finder.table import read_table
from retro_dqn.tools.new import create, found_report
from tests.support import FIXTURES, NO_AUTO, QUICK_SETS

NO_SKILL = "the reward may take no skill"
SHIPPED_BUDGETS = {
    "retro_dqn.finder.suspects.PLAY_FRAMES": suspects.PLAY_FRAMES,
    "retro_dqn.finder.suspects._EXPLORED_FRAMES": suspects._EXPLORED_FRAMES,
    "retro_dqn.finder.goals._SEARCHED_STEPS": goals._SEARCHED_STEPS,
    "retro_dqn.experiments.plays.RANDOM_PLAYS": plays.RANDOM_PLAYS,
    "retro_dqn.finder.proof.LONGEST_GAME_FRAMES": proof.LONGEST_GAME_FRAMES,
    "retro_dqn.finder.traces.whole_games.LONGEST_GAME_FRAMES": proof.LONGEST_GAME_FRAMES,
}
STEADY = {"env.sticky": 0, "env.idle_frames": 0, "env.backend": "serial"}


def find_boss(cli, number, *hints):
    rom = Path("unknown.gba")
    rom.write_bytes((FIXTURES / f"duel/duel{number}.gba").read_bytes())
    assert cli("state", rom, "start", "--inputs", "wait 10", "--force").status == 0
    return cli(
        "new",
        "fight",
        "--rom",
        rom,
        "--state",
        "start.state",
        "--boss",
        *hints,
        "--json",
        "--verbose",
    )


def find_arcade(cli, name, *options):
    """Most of these games are won by one held action, and that is their only doubt."""
    result = cli("new", "g", "--rom", FIXTURES / f"arcade/{name}.gba", *options, "--json")
    doubts = [doubt for doubt in result.json["doubts"] if "the start may not" not in doubt]
    assert result.status == 0 and all(NO_SKILL in doubt for doubt in doubts), result.err
    return result.json


def episode(folder, action):
    """The return, the steps and the last info, with one action held."""
    actions = {"env.actions": [action], "env.no_progress_steps": None}
    with retro_dqn.make_env(folder, settings=STEADY | actions) as env:
        env.reset(seed=0)
        total = 0
        for step in range(1, 1000):
            _, reward, terminated, _, info = env.step(0)
            total += reward
            if terminated:
                return total, step, info
    raise AssertionError("it never ended")


def test_a_fight_is_proven_and_its_decoys_are_named(cli):
    result = find_boss(cli, 2)
    assert (result.status, result.json["proven"], result.json["doubts"]) == (0, True, [])
    info = read_json(Path("fight/data.json"))["info"]
    found = [(info[name]["address"], info[name]["type"]) for name in ("boss", "player")]
    assert found == [(0x02030010, "<i4"), (0x02000402, "<i2")]
    said = result.err.split("Wrote fight. ")[1].splitlines()
    assert said[0].startswith("Proven") and said[1] == "Next: retro-dqn train --game ./fight"
    assert "ammunition" in result.err and "timer" in result.err
    report = cli("check", "fight", "--steps", 700, *NO_AUTO, "--json").json
    assert report["ok"] and "lost" in report["trials"][0]["endings"]
    assert "overwrites nothing" in cli("new", "fight", "--boss").err


def test_a_fight_that_is_not_won_can_be_trained_on_with_a_doubt(cli, monkeypatch):
    """Three points do not last for twenty shots, and nothing is drawn."""
    monkeypatch.setattr("retro_dqn.finder.goals._WIN_SEARCH_STEPS", 0.5)
    result = find_boss(cli, 5)
    assert (result.status, result.json["proven"]) == (0, False), result.err
    assert all("no win" in doubt for doubt in result.json["doubts"])
    info = read_json(Path("fight/data.json"))["info"]
    found = [(info[name]["address"], info[name]["type"]) for name in ("boss", "player")]
    assert found == [(0x0203FF00, "<u4"), (0x03002000, "<u4")]
    assert "Wrote fight. It can be trained on, but" in result.err


def test_an_unsure_search_keeps_its_half_and_a_wrong_var_is_not_proven(cli, monkeypatch):
    made, as_json = [], found_report.as_json
    monkeypatch.setattr(found_report, "as_json", lambda game: made.append(game) or as_json(game))
    result = find_boss(cli, 6)
    # train, on a bare ROM with the same result, lists the suspects that it advises choosing from.
    monkeypatch.setattr("retro_dqn.tools.new.rom_games.create_game", lambda *_, **__: made[0])
    refused = cli("train", "--game", "unknown.gba")
    assert "Suspect 0x" in refused.out and "accept a suspect" in refused.err
    assert (result.status, result.json["boss"], result.json["player"]["start"]) == (1, None, 100)
    assert result.json["variables"] == {"player": 100} and not result.json["proven"]
    assert "unsure" in result.err and "--var" in result.json["error"]
    record = Path("fight/.retro-dqn-new.json").rename("record")
    assert "reward: is always 0" in cli("check", "fight", "--steps", 0, *NO_AUTO).out
    record.rename("fight/.retro-dqn-new.json")

    monkeypatch.setattr("retro_dqn.finder.goals._WIN_SEARCH_STEPS", 0.5)
    told = cli(
        "new", "fight", "--var", "boss=0x2001000:<u2", "--var", "lives=33558530:<u2", "--json"
    )
    assert (told.status, told.json["goal"], told.json["proven"]) == (1, "boss", False)
    assert told.json["variables"] == {"boss": 100, "player": 100}
    assert "failed its proof: no reward came" in told.json["error"]
    assert "failed its proof: no reward came" in cli("train", "--game", "fight").err

    Path("fight/scenario.json").write_text("{}")
    assert "overwrites nothing" in cli("new", "fight", "--var", "boss=0x2001000:<u2").err


def test_hints_reach_the_ranking(cli, monkeypatch):
    """The player's is right, and the boss's is wrong. test_rank has the other cases."""
    monkeypatch.setattr(suspects.Suspects, "_with_longer_plays", lambda self, plays: plays)
    result = find_boss(cli, 1, "--boss-hp", 91, "--player-hp", 12)
    assert (result.status, result.json["player"]["address"]) == (1, 0x03001232)
    assert result.json["boss_runners_up"][0]["start"] == 90


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("score", "NAME=ADDRESS:TYPE"),
        ("score=0x2000070:u16", "<u2"),
        ("score=2A:|u1", "address"),
        ("score=0x70:|u1", "outside work RAM"),
    ],
)
def test_a_bad_var_is_refused(cli, text, words):
    cli("new", "g", "--rom", FIXTURES / "duel/duel1.gba")
    result = cli("new", "g", "--var", text)
    assert result.status == 1 and words in result.err


def test_train_takes_a_bare_rom_with_a_score_in_tile_numbers(cli):
    Path("my game.gba").write_bytes((FIXTURES / "arcade/arcade1.gba").read_bytes())
    train = ("train", "--game", "my game.gba", "--steps", 150, *QUICK_SETS)
    result, folder = cli(*train), Path("integrations/MyGame-GbAdvance")
    assert result.status == 0 and "Goal: score" in result.out and "holding tap B" in result.err
    assert NO_SKILL in result.err
    assert str(folder) in result.out and (folder / "moments.png").is_file()
    settings = yaml.safe_load((folder / "retro-dqn.yaml").read_text())
    assert settings["actions"] == ["NOOP", "LEFT", "RIGHT", "tap B", "LEFT+tap B", "RIGHT+tap B"]
    total, _, info = with_the_state = episode(folder, "tap B")
    shown = sum(worth * (info[f"score_{worth}"] - 0x25) for worth in (1, 10, 100))
    assert total == shown > 10 and info["player"] == -1
    (folder / "Start.state").unlink()  # its script stands in for it
    assert episode(folder, "tap B") == with_the_state
    assert "Using" in cli(*train).out
    scored = cli("eval", "--game", "my game.gba", "--episodes", 1, "--json").json
    assert scored["game"] == folder.name and scored["model"].startswith("runs/")


def test_a_rom_that_draws_nothing_is_refused_on_a_console_with_no_select(cli, monkeypatch):
    monkeypatch.setattr("retro_dqn.finder.traces.start._ROUNDS_OF_NOTHING_NEW", 10)
    Path("dark.sms").write_bytes(b"\xf3\x18\xfe".ljust(0x8000, b"\0"))  # di, and jump to itself
    result = cli("new", "g", "--rom", "dark.sms", "--goal", "auto")
    assert result.status == 1 and "showed nothing" in result.err and not Path("g").exists()


def test_gems_are_found_above_a_ladder_and_up_is_kept_for_it(cli, monkeypatch):
    monkeypatch.setattr("retro_dqn.finder.suspects._EXPLORED_FRAMES", 28)
    found = cli("new", "g", "--rom", FIXTURES / "arcade/cave1.gba", "--goal", "auto", "--json").json
    assert (found["goal"], found["score"]["address"], found["failures"]) == ("score", 0x2000070, [])
    assert found["earnings"].pop("search") > max(found["earnings"].values())
    assert "UP" in found["actions"] and "DOWN" not in found["actions"]


def test_new_places_are_a_guess_at_which_train_stops_until_it_is_accepted(cli, monkeypatch):
    """There is no score, and nothing hurts."""
    rom, asked, results, find = FIXTURES / "arcade/cave0.gba", [], [], create._find

    def find_once(rom, state, hints, recordings):
        asked.append(hints.goal)
        results.append(results[0] if results else find(rom, state, hints, recordings))
        return results[0]

    monkeypatch.setattr(create, "_find", find_once)
    found = cli("new", "g", "--rom", rom, "--goal", "auto", "--json").json
    assert (found["goal"], found["proven"], found["failures"]) == ("places", False, [])
    assert "no reward of the game's own" in found["doubts"][0]
    with retro_dqn.make_env("g", settings=STEADY | {"env.backend": "subprocess"}) as env:
        env.reset(seed=0)
        ways = [env.action_names.index(way) for way in ("RIGHT", "LEFT", "RIGHT")]
        earned = [sum(env.step(way)[1] for _ in range(30)) for way in ways]
    assert earned == [found["earnings"]["holding RIGHT"], 0, 0] and earned[0] == 9

    train = ("train", "--game", rom, "--steps", 4, *QUICK_SETS)
    stopped = cli(*train)
    assert stopped.status == 1 and not Path("integrations").exists()
    assert stopped.err.index("--play me.bk2") < stopped.err.index("--goal places")
    assert cli(*train, "--goal", "places").status == 0 and asked == ["auto", "auto", "places"]


def test_a_level_is_won_at_its_end_and_begins_from_a_save(cli, monkeypatch):
    monkeypatch.setattr("retro_dqn.finder.goals._SEARCHED_STEPS", 6)  # as with whole plays
    Path("mine.sav").write_bytes(b"Q!\x05\0".ljust(32 << 10, b"\xff"))
    found = find_arcade(cli, "quest", "--goal", "auto", "--save", "mine.sav")
    assert (found["goal"], found["variables"]["level"]) == ("progress", 5) and found["proven"]
    assert "starts" not in Path("g/retro-dqn.yaml").read_text()
    assert cli("solve", "g", "--seed", 0, "--save-state", "Next", "--json").json["won"]
    with retro_dqn.make_env("g", state="Next") as env:
        assert env.reset(seed=0)[1]["level"] == 6


def test_cheats_are_hints_and_the_evidence_decides(cli):
    codes = {
        "Infinite Lives": "32000041+0009",
        "Max Score": "32000000+0063",
        "Hard": "A1B2C3D4 E5F60718",
    }
    lines = [
        f'cheat{n}_{key} = "{text}"'
        for n, pair in enumerate(codes.items())
        for key, text in zip(("desc", "code"), pair, strict=True)
    ]
    Path("game.cht").write_text("\n".join(lines))
    found = find_arcade(cli, "arcade1", "--cheats", "game.cht")
    assert found["cheats"] == {"addresses": 2, "skipped": 1}
    assert "'Infinite Lives'" in found["player"]["evidence"][0]
    assert not any("Max Score" in line for line in found["score"]["evidence"])
    listed = cli("ram", "g", "--cheats", "game.cht", "--seconds", 15, "--json").json["candidates"]
    assert [c["name"] for c in listed] == ["Infinite Lives", "Max Score"] and listed[0]["confirmed"]


def test_with_the_shipped_budgets_a_count_that_runs_out_is_found_and_proven(cli, monkeypatch):
    for name, value in SHIPPED_BUDGETS.items():
        monkeypatch.setattr(name, value)
    cli("new", "g", "--rom", FIXTURES / "arcade/stars.gba")  # which leaves it blank
    result = cli("new", "g", "--goal", "auto", "--json")
    assert "Goal: clear" in result.err and "0x2000070" not in result.err  # that is for --verbose
    found = result.json
    assert (found["goal"], found["proven"], found["findings"]) == ("clear", True, [])
    assert (found["clear"]["address"], found["player"]["address"]) == (0x2000070, 0x2000050)
    assert (
        rank("clear", read_table(Path("g/candidates.json"))["clear"]).best.place.address
        == 0x2000070
    )
