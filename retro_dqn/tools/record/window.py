"""Play a game, with its variables and reward in view. Save states, and mark a start and a win."""

import itertools
import logging
from collections.abc import Collection
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from retro_dqn.emulation.movie_files import save_movie
from retro_dqn.emulation.state_maker import MadeState
from retro_dqn.integration.consoles import Console
from retro_dqn.integration.folders import GameFolder
from retro_dqn.integration.movie import Marks, require_movie_name
from retro_dqn.integration.state import Snapshot, State
from retro_dqn.playback.controls import LEFT_STICK, RIGHT_STICK, keys_of
from retro_dqn.playback.window import Pacer, Row, Window
from retro_dqn.system.atomic import require_writable
from retro_dqn.tools.game_files import GameFiles
from retro_dqn.tools.record.stepper import Frame, Stepper
from retro_dqn.tools.states.saving import adopt_as_default, save_state, state_path

log = logging.getLogger("retro_dqn")

_SHOWN_VARIABLES = 10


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
    marks: Marks = field(default_factory=Marks)

    def may_go_back_to(self, state: State, notice: str) -> None:
        self.start, self.inputs_to_start, self.notice = state, len(self.inputs), notice

    def go_back(self) -> None:
        """What was marked after that point goes with it."""
        del self.inputs[self.inputs_to_start :]
        kept = {name: frame for name, frame in self.marks if (frame or 0) <= len(self.inputs)}
        self.marks, self.notice = Marks(**kept), ""
        self.return_so_far = self.last_reward = 0.0


def _rows(recording: Recording, frame: Frame, console: Console) -> list[Row]:
    legend = [
        f"{key.upper()}: {button}"
        for key, button in zip(keys_of(console), console.buttons, strict=False)
        if key and key not in ("up", "down", "left", "right")
    ]
    status = "Paused" if recording.is_paused else "The scenario is done" if frame.done else ""
    variables = sorted(frame.variables.items())[:_SHOWN_VARIABLES]
    return [
        Row("Return", f"{recording.return_so_far:,.6g}"),
        Row("Last reward", f"{recording.last_reward:+,.6g}"),
        *(Row(name[:22], f"{value:,}") for name, value in variables),
        Row(status or recording.notice, marked=True),
        Row("F5: mark the start", "F6: mark the win", dim=True),
        Row("F2: save a state", "F4: go back", dim=True),
        Row("Space: pause", "Esc: quit", dim=True),
        Row("Arrows or a gamepad: move", dim=True),
        *(Row(a, b, dim=True) for a, b in zip(legend[::2], [*legend[1::2], ""], strict=False)),
    ]


def _save(recording: Recording, folder: GameFolder, name: str, made: MadeState) -> None:
    paths = (state_path(folder, f"{name}{number}") for number in itertools.count(1))
    path = next(p for p in paths if not p.exists() and not p.with_suffix(".png").exists())
    save_state(path, made)
    is_default = adopt_as_default(folder, path)
    recording.saved.append(path)
    recording.may_go_back_to(Snapshot(path, made.data), f"Saved {path.name}")
    log.info("Wrote %s%s", path, ", now the default state" * is_default)


def _mark(
    recording: Recording, pressed: Collection[str], stepper: Stepper, out: Path | None
) -> None:
    is_start, is_win = ({*pressed} & keys for keys in ({"f5", LEFT_STICK}, {"f6", RIGHT_STICK}))
    if (is_start or is_win) and not out:
        recording.notice = "Marks need --out FILE.bk2"
    elif is_start and out:
        recording.marks = Marks(start=len(recording.inputs))
        recording.may_go_back_to(Snapshot(out, stepper.call("snapshot")), "Marked the start")
    elif is_win:
        recording.marks.won, recording.notice = len(recording.inputs), "Marked the win"


def record_play(
    game_files: GameFiles, start: State | None, name: str, scale: int | None, out: Path | None
) -> Recording:
    """With no `start`, from power-on."""
    folder, rom = game_files.folder, game_files.rom
    state_path(folder, name)  # a bad name is refused before any play is lost to it
    if out:
        require_movie_name(out)
        require_writable(out)
    recording = Recording(start)
    buttons = np.zeros(len(rom.console.buttons), np.uint8)
    with closing(Stepper(game_files, start, bool(out))) as stepper:
        pacer = Pacer(stepper.frames_per_second)
        frame = stepper.call("advance", buttons)
        recording.inputs.append(buttons.tobytes())
        rows = len(_rows(recording, frame, rom.console))
        window = Window(f"retro-dqn record: {folder.name}", frame.screen.shape, rows, scale)
        try:
            while "escape" not in (pressed := window.controls.keys_pressed()):
                recording.is_paused ^= "space" in pressed
                if "f2" in pressed:
                    _save(
                        recording, folder, name, MadeState(stepper.call("snapshot"), frame.screen)
                    )
                _mark(recording, pressed, stepper, out)
                if "f4" in pressed:
                    recording.go_back()
                    stepper.go_back(recording.start, recording.inputs)
                buttons = window.controls.buttons(rom.console)
                if not recording.is_paused:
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
                save_movie(stepper.movie(recording.inputs, recording.marks), rom, own, out)
    return recording
