"""Each mistake that stable-retro hides, or words badly, gets its file, its place and its fix."""

import gzip
import json
import re
import shlex
import shutil
import zlib
from pathlib import Path

import numpy as np
import pytest

from retro_dqn.experiments.trials import Trial
from retro_dqn.integration.problems import Problems
from retro_dqn.integration.schema import Scenario
from retro_dqn.system.opencv import cv2
from retro_dqn.tools.check.review import review_trials
from retro_dqn.tools.explain import explain_scenario
from tests.integration.test_loading import DATA, ROM, SCENARIO, STATE
from tests.support import (
    AIRSTRIKER,
    AT_START,
    BOSS_ADDRESS,
    FIXTURES,
    GAME,
    NO_AUTO,
    ROOT,
    SCREEN_SET,
    game_copy,
    spec_of,
    state_with_boss_health,
    warden_state,
)
from tests.toys import CLOCK, PAD, TICK, X, Y, add, at_least, nes_rom, pressing, store, toy, when

PAY = SCENARIO["reward"]
GENESIS_STATE = (AIRSTRIKER / "Level1.state").read_bytes()


def scenario(**changes):
    return {"scenario.json": SCENARIO | changes}


def reward(**payment):
    return scenario(reward={"variables": {"boss": {"penalty": -1}, "hero": payment}})


def done(**test):
    return scenario(done={"variables": {"hero": test}})


def variable(**entry):
    return {
        "data.json": {
            "info": DATA["info"] | {"extra": {"address": 0x02000000, "type": "|u1"} | entry}
        }
    }


def used_variable(**entry):
    return variable(**entry) | scenario(reward={"variables": {"extra": {"reward": 1}}})


def win(**test):
    return {"retro-dqn.yaml": {"actions": ["A"], "win": {"variables": {"boss": test}}}}


def lua(source, hook="lua:pay", **more):
    return scenario(**{"reward": {"script": hook}, "scripts": ["s.lua"]} | more) | {"s.lua": source}


def state_with(offset, content):
    state = bytearray(warden_state())
    state[offset : offset + len(content)] = content
    return {"Fight.state": gzip.compress(state)}


# A state that stopped inside another BIOS, which mGBA refuses while reporting success.
OTHER_BIOS = bytearray(warden_state())
OTHER_BIOS[4:8], OTHER_BIOS[0x5C:0x60] = b"\x7f\x18\xae\xba", (0x1F8).to_bytes(4, "little")
GOOD_LUA = "function pay() return 1 end"

