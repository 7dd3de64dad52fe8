"""episodes.csv and TensorBoard."""

import csv
import time
from collections.abc import Mapping

from tensorboard.compat.proto.event_pb2 import Event
from tensorboard.compat.proto.summary_pb2 import Summary
from tensorboard.summary.writer.record_writer import RecordWriter

from retro_dqn.records import Episode
from retro_dqn.runs.atomic import writing
from retro_dqn.runs.folder import RunFolder

TRAIN_RETURN = "Performance/episodic_return"
TEST_RETURN = "TestPerformance/episodic_return"

_COLUMNS = ("step", "episode", "return", "length", "seconds", "ending")


class Metrics:
    """Written in the caller's thread, so that a full disk is its error and not a lost one."""

    def __init__(self, run: RunFolder) -> None:
        self._run = run
        with writing(run.path):
            self._table = run.episodes.open("w", newline="", encoding="utf-8")
            self._rows = csv.writer(self._table, lineterminator="\n")
            self._rows.writerow(_COLUMNS)
            self._events = (run.path / f"events.out.tfevents.{int(time.time())}.retro-dqn").open(
                "ab"
            )
            self._records = RecordWriter(self._events)
            self._write(Event(file_version="brain.Event:2"))

    def _write(self, event: Event) -> None:
        event.wall_time = time.time()
        self._records.write(event.SerializeToString())

    def scalars(self, step: int, values: Mapping[str, float]) -> None:
        summary = Summary(value=[Summary.Value(tag=t, simple_value=v) for t, v in values.items()])
        with writing(self._run.path):
            self._write(Event(step=step, summary=summary))

    def episode(self, step: int, number: int, seconds: float, episode: Episode) -> None:
        row = (step, number, episode.raw_return, episode.steps, f"{seconds:.2f}", episode.ending)
        with writing(self._run.episodes):
            self._rows.writerow(row)
        self.scalars(
            step, {TRAIN_RETURN: episode.raw_return, "Performance/episode_length": episode.steps}
        )

    def flush(self) -> None:
        with writing(self._run.path):
            self._table.flush()
            self._events.flush()

    def close(self) -> None:
        with writing(self._run.path), self._table, self._events:
            self.flush()
