"""A console starts alike in every process, or a scripted start would differ from run to run."""

from pathlib import Path

import pytest

import retro_dqn
from retro_dqn.emulation.emulator import Emulator
from retro_dqn.integration.rom import read_rom
from tests.support import AIRSTRIKER, QUICK, QUICK_SETS, WARDEN, finish, in_worker
from tests.survival.forked import Forked
from tests.toys import nes_rom, toy

pytestmark = pytest.mark.usefixtures("brief_scoring")


def state_after_using_memory(rom, byte):
    used = [bytes([byte]) * size for size in (2_000, 9_000, 70_000) for _ in range(100)]
    del used[::2]  # the rest keeps what is freed in the heap
    return Emulator(rom).zeroed_snapshot()


@pytest.mark.parametrize("path", [Path("toy.nes"), WARDEN / "rom.gba"], ids=["NES", "GBA"])
def test_what_the_process_had_in_memory_does_not_reach_a_state(path):
    Path("toy.nes").write_bytes(nes_rom(b""))
    first, second = (in_worker(state_after_using_memory, read_rom(path), n) for n in (0x55, 0xAA))
    assert first == second


def test_a_scripted_start_is_the_same_start_in_another_process(cli):
    """The Genesis core saves addresses of its own, which each process has elsewhere."""

    def game_that_starts(script):
        rom, reward = (AIRSTRIKER / "rom.md").read_bytes(), {"x": {"reward": 1}}
        return toy(rom, {"x": 0xFF0000}, reward, rom_name="rom.md", starts={"Start": script})

    game = game_that_starts("wait 8")
    train = "train", "--game", game, "--steps", 20, "--seed", 1, *QUICK_SETS
    assert finish(Forked(*train, "--run-dir", "first")).status == 0  # with its own fork server
    retro_dqn.train(game, steps=20, seed=2, settings=QUICK, run_dir="second")
    assert len(cli("report", "first", "second", "--json").json["groups"]) == 1
    assert not retro_dqn.evaluate("first", episodes=1).other_rules
    assert retro_dqn.train(resume="first", steps=30).steps == 30
    game_that_starts("wait 9")
    with pytest.raises(retro_dqn.UserError, match="start state"):
        retro_dqn.train(resume="first", steps=40)
