"""Battery saves, states from movies, and walking a game stage by stage, on a game that saves."""

import gzip
import random
import zlib
from pathlib import Path

import gymnasium
import numpy as np
import pytest

import retro_dqn
from retro_dqn.emulation.emulator import Emulator
from retro_dqn.errors import UserError
from retro_dqn.integration.rom import read_rom
from retro_dqn.integration.saves import split_save, with_save
from retro_dqn.integration.state import pack_state, read_state, unpack_state
from tests.support import (
    FIXTURES,
    QUICK,
    WARDEN,
    in_worker,
    mutations,
    write_files,
)

ROM = (FIXTURES / "arcade/quest.gba").read_bytes()
AT_STAGE_5 = b"Q!\x05\x07".ljust(32 << 10, b"\xff")
PLACES = {"camera": 0x80, "stage": 0x90, "lives": 0x50, "notes": 0xA0}
NOOP, NOTE = 0, 3
RULES = {
    "rom.gba": ROM,
    "data.json": {
        "info": {
            name: {"address": 0x02000000 + at, "type": "<u2" if name == "camera" else "|u1"}
            for name, at in PLACES.items()
        }
    },
    "scenario.json": {
        "reward": {"variables": {"camera": {"reward": 1, "penalty": 1}}},
        "done": {
            "variables": {
                "lives": {"op": "zero"},
                "stage": {"op": "positive", "measurement": "delta"},
            }
        },
    },
    "retro-dqn.yaml": """
actions: [NOOP, RIGHT, RIGHT+tap A, tap B]
life: lives
win: {variables: {stage: {op: positive, measurement: delta}}}
config: {env: {view: screen}, reward: {clip: 1, life_loss_delay: 0}}
""",
}
INTO_PLAY = "wait 10, DOWN, wait 4, START, wait 10"


@pytest.fixture
def quest(cli):
    write_files(Path("quest"), RULES | {"metadata.json": {"default_state": "Start"}})
    assert cli("state", "quest", "Start", "--inputs", INTO_PLAY).status == 0
    return "quest"


def variables(game="quest", **options):
    with retro_dqn.make_env(game, **options) as env:
        return env.reset(seed=0)[1]


def rzip(data):
    packed = zlib.compress(data)
    sizes = (1 << 17).to_bytes(4, "little") + len(data).to_bytes(8, "little")
    return b"#RZIPv\x01#" + sizes + len(packed).to_bytes(4, "little") + packed


