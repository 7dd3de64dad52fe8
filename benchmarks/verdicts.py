"""How the finder's benchmarks report: a line for each game, and a count."""

import json
from collections.abc import Iterable

from benchmarks.common import Result


def print_verdicts(results: Iterable[tuple[str, Result]]) -> None:
    """A game with nothing to find has None as its `right`, and is not counted."""
    judged = []
    for name, result in results:
        print(json.dumps({"game": name} | result), flush=True)
        if result["right"] is not None:
            judged.append(result)
    right = sum(result["right"] for result in judged)
    misleading = sum(result["proven"] and not result["right"] for result in judged)
    print(f"Right: {right} of {len(judged)}. Not right, yet called proven: {misleading}.")
