"""Read back from a run's journal what it noted."""

import json
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from typing import Any, NamedTuple

from retro_dqn.config.documents import read_limited
from retro_dqn.errors import FileError
from retro_dqn.runs.folder import RunFolder

_MAX_BYTES = 64 << 20


def entries(run: RunFolder, *events: str) -> Iterator[dict[str, Any]]:
    with suppress(FileError):
        for line in read_limited(run.journal, _MAX_BYTES).splitlines():
            with suppress(ValueError, KeyError, TypeError, RecursionError):  # a kill can cut a line
                if (entry := json.loads(line))["event"] in events:
                    yield entry


def repeatable(hashes: dict[str, str]) -> dict[str, str]:
    """A game's hashes as it gets them again: that of any scripted starts stands for its states'."""
    kept = dict(hashes)
    if "starts" in kept:
        kept["states"] = kept.pop("starts")
    return kept


def hashes_of(run: RunFolder) -> list[dict[str, str]]:
    """Of its game's files and its hooks, once for each set of them that it has had."""
    found: list[dict[str, str]] = []
    for entry in entries(run, "start", "resume"):
        with suppress(KeyError, TypeError):
            hashes = {key: str(value) for key, value in {**entry["hashes"]}.items()}
            hashes |= {"hooks": str(entry["hooks"])} if entry.get("hooks") else {}
            found += [hashes] * (hashes not in found)
    return found


class Totals(NamedTuple):
    steps: int = 0
    seconds: float = 0.0
    updates: int | None = None


def totals_of(run: RunFolder) -> Totals:
    """How far the run had come at its last checkpoint."""
    totals, previous_time = Totals(), None
    for entry in entries(run, "start", "resume", "checkpoint"):
        with suppress(KeyError, TypeError, ValueError, OverflowError):
            time = datetime.fromisoformat(entry["time"])
            if entry["event"] == "checkpoint":
                # An entry with no run_seconds has at least its time of day.
                by_the_clock = totals.seconds + (time - (previous_time or time)).total_seconds()
                seconds = float(entry.get("run_seconds", by_the_clock))
                totals = Totals(int(entry["step"]), seconds, entry.get("updates"))
            previous_time = time
    return totals
