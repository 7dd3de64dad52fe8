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

SMOOTHED_OVER_EPISODES = 100


@dataclass(frozen=True)
class History:
    """The arrays have an entry for each training episode."""

    path: Path
    config: Config
    steps: np.ndarray
    minutes: np.ndarray
    returns: np.ndarray
    endings: list[str]

    @property
    def smoothed(self) -> np.ndarray:
        """The mean of the last 100 episodes, as `train` reports it."""
        sums, ends = np.cumsum(np.append(0, self.returns)), np.arange(1, len(self.returns) + 1)
        starts = np.maximum(ends - SMOOTHED_OVER_EPISODES, 0)
        return (sums[ends] - sums[starts]) / (ends - starts)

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
    config = merge_layers([file_layer("cpu"), file_layer(run.config)])
    rows = read_rows(run.episodes) if run.episodes.exists() else []
    if not rows:
        return None
    steps, seconds, returns = np.array([(r.step, r.seconds, r.raw_return) for r in rows]).T
    return History(path, config, steps, seconds / 60, returns, [row.ending for row in rows])
