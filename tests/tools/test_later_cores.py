"""States of today's builds of the cores, and of versions that nobody has checked."""

import gzip
import random
import struct
from functools import cache
from pathlib import Path

import pytest

from retro_dqn.emulation.emulator import Emulator
from retro_dqn.integration.consoles import consoles
from retro_dqn.integration.rom import Rom, read_rom
from retro_dqn.integration.state import read_state
from retro_dqn.tools.states.core_versions import for_our_version
from retro_dqn.tools.states.cores import mgba
from retro_dqn.tools.states.cores.refusal import Unconvertible
from tests.fixtures.foreign.later.roms import CYCLES_A_FRAME, CYCLES_A_TICK, ROMS, SAVED_AFTER
from tests.support import FIXTURES, in_worker, mutations

LATER = FIXTURES / "foreign/later"
CONSOLES = {"gb": "GameBoy", "md": "Genesis", "nes": "Nes", "sfc": "Snes", "sms": "Sms"}
NINTENDOS_BIOS = struct.pack("<I", 0xBAAE187F)


def rom_name(name):
    return ".".join(name.split(".")[:2])


def saved(name):
    return gzip.decompress((LATER / f"{name}.state").read_bytes())


def patched(state, at, content):
    return state[:at] + content + state[at + len(content) :]


def convert(cli, name, state=None):
    Path(rom_name(name)).write_bytes(ROMS[rom_name(name)])
    Path("theirs.state").write_bytes(state or saved(name))
    return cli("state", rom_name(name), "Ours", "--from", "theirs.state")


def _read_after_frames(rom, state, frames, places):
    emulator = Emulator(read_rom(rom))
    emulator.restore_verified(read_state(state))
    emulator.play([emulator.no_buttons] * frames)
    return [emulator.peek(*place) for place in places]


def played_on(cli, name, frames, places):
    result = convert(cli, name)
    assert (result.status, result.err) == (0, "")
    paths = Path(rom_name(name)).absolute(), Path("Ours.state").absolute()
    return in_worker(_read_after_frames, *paths, frames, places)


def _at_power_on(rom):
    return Emulator(rom).zeroed_snapshot()


@cache
def rom_and_own_state(name):
    rom = Rom(Path(name), consoles()[CONSOLES[name.split(".")[1]]], ROMS[name])
    return rom, in_worker(_at_power_on, rom)


def converted(name, state):
    if ".gba" in name:
        return mgba.convert(state)
    rom, own = rom_and_own_state(rom_name(name))
    return for_our_version(rom, state, own)


@pytest.mark.parametrize(
    "name",
    [
        "wait.gba.2026-08",
        "halt.gba.2026-08",
        "handler.gba.2026-08",
        "wait.gba.0.9.3",
        "handler.gba.0.8.4",
    ],
)
def test_a_gba_game_goes_on_from_the_very_frame_with_its_clock_and_registers(cli, name):
    waits, r2, sp = struct.unpack_from("<II4xI", saved(name), 0x21000)
    places = [(0x02000000, "<u4"), (0x02000004, "<u4"), (0x0200000C, "<u4"), (0x02000008, "<u2")]
    *registers, ticks = played_on(cli, name, 9, places)
    frames = 10  # `state` plays one
    assert registers == [waits + frames, r2, sp]
    ticks_a_frame = CYCLES_A_FRAME / CYCLES_A_TICK
    assert ticks / ticks_a_frame == pytest.approx(SAVED_AFTER + frames - 1, abs=1)


def test_fields_that_mgba_has_reused_are_put_back():
    state = saved("wait.gba.2026-08")
    state = patched(state, 0x2E0, b"\5")  # the small EEPROM
    state = patched(state, 0x290, b"\5\7\5\1")  # a real-time clock's pins, latch and flag
    state = patched(state, 0x1D8, struct.pack("<BBH", 9, 9, 3 << 7))  # samples, and 3 words queued
    ours = mgba.convert(state)
    assert (ours[0x2E0], ours[0x290:0x294], ours[0x1D8:0x1DC]) == (4, b"\5\0\5\0", b"\x0c\0\0\0")


