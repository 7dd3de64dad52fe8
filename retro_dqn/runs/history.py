"""Read back what runs logged."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from retro_dqn.config.layers import file_layer, merge_layers
from retro_dqn.config.schema import Config
from retro_dqn.errors import FileError
from retro_dqn.runs.episode_table import read_rows
from retro_dqn.runs.folder import RunFolder
from retro_dqn.runs.journal import Totals, hashes_of, totals_of
from retro_dqn.runs.metrics import TEST_RETURN, TEST_WIN_RATE, read_scalars
from retro_dqn.runs.migrations import read_config
from retro_dqn.runs.stored_scores import StoredScores, read_scores

SMOOTHED_OVER_EPISODES = 100
MEASURES = {
    "return": f"mean return of the last {SMOOTHED_OVER_EPISODES} episodes",
    "wins": f"share of the last {SMOOTHED_OVER_EPISODES} episodes won",
    "eval": "mean return in evaluation",
    "eval-wins": "share won in evaluation",
}
_EVALUATED = {"eval": TEST_RETURN, "eval-wins": TEST_WIN_RATE}


def _running_mean(values: np.ndarray) -> np.ndarray:
    sums, ends = np.cumsum(np.append(0, values)), np.arange(1, len(values) + 1)
    starts = np.maximum(ends - SMOOTHED_OVER_EPISODES, 0)
    return (sums[ends] - sums[starts]) / (ends - starts)


@dataclass(frozen=True)
class History:
    """The arrays have an entry for each training episode."""

    path: Path
    config: Config
    steps: np.ndarray
    minutes: np.ndarray
    returns: np.ndarray
    lengths: np.ndarray
    endings: list[str]
    states: list[str]
    hashes: Sequence[dict[str, str]]  # of its rules
    saved: Totals

    @property
    def total_steps(self) -> int:
        """A live run's episodes can be ahead of its last checkpoint."""
        return int(self.steps.max(initial=self.saved.steps))

    @property
    def total_minutes(self) -> float:
        return float(self.minutes.max(initial=self.saved.seconds / 60))

    @property
    def training_return(self) -> float | None:
        """The mean of the last 100 episodes."""
        return float(self.smoothed[-1]) if self.endings else None

    @cached_property
    def scores(self) -> StoredScores:
        return read_scores(RunFolder(self.path))

    @cached_property
    def _evaluations(self) -> dict[str, tuple[np.ndarray, np.ndarray]]:
        return {name: read_scalars(RunFolder(self.path), tag) for name, tag in _EVALUATED.items()}

    @property
    def smoothed(self) -> np.ndarray:
        """The mean of the last 100 episodes, as `train` reports it."""
        return _running_mean(self.returns)

    def curve(self, measure: str, against: str) -> tuple[np.ndarray, np.ndarray]:
        """Places and values. They are empty where the run has no such measure."""
        places = getattr(self, against)
        if measure in _EVALUATED:
            steps, values = self._evaluations[measure]
            if against == "steps":
                return steps, values
            known_steps = [0, *self.steps, self.total_steps]
            return np.interp(steps, known_steps, [0, *self.minutes, self.total_minutes]), values
        if measure == "return":
            return places, self.smoothed
        count = len(places) * bool({"won", "lost"} & set(self.endings))
        return places[:count], _running_mean(np.array(self.endings) == "won")[:count]

    def as_json(self) -> dict[str, Any]:
        recent = self.endings[-SMOOTHED_OVER_EPISODES:]
        has_wins = {"won", "lost"} & set(self.endings)
        model = self.scores.model
        return {
            "run_dir": str(self.path),
            "game": self.config.played,
            "seed": self.config.seed,
            "steps": self.total_steps,
            "minutes": self.total_minutes,
            "episodes": len(self.returns),
            "mean_return": self.training_return,
            "win_rate": recent.count("won") / len(recent) if has_wins else None,
            "model_return": model and model.mean_return,
            "model_win_rate": model and model.win_rate,
        }


def run_folders(paths: Sequence[Path]) -> list[Path]:
    """Each path is a run, or a folder of runs."""
    found: dict[Path, Path] = {}
    for path in paths:
        inside = [config.parent for config in sorted(path.glob("*/config.yaml"))]
        if not (runs := [path] if RunFolder(path).config.is_file() else inside):
            raise FileError(
                path, "is no run, and holds none. Give folders such as those in ./runs."
            )
        found |= {run.resolve(): run for run in runs}
    return list(found.values())


def read_any_history(path: Path) -> History:
    """It is empty before the run's first episode has ended."""
    run = RunFolder(path)
    config = merge_layers([file_layer("cpu"), read_config(run.config)])
    rows = read_rows(run.episodes) if run.episodes.exists() else []
    table = np.array([(r.step, r.seconds / 60, r.raw_return, r.length) for r in rows], float)
    steps, minutes, returns, lengths = table.reshape(-1, 4).T
    how = [row.ending for row in rows], [row.state for row in rows]
    journal = hashes_of(run), totals_of(run)
    return History(path, config, steps, minutes, returns, lengths, *how, *journal)


def read_history(path: Path) -> History | None:
    """None for a run that has nothing to show yet: no episode, and no weights."""
    history = read_any_history(path)
    return history if history.endings or RunFolder(path).weights() else None
