"""A user's recording: what it did to RAM, and the actions that it used."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress

import numpy as np

from retro_dqn.experiments.buttons import manner_of
from retro_dqn.experiments.effects import Combination, Effects, action_of
from retro_dqn.experiments.inputs import DIRECTIONS, FRAMES_PER_SAMPLE, action_buttons
from retro_dqn.experiments.pool import TracerPool
from retro_dqn.experiments.trace import RamTrace, record_on
from retro_dqn.experiments.tracer import Moment, Tracer
from retro_dqn.finder.traces.actions import Pad, find_control, needed_in
from retro_dqn.integration.state import State

# With nothing pressed after a recording's end, so that what follows a win is seen.
AFTERMATH_FRAMES = 240
_MOST_ACTIONS = 16
_LEAST_SAMPLES = 3  # in all; a rarer chord is the fingers' way from one to another
_LONGEST_TAP_FRAMES = 10
_MOMENTS = 6  # at which it is tried whether holding a button does more than a tap
_OPPOSITES = ({"LEFT", "RIGHT"}, {"UP", "DOWN"})


@dataclass(frozen=True)
class Recording:
    """From the start of play to the win, or to the movie's end."""

    state: State
    inputs: np.ndarray
    first_second: float = 0.0  # of the movie
    # The frame at which the user said that it was won. Without one, it may end in anything.
    won_at: int | None = None

    @property
    def with_aftermath(self) -> np.ndarray:
        """An episode's first frame, and then whole samples."""
        frames = AFTERMATH_FRAMES + (1 - len(self.inputs)) % FRAMES_PER_SAMPLE
        return np.pad(self.inputs, ((0, frames), (0, 0)))


def trace_recording(tracer: Tracer, recording: Recording) -> RamTrace:
    inputs = recording.with_aftermath
    tracer.emulator.restore_verified(recording.state)
    tracer.play(inputs[:1])
    return record_on(tracer, inputs[1:])


def _seek(tracer: Tracer, moment: Moment) -> bytes:
    return tracer.seek(moment)


def _press_frames(is_down: np.ndarray) -> np.ndarray:
    """How long each press lasted."""
    edges = np.flatnonzero(np.diff(is_down.astype(int), prepend=0, append=0))
    return edges[1::2] - edges[::2]


def _manner(pool: TracerPool, traces: Sequence[RamTrace], button: str) -> str:
    """Held, unless it was mostly tapped, and holding it at those moments does no more."""
    slot = pool.console.buttons.index(button)
    lengths = np.concatenate([_press_frames(trace.inputs[:, slot]) for trace in traces])
    if np.median(lengths) > _LONGEST_TAP_FRAMES:
        return button
    presses = [
        trace.moment(frame // FRAMES_PER_SAMPLE)
        for trace in traces
        for frame in np.flatnonzero(
            np.diff(trace.inputs[:, slot].astype(int), prepend=0) > 0
        ).tolist()
    ]
    chosen = presses[:: max(len(presses) // _MOMENTS, 1)]
    return manner_of(Effects(pool, pool.map(_seek, [(moment,) for moment in chosen])), button, ())


def usual_chords(pressed: np.ndarray, names: Sequence[str]) -> list[Combination]:
    """From bool [sample, button]: the commonest, and for each button at least one."""
    counts = Counter(tuple(compress(names, row)) for row in pressed)
    chords = [
        chord
        for chord, _ in counts.most_common()
        if chord and not any(pair <= set(chord) for pair in _OPPOSITES)
    ]
    for_each_button = [next((c for c in chords if name in c), (name,)) for name in names]
    usual = [chord for chord in chords if counts[chord] >= _LEAST_SAMPLES]
    kept = [*dict.fromkeys([(), *for_each_button, *usual])][:_MOST_ACTIONS]
    return sorted(kept, key=lambda chord: (len(chord), [*map(names.index, chord)]))


def recorded_pad(pool: TracerPool, traces: Sequence[RamTrace]) -> Pad:
    """It has the buttons without which the play goes otherwise, and none of the menus'."""
    console = pool.console
    inputs = np.vstack([trace.inputs for trace in traces])
    by_sample = inputs.reshape(-1, FRAMES_PER_SAMPLE, inputs.shape[1]).max(axis=1) > 0
    playable = [*DIRECTIONS, *action_buttons(console)]
    pressed = [name for name in playable if by_sample[:, console.buttons.index(name)].any()]
    tried = pool.map(needed_in, [(trace, [name]) for name in pressed for trace in traces])
    names = [name for name in pressed if any(name in needed for needed in tried)]
    buttons = [name for name in names if name not in DIRECTIONS]
    manners = {button: _manner(pool, traces, button) for button in buttons}
    chords = usual_chords(by_sample[:, [*map(console.buttons.index, names)]], names)
    actions = [action_of(manners.get(name, name) for name in chord) for chord in chords]
    control = find_control(pool)
    return Pad(actions, buttons or action_buttons(console)[:1], control, moved=control.positions)