def test_a_state_of_a_bios_file_converts_while_the_game_itself_runs():
    state = patched(saved("wait.gba.2026-08"), 4, NINTENDOS_BIOS)
    assert mgba.convert(patched(state, 0x5C, struct.pack("<I", 0x08000104)))


@pytest.mark.parametrize(
    "name",
    [
        *(f"{board}.nes.2026-07" for board in ("mmc1", "mmc3", "mmc5", "bandai", "namco", "vrc4")),
        "vrc4.nes.2022-12",
    ],
)
def test_a_nes_game_keeps_its_banks(cli, name):
    assert played_on(cli, name, 2, [(0x10, "|u1"), (0x11, "|u1")]) == [6, 20]


def with_nes_field(state, name, value):
    """The field is in the last chunk, which is the cartridge's. None removes it."""
    field = b"" if value is None else struct.pack("<4sI", name, len(value)) + value
    chunk = 16
    while state[chunk] != 16:
        chunk += 5 + struct.unpack_from("<I", state, chunk + 1)[0]
    if (start := state.find(name, chunk)) < 0:
        state += field
    else:
        stop = start + 8 + struct.unpack_from("<I", state, start + 4)[0]
        state = state[:start] + field + state[stop:]
    state = patched(state, chunk + 1, struct.pack("<I", len(state) - chunk - 5))
    return patched(state, 4, struct.pack("<I", len(state) - 16))


def test_an_mmc5s_two_banks_of_ram_keep_their_numbers():
    banks = [random.Random(seed).randbytes(0x2000) for seed in range(2)]
    name = "mmc5.nes.2026-07"
    ours = converted(name, with_nes_field(saved(name), b"WRAM", b"".join(banks)))
    first = ours.index(b"WRAM") + 8
    assert [ours.index(bank) - first for bank in banks] == [0, 4 * 0x2000]


@pytest.mark.parametrize("name", ["port.sfc.2026-08", "port.sfc.1.56.2"])
def test_a_snes_game_keeps_what_it_told_the_sound_processor(cli, name):
    assert convert(cli, name).status == 0
    state = read_state(Path("Ours.state")).data
    sound = state.index(b"SND:") + 11
    assert state[sound + 66_226 : sound + 66_230] == b"\0\0\0\x5a"


@pytest.mark.parametrize(
    ("name", "address"),
    [
        ("counter.gb.2026-06", 0xC004),
        ("counter.md.2026-06", 0xFF0004),
        ("counter.sms.2026-06", 0xC004),
        ("counter.sms.2018-12", 0xC004),
    ],
)
def test_other_consoles_play_on_with_no_reset(cli, name, address):
    boots = (address - 4, "|u1")
    after_one = played_on(cli, name, 1, [boots, (address, "|u1")])
    paths = Path(rom_name(name)).absolute(), Path("Ours.state").absolute()
    after_two = in_worker(_read_after_frames, *paths, 2, [boots, (address, "|u1")])
    assert after_one[0] == after_two[0] and after_one[1] != after_two[1]


def inserted(state, at, content):
    return state[:at] + content + state[at:]


