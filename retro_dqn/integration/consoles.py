"""The consoles that stable-retro emulates, and their actions where no experiment finds any."""

import json
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from retro_dqn.system.locations import stable_retro_folder

GBA = "GbAdvance"
ATARI = "Atari2600"
GENESIS = "Genesis"
SIX_BUTTON_EXTRAS = ("X", "Y", "Z", "MODE")  # which the Genesis's first pad lacks

_MOVES = ["NOOP", "UP", "DOWN", "LEFT", "RIGHT"]


def _two_buttons(fire: str, jump: str) -> list[str]:
    with_each = [
        f"{move}{button}" for button in (f"tap {fire}", jump) for move in ("", "LEFT+", "RIGHT+")
    ]
    return [*_MOVES, *with_each]


# Most games act on the press of a fire button, and jump higher the longer theirs is held.
_DEFAULT_ACTIONS = {
    GBA: ["tap B", "UP", "DOWN", "LEFT", "RIGHT", "A", "L", "UP+tap B"],
    ATARI: [*_MOVES, "tap BUTTON", *(f"{move}+tap BUTTON" for move in _MOVES[1:])],
    "Snes": [*_two_buttons("Y", "B"), "tap A"],
    "PCEngine": _two_buttons("II", "I"),
    **{name: [*_two_buttons("B", "C"), "tap A"] for name in (GENESIS, "32x", "SCD", "Saturn")},
}


@cache
def _core_library(core: str) -> Path:
    return next((stable_retro_folder() / "cores").glob(f"{core}_libretro.*"))


@dataclass(frozen=True)
class Console:
    name: str
    extensions: tuple[str, ...]
    buttons: tuple[str | None, ...]
    # stable-retro's keyboard key for each button.
    keys: tuple[str | None, ...]
    # The core keeps RAM as 16-bit words in the host's order, and not in the console's.
    swaps_bytes: bool
    core: str

    @property
    def core_library(self) -> Path:
        return _core_library(self.core)

    @property
    def default_actions(self) -> dict[str, str]:
        actions = _DEFAULT_ACTIONS.get(self.name, _two_buttons("B", "A"))
        return {action.replace("tap ", ""): action for action in actions}


@cache
def consoles() -> dict[str, Console]:
    return {
        name: Console(
            name,
            tuple(f".{ext}" for ext in core["ext"]),
            tuple(core["buttons"]),
            tuple(core["keybinds"]),
            core.get("overlay") == ["=", ">", 2],
            core["lib"],
        )
        for path in sorted((stable_retro_folder() / "cores").glob("*.json"))
        for name, core in json.loads(path.read_bytes()).items()
    }