ERRORS = {
    "no scenario": ({"scenario.json": None}, "scenario.json", "missing"),
    "no data": ({"data.json": None}, "data.json", "missing"),
    "no info": ({"data.json": {"Info": {}}}, "data.json", "Did you mean 'info'"),
    "key's case": ({"scenario.json": {"Reward": PAY}}, "scenario.json", "Did you mean 'reward'"),
    "singular key": (scenario(reward={"variable": {}}), "reward.variable:", "'variables'"),
    "no variables level": (scenario(reward={"boss": {}}), "reward.boss", "variables"),
    "bare number": (scenario(reward={"variables": {"boss": 1}}), "reward.variables.boss", "keys"),
    "word for a number": (reward(reward="one"), "hero.reward", "number"),
    "bare time": (scenario(reward={"time": -1}), "reward.time", "keys"),
    "variables as a list": (scenario(done={"variables": []}), "done.variables", "keys"),
    "nothing pays": (scenario(reward={}), "reward", "reward: is always 0"),
    "op in done": (done(op="equals"), "hero.op", "Did you mean 'equal'"),
    "op in reward": (reward(op="postive"), "hero.op", "Did you mean 'positive'"),
    "measurement": (done(op="zero", measurement="absolut"), "Did you mean 'absolute'"),
    "condition": (scenario(done={"condition": "and"}), "done.condition", "any, all"),
    "word for a reference": (done(op="equal", reference="two"), "hero.reference", "integer"),
    "fractional reference": (done(op="equal", reference=2.9), "hero.reference", "integer"),
    "value for reference": (done(op="equal", value=2), "hero.value", "reference"),
    "all of nothing": (scenario(done={"condition": "all"}), "done", "always holds"),
    "done at once": (done(op="positive"), "done", "first frame", "'hero' is 100"),
    "nested variable": (
        scenario(done={"nodes": {"n": {"variables": {"herro": {"op": "zero"}}}}}),
        *("done.nodes.n.variables.herro", "Did you mean 'hero'"),
    ),
    "short crop": (scenario(crop=[10, 20]), "crop.2", "missing"),
    "negative crop": (scenario(crop=[-1, 0, 10, 10]), "crop.0"),
    "crop off the screen": (scenario(crop=[300, 0, 10, 10]), "scenario.json", "240x160"),
    "crops": (scenario(crops=[[0, 0, 9, 9]]), "Did you mean 'crop'"),
    "c type": (variable(type="uint16"), "data.json", "info.extra.type", "'<u2'"),
    "bits for bytes": (variable(type="<u16"), "'<u2'"),
    "float type": (variable(type="<f4"), "'<f4' is not a type"),
    "no type": ({"data.json": {"info": DATA["info"] | {"x": {"address": 1}}}}, "x.type", "missing"),
    "bare offset": (used_variable(address=0x30000), "info.extra", '"0x2030000" (33751040)'),
    "rom address": (used_variable(address=0x08000000), "outside RAM"),
    "negative address": (variable(address=-1), "info.extra.address"),
    "past the block": (used_variable(address=0x0203FFFF, type="<u4"), "4 bytes", "outside RAM"),
    "metadata comma": ({"metadata.json": '{"default_state": "Fight",}'}, "metadata.json", "line 1"),
    "misspelt state": ({"metadata.json": {"default_state": "Figt"}}, "Did you mean 'Fight'"),
    "no state": ({"Fight.state": None, "metadata.json": None}, "no start state", "retro-dqn state"),
    "empty state": ({"Fight.state": b""}, "Fight.state", "empty"),
    "cut gzip": ({"Fight.state": STATE[:999]}, "Fight.state", "cut short"),
    "short state": ({"Fight.state": gzip.compress(warden_state()[:-1])}, "397,312"),
    "other console's state": ({"Fight.state": GENESIS_STATE}, "another console"),
    "other game's state": (state_with(0x10, b"OTHER GAME"), "OTHER GAME", "CRYPTWARDEN"),
    "newer state": (state_with(0, b"\x07"), "newer mGBA", "--from"),
    "silently refused state": ({"Fight.state": bytes(OTHER_BIOS)}, "Fight.state", "did not load"),
    "no rom": ({"rom.gba": None}, "ROM is missing", "--rom"),
    "two roms": ({"rom.gba": None, "a.gba": ROM, "b.gba": ROM}, "a.gba, b.gba", "--rom"),
    "empty rom": ({"rom.gba": b""}, "rom.gba", "empty"),
    "text rom": ({"rom.gba": "<html>" * 999}, "rom.gba", "text"),
    "zip as rom": ({"rom.gba": b"PK\x03\x04" + bytes(999)}, "rom.gba", "zip"),
    "genesis rom": ({"rom.gba": (AIRSTRIKER / "rom.md").read_bytes()}, "Genesis", ".md"),
    "unloadable rom": ({"rom.gba": b"\1" * 0xA0 + ROM[0xA0:0xB0] + b"\1" * 999}, "cannot load"),
    "a ds rom": ({"rom.gba": None, "rom.nds": ROM[4:]}, "Nintendo DS", "not supported"),
    "an n64 rom": ({"rom.gba": None, "a.z64": b"\x80\x37\x12\x40" * 999}, "Nintendo 64"),
    "button": ({"retro-dqn.yaml": "actions: [UP+X]"}, "retro-dqn.yaml", "B, SELECT, START, UP"),
    "life": ({"retro-dqn.yaml": "life: heroe"}, "retro-dqn.yaml", "Did you mean 'hero'"),
    "override": ({"retro-dqn.yaml": "config: {env: {stiky: 0}}"}, "Did you mean 'sticky'"),
    "override of the rom": ({"retro-dqn.yaml": "config: {rom: /x}"}, "user's to choose"),
    "newer settings": ({"retro-dqn.yaml": "version: 2\nnovelty: 1"}, "Upgrade"),
    "lua syntax": (lua("\nfunction pay( return 1 end"), "s.lua", "line 2"),
    "lua at load": (lua(GOOD_LUA + "\nnil_value.x = 1"), "s.lua", "line 2"),
    "lua at run": (lua("function pay()\n\nreturn {} + 1 end"), "s.lua", "line 3"),
    "lua variable": (lua("function pay()\nreturn data.bos end"), "line 2", "Did you mean 'boss'"),
    "lua function": (lua(GOOD_LUA, "lua:pai"), "s.lua", "Did you mean 'pay'"),
    "lua bare error": (lua("function pay() error() end"), "s.lua", "no message"),
    "lua nan": (lua("function pay() return 0/0 end"), "s.lua", "nan"),
    "lua file": (lua(GOOD_LUA, scripts=["z.lua"]), "scripts", "Did you mean 's.lua'"),
    "lua no scripts": (lua(GOOD_LUA, scripts=[]), "scripts", "missing"),
    "lua prefix": (lua(GOOD_LUA, "s.lua:pay"), "reward.script", "'lua:pay'"),
    "lua no prefix": (lua(GOOD_LUA, "pay"), "'lua:pay'"),
    "lua endless": (lua("function pay() while true do end end"), "s.lua", "no answer"),
}
WARNINGS = {
    "time penalty": (scenario(reward=PAY | {"time": {"penalty": 0.5}}), '"reward": -0.5'),
    "paid for dying": (reward(penalty=-1), "for losing 'hero'"),
    "penalty with an op": (reward(op="negative", penalty=1), "hero.penalty", '"reward": -1'),
    "no coefficient": (reward(), "gives no reward"),
    "never done": (scenario(done={}), "done", "never ends"),
    "script and variables": (lua(GOOD_LUA, reward=PAY | {"script": "lua:pay"}), "replaces"),
    "unused and outside ram": (variable(address=0x30000), "info.extra", "left out"),
    "bonus for no change": (reward(op="zero", reward=50), "every frame", '"absolute"'),
    "bonus from the start": (
        reward(op="positive", measurement="absolute", reward=2),
        *("gives 2 on every frame from the start", "'hero' is 100"),
    ),
    "unsigned below 0": (done(op="negative"), "done.variables.hero", "can never hold"),
    "beyond the type": (win(op="equal", reference=70_000), "win.variables.boss", "never hold"),
    "won at the start": (win(op="positive"), "win: holds already", "'boss' is 320"),
    "button's case": (scenario(actions=[[[], ["a"]]]), "Did you mean 'A'"),
    "wrong hash": ({"rom.sha": "0" * 40}, "rom.sha", "0" * 40),
    "crc alone": (state_with(8, bytes(4)), "Fight.state", f"{zlib.crc32(ROM):08X}"),
    "no default": ({"metadata.json": None, "B.state": STATE}, "all 2 states"),
    "misspelt default": ({"metadata.json": {"defaultState": "Fight"}}, "'default_state'"),
}


