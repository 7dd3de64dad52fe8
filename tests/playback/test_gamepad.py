"""A person at the pad, in the real window, with a virtual gamepad that is plugged in late."""

import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest

import retro_dqn
from retro_dqn.emulation.emulator import read_movie_buttons
from retro_dqn.integration.consoles import ATARI, GBA, consoles
from retro_dqn.integration.movie import read_movie
from retro_dqn.playback.sdl import pygame
from retro_dqn.playback.style import MARKED
from tests.playback.test_watching import BOSS_BAR, HEALTH_BAR, shows
from tests.support import QUICK, QUICK_SETS, ROOT, SCREEN_SET, WARDEN, finish, wait_for


class Gamepad:
    def __init__(self, screen, *args):
        command = [sys.executable, ROOT / "tests/playback/virtual_gamepad.py", *map(str, args)]
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        self.process = subprocess.Popen(command, env=screen.env, text=True, **pipes)
        screen.focus_window()

    def send(self, *words):
        print(*words, file=self.process.stdin, flush=True)
        time.sleep(0.3)

    def tap(self, button):
        self.send("button", button, 1)
        self.send("button", button, 0)


def pressed(movie, console, *names):
    """bool [frame, pad, name]."""
    buttons = consoles()[console].buttons
    frames = read_movie_buttons(read_movie(Path(movie)), len(buttons))
    return frames.reshape(len(frames), -1, len(buttons))[..., [*map(buttons.index, names)]] > 0


def test_record_takes_a_gamepad_and_keeps_its_marks_until_play_goes_back_past_them(screen):
    pad = Gamepad(screen, "record", WARDEN, "--out", "me.bk2", "--json")
    wait_for(lambda: shows(screen, HEALTH_BAR))
    boss_bar = screen.count(BOSS_BAR)
    pad.send("plug")
    pad.tap(pygame.CONTROLLER_BUTTON_LEFTSTICK)
    screen.xdotool("key", "F6", "sleep", "0.2", "key", "F4", "sleep", "0.5")
    pad.send("axis", pygame.CONTROLLER_AXIS_LEFTY, -30_000)
    pad.tap(pygame.CONTROLLER_BUTTON_A)  # the lower one, as the GBA's B is
    wait_for(lambda: screen.count(BOSS_BAR) < boss_bar)
    pad.send("unplug")
    screen.xdotool("key", "Escape")
    marks = finish(pad.process).json["marks"]
    assert marks == read_movie(Path("me.bk2")).marks.model_dump()
    assert marks["start"] > 1 and marks["won"] is None
    up_and_b = pressed("me.bk2", GBA, "UP", "B")[:, 0]
    assert up_and_b.all(axis=1).any() and not up_and_b[: marks["start"]].any()
    assert not up_and_b[-1].any()  # an unplugged stick holds nothing


def test_a_touch_takes_over_a_key_hands_back_and_ctrl_c_keeps_the_movie(screen, cli):
    def chosen_pixels():
        return screen.count(MARKED)

    pad = Gamepad(screen, "play", "--render", "--out", "me.bk2", "--seed", 0)
    wait_for(lambda: shows(screen, HEALTH_BAR) and chosen_pixels())
    pad.send("plug")
    pad.send("button", pygame.CONTROLLER_BUTTON_RIGHTSHOULDER, 1)  # no action has R
    wait_for(lambda: not chosen_pixels())
    screen.xdotool("key", "BackSpace")
    wait_for(chosen_pixels)
    time.sleep(0.3)
    pad.process.send_signal(signal.SIGINT)
    result = finish(pad.process)
    assert result.status == 130 and "You played" in result.err
    others = ("A", "B", "L", "UP", "DOWN", "LEFT", "RIGHT")
    buttons = pressed("me.bk2", GBA, "R", *others)[:, 0]
    persons = buttons[:, 0]
    assert np.count_nonzero(np.diff(persons)) == 2 and not buttons[persons, 1:].any()
    assert buttons[np.flatnonzero(persons)[-1] :, 1:].any()
    tuned = ("--init-from", ROOT / "models/CryptWarden-GbAdvance.safetensors", "--demo", "me.bk2")
    assert cli("train", *tuned, "--steps", 4, *QUICK_SETS[:-2]).status == 0


def test_the_person_has_pad_2_and_that_movie_plays_but_teaches_nothing(screen, cli):
    short = QUICK | {"env.view": "screen", "env.max_steps": 5}
    run = retro_dqn.train("Pong-Atari2600", steps=4, settings=short).run_dir
    game = ("--state", "Start.2P", "--set", "env.max_steps=10000")
    pad = Gamepad(screen, "play", run, *game, "--render", "--players", 2, "--out", "us.bk2")
    pad.send("plug")
    pad.send("button", pygame.CONTROLLER_BUTTON_DPAD_LEFT, 1)
    pad.send("button", pygame.CONTROLLER_BUTTON_DPAD_LEFT, 0)
    screen.xdotool("key", "q")
    assert finish(pad.process).status == 0
    assert pressed("us.bk2", ATARI, "LEFT").any(axis=(0, 2)).tolist() == [False, True]
    assert (
        cli("play", "us.bk2", "--video", "us.mp4", *SCREEN_SET).status == 0
        and Path("us.mp4").exists()
    )
    assert "has two players" in cli("train", "--demo", "us.bk2", *QUICK_SETS, *SCREEN_SET).err


@pytest.mark.parametrize(
    "options", [["--players", 2], ["--out", "a.bk2", "--episodes", 2], ["--out", "a.mp4"]]
)
def test_options_that_cannot_work_are_refused_before_any_play(cli, options):
    result = cli("play", *options)
    assert result.status and not result.out
