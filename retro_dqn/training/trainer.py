"""A whole run: the loop, with its evaluations, checkpoints and result."""

from collections.abc import Sequence
from contextlib import ExitStack, closing
from pathlib import Path
from typing import NoReturn

from retro_dqn.envs.vector.vector_env import VectorEnv
from retro_dqn.errors import EnvFailure, UserError, command
from retro_dqn.runs import stored_scores
from retro_dqn.runs.metrics import Metrics
from retro_dqn.setup.new_run import new_run
from retro_dqn.setup.request import Request
from retro_dqn.setup.resumed_run import resumed_run
from retro_dqn.setup.run import Run
from retro_dqn.system.machine import package_versions
from retro_dqn.system.signals import StopRequest
from retro_dqn.training.callbacks import Callback, Callbacks
from retro_dqn.training.evaluator import Evaluator
from retro_dqn.training.logger import Logger
from retro_dqn.training.loop import run_loop
from retro_dqn.training.progress import Progress
from retro_dqn.training.result import Interrupted, TrainResult
from retro_dqn.training.saver import Saver, restore
from retro_dqn.workers.restarts import Restarts


def train_request(
    request: Request,
    run_dir: Path | None,
    init_from: str | Path | None,
    resume: Path | None,
    callbacks: Sequence[Callback],
) -> TrainResult:
    with resumed_run(resume, request) if resume else new_run(request, run_dir, init_from) as run:
        return train_run(run, callbacks)


def train_run(run: Run, callbacks: Sequence[Callback]) -> TrainResult:
    with ExitStack() as opened:
        progress = Progress(run.config.limits)
        trainer = _Trainer(run, Callbacks(callbacks), progress, opened)
        result = trainer.train()
    if trainer.signals.signal:
        raise Interrupted(trainer.signals.signal, result)
    return result


class _Trainer:
    def __init__(
        self, run: Run, callbacks: Callbacks, progress: Progress, opened: ExitStack
    ) -> None:
        self._run, self._callbacks, self._progress = run, callbacks, progress
        self._seed = run.config.seed or 0
        saved_metrics = restore(run, progress)
        self.signals = opened.enter_context(StopRequest())
        metrics = Metrics(
            run.folder, progress.steps, progress.episodes, saved_metrics, run.spec.variable_names
        )
        self._metrics = opened.enter_context(closing(metrics))
        self._saver = Saver(run, progress, metrics)
        self._logger = Logger(run, metrics, progress, callbacks)
        self._restarts = Restarts(self._note, self._stop)
        evaluator = Evaluator(run, self._saver, self._logger, metrics, self._restarts, self._stop)
        self._evaluator = opened.enter_context(closing(evaluator))
        self._pace, self._is_stopping = 0.0, False

    def _note(self, event: str, **details: object) -> None:
        self._metrics.note(event, self._progress.steps, **details)

    def _stop(self) -> bool:
        self._is_stopping |= self.signals() or any(c.should_stop() for c in self._callbacks)
        return self._is_stopping

    def train(self) -> TrainResult:
        run, progress = self._run, self._progress
        self._note(
            "resume" if run.checkpoint else "start",
            seed=self._seed,
            device=str(run.agent.policy.device),
            packages=package_versions(),
            hashes=self._saver.description.game_hashes,
            hooks=self._saver.description.hook_hashes,
        )
        if not run.checkpoint:
            self._saver.checkpoint()
            run.folder.write_config(run.config)
        stopped_by = progress.limit_reached()
        try:
            if run.starts_from_a_model:  # which stays the best until training beats it
                self._evaluator.evaluate()
            stopped_by = stopped_by or self._learn()
            self._evaluator.finish()
        except (Exception, SystemExit) as error:
            # A system that shuts down ends the workers too, and a hang-up takes the terminal.
            is_stopping = self._is_stopping or self.signals()
            if not (is_stopping and isinstance(error, EnvFailure | OSError)):
                self._save_and_raise(error)
        best, random_play = self._evaluator.best, self._evaluator.random_play
        scores = best.score if best and best.is_fresh else None, random_play
        self._saver.checkpoint()
        if any(scores):
            self._note("scores", **stored_scores.journal_entry(run.folder, *scores))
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
            best_evaluation=best.score if best and (best.is_fresh or not self._stop()) else None,
            is_scored_afresh=bool(best and best.is_fresh),
            best_step=best.step if best else None,
            random_play=random_play,
            doubts=run.doubts,
        )

    def _save_and_raise(self, error: BaseException) -> NoReturn:
        run = self._run
        self._saver.description.stopped_by_error = isinstance(error, UserError)
        try:
            self._saver.checkpoint()
        except UserError:  # the disk is full, or the weights are no longer finite
            raise error from None
        if not isinstance(error, UserError):
            raise error
        again = ["--hooks", run.hooks.file] if run.hooks.file else []
        again += ["--env", run.config.env_id] if ":" in (run.config.env_id or "") else []
        resume = command("train", "--resume", run.folder.path, *again)
        raise UserError(f"{error}\nThe run is saved, and goes on with: {resume}") from error

    def _learn(self) -> str | None:
        """Returns the limit that was reached."""
        run, count = self._run, self._run.config.env.workers or 1
        envs = VectorEnv(run.spec, count, 2, self._restarts, run.hooks.reward, chooser=run.starts)
        with envs, ExitStack() as ends:
            for callback in self._callbacks:
                ends.callback(callback.on_end)
                callback.on_start(run.config, run.spec, run.folder.path)
            run.agent.observe(envs.start(self._seed, self._progress.steps))
            with self._progress.clock(runs=True):
                run_loop(envs, run.agent, self._logger, self._keep_going)
            self._pace = self._progress.steps_per_second
            self._logger.finish()
        return self._progress.limit_reached()

    def _keep_going(self) -> bool:
        """After the evaluation or checkpoint that is due."""
        while not (self._stop() or self._progress.limit_reached()):
            if step_budget := self._evaluator.due_budget():
                with self._progress.clock(runs=False):
                    self._evaluator.evaluate(step_budget)
            elif self._saver.is_due():
                self._saver.checkpoint()
            else:
                return True
        return False
