"""`ram`, on the real emulator."""

import json
import random
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from retro_dqn.config.documents import read_json
from retro_dqn.emulation.emulator import Emulator
from retro_dqn.experiments.numbers import NUMBER_TYPES, Place
from retro_dqn.experiments.tracer import Tracer
from retro_dqn.tools.ram import watching
from tests.support import (
    AIRSTRIKER,
    BOSS_ADDRESS,
    BOSS_HEALTH,
    FIXTURES,
    GAME,
    THEIR_GAMES,
    WARDEN,
    game_copy,
    in_worker,
    spec_of,
)


def entries(result):
    return [{key: c[key] for key in ("address", "type")} for c in result.json["candidates"]]


def read_both_ways(integration):
    tracer, rng, pairs = (
        Tracer(Emulator(integration.rom), integration.states[0]),
        random.Random(0),
        [],
    )
    for type_ in NUMBER_TYPES * 4:
        offset, value = rng.randrange(100), rng.randrange(type_.base**type_.width)
        tracer.write({Place(int(tracer.addresses[offset]), type_): value})
        pairs.append((value, int(type_.decode(tracer.ram(), np.array([offset]))[0])))
    return pairs


@pytest.mark.parametrize("game", [GAME, "Airstriker-Genesis", "Boxing-Atari2600"])
def test_arrays_decode_what_stable_retro_writes(game):
    spec = spec_of(game, {"env.actions": ["LEFT"], "env.view": "screen"})
    written, read = zip(*in_worker(read_both_ways, spec.integration), strict=True)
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
def test_ram_finds_the_published_variables(
    tmp_path, cli, monkeypatch, folder, query, names, within
):
    monkeypatch.setattr("retro_dqn.experiments.plays.RANDOM_PLAYS", 5)
    published = read_json(folder / "data.json")["info"]
    unlabelled = game_copy(tmp_path / "g", {"data.json": None, "scenario.json": None}, folder)
    found = entries(cli("ram", unlabelled, *query, "--seconds", 12, "--json"))[:within]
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


def test_watch_shows_values_as_they_change(cli, monkeypatch):
    monkeypatch.setattr(
        watching, "time", SimpleNamespace(monotonic=lambda: 0, sleep=lambda _: None)
    )
    result = cli("ram", GAME, "--watch", "--seconds", 5, "--json")
    lines = result.err.splitlines()
    assert "boss = 320, hero = 100" in lines[0] and len(lines) > 1
    assert f"hero = {result.json['variables']['hero']}" in result.err


def test_a_watch_that_is_marked_big_endian_is_listed_so(cli):
    code = bytes.fromhex("A901 8510 A92C 8511 E604 4C0880")  # 300, with its high byte first
    program = code.ljust(0x7FFA, b"\0") + b"\0\x80" * 3
    Path("game.nes").write_bytes(b"NES\x1a\2\1" + bytes(10) + program + bytes(0x2000))
    Path("game.wch").write_text("SystemID NES\n0010\tw\tu\t1\tRAM\tEnergy\n")
    cli("state", "game.nes", "Start", "--inputs", "wait 10")
    options = ["--state", "Start.state", "--cheats", "game.wch", "--seconds", 1, "--json"]
    [found] = cli("ram", "game.nes", *options).json["candidates"]
    assert (found["name"], found["type"], found["values"]) == ("Energy", ">u2", [300])