def check(cli, folder, level, steps=0):
    result = cli("check", folder, "--steps", steps, *NO_AUTO, *SCREEN_SET, "--json")
    assert (result.status, result.json["ok"]) == ((1, False) if level == "error" else (0, True))
    return [f"{f['file']}: {f['message']}" for f in result.json["findings"] if f["level"] == level]


@pytest.mark.parametrize(
    ("level", "case"),
    [*(("error", name) for name in ERRORS), *(("warning", name) for name in WARNINGS)],
)
def test_a_mistake_is_named(tmp_path_factory, cli, monkeypatch, level, case):
    files, *words = (ERRORS | WARNINGS)[case]
    if "no answer" in words:
        monkeypatch.setattr("retro_dqn.emulation.probe.PROBE_SECONDS", 2)
    said = check(cli, game_copy(tmp_path_factory.mktemp("g") / "g", files), level)
    assert any(all(word in finding for word in words) for finding in said), said


def test_all_findings_come_at_once(tmp_path, cli):
    info = DATA["info"] | {"a": {"address": 5, "type": "|u1"}, "b": {"address": 5, "type": "byte"}}
    rules = {
        "reward": {"variables": {"bos": {"reward": 1}}},
        "done": {"variables": {"hero": {"op": "nil"}}},
    }
    files = {
        "data.json": {"info": info},
        "scenario.json": rules,
        "Fight.state": b"",
        "retro-dqn.yaml": "actions: [Z]",
    }
    said = check(cli, game_copy(tmp_path / "g", files), "error")
    for words in ("info.a:", "info.b.type", "variables.bos", "hero.op", "Fight.state", "actions.Z"):
        assert sum(words in finding for finding in said) == 1, said


@pytest.mark.parametrize(
    "command",
    [
        ("check", "g"),
        ("check", "g", "--set", "env.observation=ram"),
        ("train", "--game", "g"),
        ("solve", "g"),
        ("eval", "--policy", "random", "--game", "g"),
        ("dataset", "--policy", "random", "--out", "data", "--game", "g"),
    ],
    ids=" ".join,
)
def test_no_experiment_runs_on_a_folder_with_an_address_outside_ram(cli, command):
    """Airstriker's player is found by experiment, where that of our own game is stated."""
    data = json.loads((AIRSTRIKER / "data.json").read_text())
    data["info"]["lives"]["address"] = 0x25A
    game_copy("g", {"data.json": data}, AIRSTRIKER)
    result = cli(*command)
    assert result.status == 1 and 'write the bus address "0xFF025A"' in result.out + result.err


