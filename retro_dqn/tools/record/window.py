"""Play a game by keyboard, with its variables and reward in view, and save start states."""

import itertools
import logging
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from retro_dqn.emulation.movie_files import save_movie
from retro_dqn.emulation.state_maker import MadeState
from retro_dqn.integration.consoles import Console
from retro_dqn.integration.folders import GameFolder
from retro_dqn.integration.movie import require_movie_name
from retro_dqn.integration.state import Snapshot, State
from retro_dqn.playback.window import Pacer, Row, Window
from retro_dqn.system.atomic import require_writable
from retro_dqn.tools.game_files import GameFiles
from retro_dqn.tools.record.stepper import Frame, Stepper
from retro_dqn.tools.states.saving import adopt_as_default, save_state, state_path

log = logging.getLogger("retro_dqn")

_SHOWN_VARIABLES = 10
# stable-retro's names for the keys, where pygame's differ.
_KEY_NAMES = {"enter": "return"}


@dataclass
class Recording:
    """What has happened since the window opened."""

    start: State | None
    saved: list[Path] = field(default_factory=list)
    frames: int = 0
    return_so_far: float = 0.0
    last_reward: float = 0.0
    is_paused: bool = False
    notice: str = ""
    # Each frame's buttons since the first start, and how many of them led to `start`.
    inputs: list[bytes] = field(default_factory=list)
    inputs_to_start: int = 0


def _keys_of(console: Console) -> list[str | None]:
    keys = [key and _KEY_NAMES.get(key.lower(), key.lower()) for key in console.keys]
    return [key if button else None for key, button in zip(keys, console.buttons, strict=False)]


def _rows(recording: Recording, frame: Frame, console: Console) -> list[Row]:
    legend = [
        f"{key.upper()}: {button}"
        for key, button in zip(_keys_of(console), console.buttons, strict=False)
        if key and key not in ("up", "down", "left", "right")
    ]
    status = "Paused" if recording.is_paused else "The scenario is done" if frame.done else ""
    variables = sorted(frame.variables.items())[:_SHOWN_VARIABLES]
    return [
        Row("Return", f"{recording.return_so_far:,.6g}"),
        Row("Last reward", f"{recording.last_reward:+,.6g}"),
        *(Row(name[:22], f"{value:,}") for name, value in variables),
        Row(status or recording.notice, marked=True),
        Row("F2: save a state", "F4: back to it", dim=True),
        Row("Space: pause", "Esc: quit", dim=True),
        Row("Arrows: move", dim=True),
        *(Row(a, b, dim=True) for a, b in zip(legend[::2], [*legend[1::2], ""], strict=False)),
    ]


def _save(recording: Recording, folder: GameFolder, name: str, made: MadeState) -> None:
    paths = (state_path(folder, f"{name}{number}") for number in itertools.count(1))
    path = next(p for p in paths if not p.exists() and not p.with_suffix(".png").exists())
    save_state(path, made)
    is_default = adopt_as_default(folder, path)
    recording.saved.append(path)
    recording.start, recording.notice = Snapshot(path, made.data), f"Saved {path.name}"
    recording.inputs_to_start = len(recording.inputs)
    log.info("Wrote %s%s", path, ", now the default state" * is_default)


def record_play(
    game_files: GameFiles, start: State | None, name: str, scale: int | None, out: Path | None
) -> Recording:
    """With no `start`, from power-on."""
    folder, rom = game_files.folder, game_files.rom
    state_path(folder, name)  # a bad name is refused before any play is lost to it
    if out:
        require_movie_name(out)
        require_writable(out)
    recording, keys = Recording(start), _keys_of(rom.console)
    buttons = np.zeros(len(rom.console.buttons), np.uint8)
    with closing(Stepper(game_files, start, bool(out))) as stepper:
        pacer = Pacer(stepper.frames_per_second)
        frame = stepper.call("advance", buttons)
        recording.inputs.append(buttons.tobytes())
        rows = len(_rows(recording, frame, rom.console))
        window = Window(f"retro-dqn record: {folder.name}", frame.screen.shape, rows, scale)
        try:
            while "escape" not in (pressed := window.keys_pressed()):
                recording.is_paused ^= "space" in pressed
                if "f2" in pressed:
                    _save(
                        recording, folder, name, MadeState(stepper.call("snapshot"), frame.screen)
                    )
                if "f4" in pressed:
                    del recording.inputs[recording.inputs_to_start :]
                    stepper.go_back(recording.start, recording.inputs)
                    recording.return_so_far = recording.last_reward = 0.0
                if not recording.is_paused:
                    # A quick tap may be down and up again within one frame.
                    for slot, key in enumerate(keys):
                        buttons[slot] = bool(key and (key in pressed or window.is_held(key)))
                    frame = stepper.call("advance", buttons)
                    recording.frames += 1
                    recording.inputs.append(buttons.tobytes())
                    recording.return_so_far += frame.reward
                    recording.last_reward = frame.reward or recording.last_reward
                window.draw(frame.screen, _rows(recording, frame, rom.console))
                pacer.wait()
        finally:
            window.close()
            if out:  # after Ctrl-C too
                own = None if game_files.is_a_bare_rom else folder
                save_movie(stepper.movie(recording.inputs), rom, own, out)
    return recording
