"""What a run came to."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from retro_dqn.records.scores import Score


@dataclass(frozen=True)
class TrainResult:
    """`mean_return` and `win_rate` are over the last 100 training episodes.

    Counts and `seconds` are the whole run's, and `steps_per_second` is since it last resumed.
    """

    run_dir: Path
    seed: int
    steps: int
    frames: int
    updates: int
    episodes: int
    seconds: float
    steps_per_second: float
    mean_return: float | None
    win_rate: float | None
    stopped_by: str
    best_evaluation: Score | None
    random_play: Score | None
    doubts: Sequence[str] = ()  # what `new` could not confirm of the game's rules
    report: Path | None = None

    def as_json(self) -> dict[str, Any]:
        values = {k: v.as_json() if isinstance(v, Score) else v for k, v in vars(self).items()}
        return values | {"run_dir": str(self.run_dir), "report": self.report and str(self.report)}


class Interrupted(KeyboardInterrupt):
    """A signal ended the run, which has been saved."""

    def __init__(self, signal: int, result: TrainResult) -> None:
        super().__init__(f"training was interrupted, and saved in {result.run_dir}")
        self.signal, self.result = signal, result
