"""What a run came to."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from retro_dqn.errors import command
from retro_dqn.records.scores import Score
from retro_dqn.training.comparison import STANDING_WORDS, Standing, standing


@dataclass(frozen=True)
class TrainResult:
    """`mean_return` and `win_rate` are over the last 100 training episodes.

    Counts and `seconds` are the whole run's, and `steps_per_second` is since it last resumed.
    Both leave out start-up and evaluations.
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
    is_scored_afresh: bool  # or `best_evaluation` chose those weights, and so flatters them
    best_step: int | None
    random_play: Score | None
    doubts: Sequence[str] = ()  # what `new` could not confirm of the game's rules
    report: Path | None = None

    @property
    def against_random_play(self) -> Standing | None:
        if not (self.best_evaluation and self.random_play):
            return None
        return standing(self.best_evaluation, self.random_play)

    def warning(self, code_flags: str = "") -> str | None:
        """What to tell a user whose model has not learned, and what to do next."""
        if self.against_random_play not in ("worse", "unclear"):
            return None
        assert self.against_random_play
        text = f"The model is {STANDING_WORDS[self.against_random_play]} random play."
        if not self.updates:
            text += " The run ended before its first update, so it has learned nothing."
        longer = command("train", "--resume", self.run_dir, "--minutes", 5)
        text += f" Train for longer: {longer}{code_flags}"
        if self.updates and self.report:
            text += f"\nIf that does not help, {self.report} shows where it fails, and what to try."
        return text

    def as_json(self) -> dict[str, Any]:
        values = {k: v.as_json() if isinstance(v, Score) else v for k, v in vars(self).items()}
        return values | {
            "run_dir": str(self.run_dir),
            "report": self.report and str(self.report),
            "against_random_play": self.against_random_play,
        }


class Interrupted(KeyboardInterrupt):
    """A signal ended the run, which has been saved."""

    def __init__(self, signal: int, result: TrainResult) -> None:
        super().__init__(f"training was interrupted, and saved in {result.run_dir}")
        self.signal, self.result = signal, result
