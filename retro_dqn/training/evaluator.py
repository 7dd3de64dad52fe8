"""A run's evaluations: choose its best weights, and score them on episodes that chose nothing."""

import copy
import logging
import statistics
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack

from retro_dqn.agents.players import Player, policy_player, simple_player
from retro_dqn.config.seeds import derive_seed
from retro_dqn.envs.vector.vector_env import VectorEnv
from retro_dqn.errors import FileError, command
from retro_dqn.records.scores import Score
from retro_dqn.runs.metrics import TEST_RETURN, TEST_WIN_RATE, Metrics
from retro_dqn.runs.weights import Weights, load_weights
from retro_dqn.setup.run import Run
from retro_dqn.training.comparison import beats, is_surely_ahead
from retro_dqn.training.evaluation import Rollout, Viewer, play_episodes
from retro_dqn.training.logger import Logger
from retro_dqn.training.recording import NOTHING_RECORDED, Recorder, Recording
from retro_dqn.training.saver import Saver
from retro_dqn.workers.restarts import Restarts

log = logging.getLogger("retro_dqn")

# The last evaluation, the best weights' score and random play, in evaluations.
_EVALUATIONS_TO_FINISH = 3
_MOST_SHARE_OF_RUN = 0.25
# On any machine, since it decides how many games begin within the step budget. Few, because each
# of those is finished.
_ENVS = 4
_RANDOM_PLAY_STEPS = 2_500  # it is only a baseline
# Between the evaluations that choose weights, short ones fill in the curve.
_CURVE_SHARE_OF_RUN, _CURVE_GROWTH, _FEWEST_CURVE_STEPS, _LEAST_CURVE_SECONDS = 0.1, 1.4, 5_000, 2
# Of the time that is left.
_SHARE_WHILE_TRAINING, _SHARE_TO_CHOOSE, _SHARE_TO_SCORE = 0.2, 0.5, 0.75


