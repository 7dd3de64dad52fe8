"""Play whole games, and find what is so once each is over."""

import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from retro_dqn.finder.control import Control
from retro_dqn.finder.flags import find_flag, stopped_counter
from retro_dqn.finder.numbers import Place
from retro_dqn.finder.plays import active_inputs, holding
from retro_dqn.finder.pool import TracerPool
from retro_dqn.finder.rules import Rule
from retro_dqn.finder.trace import SAMPLES_PER_SNAPSHOT, RamTrace, record_on
from retro_dqn.finder.tracer import Tracer

LONGEST_GAME_SAMPLES = 3000

_CHECK_SAMPLES, _CLOSELY_CHECKED_SAMPLES = 48, 320
_STILL_SAMPLES, _EARLY_LOOKS, _LATE_LOOKS = (8, 16, 46, 80), (4, 16), (40, 110)
_RESUMING_SAMPLES, _RESUMING_CHECKS = 25, 8
_MOST_SNAPSHOTS_BACK, _ENOUGH_SAMPLES, _MARK = 14, 1500, 5


class ScoreWatch:
    """A score that returns to its start shows that another game began."""

    def __init__(self, tracer: Tracer, place: Place | None) -> None:
        self._tracer, self._place = tracer, place
        self._start, self._most = self._read(), 0

    def _read(self) -> int:
        return self._tracer.read(self._place) if self._place else 0

    def mark(self) -> None:
        """Give it some points if it has none, or else clearing it would not show."""
        if self._place and self._read() <= self._start:
            self._tracer.write(self._place, self._start + _MARK)
        self.was_cleared()

    def was_cleared(self) -> bool:
        """The new game may have a few points already."""
        gain = self._read() - self._start
        self._most = max(self._most, gain)
        return 4 * gain < self._most


def stays_stopped(tracer: Tracer, control: Control) -> bool:
    """When left alone, since a button may start another game. It leaves the tracer as it was."""
    snapshot, is_stopped = tracer.snapshot(), True
    for samples in _STILL_SAMPLES:
        tracer.play(holding(tracer.console, [], samples))
        if control.holds(tracer, tracer.snapshot()):
            is_stopped = False
            break
    tracer.restore(snapshot)
    return is_stopped


def _resumes(tracer: Tracer, control: Control, inputs: np.ndarray, score: ScoreWatch) -> bool:
    """Whether buttons bring back the same game, as where each life waits for a press."""
    snapshot, resumes = tracer.snapshot(), False
    for part in np.split(inputs[: _RESUMING_SAMPLES * _RESUMING_CHECKS], _RESUMING_CHECKS):
        tracer.play(part)
        if score.was_cleared() or (resumes := control.holds(tracer, tracer.snapshot())):
            break
    tracer.restore(snapshot)
    return resumes


@dataclass(frozen=True)
class _WholeGame:
    """`ended` has memories from soon after the end to long after. It is empty if none came."""

    start: np.ndarray
    playing: RamTrace
    ended: list[np.ndarray]


def _before_the_restart(tracer: Tracer, trace: RamTrace, score: ScoreWatch) -> bytes:
    """The score was cleared between the trace's last two snapshots."""
    moment = trace.moment((len(trace.snapshots) - 2) * SAMPLES_PER_SNAPSHOT)
    snapshots = [tracer.seek(moment)]
    for buttons in moment.inputs[:SAMPLES_PER_SNAPSHOT]:
        tracer.play(buttons[None])
        if score.was_cleared():
            break
        snapshots.append(tracer.snapshot())
    return snapshots[-2:][0]


def _first_stopped(tracer: Tracer, snapshots: Sequence[bytes], control: Control) -> int:
    """The number of the snapshot from which on the pad was ignored. It may be past the last."""
    first = len(snapshots)
    while first > max(len(snapshots) - _MOST_SNAPSHOTS_BACK, 1):
        if control.holds(tracer, zlib.decompress(snapshots[first - 1])):
            break
        first -= 1
    return first


