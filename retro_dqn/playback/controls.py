"""What a person presses, on the keyboard and on any gamepad, as a console's buttons."""

from collections.abc import Collection

import numpy as np

from retro_dqn.integration.consoles import Console
from retro_dqn.playback.sdl import controller, pygame

# What a click of each stick counts as, among the names of keys.
LEFT_STICK, RIGHT_STICK = "left stick", "right stick"

# By libretro's order of slots, so that each button lies where it does on the console's own pad.
_GAMEPAD_BUTTONS = (
    pygame.CONTROLLER_BUTTON_A,
    pygame.CONTROLLER_BUTTON_X,
    pygame.CONTROLLER_BUTTON_BACK,
    pygame.CONTROLLER_BUTTON_START,
    pygame.CONTROLLER_BUTTON_DPAD_UP,
    pygame.CONTROLLER_BUTTON_DPAD_DOWN,
    pygame.CONTROLLER_BUTTON_DPAD_LEFT,
    pygame.CONTROLLER_BUTTON_DPAD_RIGHT,
    pygame.CONTROLLER_BUTTON_B,
    pygame.CONTROLLER_BUTTON_Y,
    pygame.CONTROLLER_BUTTON_LEFTSHOULDER,
    pygame.CONTROLLER_BUTTON_RIGHTSHOULDER,
)
_CLICKS = {
    pygame.CONTROLLER_BUTTON_LEFTSTICK: LEFT_STICK,
    pygame.CONTROLLER_BUTTON_RIGHTSTICK: RIGHT_STICK,
}
# The left stick steers too. For each axis, the buttons of its low and its high end.
_STICK = {
    pygame.CONTROLLER_AXIS_LEFTX: _GAMEPAD_BUTTONS[6:8],
    pygame.CONTROLLER_AXIS_LEFTY: _GAMEPAD_BUTTONS[4:6],
}
_DEAD_ZONE = 16_000  # of 32,767; a worn stick rests well off its centre
# stable-retro's names for the keys, where pygame's differ.
_KEY_NAMES = {"enter": "return"}


def keys_of(console: Console) -> list[str | None]:
    """For each of its first buttons."""
    keys = [key and _KEY_NAMES.get(key.lower(), key.lower()) for key in console.keys]
    return [key if button else None for key, button in zip(keys, console.buttons, strict=False)]


class Controls:
    """For a window that is open. All gamepads count as one."""

    def __init__(self) -> None:
        controller.init()
        self._gamepads: list[controller.Controller] = []
        # A quick tap may be down and up again between two calls of `buttons`.
        self._tapped_keys, self._tapped_buttons = set[str](), set[int]()
        self._open_gamepads()

    def _open_gamepads(self) -> None:
        numbers = filter(controller.is_controller, range(controller.get_count()))
        for gamepad in self._gamepads:
            gamepad.quit()
        self._gamepads = [controller.Controller(number) for number in numbers]

    @property
    def has_gamepad(self) -> bool:
        return bool(self._gamepads)

    def keys_pressed(self) -> list[str]:
        """Key names since the last call. Closing the window counts as "escape"."""
        names = []
        for event in pygame.event.get():
            if event.type == pygame.QUIT:
                names.append("escape")
            elif event.type == pygame.KEYDOWN:
                names.append(pygame.key.name(event.key))
            elif event.type == pygame.CONTROLLERBUTTONDOWN and event.button in _CLICKS:
                names.append(_CLICKS[event.button])
            elif event.type == pygame.CONTROLLERBUTTONDOWN:
                self._tapped_buttons.add(event.button)
            elif event.type in (pygame.CONTROLLERDEVICEADDED, pygame.CONTROLLERDEVICEREMOVED):
                self._open_gamepads()
        self._tapped_keys.update(names)
        return names

    def _held_buttons(self) -> set[int]:
        held = set[int]()
        for gamepad in self._gamepads:
            held.update(filter(gamepad.get_button, _GAMEPAD_BUTTONS))
            for axis, (low, high) in _STICK.items():
                if abs(tilt := gamepad.get_axis(axis)) > _DEAD_ZONE:
                    held.add(low if tilt < 0 else high)
        return held

    def buttons(self, console: Console, without: Collection[str] = ()) -> np.ndarray:
        """Those that are down, or were since the last call. Keys in `without` mean other things."""
        on_gamepads, is_held = self._held_buttons() | self._tapped_buttons, pygame.key.get_pressed()
        buttons = np.zeros(len(console.buttons), np.uint8)
        for slot, (key, button) in enumerate(zip(keys_of(console), _GAMEPAD_BUTTONS, strict=False)):
            if key:
                is_key_down = key in self._tapped_keys or is_held[pygame.key.key_code(key)]
                buttons[slot] = button in on_gamepads or (is_key_down and key not in without)
        self._tapped_keys.clear()
        self._tapped_buttons.clear()
        return buttons

    def close(self) -> None:
        for gamepad in self._gamepads:
            gamepad.quit()
        controller.quit()
