"""Save a run's weights and checkpoints when they are due, and load a checkpoint."""

import logging
import statistics
import time

from retro_dqn.envs.spec import GameSpec, Spec
from retro_dqn.records.scores import Score, rank
from retro_dqn.records.steps import SavedState
from retro_dqn.runs import migrations
from retro_dqn.runs.checkpoint import save_checkpoint
from retro_dqn.runs.evaluations import MOST_NUMBERS, KeptEvaluation, keep_evaluation
from retro_dqn.runs.folder import RunFolder
from retro_dqn.runs.metrics import Metrics
from retro_dqn.runs.recording import Recording, save_recording
from retro_dqn.runs.weights import Weights, save_weights
from retro_dqn.setup.run import Run
from retro_dqn.training.progress import Progress

log = logging.getLogger("retro_dqn")

# A large replay or a slow disk makes checkpoints rarer, so that they take at most this share.
_LARGEST_SHARE_OF_TIME = 0.025


def restore(run: Run, progress: Progress) -> SavedState | None:
    """Load the run's checkpoint, if it has one, and return what its logs had saved."""
    if not run.checkpoint:
        return None
    with run.checkpoint.contents() as (stored, frames):
        state = migrations.checkpoint_state(stored, run.agent.state_dict())
        progress.load_state_dict(state["progress"], run.has_new_limits)
        replay = state["replay"] and state["replay"] | {"frames": frames}
        run.agent.load_state_dict(state["agent"] | {"replay": replay}, progress.steps)
        run.starts.load_state_dict(state)
        saved_metrics = state["metrics"]
    run.folder.write_config(run.config)
    at = f"{progress.steps:,}"
    log.info("Resuming %s at step %s on %s", run.folder.path, at, run.agent.policy.device)
    if progress.limit_reached():
        log.info("It has reached its limit. To go on, give a higher --steps, or --minutes.")
    return saved_metrics


def _game_actions(spec: Spec) -> dict[str, str] | None:
    """So that --init-from can tell which of its folder's are new."""
    if not isinstance(spec, GameSpec):
        return None
    return spec.integration.settings.actions or spec.env.actions


class Saver:
    def __init__(self, run: Run, progress: Progress, metrics: Metrics) -> None:
        self._run, self._config, self._progress, self._metrics = run, run.config, progress, metrics
        self.description, self._game = run.describe(), run.pack_game()
        self._wait(0)

    def _wait(self, save_seconds: float) -> None:
        seconds = (self._config.checkpoint.every_minutes or float("inf")) * 60
        self._due_at = time.monotonic() + max(seconds, save_seconds / _LARGEST_SHARE_OF_TIME)

    def is_due(self) -> bool:
        return time.monotonic() >= self._due_at

    def _follow_folder(self) -> RunFolder:
        folder = self._run.folder
        if folder.follow() and not folder.config.exists():
            folder.write_config(self._config)
        return folder

    def _weights(self, score: Score | None = None) -> Weights:
        agent, spec = self._run.agent, self._run.spec
        return Weights(
            *(self._config, spec.observation_shape, self._progress.steps),
            *(agent.policy.network.state_dict(), agent.state_dict().get("target", {}), score),
            game_hashes=self.description.game_hashes,
            game_actions=_game_actions(spec),
            game=self._game,
        )

    def last_weights(self) -> None:
        save_weights(self._follow_folder().last_weights, self._weights())

    def best_weights(self, score: Score | None) -> None:
        save_weights(self._follow_folder().best_weights, self._weights(score))

    def median_game(self, recording: Recording) -> None:
        """An evaluation's, as the actions that replay it."""
        score, challenge = recording.score, self._config.challenge
        ranked = sorted(recording.games, key=lambda game: rank(game.episode, challenge))
        median = ranked[len(ranked) // 2]
        kept = KeptEvaluation(
            step=self._progress.steps,
            seconds=round(self._progress.seconds, 1),
            mean_return=statistics.fmean(score.returns),
            win_rate=score.win_rate,
            seed=recording.seed,
            number=median.number,
            actions=median.actions[: MOST_NUMBERS // median.actions[0].size].tolist(),
        )
        keep_evaluation(self._follow_folder(), kept)

    def recording(self, recording: Recording, model_step: int) -> None:
        save_recording(self._follow_folder(), recording, model_step)

    def checkpoint(self) -> None:
        began, steps, agent = time.monotonic(), self._progress.steps, self._run.agent.state_dict()
        folder, replay = self._follow_folder(), agent.pop("replay", None)
        frames = replay.pop("frames") if replay else ()
        state = {"agent": agent, "replay": replay, "progress": self._progress.state_dict()}
        state |= self._run.starts.state_dict()
        state["metrics"] = self._metrics.state_dict()
        save_checkpoint(folder, steps, self.description, state, frames)
        if steps:
            self.last_weights()
        seconds = time.monotonic() - began
        self._metrics.note(
            "checkpoint",
            steps,
            seconds=round(seconds, 3),
            run_seconds=round(self._progress.seconds, 1),
            updates=self._run.agent.updates,
        )
        self._wait(seconds)