def _left_alone(tracer: Tracer, snapshot: bytes, looks: Sequence[int]) -> list[np.ndarray]:
    tracer.restore(snapshot)
    memories = []
    for samples in looks:
        tracer.play(holding(tracer.console, [], samples))
        memories.append(tracer.memory())
    return memories


def _play_to_the_end(
    tracer: Tracer, inputs: np.ndarray, control: Control, place: Place | None
) -> _WholeGame:
    tracer.begin()
    score, start = ScoreWatch(tracer, place), tracer.memory()
    score.mark()

    def is_over(sample: int) -> bool:
        if score.was_cleared():
            return True
        if not sample or (sample > _CLOSELY_CHECKED_SAMPLES and sample % _CHECK_SAMPLES):
            return False
        if control.holds(tracer, tracer.snapshot()) or not stays_stopped(tracer, control):
            return False
        return not (place and _resumes(tracer, control, inputs, score))

    trace = record_on(tracer, inputs, is_over)
    if trace.length > len(inputs) or len(trace.snapshots) < 2:
        return _WholeGame(start, trace, [])
    snapshots, end = trace.snapshots, tracer.snapshot()
    if score.was_cleared():
        snapshots, end = snapshots[:-1], _before_the_restart(tracer, trace, score)
    first = _first_stopped(tracer, snapshots, control)
    stop = zlib.decompress(snapshots[first]) if first < len(snapshots) else end
    ended = _left_alone(tracer, stop, _EARLY_LOOKS) + _left_alone(tracer, end, _LATE_LOOKS)
    return _WholeGame(start, trace.cut(max((first - 1) * SAMPLES_PER_SNAPSHOT, 4)), ended)


def _ended_games(
    pool: TracerPool, control: Control, buttons: Sequence[str], score: Place | None
) -> list[_WholeGame]:
    def play(seeds: range) -> list[_WholeGame]:
        tapes = [active_inputs(pool.console, LONGEST_GAME_SAMPLES, n, buttons) for n in seeds]
        games = pool.map(_play_to_the_end, [(inputs, control, score) for inputs in tapes])
        return [game for game in games if game.ended]

    games = play(range(2))
    games += play(range(2, 4)) if games else []
    is_little = games and sum(game.playing.length for game in games) < _ENOUGH_SAMPLES
    return games + play(range(4, 10)) if is_little else games


def _trusted(games: list[_WholeGame]) -> Iterator[list[_WholeGame]]:
    """All, and then fewer: one may have stopped for another reason, or run through its end."""
    by_length = sorted(games, key=lambda game: game.playing.length)
    yield games
    if len(games) > 2:
        yield from (by_length[:n] + by_length[n + 1 :] for n in range(len(games)))
    if len(games) > 3:
        yield from (by_length[len(games) // 2 :], by_length[: len(games) // 2])


def game_over_tests(
    pool: TracerPool,
    control: Control,
    buttons: Sequence[str],
    score: Place | None,
    lives: Sequence[int],
) -> Iterator[Rule]:
    """The likeliest first. `lives` are addresses that are tried before all others."""
    games = _ended_games(pool, control, buttons, score) if control.axes else []
    if len(games) < 2:
        return

    def flag(looks: slice, among: Sequence[int] | None = None) -> Rule | None:
        for some in [games] if among is not None else _trusted(games):
            ended = [memory for game in some for memory in game.ended[looks]]
            playing, start = [game.playing for game in some], [some[0].start]
            if rule := find_flag("over", ended, playing, pool.addresses, start, among=among):
                return rule
        return None

    # A late sign may be skipped by a button, and an early one may belong to one way of dying.
    always, late, early = slice(None), slice(2, None), slice(2)
    found = [flag(late, lives) or flag(early, lives), flag(always) or flag(early)]
    found.append(flag(late) or flag(slice(-1, None)))
    ended, playing = [game.ended[1:] for game in games], [game.playing for game in games]
    found.append(stopped_counter("clock", ended, playing, pool.addresses))
    yield from (rule for n, rule in enumerate(found) if rule and rule not in found[:n])
