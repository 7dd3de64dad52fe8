"""States that a real RetroArch wrote, with later versions of stable-retro's cores."""

import random
from pathlib import Path

import pytest

from retro_dqn.emulation.emulator import Emulator
from retro_dqn.errors import UserError
from retro_dqn.integration.rom import read_rom
from retro_dqn.integration.state import read_state
from retro_dqn.tools.states.foreign import read_foreign_state, unzip_retroarch
from tests.fixtures.foreign.counters import ROMS
from tests.support import FIXTURES, in_worker, mutations

STATES = ["gambatte.gb", "fceumm.nes", "snes9x.sfc", "genesis_plus_gx.md", "genesis_plus_gx.sms"]


def rom_for(name):
    path = Path(f"counter{Path(name).suffix}")
    path.write_bytes(ROMS[path.suffix[1:]][0])
    return path


def boots_and_counts(rom, state):
    emulator, address = Emulator(read_rom(rom)), ROMS[rom.suffix[1:]][1]
    emulator.play([emulator.no_buttons] * 200)  # past any logo
    at_power_on = emulator.byte(address)
    emulator.begin(read_state(state))
    counts = {emulator.byte(address + 4) for _ in emulator.frames([emulator.no_buttons] * 60)}
    return emulator.byte(address) - at_power_on, len(counts)


def core_state(name):
    return read_foreign_state(FIXTURES / f"foreign/{name}.state", read_rom(rom_for(name)).console)[
        0
    ].data


@pytest.mark.parametrize("name", STATES)
def test_it_converts_and_plays_on_with_no_crash_or_reset(cli, name):
    rom = rom_for(name).absolute()
    result = cli("state", rom, "Theirs", "--from", FIXTURES / f"foreign/{name}.state")
    assert (result.status, result.err) == (0, "")
    further_boots, counts = in_worker(boots_and_counts, rom, Path("Theirs.state").absolute())
    assert further_boots == 0 and counts > 3


def test_another_core_is_named_with_the_way_that_works(cli):
    result = cli("state", rom_for("a.nes"), "X", "--from", FIXTURES / "foreign/nestopia.nes.state")
    assert result.status == 1 and "Nestopia" in result.err and "--save" in result.err


@pytest.mark.parametrize("name", STATES)
def test_a_state_that_the_core_passes_over_or_would_misread_is_refused(cli, name):
    state = core_state(name)
    Path("cut.state").write_bytes(
        state[:600] if "genesis" not in name else state[:99] + state[103:]
    )
    result = cli("state", rom_for(name), "X", "--from", "cut.state")
    assert result.status == 1 and "did not load" in result.err and not Path("X.state").exists()


@pytest.mark.parametrize("name", STATES[:4])
def test_any_compressed_state_is_unpacked_or_refused(name):
    rng, path = random.Random(0), Path("a.state")
    for damaged in mutations((FIXTURES / f"foreign/{name}.state").read_bytes(), rng, 40, within=40):
        try:
            unzip_retroarch(path, damaged)
        except UserError as error:
            assert "a.state" in str(error)
