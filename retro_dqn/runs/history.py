"""Read back what runs logged."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from retro_dqn.config.layers import file_layer, merge_layers
from retro_dqn.config.schema import Config
from retro_dqn.errors import FileError
from retro_dqn.runs.episode_table import read_rows
from retro_dqn.runs.folder import RunFolder
from retro_dqn.runs.journal import hashes_of
from retro_dqn.runs.metrics import TEST_RETURN, TEST_WIN_RATE, read_scalars
from retro_dqn.runs.migrations import read_config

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
    endings: list[str]
    hashes: Sequence[dict[str, str]] = ()  # of its rules

    @property
    def smoothed(self) -> np.ndarray:
        """The mean of the last 100 episodes, as `train` reports it."""
        return _running_mean(self.returns)

    def curve(self, measure: str, against: str) -> tuple[np.ndarray, np.ndarray]:
        """Places and values. They are empty where the run has no such measure."""
        places = getattr(self, against)
        if tag := _EVALUATED.get(measure):
            steps, values = read_scalars(RunFolder(self.path), tag)
            return steps if against == "steps" else np.interp(steps, self.steps, places), values
        if measure == "return":
            return places, self.smoothed
        count = len(places) * bool({"won", "lost"} & set(self.endings))
        return places[:count], _running_mean(np.array(self.endings) == "won")[:count]

    def as_json(self) -> dict[str, Any]:
        recent = self.endings[-SMOOTHED_OVER_EPISODES:]
        has_wins = {"won", "lost"} & set(self.endings)
        return {
            "run_dir": str(self.path),
            "game": self.config.played,
            "seed": self.config.seed,
            "steps": int(self.steps[-1]),
            "minutes": float(self.minutes[-1]),
            "episodes": len(self.returns),
            "mean_return": float(self.smoothed[-1]),
            "win_rate": recent.count("won") / len(recent) if has_wins else None,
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


def read_history(path: Path) -> History | None:
    """None before the run's first episode has ended."""
    run = RunFolder(path)
    config = merge_layers([file_layer("cpu"), read_config(run.config)])
    rows = read_rows(run.episodes) if run.episodes.exists() else []
    if not rows:
        return None
    steps, seconds, returns = np.array([(r.step, r.seconds, r.raw_return) for r in rows]).T
    return History(
        path, config, steps, seconds / 60, returns, [row.ending for row in rows], hashes_of(run)
    )
