"""RAM and the view through a stretch of play."""

import zlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from retro_dqn.experiments import screens
from retro_dqn.experiments.inputs import FRAMES_PER_SAMPLE
from retro_dqn.experiments.tracer import Moment, Tracer, Writes
from retro_dqn.integration.state import State

SAMPLES_PER_SNAPSHOT = 16  # going back to a moment replays at most these

# Past this, the busiest bytes are dropped: they hold sound and pictures.
_MOST_CHANGES = 1_000_000
# This many changes in a row, with hardly a gap, are a copied or cleared buffer.
_BULK_BYTES = 24


@dataclass(frozen=True)
class RamTrace:
    """RAM's first contents, and each byte's later changes, by offset and then by sample.

    Sample 0 is the start. `inputs` lead on from there, FRAMES_PER_SAMPLE frames to a sample.
    """

    start: np.ndarray
    offsets: np.ndarray
    samples: np.ndarray
    olds: np.ndarray
    news: np.ndarray
    in_bulk: np.ndarray
    dropped: np.ndarray
    length: int
    inputs: np.ndarray
    # From each sample to the next: the pixels that the view moved right and down, and a thumbnail.
    scrolls: np.ndarray
    thumbnails: np.ndarray
    snapshots: Sequence[bytes] = ()
    held: Writes = field(default_factory=dict)

    def columns(self, offsets: np.ndarray) -> np.ndarray:
        """These offsets' bytes at every sample: uint8 [sample, offset]."""
        wanted = offsets.astype(self.offsets.dtype)
        first, stop = (np.searchsorted(self.offsets, wanted, side) for side in ("left", "right"))
        counts = stop - first
        column = np.repeat(np.arange(len(offsets)), counts)
        change = np.arange(len(column)) + (first - (np.cumsum(counts) - counts))[column]
        table = np.zeros((self.length, len(offsets)), np.uint8)
        table[0] = self.start[offsets]
        table[self.samples[change], column] = self.news[change] - self.olds[change]
        return np.cumsum(table, axis=0, dtype=np.uint8)

    def cut(self, length: int) -> "RamTrace":
        length = max(min(length, self.length), 1)
        kept = self.samples < length
        parts = ("offsets", "samples", "olds", "news", "in_bulk")
        changes = {name: getattr(self, name)[kept] for name in parts}
        seen = {name: getattr(self, name)[: length - 1] for name in ("scrolls", "thumbnails")}
        return replace(self, length=length, **changes, **seen)

    def moment(self, sample: int) -> Moment:
        saved, frame = sample // SAMPLES_PER_SNAPSHOT, sample * FRAMES_PER_SAMPLE
        lead = self.inputs[saved * SAMPLES_PER_SNAPSHOT * FRAMES_PER_SAMPLE : frame]
        return Moment(self.snapshots[saved], lead, self.inputs[frame:], self.held)

    @property
    def steps(self) -> np.ndarray:
        """Each change, with a wrap undone."""
        return (self.news - self.olds).view(np.int8).astype(int)

    def count(self, weights: np.ndarray | None = None) -> np.ndarray:
        """The changes at each offset, or the sum of their weights."""
        return np.bincount(self.offsets, weights, len(self.start))


class TraceWriter:
    def __init__(self, start: np.ndarray) -> None:
        self._start = self._last = start
        nothing = np.zeros(0, np.uint8)
        self._changes = [(np.zeros(0, np.int32), nothing, nothing)]

    def add(self, ram: np.ndarray) -> None:
        offsets = np.flatnonzero(ram != self._last).astype(np.int32)
        self._changes.append((offsets, self._last[offsets], ram[offsets]))
        self._last = ram

    def finish(self, inputs: np.ndarray) -> RamTrace:
        length = len(self._changes)
        offsets, olds, news = map(np.concatenate, zip(*self._changes, strict=True))
        samples = np.repeat(np.arange(length, dtype=np.int32), [len(c[0]) for c in self._changes])
        half, in_bulk = _BULK_BYTES // 2, np.zeros(len(offsets), bool)
        spans = offsets[_BULK_BYTES:] - offsets[:-_BULK_BYTES]
        in_bulk[half:-half] = (spans >= _BULK_BYTES) & (spans <= _BULK_BYTES + 3)

        counts = np.bincount(offsets, minlength=len(self._start))
        by_count = np.argsort(counts, kind="stable")
        dropped = by_count[np.cumsum(counts[by_count]) > _MOST_CHANGES]
        counts[dropped] = 0
        kept = np.flatnonzero(counts[offsets])
        kept = kept[np.argsort(offsets[kept], kind="stable")]
        return RamTrace(
            self._start,
            *(offsets[kept], samples[kept], olds[kept], news[kept], in_bulk[kept], dropped),
            length,
            inputs,
            np.zeros((length - 1, 2), np.int64),
            np.zeros((length - 1, 0, 0), np.uint8),
        )


def record_on(
    tracer: Tracer, inputs: np.ndarray, until: Callable[[int], bool] | None = None
) -> RamTrace:
    """From where the tracer stands. `until` is asked at each snapshot, with the sample."""
    writer, snapshots, scrolls, thumbnails = TraceWriter(tracer.ram()), [], [], []
    for sample, part in enumerate(inputs.reshape(-1, FRAMES_PER_SAMPLE, inputs.shape[1])):
        if sample % SAMPLES_PER_SNAPSHOT == 0:
            snapshots.append(zlib.compress(tracer.snapshot(), 1))
            if until and until(sample):
                break
        # Two screens a frame apart, as a whole sample's scroll can be a tile and show none.
        # Those frames vary, since some games move on every other.
        looks = (sample % 3 + 1, sample % 3 + 2)
        before, after = [screens.grey(tracer.screen()) for n in tracer.frames(part) if n in looks]
        scrolls.append(screens.scroll(before, after))
        thumbnails.append(screens.thumbnail(after))
        writer.add(tracer.ram())
    return replace(
        writer.finish(inputs),
        scrolls=FRAMES_PER_SAMPLE * np.array(scrolls),
        thumbnails=np.array(thumbnails),
        snapshots=snapshots,
        held=tracer.held,
    )


def record(tracer: Tracer, inputs: np.ndarray, held: Writes) -> RamTrace:
    tracer.begin()
    tracer.held = held
    return record_on(tracer, inputs)


def record_states(tracer: Tracer, states: Sequence[State]) -> RamTrace:
    """One sample for each state."""
    tracer.begin(states[0])
    writer = TraceWriter(tracer.ram())
    for state in states[1:]:
        tracer.begin(state)
        writer.add(tracer.ram())
    return writer.finish(np.zeros(0))
