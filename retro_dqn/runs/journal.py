"""Read back from a run's journal what it was trained on."""

import json
from contextlib import suppress

from retro_dqn.config.documents import read_limited
from retro_dqn.errors import FileError
from retro_dqn.runs.folder import RunFolder

_MAX_BYTES = 64 << 20


def hashes_of(run: RunFolder) -> list[dict[str, str]]:
    """Of its game's files and its hooks, once for each set of them that it has had."""
    found: list[dict[str, str]] = []
    with suppress(FileError):
        for line in read_limited(run.journal, _MAX_BYTES).splitlines():
            with suppress(ValueError, KeyError, TypeError, RecursionError):  # a kill can cut a line
                entry = json.loads(line)
                hashes = {key: str(value) for key, value in {**entry["hashes"]}.items()}
                hashes |= {"hooks": str(entry["hooks"])} if entry.get("hooks") else {}
                found += [hashes] * (hashes not in found)
    return found