@pytest.mark.parametrize(
    "content",
    [
        AT_STAGE_5,
        AT_STAGE_5.ljust(128 << 10, b"\0"),
        AT_STAGE_5 + bytes(range(16)),
        rzip(AT_STAGE_5),
    ],
    ids=["plain", "padded", "with a clock", "compressed"],
)
def test_a_game_boots_with_a_save_and_the_file_stays_as_it_was(quest, cli, content):
    Path("MINE.SRM").write_bytes(content)
    made = cli("state", quest, "Later", "--save", "MINE.SRM", "--inputs", f"{INTO_PLAY}, B, wait 4")
    assert (made.status, made.err) == (0, "")
    assert variables(state="Later").items() >= {"stage": 5, "notes": 8}.items()
    assert Path("MINE.SRM").read_bytes() == content


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (AT_STAGE_5[:8192], "wrong size: 8,192 bytes, where a save of rom.gba has 32,768"),
        (b"ZELDA".ljust(32 << 10, b"\xff"), "another game's save"),
        (b"\xff" * (32 << 10), "is blank"),
        ((WARDEN / "Fight.state").read_bytes(), "is a save state"),
        (bytes(range(256)) * 8192, "limit"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_wrong_save_is_refused(quest, cli, content, words):
    Path("wrong.sav").write_bytes(content)
    result = cli("state", quest, "X", "--save", "wrong.sav")
    assert result.status == 1 and "wrong.sav" in result.err and words in result.err
    assert not Path("quest/X.state").exists()


def game_boy_rom(kind, ram_code, address):
    """It copies one byte of its save memory to $C000."""
    code = bytes.fromhex("3E0A EA0000 FA") + address.to_bytes(2, "little")
    code += bytes.fromhex("EA00C0 18F8")
    rom = bytearray(0x8000)
    rom[0x100:0x103], rom[0x147], rom[0x149] = bytes.fromhex("C35001"), kind, ram_code
    rom[0x150 : 0x150 + len(code)] = code
    return bytes(rom)


def first_byte_of_work_ram(rom, state):
    emulator = Emulator(read_rom(rom))
    emulator.begin(read_state(state))
    return emulator.byte(0xC000)


@pytest.mark.parametrize(
    ("kind", "ram_code", "save", "address", "expected"),
    [
        (6, 0, b"\x21\x43".ljust(256, b"\0"), 0xA003, 0xF4),
        (6, 0, b"\1\2\3\4".ljust(512, b"\0"), 0xA203, 4),
        (3, 1, b"\1\2\3\4".ljust(2 << 10, b"\0"), 0xA803, 4),
        (0x1B, 5, b"\1\2\3\4".ljust(64 << 10, b"\0"), 0xA003, 4),
    ],
    ids=["MBC2, packed", "MBC2", "2 KiB", "64 KiB"],
)
def test_a_save_of_a_small_game_boy_chip_loads(cli, kind, ram_code, save, address, expected):
    Path("game.gb").write_bytes(game_boy_rom(kind, ram_code, address))
    Path("mine.sav").write_bytes(save)
    assert cli("state", "game.gb", "Saved", "--save", "mine.sav", "--inputs", "wait 10").status == 0
    paths = Path("game.gb").absolute(), Path("Saved.state").absolute()
    assert in_worker(first_byte_of_work_ram, *paths) == expected


def test_a_small_save_is_refused_for_a_game_boy_chip_that_is_not_small(cli):
    Path("game.gb").write_bytes(game_boy_rom(3, 2, 0xA000))
    Path("mine.sav").write_bytes(bytes(range(256)))
    assert "wrong size: 256" in cli("state", "game.gb", "X", "--save", "mine.sav").err


def test_a_game_with_no_save_memory_says_so(cli):
    Path("mine.sav").write_bytes(AT_STAGE_5)
    result = cli("state", "Airstriker-Genesis", "X", "--save", "mine.sav")
    assert "no save memory" in result.err or "same first menus" in result.err


def notes_of_episodes(env):
    notes = []
    for _ in range(3):
        env.reset(seed=0)
        notes.append([env.step(action)[4] for action in (NOTE, NOOP, NOTE, NOOP)][-1]["notes"])
    return notes


@pytest.mark.parametrize("backend", ["subprocess", "serial"])
def test_what_an_episode_saves_is_gone_in_the_next(quest, cli, backend):
    Path("mine.sav").write_bytes(AT_STAGE_5)
    cli("state", quest, "Later", "--save", "mine.sav", "--inputs", INTO_PLAY)
    write_files(
        Path(quest),
        {"Bare.state": gzip.compress(gzip.decompress(Path("quest/Later.state").read_bytes()))},
    )
    for state, notes in (("Start", 2), ("Later", 9), ("Bare", 2)):
        with retro_dqn.make_env(
            quest, state=state, settings={"env.backend": backend, "env.sticky": 0}
        ) as env:
            assert notes_of_episodes(env) == [notes] * 3


def ram_by_stable_retro(folder):
    import stable_retro

    stable_retro.data.Integrations.add_custom_path(str(folder.parent))
    only = stable_retro.data.Integrations.CUSTOM_ONLY
    env = stable_retro.make(folder.name, inttype=only, render_mode=None)
    env.reset()
    return env.get_ram(), env.data.lookup_value("lives")


class StageFromRam(gymnasium.RewardWrapper):
    def reward(self, reward):
        return float(self.env.unwrapped.get_ram()[PLACES["lives"]] + 41)


def test_ram_is_laid_out_as_stable_retros_which_opens_a_state_with_a_save(quest):
    theirs, lives = in_worker(ram_by_stable_retro, Path(quest).absolute())
    with retro_dqn.make_env(quest, settings={"env.idle_frames": 0}, wrappers=[StageFromRam]) as env:
        env.reset(seed=0)
        ours = env.unwrapped.get_ram()
        assert env.step(NOOP)[1] == 42
    before_save_memory = slice(-(128 << 10))
    assert lives == 1 and (ours.shape, ours.dtype) == (theirs.shape, theirs.dtype)
    assert np.array_equal(ours[before_save_memory], theirs[before_save_memory])
    with retro_dqn.make_env(env="CartPole-v1") as env, pytest.raises(UserError, match="console"):
        env.unwrapped.get_ram()


def test_the_first_version_of_a_state_with_a_save_opens():
    state, save = split_save(read_state(FIXTURES / "formats/with-save-1.state").data)
    assert (len(state), save[:4]) == (0x61000, AT_STAGE_5[:4])


def test_a_state_from_elsewhere_is_given_its_save(quest, cli):
    Path("mine.sav").write_bytes(AT_STAGE_5)
    made = cli("state", quest, "Both", "--state", "Start", "--save", "mine.sav", "--inputs", "B")
    assert made.status == 0 and variables(state="Both")["notes"] == 8


def test_any_state_with_a_save_is_read_back_or_refused():
    rng, path = random.Random(0), Path("a.state")
    for size in (0, 1, 512, 70_000):
        state, save = rng.randbytes(300), rng.randbytes(size)
        packed = pack_state(with_save(state, save))
        assert split_save(unpack_state(path, packed)) == (state, save)
        assert gzip.decompress(packed) == state
        for damaged in mutations(packed, rng, 50, within=80):
            try:
                unpack_state(path, damaged)
            except UserError as error:
                assert "a.state" in str(error)


def test_a_game_is_walked_stage_by_stage_and_one_model_is_scored_on_each(quest, cli):
    Path("mine.sav").write_bytes(AT_STAGE_5)
    cli("state", quest, "S5", "--save", "mine.sav", "--inputs", INTO_PLAY)
    solved = cli(
        "solve", quest, "--state", "S5", "--save-state", "S6", "--seed", 1, "--out", "win.bk2"
    )
    assert solved.status == 0, solved.err
    assert variables(state="S6") == {
        "stage": 6,
        "camera": 0,
        "lives": 1,
        "notes": pytest.approx(50, abs=50),
    }

    # The movie carries the save, and any moment of it is a state.
    assert cli("play", "win.bk2", "--game", quest, "--save-state", "Again", "--json").json["state"]
    assert variables(state="Again") == variables(state="S6")
    assert cli("state", quest, "Half", "--from", "win.bk2", "--at", 1.5).status == 0
    assert 0 < variables(state="Half")["camera"] <= 180
    assert cli("state", quest, "End", "--from", "win.bk2").status == 0
    assert variables(state="End").items() >= {"stage": 6, "camera": 400}.items()
    assert "seconds" in cli("state", quest, "X", "--from", "win.bk2", "--at", 600).err
    assert cli("state", quest, "X", "--at", 1).status == 2

    states = [part for name in ("Start", "S5", "S6") for part in ("--state", name)]
    sets = [
        part
        for k, v in (QUICK | {"evaluation.episodes": 3}).items()
        for part in ("--set", f"{k}={v}")
    ]
    trained = cli("train", "--game", quest, *states, *sets, "--steps", 120, "--run-dir", "run")
    assert [line.split()[:2] for line in trained.out.splitlines() if line[:2] in ("S5", "S6")] == [
        ["S5", "1"],
        ["S6", "1"],
    ]
    assert cli("eval", "run", "--state", "Half", "--episodes", 1, "--json").json["states"] == [
        "Half"
    ]
    lost = cli("play", "run", "--save-state", "Never", "--json")
    assert (lost.status, lost.json["state"]) == (1, None) and "no episode was won" in lost.err

    # The model alone has all that its states need.
    Path("run/weights/best.safetensors").rename("model.safetensors")
    Path("quest").rename("gone")
    with retro_dqn.make_env(
        model="model.safetensors", rom="gone/rom.gba", settings={"env.sticky": 0}
    ) as env:
        env.reset(seed=0, options={"state": "S5"})
        assert [env.step(action)[4] for action in (NOTE, NOOP)][-1]["notes"] == 8


TO_NEAR_THE_END = "RIGHT 50, (RIGHT+A 4, RIGHT 60)*2, RIGHT+A 4, RIGHT 14"


def test_a_model_that_wins_saves_the_next_stage(quest, cli):
    cli("state", quest, "Near", "--state", "Start", "--inputs", TO_NEAR_THE_END)
    settings = QUICK | {"env.actions": ["RIGHT"], "evaluation.episodes": 1}
    run = retro_dqn.train(quest, state="Near", steps=10, settings=settings).run_dir
    assert cli("play", run, "--save-state", "Next").status == 0
    assert variables(state="Next").items() >= {"stage": 1, "camera": 0}.items()
    assert "exists" in cli("play", run, "--save-state", "Next").err


@pytest.mark.parametrize("name", ["game.fig", "GAME.SWC"])
def test_roms_with_a_copiers_header(name):
    body = random.Random(0).randbytes(64 << 10)
    Path(name).write_bytes(bytes(512) + body)
    rom = read_rom(Path(name))
    assert (rom.console.name, rom.data) == ("Snes", body)
