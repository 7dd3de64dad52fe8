"""Run the rows that match these patterns, or all those of the docs, and rewrite their tables.

python -m benchmarks ['boss-*' ...]
"""

import fnmatch
import json
import os
import subprocess
import sys
from contextlib import suppress

import psutil

from benchmarks import table
from benchmarks.common import HOMEBREW, Result
from benchmarks.rows import DIAGNOSTICS, ROWS
from retro_dqn.integration.folders import SEARCH_VARIABLE

_MEMORY_EVERY_SECONDS = 10


def _memory_bytes(process: psutil.Process) -> int:
    """Of the whole tree, with each shared page counted once."""
    total = 0
    with suppress(psutil.Error):
        for member in [process, *process.children(recursive=True)]:
            with suppress(psutil.Error):
                total += member.memory_full_info().pss
    return total


def run_row(name: str) -> Result:
    process = psutil.Popen([sys.executable, "-m", "benchmarks.rows", name], stdout=subprocess.PIPE)
    peak, output = 0, None
    while output is None:
        try:
            output = process.communicate(timeout=_MEMORY_EVERY_SECONDS)[0]
        except subprocess.TimeoutExpired:
            peak = max(peak, _memory_bytes(process))
    if process.returncode:
        sys.exit(f"The row {name} failed.")
    return json.loads(output) | {"peak_bytes": peak, "hardware": table.hardware(name)}


def main(patterns: list[str]) -> None:
    known = ROWS | DIAGNOSTICS
    for pattern in patterns:
        if not fnmatch.filter(known, pattern):
            sys.exit(f"No row matches '{pattern}'. The rows are: {', '.join(known)}")
    names = [name for pattern in patterns for name in fnmatch.filter(known, pattern)]
    for name in names or ROWS:
        if set(name.split("-")) & HOMEBREW and not os.environ.get(SEARCH_VARIABLE):
            print(name, "is skipped: it needs GAMES=FOLDER")
            continue
        result = run_row(name)
        print(name, result, flush=True)
        if name in ROWS:
            table.publish(name, result)


if __name__ == "__main__":
    main(sys.argv[1:])
