"""Save a run's weights and checkpoints when they are due, and load a checkpoint."""

import logging
import time
from pathlib import Path

from retro_dqn.envs.spec import GameSpec
from retro_dqn.errors import FileError
from retro_dqn.records.scores import Score
from retro_dqn.records.steps import SavedState
from retro_dqn.runs.checkpoint import Description, save_checkpoint
from retro_dqn.runs.folder import RunFolder
from retro_dqn.runs.metrics import Metrics
from retro_dqn.runs.weights import Weights, load_weights, save_weights
from retro_dqn.setup.new_run import Run
from retro_dqn.setup.provenance import game_hashes
from retro_dqn.training.progress import Progress

log = logging.getLogger("retro_dqn")

# A large replay or a slow disk makes checkpoints rarer, so that they take at most this share.
_LARGEST_SHARE_OF_TIME = 0.025


def best_score(run: RunFolder) -> Score | None:
    """It is kept with the best weights, which can be newer than the last checkpoint."""
    try:
        return load_weights(run.best_weights).score if run.best_weights.exists() else None
    except FileError as error:
        log.warning("%s The next evaluation replaces it.", error)
        return None


def restore(run: Run, progress: Progress) -> SavedState | None:
    """Load the run's checkpoint, if it has one, and return what its logs had saved."""
    if not run.checkpoint:
        return None
    with run.checkpoint.contents() as (state, frames):
        progress.load_state_dict(state["progress"], run.has_new_limits)
        replay = state["replay"] and state["replay"] | {"frames": frames}
        run.agent.load_state_dict(state["agent"] | {"replay": replay}, progress.steps)
        run.curriculum.load_state_dict(state.get("curriculum", {"success": []}))
        saved_metrics = state["metrics"]
    run.folder.write_config(run.config)
    at = f"{progress.steps:,}"
    log.info("Resuming %s at step %s on %s", run.folder.path, at, run.agent.policy.device)
    if progress.limit_reached():
        log.info("It has reached its limit. To go on, give a higher --steps, or --minutes.")
    return saved_metrics


class Saver:
    def __init__(self, run: Run, progress: Progress, metrics: Metrics) -> None:
        self._run, self._config, self._progress, self._metrics = run, run.config, progress, metrics
        hashes = game_hashes(run.spec.integration) if isinstance(run.spec, GameSpec) else {}
        self.description = Description(config=run.config, game_hashes=hashes)
        self._wait(0)

    def _wait(self, save_seconds: float) -> None:
        seconds = (self._config.checkpoint.every_minutes or float("inf")) * 60
        self._due_at = time.monotonic() + max(seconds, save_seconds / _LARGEST_SHARE_OF_TIME)

    def is_due(self) -> bool:
        return time.monotonic() >= self._due_at

    def weights(self, path: Path, score: Score | None = None) -> None:
        state, shape = self._run.agent.state_dict(), self._run.spec.observation_shape
        networks = state["online"], state.get("target", {})
        save_weights(path, Weights(self._config, shape, self._progress.steps, *networks, score))

    def checkpoint(self) -> None:
        began, steps, agent = time.monotonic(), self._progress.steps, self._run.agent.state_dict()
        replay = agent.pop("replay", None)
        frames = replay.pop("frames") if replay else ()
        state = {"agent": agent, "replay": replay, "progress": self._progress.state_dict()}
        state["curriculum"] = self._run.curriculum.state_dict()
        state["metrics"] = self._metrics.state_dict()
        save_checkpoint(self._run.folder, steps, self.description, state, frames)
        if steps:
            self.weights(self._run.folder.last_weights)
        seconds = time.monotonic() - began
        self._metrics.note("checkpoint", steps, seconds=round(seconds, 3))
        self._wait(seconds)