REFUSED = [
    ("wait.gba.2026-08", lambda s: patched(s, 0, b"\x0c"), "format 12, and only"),
    ("wait.gba.2026-08", lambda s: patched(s, 0, b"\1"), "format 1, and only"),
    ("wait.gba.2026-08", lambda s: patched(s, 4, NINTENDOS_BIOS), "BIOS file"),
    ("handler.gba.2026-08", lambda s: patched(s, 4, b"next"), "BIOS file"),
    ("wait.gba.2026-08", lambda s: patched(s, 0x5C, b"\x40\2"), "a moment later"),
    ("halt-handler.gba.2026-08", bytes, "a moment later"),
    ("wait.gba.2026-08", lambda s: patched(s, 0x2E0, b"\6"), "save memory"),
    ("wait.gba.2026-08", lambda s: patched(s, 0x2C2, b"\2"), "unlicensed"),
    ("taito.nes.2026-07", bytes, "mapper 82"),
    ("mmc3.nes.2026-07", lambda s: patched(s, 8, b"\x56"), "format 9814"),
    ("mmc3.nes.2026-07", lambda s: with_nes_field(s, b"IRQL", None), "'IRQL' is missing"),
    ("mmc3.nes.2026-07", lambda s: with_nes_field(s, b"IRQL", b"12"), "'IRQL' has another size"),
    ("mmc3.nes.2026-07", lambda s: with_nes_field(s, b"NEXT", b"1"), "'NEXT' is unknown"),
    ("mmc3.nes.2026-07", lambda s: with_nes_field(s, b"WRAM", bytes(0x3FFF) + b"1"), "RAM that"),
    ("port.sfc.2026-08", lambda s: patched(s, 9, b"0013"), "format 13, and only"),
    ("port.sfc.2026-08", lambda s: s.replace(b"TIM:000070:", b"TIM:000071:0"), "'TIM' has another"),
    ("port.sfc.2026-08", lambda s: inserted(s, 14, b"NEW:000001:0"), "'NEW' is unknown"),
    ("either.gb.2026-06-grey", bytes, "Game Boy Color"),
    ("counter.gb.2026-06", lambda s: s.replace(b"dut1hi", b"future"), "'future' is unknown"),
    ("counter.gb.2026-06", lambda s: s.replace(b"rombank", b"schnomk"), "'rombank' is missing"),
    ("counter.md.2026-06-nuked", bytes, "Nuked"),
    ("counter.md.2026-06", lambda s: patched(s, 15, b"7"), "1.7.7"),
    ("counter.md.2026-06", lambda s: patched(inserted(s, 99, b"0"), 15, b"5"), "layout"),
    ("counter.md.2026-06", lambda s: patched(s, 144_582, b"SCD!"), "Sega CD"),
]


@pytest.mark.parametrize(("name", "change", "words"), REFUSED, ids=[row[2] for row in REFUSED])
def test_a_layout_that_was_not_checked_is_refused(name, change, words):
    with pytest.raises(Unconvertible, match=words):
        converted(name, change(saved(name)))


@pytest.mark.parametrize("name", ["halt-handler.gba.2026-08", "taito.nes.2026-07"])
def test_a_refusal_names_the_file_the_cause_and_the_way_round(cli, name):
    result = convert(cli, name)
    assert result.status == 1 and not Path("Ours.state").exists()
    assert all(words in result.err for words in ("theirs.state", "did not load: it ", "--save"))


def test_our_own_builds_state_of_any_mapper_is_taken():
    rom, own = rom_and_own_state("taito.nes")
    assert for_our_version(rom, own, own) == own


def test_a_core_with_no_converter_takes_only_its_own_builds_state(cli):
    rom = bytes.fromhex("78 E600 4C01E0").ljust(0x1FFE, b"\0") + b"\0\xe0"
    Path("count.pce").write_bytes(rom.ljust(0x8000, b"\0"))
    own = in_worker(_at_power_on, read_rom(Path("count.pce").absolute()))
    in_retroarch = b"RASTATE\1MEM " + struct.pack("<I", len(own)) + own
    for state, words in (
        (own + bytes(60), "another version"),
        (in_retroarch, "RetroArch's states"),
    ):
        Path("theirs.state").write_bytes(state)
        assert words in cli("state", "count.pce", "Ours", "--from", "theirs.state").err
    Path("theirs.state").write_bytes(own)
    assert cli("state", "count.pce", "Ours", "--from", "theirs.state").status == 0


@pytest.mark.parametrize(
    "name",
    [
        "handler.gba.2026-08",
        "mmc5.nes.2026-07",
        "vrc4.nes.2026-07",
        "port.sfc.2026-08",
        "counter.gb.2026-06",
        "counter.md.2026-06",
    ],
)
def test_any_state_is_converted_to_our_length_or_refused(name):
    state, lengths = saved(name), set()
    # A GBA state's length is checked as it is read.
    tail = bytes(len(state)) if ".gba" in name else b""
    for damaged in mutations(state, random.Random(0), 150, within=400):
        try:
            lengths.add(len(converted(name, damaged + tail[len(damaged) :])))
        except Unconvertible as reason:
            assert str(reason).startswith(("it", "the"))
    assert lengths == {len(converted(name, state))}