def test_a_mistake_in_the_config_is_listed_beside_the_folders(cli):
    files = used_variable(address=5) | {"retro-dqn.yaml": "config: {env: {stiky: 0}}"}
    said = " ".join(check(cli, game_copy("g", files), "error"))
    assert "outside RAM" in said and "Did you mean 'sticky'" in said


def test_training_makes_the_same_checks_before_it_writes_anything(tmp_path, cli):
    result = cli("train", "--game", game_copy(tmp_path / "g", ERRORS["silently refused state"][0]))
    assert result.status == 1 and "did not load" in result.err
    assert not (tmp_path / "runs").exists()


def test_a_state_of_another_console_cannot_hang_or_crash_us(tmp_path, cli):
    (tmp_path / "x.state").write_bytes(GENESIS_STATE)
    result = cli("check", "Pong-Atari2600", "--state", "x.state", "--json")
    assert [f["file"] for f in result.json["findings"] if f["level"] == "error"] == ["x.state"]


def test_lua_that_fails_late_is_found_by_the_trials(tmp_path, cli):
    script = "function pay()\nif data.hero < 100 then return data.bos end\nreturn 0 end"
    game = game_copy(tmp_path / "g", lua(script))
    assert check(cli, game, "warning", steps=0) == []
    (said,) = check(cli, game, "error", steps=200)
    assert "s.lua: line 2" in said


def test_no_reward_in_the_trials_is_a_warning_that_names_the_still_variable(tmp_path, cli):
    files = variable(address=0x02030000) | scenario(reward={"variables": {"extra": {"reward": 1}}})
    (said,) = check(cli, game_copy(tmp_path / "g", files), "warning", steps=50)
    assert "reward: none" in said and "'extra' never moved" in said


def counting_down(type_):
    """A variable that reads the boss's health as it passes 256."""
    return variable(address=BOSS_ADDRESS, type=type_) | {"Fight.state": state_with_boss_health(280)}


COST = {"time": {"reward": -0.1}}
FOLLOW = "function pay() local d = data.extra - (was or data.extra) was = data.extra return -d end"
IN_PLAY = {
    "a cost hides a dead reward": (
        variable(address=0x02030000)
        | scenario(reward=COST | {"variables": {"extra": {"reward": 1}}}),
        *("reward: none", "'extra' never moved"),
    ),
    "a script's cost": (lua("function pay() return -0.5 end"), "reward: none", "beyond -0.5"),
    "a script pays for nothing": (lua(GOOD_LUA), "gave 1 on most frames"),
    "a wrap": (
        counting_down("|u1") | scenario(reward={"variables": {"extra": {"penalty": -1}}}),
        "'extra' wrapped from 0 to 248",
    ),
    "a wrap in a script": (counting_down("|u1") | lua(FOLLOW), "'extra' wrapped", "reward of -248"),
}


@pytest.mark.parametrize("case", IN_PLAY)
def test_what_only_play_shows_is_a_warning(tmp_path, cli, case):
    files, *words = IN_PLAY[case]
    files = files | {"retro-dqn.yaml": "actions: [UP+tap B]"}
    said = check(cli, game_copy(tmp_path / "g", files), "warning", steps=150)
    assert any(all(word in finding for word in words) for finding in said), said


def test_a_counter_that_the_game_resets_is_a_leap():
    files = scenario(reward={"variables": {"hero": {"reward": 1, "penalty": 1}}})
    game, trial, findings = spec_of(game_copy("g", files)).integration, Trial("random"), Problems()
    trial.rewards.totals[0] = 99
    trial.rewards.moves["hero"].update([*((n, n + 1) for n in range(90)), (90, 0)])
    review_trials(game, [trial], findings)
    assert "'hero' leapt from 90 to 0, which gave a reward of -90" in findings.warnings[-1].message


