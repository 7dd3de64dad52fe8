"""The whole screen, whatever its resolution."""

import numpy as np
import pytest

import retro_dqn
from retro_dqn.emulation.emulator import Emulator
from retro_dqn.integration.rom import read_rom
from tests.support import AIRSTRIKER, in_worker
from tests.toys import toy


def genesis(*scenes):
    """Each scene is (the video chip's register 12, the backdrop's colour), for about 40 frames."""
    code = "46fc2700"
    for register in (0x8004, 0x8144, 0x8700):
        code += f"33fc{register:04x}00c00004"
    for width, colour in scenes:
        code += f"33fc8c{width:02x}00c00004 23fcc000000000c00004 33fc{colour:04x}00c00000"
        code += "203c00048000 5380 66fc"
    header = bytes.fromhex("00ff8000 00000200").ljust(0x100, b"\0") + b"SEGA MEGA DRIVE"
    return (header.ljust(0x200, b"\0") + bytes.fromhex(code + "60fe")).ljust(0x10000, b"\0")


def snes(mode):
    """White, but for a window that blacks the right half out."""
    writes = {0x2125: 0x20, 0x2126: 128, 0x2127: 255, 0x2130: 0x80, 0x2133: mode, 0x2100: 15}
    colour = [(0x2121, 0), (0x2122, 0xFF), (0x2122, 0x7F)]
    code = b"".join(bytes([0xA2, v, 0x8E, a & 255, a >> 8]) for a, v in [*colour, *writes.items()])
    header = b"HALF".ljust(21) + bytes.fromhex("200007000100 00 ffff0000")
    rom = (b"\x78" + code + b"\x80\xfe").ljust(0x7FC0, b"\0") + header
    return (rom.ljust(0x7FFC, b"\0") + b"\0\x80").ljust(0x20000, b"\0")


def last_seen(rom, name, address, **settings):
    game = toy(rom, {"x": address}, {"x": {"reward": 1}}, rom_name=name)
    settings = {"env.idle_frames": 0} | {f"env.{key}": value for key, value in settings.items()}
    with retro_dqn.make_env(game, settings=settings, render_mode="rgb_array") as env:
        env.reset(seed=0)
        for _ in range(15):
            frame = env.step(0)[0][-1]
        return frame, env.render()


@pytest.mark.parametrize("backend", ["subprocess", "serial"])
def test_a_narrow_scene_fills_the_screen(backend):
    frame, screen = last_seen(
        genesis((0x81, 0xEEE), (0, 0x060)), "rom.md", 0xFF0000, backend=backend
    )
    assert screen.shape == (224, 320, 3) and np.ptp(screen, axis=(0, 1)).max() == 0
    assert 0 < frame.min() == frame.max() < 128


def test_a_crop_and_an_older_model_keep_their_pixels_and_see_no_earlier_scene():
    rom = genesis((0x81, 0xEEE), (0, 0x060))
    assert last_seen(rom, "rom.md", 0xFF0000, crop=[0, 0, 256, 224])[0].min() > 0
    frame, screen = last_seen(rom, "rom.md", 0xFF0000, whole_screen=False)
    assert frame[:, :51].min() > 0 == frame[:, 52:].max() and screen[..., 1].min() > 0


@pytest.mark.parametrize("settings", [{}, {"whole_screen": False}])
@pytest.mark.parametrize("mode", [0, 8])
def test_high_resolution_is_seen_whole(mode, settings):
    frame, screen = last_seen(snes(mode), "rom.sfc", 0x7E0000, **settings)
    assert (frame < 30).mean() == pytest.approx(0.5, abs=0.03)
    assert (screen < 30).mean() == pytest.approx(0.5, abs=0.03)


def ours_and_stable_retros(path):
    emulator = Emulator(read_rom(path))
    for _ in range(400):
        emulator.run_frame()
    ours = emulator.screen()
    del emulator
    import stable_retro

    core = stable_retro.RetroEmulator(str(path))
    for _ in range(401):
        core.step()
    return ours, core.get_screen()


def test_a_picture_of_the_usual_size_is_stable_retros_own():
    ours, theirs = in_worker(ours_and_stable_retros, AIRSTRIKER / "rom.md")
    assert np.array_equal(ours, theirs) and len(np.unique(ours.reshape(-1, 3), axis=0)) > 2
