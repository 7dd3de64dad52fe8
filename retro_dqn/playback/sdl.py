"""pygame, with the settings that must come before its import."""

import os

os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")
# SDL would otherwise turn Ctrl-C and SIGTERM into a closed window.
os.environ.setdefault("SDL_NO_SIGNAL_HANDLERS", "1")
import pygame
from pygame._sdl2 import controller

__all__ = ["controller", "pygame"]
