"""A whole run: the loop, with its evaluations, checkpoints and result."""

import math
import shlex
from collections.abc import Sequence
from contextlib import ExitStack, closing
from functools import cached_property
from pathlib import Path

from retro_dqn.agents.players import Player, policy_player, simple_player
from retro_dqn.config.seeds import derive_seed
from retro_dqn.envs.vector.restarts import Restarts
from retro_dqn.envs.vector.vector_env import VectorEnv
from retro_dqn.errors import EnvFailure, UserError
from retro_dqn.records.scores import Score
from retro_dqn.runs.metrics import TEST_RETURN, Metrics
from retro_dqn.setup.new_run import Run, new_run
from retro_dqn.setup.provenance import package_versions
from retro_dqn.setup.request import Request
from retro_dqn.setup.resumed_run import resumed_run
from retro_dqn.system.signals import StopRequest
from retro_dqn.training.callbacks import Callback, Callbacks
from retro_dqn.training.evaluation import Viewer, play_episodes
from retro_dqn.training.logger import Logger
from retro_dqn.training.loop import run_loop
from retro_dqn.training.progress import Progress
from retro_dqn.training.result import Interrupted, TrainResult
from retro_dqn.training.saver import Saver, best_score, restore


def train_request(
    request: Request,
    run_dir: Path | None,
    init_from: str | Path | None,
    resume: Path | None,
    callbacks: Sequence[Callback],
    started: float,
) -> TrainResult:
    with resumed_run(resume, request) if resume else new_run(request, run_dir, init_from) as run:
        return train_run(run, callbacks, started)


def train_run(run: Run, callbacks: Sequence[Callback], started: float) -> TrainResult:
    """`started`, by time.monotonic, is when a new limit in minutes began to count."""
    with ExitStack() as opened:
        trainer = _Trainer(run, Callbacks(callbacks), Progress(run.config.limits, started), opened)
        result = trainer.train()
    if trainer.signals.signal:
        raise Interrupted(trainer.signals.signal, result)
    return result


class _Trainer:
    def __init__(
        self, run: Run, callbacks: Callbacks, progress: Progress, opened: ExitStack
    ) -> None:
        self._run, self._config, self._opened = run, run.config, opened
        self._callbacks, self._progress = callbacks, progress
        self._seed, self._env_count = run.config.seed or 0, run.config.env.workers or 1
        saved_metrics = restore(run, progress)
        self.signals = opened.enter_context(StopRequest())
        metrics = Metrics(run.folder, progress.steps, progress.episodes, saved_metrics)
        self._metrics = opened.enter_context(closing(metrics))
        self._saver = Saver(run, progress, metrics)
        self._logger = Logger(run, metrics, progress, callbacks)
        self._restarts = Restarts(self._note, self._stop)
        self._best, self._pace = best_score(run.folder), 0.0

    def _note(self, event: str, **details: object) -> None:
        self._metrics.note(event, self._progress.steps, **details)

    def _stop(self) -> bool:
        return self.signals() or any(callback.should_stop() for callback in self._callbacks)

    def train(self) -> TrainResult:
        run, progress = self._run, self._progress
        self._note(
            "resume" if run.checkpoint else "start",
            seed=self._seed,
            device=str(run.agent.policy.device),
            packages=package_versions(),
            hashes=self._saver.description.game_hashes,
        )
        if not run.checkpoint:
            self._saver.checkpoint()
        stopped_by, random_play, failure = progress.limit_reached(), None, None
        try:
            stopped_by = stopped_by or self._learn()
            self._evaluate()
            random_play = self._play(simple_player("random", run.spec.action_space), "random")
        except EnvFailure as error:
            failure = error
        self._saver.checkpoint()
        if failure and not self._stop():
            command = f"retro-dqn train --resume {shlex.quote(str(run.folder.path))}"
            command += f" --hooks {shlex.quote(str(run.hooks.file))}" if run.hooks.file else ""
            raise UserError(
                f"{failure}\nThe run is saved, and goes on with: {command}"
            ) from failure
        return TrainResult(
            run_dir=run.folder.path,
            seed=self._seed,
            steps=progress.steps,
            frames=progress.frames,
            updates=run.agent.updates,
            episodes=progress.episodes,
            seconds=progress.seconds,
            steps_per_second=self._pace,
            mean_return=progress.mean_return,
            win_rate=progress.win_rate,
            stopped_by=stopped_by or ("signal" if self.signals() else "callback"),
            best_evaluation=self._best,
            random_play=random_play,
        )

    def _learn(self) -> str | None:
        """Returns the limit that was reached."""
        run = self._run
        envs = VectorEnv(
            run.spec, self._env_count, 2, self._restarts, run.hooks.reward, chooser=run.curriculum
        )
        with envs, ExitStack() as ends:
            for callback in self._callbacks:
                ends.callback(callback.on_end)
                callback.on_start(run.config, run.spec, run.folder.path)
            run_loop(envs, run.agent, self._logger, self._seed, self._keep_going)
            self._pace = self._progress.steps_per_second
            self._logger.summarise()
        return self._progress.limit_reached()

    def _keep_going(self) -> bool:
        """After the evaluation or checkpoint that is due."""
        progress, every = self._progress, self._config.evaluation.every_steps
        while not (self._stop() or progress.limit_reached()):
            if every and progress.steps // every > progress.evaluated_at // every:
                self._evaluate()
            elif self._saver.is_due():
                self._saver.checkpoint()
            else:
                return True
        return False

    @cached_property
    def _evaluation_envs(self) -> VectorEnv:
        """Few, because each one's episode is finished even past the step budget."""
        count = min(math.ceil(self._env_count / 4), self._config.evaluation.episodes)
        return self._opened.enter_context(VectorEnv(self._run.spec, count, 1, self._restarts))

    def _play(self, player: Player, purpose: str, viewers: Sequence[Viewer] = ()) -> Score | None:
        """None if the run is asked to stop."""
        if self._stop():
            return None
        settings, steps = self._config.evaluation, self._progress.steps
        score = play_episodes(
            self._evaluation_envs,
            player,
            settings.episodes,
            derive_seed(self._seed, purpose, steps),
            step_budget=max(min(settings.step_budget, steps), 1),
            viewers=viewers,
            should_stop=self._stop,
        )
        return None if self._stop() else score

    def _evaluate(self) -> None:
        run, progress, settings = self._run, self._progress, self._config.evaluation
        if progress.steps == progress.evaluated_at and self._best:
            return
        self._saver.weights(run.folder.last_weights)
        with ExitStack() as opened:
            viewers = []
            if seconds := settings.video_seconds:
                from retro_dqn.training.clips import filming  # the encoder is slow to import

                clip = filming(run.spec, seconds, run.folder, self._metrics, progress.steps)
                viewers.append(opened.enter_context(clip))
            score = self._play(policy_player(run.agent.policy, settings), "evaluation", viewers)
        if score is None or score.mean_return is None:
            return
        progress.evaluated_at = progress.steps
        values = {TEST_RETURN: score.mean_return}
        if score.win_rate is not None:
            values["TestPerformance/win_rate"] = score.win_rate
        self._logger.scalars(values)
        # A tie goes to the longer-trained weights.
        is_best = self._best is None or score.mean_return >= (self._best.mean_return or 0)
        if is_best:
            self._best = score
            self._saver.weights(run.folder.best_weights, score)
        self._callbacks.emit("on_evaluation", progress, score, is_best)
