"""Search RAM by value and by change."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from retro_dqn.envs.probe import PROBE_SECONDS
from retro_dqn.envs.process import WorkerProcess
from retro_dqn.integration.rom import Rom
from retro_dqn.integration.schema import Variable
from retro_dqn.integration.state import State
from retro_dqn.workbench.ram_search.numbers import INVALID, NUMBER_TYPES, NumberType, Place
from retro_dqn.workbench.ram_search.scan import Reading, count_moves, depends_on_play, scan
from retro_dqn.workbench.ram_search.tracer import (
    FRAMES_PER_SAMPLE,
    RamTrace,
    RamTracer,
    action_buttons,
    random_inputs,
)
from retro_dqn.workbench.ram_search.width import Change, true_place

_TAPES = 3
_EXAMINED = 20
_SHOWN_VALUES = 8


@dataclass(frozen=True)
class Query:
    """`values` are those of the first states, in order. `direction` is 1, -1 or 0 for either."""

    values: Sequence[int] = ()
    direction: int = 0
    play_seconds: float = 60
    limit: int = 20


@dataclass(frozen=True)
class Candidate:
    place: Place
    values: list[int]
    # Whether the game went on from a value that we wrote; None where that was not tried.
    confirmed: bool | None = None

    @property
    def entry(self) -> dict[str, Any]:
        """As data.json has it."""
        return {"address": self.place.address, "type": str(self.place.type)}


def _plausibility(values: list[np.ndarray], direction: int) -> np.ndarray:
    """A score or a life count moves now and then, in one unit, and because of the play."""
    right, wrong = count_moves(values, direction), count_moves(values, -direction)
    moves = right.sum(axis=0).clip(min=1)
    steps = np.concatenate([(np.diff(trace, axis=0) * direction).clip(min=0) for trace in values])
    unit = np.gcd.reduce(steps, axis=0).clip(min=1)
    largest = np.max([trace.max(axis=0) for trace in values], axis=0)
    score = 30 + 2 * (right > 0).mean(axis=0) + 3 * np.log2(right.max(axis=0).clip(1, 5))
    score += 4 * depends_on_play(values) - 4 * wrong.sum(axis=0) / moves
    score -= 2 * np.log2((steps.sum(axis=0) / moves / unit).clip(min=1))
    score -= 0.1 * np.log2(unit * (2 + largest).clip(min=1).astype(float))
    smallest = np.min([trace.min(axis=0) for trace in values], axis=0)
    score -= 4 * (largest - smallest == unit)  # two values only: a flag
    is_play = len(values) > 1  # successive states make one trace
    if is_play:
        # Positions and animations move in bursts, sample after sample.
        in_bursts = ((steps[1:] > 0) & (steps[:-1] > 0)).sum(axis=0)
        score -= 6 * in_bursts / moves + 10 * moves / len(steps)
    # One move back on each trace is allowed for, as a game may end and start again.
    is_steady = (wrong <= is_play).all(axis=0) & (right.sum(axis=0) > wrong.sum(axis=0))
    is_valid = np.all([(trace != INVALID).all(axis=0) for trace in values], axis=0)
    return score.clip(min=0.1) * (is_steady & is_valid)


def moving_readings(
    traces: Sequence[RamTrace], addresses: np.ndarray, query: Query
) -> list[Reading]:
    directions = [query.direction] if query.direction else [1, -1]
    wanted = np.array(query.values, np.int64)[:, None]

    def has_values(values: list[np.ndarray]) -> np.ndarray:
        return np.all(values[0][: len(wanted)] == wanted, axis=0)

    def could_be(values: list[np.ndarray]) -> np.ndarray:
        starts_right = np.all(values[0][:1] == wanted[:1], axis=0)
        if len(wanted) and not query.direction:
            return starts_right
        steady = [(count_moves(values, -way) <= 1).all(axis=0) for way in directions]
        return starts_right & np.any(steady, axis=0)

    def score(values: list[np.ndarray]) -> np.ndarray:
        best = np.max([_plausibility(values, way) for way in directions], axis=0)
        if len(wanted) and not query.direction:  # any movement beats none
            best = best.clip(min=0.05 / (1 + count_moves(values, 1).sum(axis=0)))
        return best * has_values(values)

    return scan(traces, addresses, could_be, score)


def _distinct_run(series: np.ndarray) -> list[int]:
    return series[np.flatnonzero(np.diff(series, prepend=series[0] - 1))][:_SHOWN_VALUES].tolist()


class RamSearch:
    def __init__(self, rom: Rom, states: Sequence[State]) -> None:
        self._tracer, self._states = RamTracer(rom, states[0]), states

    def _automatic_inputs(self, seconds: float, seed: int) -> np.ndarray:
        tracer = self._tracer
        samples = max(int(seconds * tracer.emulator.frames_per_second / FRAMES_PER_SAMPLE), 1)
        inputs = random_inputs(tracer.console, samples, seed, action_buttons(tracer.console))
        # Scores come from attacking, which a choice among many buttons seldom does.
        attack = next(
            action for action in tracer.console.default_actions.values() if "tap" in action
        )
        if seed != 1:
            inputs[:, tracer.console.buttons.index(attack.split()[-1])] = np.arange(samples) % 2
        return inputs

    def search(self, query: Query) -> list[Candidate]:
        tracer = self._tracer
        if len(self._states) > 1:
            traces = [tracer.record_states(self._states)]
        else:
            traces = [
                tracer.record(self._automatic_inputs(query.play_seconds, n)) for n in range(_TAPES)
            ]
        readings = moving_readings(traces, tracer.addresses, query)[: max(query.limit, _EXAMINED)]
        examined = [self._examine(reading, traces, query) for reading in readings]
        # A wide value's upper byte moves the same way, and gives its rank to the whole.
        wholes = [found for found in examined if found.confirmed]
        examined = [
            next((whole for whole in wholes if found.place.is_upper_part_of(whole.place)), found)
            for found in examined
        ]
        examined.sort(key=lambda found: found.confirmed is False)
        found = [form for candidate in examined for form in self._forms(candidate, traces)]
        if len(set(query.values)) == 1 and not query.direction:
            found += self._still_places(traces, query.values[0], query.limit)
        return list({candidate.place: candidate for candidate in found}.values())[: query.limit]

    def _examine(self, reading: Reading, traces: Sequence[RamTrace], query: Query) -> Candidate:
        tracer, place, confirmed = self._tracer, reading.place, None
        moment = reading.first_change(query.direction or 1) or reading.first_change(-1)
        trace = traces[moment[0] if moment else 0]
        if moment and trace.snapshots:
            proven = true_place(tracer, Change.at(tracer, trace, moment[1]), place)
            confirmed = proven is not None
            # A game that caps the value defeats the wider trials, so never narrow a reading.
            if proven and proven.type.width >= place.type.width:
                still_fits = not query.values or tracer.series(trace, proven)[0] == reading.start
                place = proven if still_fits else place
        return Candidate(place, _distinct_run(tracer.series(trace, place)), confirmed)

    def _forms(self, found: Candidate, traces: Sequence[RamTrace]) -> list[Candidate]:
        """A score that is read too narrowly wraps, so it is also offered with its leading zeros."""
        tracer, place = self._tracer, found.place
        padded = place.retyped(NumberType("u", 4, place.type.big_endian))
        rises = found.values[:1] < found.values[1:2]
        if not (rises and place.type.format == "u" and place.type.width > 1):
            return [found]
        reads_the_same = tracer.offsets_of(padded) is not None and all(
            np.array_equal(tracer.series(trace, padded), tracer.series(trace, place))
            for trace in traces
        )
        return [found, replace(found, place=padded)] if reads_the_same else [found]

    def _still_places(self, traces: Sequence[RamTrace], value: int, count: int) -> list[Candidate]:
        """Places that hold the value and never moved, narrowest first."""
        tracer, memory = self._tracer, traces[0].start
        taken = np.zeros(len(memory), bool)
        for trace in traces:
            taken[trace.offsets] = True
        found: list[Candidate] = []
        for type_ in NUMBER_TYPES:
            starts = np.arange(len(memory) - type_.width + 1)
            for start in starts[type_.decode(memory, starts) == value]:
                if len(found) >= count:
                    return found
                place, span = (
                    Place(int(tracer.addresses[start]), type_),
                    slice(start, start + type_.width),
                )
                if not taken[span].any() and tracer.offsets_of(place) is not None:
                    taken[span] = True
                    found.append(Candidate(place, [value]))
        return found

    def begin_watching(self, seconds: float) -> tuple[int, float]:
        """How many samples there will be, and how many of them make a second."""
        self._tracer.begin()
        self._inputs = self._automatic_inputs(seconds, seed=0)
        return len(self._inputs), self._tracer.emulator.frames_per_second / FRAMES_PER_SAMPLE

    def watch(self, sample: int, variables: dict[str, Variable]) -> dict[str, int]:
        """The values at a sample; then play on to the next."""
        emulator = self._tracer.emulator
        if sample == 0:
            emulator.define(variables)
        values = emulator.read_all()
        self._tracer.play(self._inputs[sample : sample + 1])
        return {name: values[name] for name in variables if name in values}

    def try_states(self) -> None:
        for state in self._states:
            self._tracer.begin(state)


def search_ram(rom: Rom, states: Sequence[State], query: Query) -> list[Candidate]:
    with WorkerProcess(RamSearch, rom, states) as worker:
        worker.call("try_states", seconds=PROBE_SECONDS + len(states))
        return worker.call("search", query, seconds=120 + _TAPES * query.play_seconds)
