"""What pressing some buttons does at each of several moments, as checksums to compare."""

import zlib
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from retro_dqn.experiments.inputs import FRAMES_PER_SAMPLE, pressing
from retro_dqn.experiments.pool import TracerPool
from retro_dqn.experiments.tracer import Tracer
from retro_dqn.integration.state import State

Combination = tuple[str, ...]  # of buttons, with any directions first

LEAD_FRAMES = 8  # some moves need a crouch or a run before the last button
PRESS_FRAMES = 24
USUAL_SHARE = 1 / 2  # of the moments
_LOOK_EVERY_FRAMES = 5  # an odd stride sees sprites that flicker


class Press(NamedTuple):
    """An action, such as "RIGHT+tap B", for some frames."""

    action: str
    frames: int


Presses = tuple[Press, ...]
RELEASE = Press("NOOP", 8)  # some buttons act only then


def action_of(buttons: Iterable[str]) -> str:
    return "+".join(buttons) or "NOOP"


def attempt(buttons: Combination, lead: Combination = ()) -> Presses:
    return Press(action_of(lead), LEAD_FRAMES), Press(action_of(buttons), PRESS_FRAMES), RELEASE


def outcome(tracer: Tracer, snapshot: bytes, inputs: np.ndarray, looks: Iterable[int]) -> int:
    """A checksum of the screens and any variables. RAM would differ by its copy of the pad."""
    # As a state, since the Atari's core puts its paddle back only then.
    tracer.emulator.restore(State(Path("a snapshot"), snapshot))
    checksum, frames = 0, set(looks)
    for frame in tracer.frames(inputs):
        if frame in frames:
            values = repr(sorted(tracer.emulator.read_all().items())).encode()
            checksum = zlib.crc32(tracer.screen().tobytes() + values, checksum)
    return checksum


def _outcomes(tracer: Tracer, snapshot: bytes, tries: Sequence[Presses]) -> list[int]:
    """Each try's first press only leads up to the others, and is not looked at."""
    checksums = []
    for presses in tries:
        inputs = np.vstack([pressing(tracer.console, *press) for press in presses])
        looks = range(len(inputs), presses[0].frames, -_LOOK_EVERY_FRAMES)
        checksums.append(outcome(tracer, snapshot, inputs, looks))
    return checksums


class Effects:
    """Each try is played once from each snapshot."""

    def __init__(self, pool: TracerPool, snapshots: Sequence[bytes]) -> None:
        self._pool, self._snapshots, self.console = pool, snapshots, pool.console
        self._known: dict[Presses, np.ndarray] = {}

    def __len__(self) -> int:
        return len(self._snapshots)

    def of(self, tries: Iterable[Presses]) -> np.ndarray:
        """Checksums [try, moment]."""
        tries = [*tries]
        if new := [presses for presses in dict.fromkeys(tries) if presses not in self._known]:
            by_moment = self._pool.map(_outcomes, [(s, new) for s in self._snapshots])
            self._known.update(zip(new, np.array(by_moment).T, strict=True))
        return np.array([self._known[presses] for presses in tries]).reshape(-1, len(self))

    def differ(self, pairs: Sequence[tuple[Presses, Presses]]) -> np.ndarray:
        """bool [pair, moment]."""
        checksums = self.of(presses for pair in pairs for presses in pair)
        return checksums[::2] != checksums[1::2]

    def at(self, moments: Sequence[int]) -> "Effects":
        """At these alone."""
        fewer = Effects(self._pool, [self._snapshots[moment] for moment in moments])
        fewer._known = {presses: known[[*moments]] for presses, known in self._known.items()}
        return fewer


def needed_buttons(
    tracer: Tracer, snapshot: bytes, inputs: np.ndarray, buttons: Sequence[str]
) -> set[str]:
    """Those without which this stretch of play goes otherwise."""
    looks = range(len(inputs), 0, -3 * FRAMES_PER_SAMPLE * _LOOK_EVERY_FRAMES)

    def without(dropped: Sequence[str]) -> int:
        fewer = inputs.copy()
        fewer[:, [*map(tracer.console.buttons.index, dropped)]] = 0
        return outcome(tracer, snapshot, fewer, looks)

    if not buttons or (true := without([])) == without(buttons):
        return set()
    return {button for button in buttons if not buttons[1:] or without([button]) != true}
