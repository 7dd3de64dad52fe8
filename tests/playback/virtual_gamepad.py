"""The command, with one of SDL's virtual gamepads, which lines on standard input work.

They are "plug", "unplug", "button NUMBER 0|1" and "axis NUMBER VALUE".
"""

import ctypes
import sys
import threading

from retro_dqn.cli.main import main
from retro_dqn.playback.sdl import pygame

GAME_CONTROLLER, AXES, BUTTONS = 1, 6, 15


def work_the_gamepad():
    sdl = ctypes.CDLL(pygame.joystick.__file__)  # which finds the SDL that pygame has loaded
    sdl.SDL_JoystickOpen.restype = ctypes.c_void_p
    setters = {"button": sdl.SDL_JoystickSetVirtualButton, "axis": sdl.SDL_JoystickSetVirtualAxis}
    # Not sys.stdin, whose lock a waiting thread would hold as the interpreter ends.
    for line in open(0, closefd=False):  # noqa: SIM115
        what, *numbers = line.split()
        if what == "plug":
            index = sdl.SDL_JoystickAttachVirtual(GAME_CONTROLLER, AXES, BUTTONS, 0)
            joystick = ctypes.c_void_p(sdl.SDL_JoystickOpen(index))
        elif what == "unplug":
            sdl.SDL_JoystickDetachVirtual(index)
        else:
            setters[what](joystick, *map(int, numbers))


if __name__ == "__main__":
    threading.Thread(target=work_the_gamepad, daemon=True).start()
    sys.exit(main())