def test_a_bar_that_is_emptied_after_a_lost_round_is_a_warning_and_is_not_learned_from(cli):
    fight = pressing("B", when(Y, 0, add(Y, -1), holds=False)) + when(PAD, 0, add(X, -1))
    lost = when(X, 0, TICK, when(CLOCK, 20, store(Y, 0)))
    rom = nes_rom(when(X, 0, fight, holds=False) + lost, store(X, 100) + store(Y, 176))
    variables, ends = {"health": X, "rival": Y, "pause": CLOCK}, {"pause": at_least(30)}
    game = toy(rom, variables, {"rival": {"penalty": -1}}, ends, actions=["NOOP", "B"])
    findings = cli("check", game, "--steps", 200, *NO_AUTO, "--json").json["findings"]
    assert any("'rival' leapt from 176 to 0" in finding["message"] for finding in findings)
    idle = cli("eval", "--game", game, "--policy", "hold:NOOP", "--episodes", 1, "--json").json
    assert (idle["mean_return"], idle["mean_correction"]) == (176, -176)


def test_a_win_bonus_written_as_the_manual_has_it_is_no_finding(cli):
    page = (ROOT / "docs/formats.md").read_text()
    data, rules = re.findall(r"```json\n(.*?)```", page, re.DOTALL)[:2]
    files = {"data.json": data, "scenario.json": rules, "Fight.state": state_with_boss_health(8)}
    game = game_copy("g", files)
    assert cli("check", game, "--steps", 0, "--json").json["findings"] == []
    played = cli("eval", "--game", game, "--policy", "hold:UP+B", "--episodes", 1, "--json")
    assert played.json["returns"] == [8 + 100]


@pytest.mark.parametrize(
    "files",
    [
        {"data.json": None, "scenario.json": None},
        {"Fight.state": None},
        {"Fight.state": b"\x89PNG"},
    ],
)
def test_the_command_that_a_finding_advises_works_as_printed(cli, files):
    game = game_copy(Path("my game"), files)
    if files.get("Fight.state"):
        shutil.copy(FIXTURES / "foreign/mgba.ss1", game / "Fight.state")
    advised = check(cli, f"./{game}", "error")[0].rpartition("retro-dqn ")[2]
    assert cli(*shlex.split(advised)).status == 0, advised


def test_the_report_on_our_own_game(cli):
    result = cli("check", GAME, "--png", "view.png", "--json", "--verbose")
    report = result.json
    assert (report["findings"], report["variables"], report["never_moved"]) == ([], AT_START, [])
    assert report["explanation"][:2] == [
        "+1 for each point that `boss` loses",
        "ends when `boss` is 0 or `hero` is 0",
    ]
    trials = {trial["policy"]: trial for trial in report["trials"]}
    assert len(trials) == 9 and trials["random"]["endings"]["lost"] >= 1
    assert trials["hold:UP"]["returns"] == [0] and trials["hold:UP+B"]["returns"][0] > 0
    assert "boss = 320" in result.err
    screen, seen = np.hsplit(cv2.imread("view.png").astype(float), [480])
    # The scenery is grey, and the hero's box has the tint of its code.
    assert np.median(seen.std(axis=2)) == 0 < seen[200:260, 200:250].std(axis=2).mean()
    assert seen.shape == (320, 448, 3) and seen[200:260, 200:250].max() > 3 * np.median(seen)
    cli("check", GAME, "--png", "plain.png", "--steps", 0, *NO_AUTO, "--set", "env.view=screen")
    screen, seen = np.hsplit(cv2.imread("plain.png").astype(float), 2)
    assert abs(screen.mean() - seen.mean()) < 10


def test_the_verdict_and_the_next_command_come_first_and_the_evidence_on_request(cli):
    said = cli("check", GAME, "--steps", 0, *NO_AUTO).out
    verdict, next_command = said.splitlines()[:2]
    assert verdict.startswith("Ready to train") and "boss = 320" not in said
    assert next_command == f"Next: retro-dqn train --game {GAME}"
    broken = cli("check", game_copy("g", ERRORS["no scenario"][0])).out.splitlines()
    assert broken[0].startswith("Not ready") and broken[1].startswith("Error: ")


def test_other_rules_in_plain_words():
    rules = {
        "reward": {
            "variables": {"a": {"reward": 2, "penalty": 3}, "b": {"op": "negative", "reward": -1}},
            "time": {"reward": -0.5},
        },
        "done": {
            "condition": "all",
            "variables": {"a": {"op": "less-than", "reference": 2}},
            "nodes": {"n": {"variables": {"b": {"op": "zero"}, "c": {"op": "nonzero"}}}},
        },
    }
    assert explain_scenario(Scenario.model_validate(rules), None) == [
        "+2 for each point that `a` gains",
        "-3 for each point that `a` loses",
        "-1 on each frame that the change in `b` is below 0",
        "-0.5 on every frame",
        "ends when `a` is below 2 and (`b` is 0 or `c` is not 0)",
    ]
