"""`new --goal`, on the real emulator. The fixtures' sources say where each value truly is."""

from pathlib import Path

import pytest
import yaml

import retro_dqn
from retro_dqn.config.documents import read_json
from retro_dqn.finder import goals, suspects
from retro_dqn.finder.rules import Rule
from retro_dqn.finder.scorer import Ranking, rank
from retro_dqn.finder.table import read_table
from retro_dqn.tools.new import found_report
from tests.support import FIXTURES, NO_AUTO, QUICK_SETS

pytestmark = pytest.mark.usefixtures("short_plays")

NO_SKILL = "the reward may take no skill"
SHIPPED_BUDGETS = {
    "retro_dqn.finder.suspects.PLAY_FRAMES": suspects.PLAY_FRAMES,
    "retro_dqn.finder.suspects._EXPLORED_FRAMES": suspects._EXPLORED_FRAMES,
    "retro_dqn.finder.goals._SEARCHED_STEPS": goals._SEARCHED_STEPS,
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


@pytest.mark.parametrize(
    ("number", "boss", "player"),
    [
        (2, (0x02030010, "<i4"), (0x02000402, "<i2")),
        (3, (0x02012346, "<d2"), (0x03000801, "|d1")),
        (4, (0x03004000, "<u2"), (0x03004002, "<u2")),
        (5, (0x0203FF00, "<u4"), (0x03002000, "<u4")),
    ],
)
def test_both_health_values_are_found_among_decoys(cli, monkeypatch, number, boss, player):
    can_be_won = number != 5  # three points do not last for twenty shots
    if not can_be_won:
        monkeypatch.setattr("retro_dqn.finder.goals._WIN_SEARCH_STEPS", 0.5)
    result = find_boss(cli, number)
    assert (result.status, result.json["proven"]) == (0, can_be_won), result.err
    assert all("no win" in doubt for doubt in result.json["doubts"])
    info = read_json(Path("fight/data.json"))["info"]
    assert [(info[k]["address"], info[k]["type"]) for k in ("boss", "player")] == [boss, player]
    said = result.err.split("Wrote fight. ")[1].splitlines()
    assert said[0].startswith("Proven" if can_be_won else "It can be trained on, but")
    assert said[1] == "Next: retro-dqn train --game ./fight"
    assert "ammunition" in result.err and "timer" in result.err
    report = cli("check", "fight", "--steps", 700, *NO_AUTO, "--json").json
    assert report["ok"] and "lost" in report["trials"][0]["endings"]
    if can_be_won:  # what is not proven may be tried again
        assert "overwrites nothing" in cli("new", "fight", "--boss").err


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


def test_hints_reach_the_ranking(cli):
    """The player's is right, and the boss's is wrong. test_rank has the other cases."""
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
    assert str(folder) in result.out and (folder / "moments.png").is_file()
    settings = yaml.safe_load((folder / "retro-dqn.yaml").read_text())
    assert settings["actions"] == ["NOOP", "LEFT", "RIGHT", "tap B", "LEFT+tap B", "RIGHT+tap B"]
    total, _, info = episode(folder, "tap B")
    shown = sum(worth * (info[f"score_{worth}"] - 0x25) for worth in (1, 10, 100))
    assert total == shown > 10 and info["player"] == -1
    assert "Using" in cli(*train).out
    scored = cli("eval", "--game", "my game.gba", "--episodes", 1, "--json").json
    assert scored["game"] == folder.name and scored["model"].startswith("runs/")


def test_progress_is_paid_across_wraps_in_a_folder_that_new_left_blank(cli):
    cli("new", "g", "--rom", FIXTURES / "arcade/arcade2.gba")
    said = cli("new", "g", "--goal", "auto").out
    assert NO_SKILL in said and "Goal: progress" in said
    assert "0x2000090" not in said  # evidence is for --verbose
    found = read_json(Path("g/data.json"))["info"]
    assert (found["progress"]["address"], found["player"]["address"]) == (0x2000090, 0x2000050)
    total, steps, _ = episode("g", "RIGHT")
    assert total > 32 and total == pytest.approx((4 * steps - 20) / 8, abs=3)
    assert episode("g", "LEFT")[0] == 0


def test_a_boss_that_dies_above_zero_is_won_and_cleared_ram_is_no_win(cli):
    found = find_arcade(cli, "arcade3", "--goal", "boss")
    assert (found["boss"]["address"], found["boss"]["type"]) == (0x2000061, "|u1")
    lost = episode("g", "NOOP")
    assert (lost[0], lost[2]["is_success"]) == (0, False)
    assert cli("solve", "g", "--steps", 20_000, "--seed", 0, "--json").json["won"]


def test_a_game_with_no_lives_ends_by_a_flag_and_its_start_needs_no_state(cli):
    assert find_arcade(cli, "arcade4", "--goal", "score")["player"] is None
    with_the_state = episode("g", "tap B")
    assert with_the_state[0] > 0 and with_the_state[1] < 60
    Path("g/Start.state").unlink()
    assert episode("g", "tap B") == with_the_state


def test_a_level_that_scrolls_up_is_found_past_a_menu_with_a_running_number(cli):
    found = find_arcade(cli, "tower", "--goal", "auto")
    assert (found["goal"], found["progress"]["address"]) == ("progress", 0x2000080)
    assert episode("g", "UP")[0] > 300 and episode("g", "RIGHT")[0] == 0


def test_rooms_that_flip_are_progress(cli):
    found = find_arcade(cli, "rooms", "--goal", "auto")
    assert (found["goal"], found["progress"]["address"]) == ("progress", 0x2000090)
    total, _, info = episode("g", "RIGHT")
    assert total == info["progress"] - 3 > 3 and episode("g", "LEFT")[0] == 0


def test_a_quick_game_of_one_button_starts_in_time_and_its_blank_digits_count(cli):
    found = find_arcade(cli, "flap", "--goal", "score")
    assert (found["score"]["address"], found["score"]["type"]) == (0x2000070, "<n3")
    assert found["actions"] == ["NOOP", "tap A"]
    total, steps, _ = episode("g", "NOOP")
    assert total == 0 and 5 < steps < 25


def test_a_mirrored_score_beats_a_gauge_and_the_game_ends_with_its_last_life(cli):
    found = find_arcade(cli, "gallery", "--goal", "score")
    assert (found["score"]["address"], found["score"]["type"]) == (0x2000070, "<u2")
    _, steps, _ = episode("g", "tap B")
    assert 2.5 * 60 < steps < 3.5 * 60  # a life lasts 240 frames


def test_a_rom_that_draws_nothing_is_refused_on_a_console_with_no_select(cli):
    Path("dark.sms").write_bytes(b"\xf3\x18\xfe".ljust(0x8000, b"\0"))  # di, and jump to itself
    result = cli("new", "g", "--rom", "dark.sms", "--goal", "auto")
    assert result.status == 1 and "showed nothing" in result.err and not Path("g").exists()


def test_gems_are_found_above_a_ladder_and_up_is_kept_for_it(cli, monkeypatch):
    monkeypatch.setattr("retro_dqn.finder.suspects._EXPLORED_FRAMES", 28)
    found = cli("new", "g", "--rom", FIXTURES / "arcade/cave1.gba", "--goal", "auto", "--json").json
    assert (found["goal"], found["score"]["address"], found["failures"]) == ("score", 0x2000070, [])
    assert found["earnings"].pop("search") > max(found["earnings"].values())
    assert "UP" in found["actions"] and "DOWN" not in found["actions"]


def test_new_places_are_rewarded_where_there_is_no_score_and_nothing_hurts(cli):
    found = cli("new", "g", "--rom", FIXTURES / "arcade/cave0.gba", "--goal", "auto", "--json").json
    assert (found["goal"], found["proven"], found["failures"]) == ("places", False, [])
    with retro_dqn.make_env("g", settings=STEADY | {"env.backend": "subprocess"}) as env:
        env.reset(seed=0)
        ways = [env.action_names.index(way) for way in ("RIGHT", "LEFT", "RIGHT")]
        earned = [sum(env.step(way)[1] for _ in range(30)) for way in ways]
    assert earned == [found["earnings"]["holding RIGHT"], 0, 0] and earned[0] == 9


def test_a_boss_in_two_parts_is_won_when_both_are_down(cli):
    find_arcade(cli, "twins", "--goal", "boss")
    info = read_json(Path("g/data.json"))["info"]
    assert {info[name]["address"] for name in ("boss", "boss2")} == {0x2000060, 0x2000070}
    total, _, last = episode("g", "LEFT+tap B")
    assert (total, last["is_success"]) == (12, False)


def test_a_level_is_won_at_its_end_and_begins_from_a_save(cli, monkeypatch):
    monkeypatch.setattr("retro_dqn.finder.goals._SEARCHED_STEPS", 6)  # as with whole plays
    Path("mine.sav").write_bytes(b"Q!\x05\0".ljust(32 << 10, b"\xff"))
    found = find_arcade(cli, "quest", "--goal", "auto", "--save", "mine.sav")
    assert (found["goal"], found["variables"]["level"]) == ("progress", 5) and found["proven"]
    assert "starts" not in Path("g/retro-dqn.yaml").read_text()
    assert cli("solve", "g", "--seed", 0, "--save-state", "Next", "--json").json["won"]
    with retro_dqn.make_env("g", state="Next") as env:
        assert env.reset(seed=0)[1]["level"] == 6


def test_a_reward_that_pacing_farms_fails_its_proof(cli, monkeypatch):
    one_way = lambda self, name: Rule({name: self.entry}, {name: {"op": "sign", "reward": 1}})  # noqa: E731
    monkeypatch.setattr("retro_dqn.finder.evidence.progress.Progress.reward", one_way)
    found = cli(
        "new",
        "g",
        "--rom",
        FIXTURES / "arcade/cave0.gba",
        "--var",
        "progress=0x2000010:|u1",
        "--json",
    ).json
    assert found["failures"] == ["pacing to and fro earns a reward"]


def test_what_falls_with_no_other_health_in_sight_is_no_boss(cli, monkeypatch):
    monkeypatch.setattr("retro_dqn.finder.suspects.Suspects.players", Ranking())
    found = cli("new", "g", "--rom", FIXTURES / "arcade/twins.gba", "--goal", "auto", "--json").json
    assert found["goal"] != "boss" and "no reward of the game's own" in found["doubts"][0]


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
    found = cli("new", "g", "--rom", FIXTURES / "arcade/stars.gba", "--goal", "auto", "--json").json
    assert (found["goal"], found["proven"], found["findings"]) == ("clear", True, [])
    assert (found["clear"]["address"], found["player"]["address"]) == (0x2000070, 0x2000050)
    assert (
        rank("clear", read_table(Path("g/candidates.json"))["clear"]).best.place.address
        == 0x2000070
    )


def test_train_stops_where_it_can_only_guess_and_goes_on_once_the_guess_is_accepted(cli):
    train = ("train", "--game", FIXTURES / "arcade/cave0.gba", "--steps", 4, *QUICK_SETS)
    stopped = cli(*train)
    assert stopped.status == 1 and not Path("integrations").exists()
    assert stopped.err.index("--play me.bk2") < stopped.err.index("--goal places")
    assert cli(*train, "--goal", "places").status == 0