class Evaluator:
    def __init__(
        self,
        run: Run,
        saver: Saver,
        logger: Logger,
        metrics: Metrics,
        restarts: Restarts,
        should_stop: Callable[[], bool],
    ) -> None:
        self._run, self._saver, self._logger, self._metrics = run, saver, logger, metrics
        self._restarts, self._should_stop = restarts, should_stop
        self._settings, self._progress = run.config.evaluation, logger.progress
        self._env_count = min(_ENVS, self._settings.episodes)
        self._envs: VectorEnv | None = None
        self._seconds_taken, self._steps_taken, self._has_tried_random = 0.0, 0, False
        self._curve_at, self._curve_spent = self._progress.steps, 0.0
        self._curve_needs, self._began_at = float(_LEAST_CURVE_SECONDS), self._progress.seconds
        best = self._best_weights()
        self._to_beat = best.score if best and best.score and best.score.episodes else None
        self.best_score: Score | None = None
        self.best_recording = NOTHING_RECORDED  # of the games behind that score
        self.random_play: Score | None = None

    def close(self) -> None:
        if self._envs:
            self._envs.close()

    def _best_weights(self) -> Weights | None:
        """They can be newer than the last checkpoint."""
        self._run.folder.follow()
        path = self._run.folder.best_weights
        try:
            return load_weights(path) if path.exists() else None
        except FileError as error:
            log.warning("%s: is damaged. The next evaluation replaces it.", error.file)
            return None

    @property
    def _step_budget(self) -> int:
        """A short run gets a short evaluation. A model to start from gets a whole one."""
        return min(self._settings.step_budget, self._progress.steps or self._settings.step_budget)

    def is_due(self) -> bool:
        """Also when training nears `stop_at`, while that leaves most steps to training."""
        progress, every = self._progress, self._settings.every_steps
        if (
            progress.nears_stop_at
            and progress.steps > progress.evaluated_at + 2 * self._steps_taken
        ):
            return True
        return bool(every and progress.steps // every > progress.evaluated_at // every)

    def must_finish_now(self) -> bool:
        """Whether `finish` would otherwise pass a limit in minutes."""
        progress = self._progress
        left, pace = progress.deadline - time.monotonic(), progress.steps_per_second
        if left > _MOST_SHARE_OF_RUN * 60 * (progress.limits.minutes or 0) or not pace:
            return False
        lengths = [episode.steps for episode in progress.recent]
        length = statistics.fmean(lengths or [progress.steps / (self._run.config.env.workers or 1)])
        if any(episode.ending == "no_progress" for episode in progress.recent):
            length = self._run.spec.env.max_steps  # an evaluation plays those on
        steps = min(self._settings.episodes * length, self._step_budget + self._env_count * length)
        return left <= (_EVALUATIONS_TO_FINISH - bool(self.random_play)) * (
            self._seconds_taken or steps / pace
        )

    def _open_envs(self) -> VectorEnv:
        if not self._envs:
            spec, count = self._run.spec, self._env_count
            self._envs = VectorEnv(spec, count, 1, self._restarts, with_variables=True)
        return self._envs

    def _log(self, score: Score, rollouts: dict[int, Rollout]) -> None:
        values = {TEST_RETURN: statistics.fmean(score.returns)}
        if score.win_rate is not None:
            values[TEST_WIN_RATE] = score.win_rate
        self._logger.scalars(values)
        seed = derive_seed(self._run.config.seed or 0, "evaluation")
        self._saver.median_episode(score, rollouts, seed)

    @property
    def _curve_seconds(self) -> float:
        share = _CURVE_SHARE_OF_RUN * (self._progress.seconds - self._began_at)
        return min(share - self._curve_spent, self._progress.deadline - time.monotonic())

    def is_due_for_the_curve(self) -> bool:
        steps, last = self._progress.steps, max(self._curve_at, self._progress.evaluated_at)
        is_time = steps >= max(last + _FEWEST_CURVE_STEPS, _CURVE_GROWTH * last)
        return bool(
            is_time and self._settings.every_steps and self._curve_seconds >= self._curve_needs
        )

    def evaluate_for_the_curve(self) -> None:
        """It goes by the clock, so it chooses no weights: a seed must repeat under any load."""
        began, seconds, rollouts = time.monotonic(), self._curve_seconds, dict[int, Rollout]()
        score = play_episodes(
            self._open_envs(),
            policy_player(self._run.agent.policy, self._settings),
            min(self._settings.episodes, max(_ENVS, len(self._run.spec.state_names))),
            derive_seed(self._run.config.seed or 0, "evaluation"),
            step_budget=self._step_budget,
            should_stop=self._should_stop,
            seconds=seconds,
            rollouts=rollouts,
        )
        taken = time.monotonic() - began
        self._curve_at, self._curve_spent = self._progress.steps, self._curve_spent + taken
        self._curve_needs = max(taken if score.episodes else 2 * taken, _LEAST_CURVE_SECONDS)
        if score.episodes and not self._should_stop():
            self._log(score, rollouts)

    def _play(
        self,
        player: Player,
        purpose: str,
        share: float,
        viewers: Sequence[Viewer] = (),
        rollouts: dict[int, Rollout] | None = None,
        records: bool = False,
    ) -> tuple[Score | None, Recording]:
        """Within this share of the time that is left. With no whole game, there is no score."""
        now, deadline = time.monotonic(), self._progress.deadline
        if self._should_stop() or now >= deadline:
            return None, NOTHING_RECORDED
        envs, budget = self._open_envs(), self._step_budget
        seed = derive_seed(self._run.config.seed or 0, purpose)
        recorder = Recorder(envs, seed)
        score = play_episodes(
            envs,
            player,
            self._settings.episodes,
            seed,
            step_budget=min(budget, _RANDOM_PLAY_STEPS) if purpose == "random" else budget,
            viewers=viewers,
            should_stop=self._should_stop,
            seconds=share * (deadline - now),
            rollouts=rollouts,
            on_steps=recorder if records and self._progress.has_a_report else None,
        )
        is_whole = score.episodes and not self._should_stop()
        return score if is_whole else None, recorder.recording(score)

    def _player_of(self, weights: Weights) -> Player:
        policy = copy.deepcopy(self._run.agent.policy)
        policy.network.load_state_dict(weights.online)
        return policy_player(policy, self._settings)

    def evaluate(self, is_last: bool = False) -> None:
        """Always on the same seeds, so that luck in the starts picks no weights."""
        run, progress, began = self._run, self._progress, time.monotonic()
        if progress.steps == progress.evaluated_at and self._to_beat:
            return
        if progress.steps:
            self._saver.last_weights()
        rival = None if self._to_beat else self._best_weights()  # one with no whole score
        is_alone = not (self._to_beat or rival)
        last_share = _SHARE_TO_SCORE if is_alone else _SHARE_TO_CHOOSE
        share = last_share if is_last else _SHARE_WHILE_TRAINING
        player = policy_player(run.agent.policy, self._settings)
        rollouts: dict[int, Rollout] = {}
        with ExitStack() as opened:
            viewers = []
            if seconds := self._settings.video_seconds:
                from retro_dqn.training.clips import filming  # the encoder is slow to import

                clip = filming(run.spec, seconds, run.folder, self._metrics, progress.steps)
                viewers.append(opened.enter_context(clip))
            score, recording = self._play(player, "evaluation", share, viewers, rollouts, is_last)
        if self._should_stop():
            return
        progress.evaluated_at, self._seconds_taken = progress.steps, time.monotonic() - began
        if score is None:
            self._steps_taken = self._step_budget
            return self._without_a_score(rollouts, recording, is_last)
        self._steps_taken = sum(episode.steps for episode in score.episodes)
        self._log(score, rollouts)
        if rival:
            self._to_beat, _ = self._play(self._player_of(rival), "evaluation", share)
        is_best = self._to_beat is None or beats(score, self._to_beat, run.config.challenge)
        # With nothing to choose between, its own score is unbiased.
        unbiased_score = score if is_last and is_alone else None
        if not unbiased_score and progress.meets_stop_at(score.mean_return):
            again, recording = self._play(player, "score", share, records=True)
            if again and progress.meets_stop_at(again.mean_return):
                is_best, unbiased_score, progress.model_return = True, again, again.mean_return
        if is_best and not self._should_stop():
            self._to_beat, self.best_score = score, unbiased_score
            self.best_recording = recording if unbiased_score else NOTHING_RECORDED
            self._saver.best_weights(score)
        self._logger.callbacks.emit("on_evaluation", progress, score, is_best)

    def _without_a_score(
        self, rollouts: dict[int, Rollout], recording: Recording, is_last: bool
    ) -> None:
        folder, steps = self._run.folder, self._progress.steps
        is_first = not folder.best_weights.exists() and (is_last or not steps)
        returns = {n: game.corrected_return for n, game in rollouts.items() if game.actions}
        is_ahead = self._to_beat and is_surely_ahead(returns, self._to_beat, self._run.spec)
        if is_first or (is_last and is_ahead):
            self._to_beat = self.best_score = None
            self.best_recording = recording
            self._saver.best_weights(None)
        log.info(
            "No whole game fitted the time at step %s.%s",
            f"{steps:,}",
            f" To score those weights: {command('eval', folder.last_weights)}" * is_last,
        )

    def needs_random_play(self) -> bool:
        """As early as it gets a whole budget, so that the progress line can show it."""
        return not self._has_tried_random and self._progress.steps >= self._settings.step_budget

    def score_random_play(self, share: float) -> None:
        at_random = simple_player("random", self._run.spec.env)
        self._has_tried_random = True
        self.random_play = self.random_play or self._play(at_random, "random", share)[0]
        self._progress.random_return = self.random_play.mean_return if self.random_play else None

    def finish(self) -> None:
        """The score that chose the best weights is biased upward, so they play again."""
        self.evaluate(is_last=True)
        if not self.best_score and self._to_beat and (best := self._best_weights()):
            self.best_score, self.best_recording = self._play(
                self._player_of(best), "score", _SHARE_TO_SCORE, records=True
            )
        self.score_random_play(1)
