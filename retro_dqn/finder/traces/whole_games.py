"""Play until the game stops responding for good, or begins again."""

import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import takewhile

import numpy as np

from retro_dqn.experiments.control import Control, count_without_control
from retro_dqn.experiments.inputs import FRAMES_PER_SAMPLE, active_inputs
from retro_dqn.experiments.numbers import Place
from retro_dqn.experiments.pool import TracerPool
from retro_dqn.experiments.trace import SAMPLES_PER_SNAPSHOT, RamTrace, record_on
from retro_dqn.experiments.tracer import Tracer
from retro_dqn.finder.traces.actions import Pad

LONGEST_GAME_FRAMES = 12_000  # random play seldom lasts longer

# Frames after a hit or an ending: at once, as a death plays, and when what follows it has come.
AFTERMATH_LOOKS = (4, 48, 128, 248, 400, 560)
# Frames of pressing buttons, by which a life that waits for one has begun.
RESUMING_LOOKS = range(80, 801, 80)
# Frames after control was lost, and after the game was seen to be over, at which RAM is kept.
_EARLY_LOOKS, _LATE_LOOKS = (16, 80), (160, 600)
# A quick game is checked at each snapshot, and a longer one less often, as checks cost frames.
_QUICK_GAME_SAMPLES, _CHECK_SAMPLES = 320, 48
_MOST_SNAPSHOTS_BACK = 14  # 15 seconds without control
_ENOUGH_SAMPLES = 1500  # of play in all, to rule out the bytes that a game over only seems to set


class ScoreWatch:
    """A score that returns to its start shows that another game began."""

    def __init__(self, tracer: Tracer, place: Place | None) -> None:
        self._tracer, self.place = tracer, place
        self._start, self._most = self._read(), 0

    def _read(self) -> int:
        return self._tracer.read(self.place) if self.place else 0

    def mark(self) -> None:
        """Give it some points if it has none, or else clearing it would not show."""
        if self.place and self._read() <= self._start:
            self._tracer.write({self.place: self._start + 5})
        self.was_cleared()

    def was_cleared(self) -> bool:
        """The new game may have a few points already."""
        gain = self._read() - self._start
        self._most = max(self._most, gain)
        return 4 * gain < self._most

    def same_game(self, responses: Iterator[bool]) -> Iterator[bool]:
        return takewhile(lambda _: not self.was_cleared(), responses)


def is_over(tracer: Tracer, control: Control, inputs: np.ndarray, score: ScoreWatch) -> bool:
    """It stays stopped when left alone, and no button brings back the same game, as one does where
    each life waits for a press. Only a score shows which game it is. The tracer stays as it was.
    """
    snapshot, looks = tracer.snapshot(), AFTERMATH_LOOKS[1:]
    goes_on = any(control.responses(tracer, tracer.idle(looks[-1]), looks))
    tracer.restore(snapshot)
    if score.place and not goes_on:
        goes_on = any(score.same_game(control.responses(tracer, inputs, RESUMING_LOOKS)))
        tracer.restore(snapshot)
    return not goes_on


@dataclass(frozen=True)
class WholeGame:
    """`ended` has RAM at the two early looks and the two late ones."""

    start: np.ndarray
    playing: RamTrace
    ended: Sequence[np.ndarray]


def _before_the_restart(tracer: Tracer, trace: RamTrace, score: ScoreWatch) -> bytes:
    """The score was cleared between the trace's last two snapshots."""
    moment = trace.moment((len(trace.snapshots) - 2) * SAMPLES_PER_SNAPSHOT)
    snapshots = [tracer.seek(moment)]
    for frame in tracer.frames(moment.inputs[: SAMPLES_PER_SNAPSHOT * FRAMES_PER_SAMPLE]):
        if frame % FRAMES_PER_SAMPLE == 0:
            if score.was_cleared():
                break
            snapshots.append(tracer.snapshot())
    return snapshots[-2:][0]


def _play_to_the_end(
    tracer: Tracer, inputs: np.ndarray, control: Control, place: Place | None
) -> WholeGame | None:
    tracer.begin()
    score, start = ScoreWatch(tracer, place), tracer.ram()
    score.mark()

    def has_ended(sample: int) -> bool:
        if score.was_cleared():
            return True
        if not sample or (sample > _QUICK_GAME_SAMPLES and sample % _CHECK_SAMPLES):
            return False
        return not control.responds(tracer) and is_over(tracer, control, inputs, score)

    trace = record_on(tracer, inputs, has_ended)
    if trace.length > len(inputs) // FRAMES_PER_SAMPLE or len(trace.snapshots) < 2:
        return None
    packed, end = trace.snapshots, tracer.snapshot()
    if score.was_cleared():
        packed, end = packed[:-1], _before_the_restart(tracer, trace, score)
    stopped = count_without_control(
        lambda back: control.responds(tracer, zlib.decompress(packed[-back])),
        min(_MOST_SNAPSHOTS_BACK, len(packed) - 1),
    )
    stop, idle = zlib.decompress(packed[-stopped]) if stopped else end, tracer.idle(_LATE_LOOKS[-1])
    ended = tracer.run(stop, idle, tracer.ram, _EARLY_LOOKS)
    ended += tracer.run(end, idle, tracer.ram, _LATE_LOOKS)
    playing = trace.cut(max((len(packed) - stopped - 1) * SAMPLES_PER_SNAPSHOT, 4))
    return WholeGame(start, playing, ended)


def ended_games(pool: TracerPool, pad: Pad, score: Place | None) -> list[WholeGame]:
    def play(seeds: range) -> list[WholeGame]:
        tapes = [active_inputs(pool.console, LONGEST_GAME_FRAMES, n, pad.buttons) for n in seeds]
        return [*filter(None, pool.map(_play_to_the_end, [(t, pad.control, score) for t in tapes]))]

    games = play(range(2)) if pad.control.axes else []
    games += play(range(2, 4)) if games else []
    is_little = games and sum(game.playing.length for game in games) < _ENOUGH_SAMPLES
    return games + play(range(4, 10)) if is_little else games
