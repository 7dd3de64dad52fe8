"""episodes.csv, TensorBoard and the journal."""

import json
import logging
import os
import shutil
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, suppress
from datetime import datetime
from pathlib import Path
from typing import Any

import numpy as np
from google.protobuf.message import DecodeError
from tensorboard.compat.proto.event_pb2 import Event, SessionLog
from tensorboard.compat.proto.summary_pb2 import Summary
from tensorboard.summary.writer.record_writer import RecordWriter

from retro_dqn.errors import FileError
from retro_dqn.records.steps import Episode, SavedState
from retro_dqn.runs import migrations
from retro_dqn.runs.episode_table import Row, column_of, header, read_rows
from retro_dqn.runs.folder import RunFolder
from retro_dqn.system.atomic import write_file, writing

log = logging.getLogger("retro_dqn")

TRAIN_RETURN = "Performance/episodic_return"
TEST_RETURN = "TestPerformance/episodic_return"
TEST_WIN_RATE = "TestPerformance/win_rate"

_EVENTS_NAME = "events.out.tfevents.{}.retro-dqn"


def _event_sizes(run: RunFolder) -> dict[str, int]:
    return {path.name: path.stat().st_size for path in run.path.glob(_EVENTS_NAME.format("*"))}


def _records(path: Path) -> Iterator[bytes]:
    """TensorBoard's reader checks each in Python: 0.21 s for 1 MB, where this takes 0.02 s."""
    size = path.stat().st_size
    with path.open("rb") as file:
        while len(head := file.read(12)) == 12:
            if (length := int.from_bytes(head[:8], "little")) + 4 > size - file.tell():
                return  # a live or killed run's last one can be unfinished
            yield file.read(length + 4)[:-4]


def read_scalars(run: RunFolder, tag: str) -> tuple[np.ndarray, np.ndarray]:
    """Steps and values."""
    found: dict[int, float] = {}
    for name in sorted(_event_sizes(run)):
        records = (record for record in _records(run.path / name) if tag.encode() in record)
        with suppress(DecodeError):
            for event in map(Event.FromString, records):
                values = (v.simple_value for v in event.summary.value if v.tag == tag)
                found.update((event.step, value) for value in values)
    steps = sorted(found)
    return np.array(steps, float), np.array([found[step] for step in steps])


class Metrics:
    """Written in the caller's thread, so that a full disk is its error and not a lost one."""

    def __init__(
        self,
        run: RunFolder,
        step: int,
        episodes: int,
        saved: SavedState | None,
        variables: Sequence[str] = (),
    ) -> None:
        """With what a checkpoint `saved`, all that was logged after it is dropped."""
        self._run, self._columns = run, [*dict.fromkeys(map(column_of, variables))]
        with writing(run.path), ExitStack() as opened:
            self._keep_episodes(episodes)
            self._keep_events(saved["event_bytes"] if saved else {})
            # TensorBoard reads files in the order of their names, and never goes back to one.
            name = _EVENTS_NAME.format(f"{int(time.time())}")
            if (newest := max(_event_sizes(run), default="")) >= name:
                name = newest.replace(".retro-dqn", "z.retro-dqn")
            self._table, self._events, self._journal = self._files = [
                opened.enter_context(path.open("ab"))
                for path in (run.episodes, run.path / name, run.journal)
            ]
            self._records = RecordWriter(self._events)
            self._write(Event(file_version="brain.Event:2"))
            # A TensorBoard that is open has already read the dropped events.
            self._write(Event(step=step + 1, session_log=SessionLog(status=SessionLog.START)))
            self._opened = opened.pop_all()

    def _keep_episodes(self, count: int) -> None:
        """In our own format. A spreadsheet's version may hold its user's work, and is kept too."""
        path, rows = self._run.episodes, []
        if count and path.exists():
            try:
                rows = [row for row in read_rows(path) if row.episode <= count]
                with path.open("rb") as file:
                    is_ours = migrations.is_episodes_header(file.readline(), header(self._columns))
            except FileError:
                is_ours = False
            if not is_ours:
                copy = path.with_name(datetime.now().strftime("episodes_%Y%m%d-%H%M%S.csv"))
                shutil.copyfile(path, copy)
                found = f"{len(rows):,} of its {count:,} episodes"
                log.warning("%s was edited. It goes on with %s; see %s.", path, found, copy.name)
        lines = [header(self._columns), *(row.line(self._columns) for row in rows), ""]
        write_file(path, "\n".join(lines).encode())

    def _keep_events(self, sizes: Mapping[str, int]) -> None:
        for name, size in _event_sizes(self._run).items():
            if name in sizes:
                os.truncate(self._run.path / name, min(size, sizes[name]))
            else:
                (self._run.path / name).unlink()

    def _write(self, event: Event) -> None:
        event.wall_time = time.time()
        with writing(self._run.path):
            self._records.write(event.SerializeToString())

    def scalars(self, step: int, values: Mapping[str, float]) -> None:
        summary = Summary(value=[Summary.Value(tag=t, simple_value=v) for t, v in values.items()])
        self._write(Event(step=step, summary=summary))

    def animation(self, step: int, tag: str, gif: bytes, shape: tuple[int, ...]) -> None:
        image = Summary.Image(height=shape[0], width=shape[1], encoded_image_string=gif)
        self._write(Event(step=step, summary=Summary(value=[Summary.Value(tag=tag, image=image)])))

    def episode(self, step: int, number: int, seconds: float, episode: Episode) -> None:
        variables = {column_of(name): value for name, value in episode.variables.items()}
        how = episode.ending, episode.state or "", variables
        row = Row(step, number, episode.raw_return, episode.steps, seconds, *how)
        with writing(self._run.episodes):
            self._table.write(f"{row.line(self._columns)}\n".encode())
        self.scalars(
            step, {TRAIN_RETURN: episode.raw_return, "Performance/episode_length": episode.steps}
        )

    def note(self, event: str, step: int, **details: Any) -> None:
        when = datetime.now().astimezone().isoformat(timespec="seconds")
        line = json.dumps({"event": event, "step": step, "time": when, **details})
        with writing(self._run.journal):
            self._journal.write(f"{line}\n".encode())
            self._journal.flush()

    def flush(self) -> None:
        with writing(self._run.path):
            for file in self._files:
                file.flush()

    def state_dict(self) -> SavedState:
        """Synced first, so that the logs are never behind a checkpoint."""
        self.flush()
        with writing(self._run.path):
            for file in self._files:
                os.fsync(file.fileno())
        return {"event_bytes": _event_sizes(self._run)}

    def close(self) -> None:
        with writing(self._run.path):
            self._opened.close()
