"""A whole run: the loop, with its evaluations, saves and result."""

from collections.abc import Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from retro_dqn.agents.dqn import DqnAgent
from retro_dqn.config.schema import Config
from retro_dqn.envs.child import ChildLost
from retro_dqn.envs.pool import EmulatorPool
from retro_dqn.envs.spec import GameSpec
from retro_dqn.errors import UserError
from retro_dqn.runs.folder import RunFolder
from retro_dqn.runs.metrics import TEST_RETURN, Metrics
from retro_dqn.runs.weights import Weights, save_weights
from retro_dqn.training.evaluation import Player, play_episodes, simple_player
from retro_dqn.training.loop import Loop
from retro_dqn.training.progress import Callback, Progress
from retro_dqn.training.scores import Score
from retro_dqn.training.seeds import derive_seed
from retro_dqn.training.signals import StopRequest


@dataclass(frozen=True)
class TrainResult:
    """`mean_return` and `win_rate` are over the last 100 training episodes."""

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

    def as_json(self) -> dict[str, Any]:
        values = {k: v.as_json() if isinstance(v, Score) else v for k, v in vars(self).items()}
        return values | {"run_dir": str(self.run_dir)}


class Interrupted(KeyboardInterrupt):
    """A signal ended the run, which has been saved."""

    def __init__(self, signal: int, result: TrainResult) -> None:
        super().__init__(f"training was interrupted, and saved in {result.run_dir}")
        self.signal, self.result = signal, result


class Trainer:
    def __init__(
        self,
        config: Config,
        spec: GameSpec,
        agent: DqnAgent,
        run: RunFolder,
        progress: Progress,
        callbacks: Sequence[Callback],
    ) -> None:
        assert config.seed is not None and config.env.workers
        self._config, self._spec, self._agent = config, spec, agent
        self._run, self._progress, self._callbacks = run, progress, callbacks
        self._seed, self._workers = config.seed, config.env.workers
        self._stop = StopRequest()
        self._cleanup = ExitStack()
        self._evaluators: EmulatorPool | None = None
        self._best: Score | None = None

    def train(self) -> TrainResult:
        progress = self._progress
        with self._stop, self._cleanup:
            self._metrics = self._cleanup.enter_context(closing(Metrics(self._run)))
            try:
                self._learn()
            except ChildLost as lost:
                self._save(self._run.last_weights)
                if not self._stop():
                    raise UserError(f"{lost} The weights are saved in {self._run.path}.") from None
            pace, stopped_by = progress.steps_per_second, progress.limit_reached()
            self._save(self._run.last_weights)
            self._evaluate()
            random_play = self._play(simple_player("random", self._spec.action_names), "random")
        result = TrainResult(
            run_dir=self._run.path,
            seed=self._seed,
            steps=progress.steps,
            frames=progress.frames,
            updates=self._agent.updates,
            episodes=progress.episodes,
            seconds=progress.seconds,
            steps_per_second=pace,
            mean_return=progress.mean_return,
            win_rate=progress.win_rate,
            stopped_by=stopped_by or "signal",
            best_evaluation=self._best,
            random_play=random_play,
        )
        if self._stop.signal:
            raise Interrupted(self._stop.signal, result)
        return result

    def _learn(self) -> None:
        progress, every = self._progress, self._config.evaluation.every_steps

        def is_over() -> bool:
            return self._stop() or progress.limit_reached() is not None

        with EmulatorPool(self._spec, self._workers) as pool, ExitStack() as started:
            for callback in self._callbacks:
                started.callback(callback.on_end)
                callback.on_start(self._config, self._spec, self._run.path)
            loop = Loop(self._config, self._agent, pool, self._metrics, progress, self._callbacks)
            while True:
                due = (progress.steps // every + 1) * every if every else float("inf")
                loop.run_until(lambda: is_over() or progress.steps >= due)  # noqa: B023
                if is_over():
                    break
                self._save(self._run.last_weights)
                self._evaluate()
            loop.log()

    def _save(self, path: Path) -> None:
        online, target = self._agent.online.state_dict(), self._agent.target.state_dict()
        shape, steps = self._spec.observation_shape, self._progress.steps
        save_weights(path, Weights(self._config, shape, steps, online, target))

    def _play(self, player: Player, purpose: str) -> Score | None:
        """On emulators of its own, so that training's episodes go on undisturbed."""
        settings, steps = self._config.evaluation, self._progress.steps
        if self._stop():
            return None
        if self._evaluators is None:
            count = min(max(self._workers // 2, 1), settings.episodes)
            self._evaluators = self._cleanup.enter_context(EmulatorPool(self._spec, count))
        score = play_episodes(
            self._evaluators,
            player,
            settings.episodes,
            derive_seed(self._seed, purpose, steps),
            step_budget=max(min(settings.step_budget, steps), 1),
            should_stop=self._stop,
        )
        return None if self._stop() else score

    def _evaluate(self) -> None:
        player = Player(self._agent.policy.q_values, self._config.evaluation.epsilon)
        score = self._play(player, "evaluation")
        if score is None or score.mean_return is None:
            return
        values = {TEST_RETURN: score.mean_return}
        if score.win_rate is not None:
            values["TestPerformance/win_rate"] = score.win_rate
        self._metrics.scalars(self._progress.steps, values)
        # A tie goes to the longer-trained weights.
        is_best = self._best is None or score.mean_return >= (self._best.mean_return or 0)
        if is_best:
            self._best = score
            self._save(self._run.best_weights)
        for callback in self._callbacks:
            callback.on_evaluation(self._progress, score, is_best)
