"""`ram` and `new --boss`, on the real emulator."""

import json
import random
from pathlib import Path

import numpy as np
import pytest

from retro_dqn.config.documents import read_json
from retro_dqn.workbench.ram_search.numbers import NUMBER_TYPES, Place
from retro_dqn.workbench.ram_search.tracer import RamTracer
from tests.support import (
    AIRSTRIKER,
    BOSS_ADDRESS,
    BOSS_HEALTH,
    FIXTURES,
    GAME,
    HERO_ADDRESS,
    THEIR_GAMES,
    WARDEN,
    game_copy,
    in_worker,
    spec_of,
)


def entries(result):
    return [{key: c[key] for key in ("address", "type")} for c in result.json["candidates"]]


def read_both_ways(integration):
    tracer, rng, pairs = RamTracer(integration.rom, integration.states[0]), random.Random(0), []
    for type_ in NUMBER_TYPES * 4:
        offset, value = rng.randrange(100), rng.randrange(type_.base**type_.width)
        tracer.write(Place(int(tracer.addresses[offset]), type_), value)
        pairs.append((value, int(type_.decode(tracer.memory(), np.array([offset]))[0])))
    return pairs


@pytest.mark.parametrize("game", [GAME, "Airstriker-Genesis", "Boxing-Atari2600"])
def test_arrays_decode_what_stable_retro_writes(game):
    written, read = zip(*in_worker(read_both_ways, spec_of(game).integration), strict=True)
    assert written == read


@pytest.mark.parametrize(
    ("folder", "query", "names", "within"),
    [
        (AIRSTRIKER, ["--moves", "up"], ["score"], 2),
        (AIRSTRIKER, ["--value", 3, "--moves", "down"], ["lives"], 1),
        (
            THEIR_GAMES / "Boxing-Atari2600-v0",
            ["--value", 0, "--moves", "up"],
            ["score1", "score2"],
            2,
        ),
        (WARDEN, ["--value", BOSS_HEALTH], ["boss"], 1),
    ],
)
def test_ram_finds_the_published_variables(tmp_path, cli, folder, query, names, within):
    published = read_json(folder / "data.json")["info"]
    unlabelled = game_copy(tmp_path / "g", {"data.json": None, "scenario.json": None}, folder)
    found = entries(cli("ram", unlabelled, *query, "--json"))[:within]
    assert all(published[name] in found for name in names), found


def test_ram_follows_values_through_successive_states(tmp_path, cli):
    game = game_copy(tmp_path / "g")
    cli("state", game, "B", "--state", "Fight", "--inputs", "UP+B, wait 40")
    cli("state", game, "C", "--state", "B", "--inputs", "UP+B, wait 40")
    states = ["--state", "Fight", "--state", "B", "--state", "C"]
    values = [part for hits in range(3) for part in ("--value", BOSS_HEALTH - 8 * hits)]
    result = cli("ram", game, *states, *values, "--json")
    assert entries(result) == [{"address": BOSS_ADDRESS, "type": "<u2"}]
    line = next(line for line in result.err.splitlines() if "address" in line)
    assert [*json.loads(f"{{{line.partition('  read')[0]}}}").values()] == entries(result)
    moving = entries(cli("ram", game, *states, "--moves", "down", "--json"))
    assert BOSS_ADDRESS in [entry["address"] for entry in moving]


def test_ram_lists_a_value_that_never_moved(cli):
    found = cli("ram", FIXTURES / "duel/duel6.gba", "--value", 100, "--json")
    assert found.status == 1 and "no start state" in found.err
    cli("new", "g", "--rom", FIXTURES / "duel/duel6.gba")
    found = entries(cli("ram", "g", "--value", 100, "--seconds", 5, "--json"))
    assert 0x02001000 in [entry["address"] for entry in found]


def test_watch_shows_values_as_they_change(cli):
    result = cli("ram", GAME, "--watch", "--seconds", 5, "--json")
    lines = result.err.splitlines()
    assert "boss = 320, hero = 100" in lines[0] and len(lines) > 1
    assert f"hero = {result.json['variables']['hero']}" in result.err


def find_boss(cli, number, *hints):
    rom = Path("unknown.gba")
    rom.write_bytes((FIXTURES / f"duel/duel{number}.gba").read_bytes())
    assert cli("state", rom, "start", "--inputs", "wait 10").status == 0
    return cli("new", "fight", "--rom", rom, "--state", "start.state", "--boss", *hints, "--json")


@pytest.mark.parametrize(
    ("number", "boss", "player"),
    [
        (1, (0x03001231, "|u1"), (0x03001232, "|u1")),
        (2, (0x02030010, "<i4"), (0x02000402, "<i2")),
        (3, (0x02012346, "<d2"), (0x03000801, "|d1")),
        (4, (0x03004000, "<u2"), (0x03004002, "<u2")),
        (5, (0x0203FF00, "<u4"), (0x03002000, "<u4")),
    ],
)
def test_new_boss_finds_both_health_values_among_decoys(cli, number, boss, player):
    result = find_boss(cli, number)
    assert result.status == 0, result.err
    info = read_json(Path("fight/data.json"))["info"]
    assert [(info[name]["address"], info[name]["type"]) for name in ("boss", "player")] == [
        boss,
        player,
    ]
    assert "ammunition" in result.err and "timer" in result.err
    report = cli("check", "fight", "--steps", 700, "--json").json
    assert report["ok"] and "lost" in report["trials"][0]["endings"]


def test_new_boss_says_when_it_is_unsure_and_writes_nothing(cli):
    result = find_boss(cli, 6)
    assert (result.status, result.json["boss"], result.json["player"]["start"]) == (1, None, 100)
    assert "unsure" in result.err and not Path("fight").exists()


@pytest.mark.parametrize(("hint", "status"), [(90, 0), (91, 1)])
def test_a_hint_narrows_the_search(cli, hint, status):
    result = find_boss(cli, 1, "--boss-hp", hint, "--player-hp", 12)
    assert (result.status, result.json["player"]["address"]) == (status, 0x03001232)


def test_new_boss_fills_in_a_folder_that_new_left_blank(cli):
    assert cli("new", "g", "--rom", WARDEN / "rom.gba").status == 0
    assert "needs a state" in cli("new", "g", "--boss").err
    assert cli("state", "g", "Go", "--inputs", "wait 120, START", "--json").json["is_default"]
    found = cli("new", "g", "--boss", "--json").json
    assert (found["boss"]["address"], found["player"]["address"]) == (BOSS_ADDRESS, HERO_ADDRESS)
    assert "overwrites nothing" in cli("new", "g", "--boss").err
