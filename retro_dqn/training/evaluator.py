"""A run's evaluations: choose its best weights, and score them on games that chose nothing."""

import copy
import logging
import math
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace

from retro_dqn.agents.players import Player, policy_player, simple_player
from retro_dqn.config.seeds import derive_seed
from retro_dqn.errors import FileError
from retro_dqn.experiments.cache import Cached
from retro_dqn.records.scores import Score
from retro_dqn.records.steps import Steps
from retro_dqn.runs.metrics import TEST_RETURN, TEST_WIN_RATE, Metrics
from retro_dqn.runs.recording import Recording
from retro_dqn.runs.weights import Weights, load_weights
from retro_dqn.setup.run import Run
from retro_dqn.training.comparison import beats
from retro_dqn.training.evaluation import Rollout, Watcher
from retro_dqn.training.filming import Camera, Viewer
from retro_dqn.training.logger import Logger
from retro_dqn.training.saver import Saver
from retro_dqn.training.scoring import SCORING_ENVS, Scorer
from retro_dqn.workers.restarts import Restarts

log = logging.getLogger("retro_dqn")

# Short evaluations come before and between those of `evaluation.every_steps`.
_FIRST_SHORT_AT_STEP = 10_000
_GROWTH = 1.5  # of the run's steps, from one to the next
_SHORT_SHARE_OF_STEPS = 0.1  # of the run's so far, as its step budget
_STEPS_TRAINED_FOR_EACH_SCORED = 5  # at least, so that long games make them rarer
_RANDOM_PLAY_STEPS = 2_500  # it is only a baseline
_RANDOM_GAME_STEPS = 2_000  # its games are cut at a multiple, so that the cache often has them
# From the end of training until fresh games are given up, for each step of the budget, or of this.
_SECONDS_TO_FINISH = 18
_USUAL_BUDGET_STEPS = 10_000


@dataclass
class Best:
    """The run's best weights so far."""

    step: int
    chosen_by: Score  # on the seeds that all evaluations share
    recording: Recording | None = None  # of fresh games, or else of those that chose it
    is_fresh: bool = False

    @property
    def score(self) -> Score:
        return self.recording.score if self.recording else self.chosen_by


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
        self._scorer: Scorer | None = None
        self._steps_scored = 0  # by the last evaluation
        weights = self._best_weights()
        score = weights.score if weights else None
        self.best = Best(weights.steps, score) if weights and score and score.episodes else None
        self.random_play: Score | None = None

    def close(self) -> None:
        if self._scorer:
            self._scorer.close()

    def _best_weights(self) -> Weights | None:
        """They can be newer than the last checkpoint."""
        self._run.folder.follow()
        path = self._run.folder.best_weights
        try:
            return load_weights(path) if path.exists() else None
        except FileError as error:
            log.warning("%s: is damaged. The next evaluation replaces it.", error.file)
            return None

    def _player_of(self, weights: Weights) -> Player:
        policy = copy.deepcopy(self._run.agent.policy)
        policy.network.load_state_dict(weights.online)
        return policy_player(policy, self._settings)

    @property
    def _whole_budget(self) -> int:
        """A short run gets a short evaluation. A model to start from gets a whole one."""
        return min(self._settings.step_budget, self._progress.steps or self._settings.step_budget)

    def due_budget(self) -> int | None:
        """The step budget of the evaluation that is due now, if one is."""
        progress, every = self._progress, self._settings.every_steps
        steps, last = progress.steps, progress.evaluated_at
        if every and steps // every > last // every:
            return self._whole_budget
        if progress.nears_stop_at and steps > last + 2 * self._steps_scored:
            return self._whole_budget
        affordable_at = last + _STEPS_TRAINED_FOR_EACH_SCORED * self._steps_scored
        if every and steps >= max(_FIRST_SHORT_AT_STEP, _GROWTH * last, affordable_at):
            return min(round(_SHORT_SHARE_OF_STEPS * steps), self._settings.step_budget)
        return None

    def _play(
        self,
        player: Player,
        purpose: str,
        step_budget: int,
        max_steps: int | None = None,
        viewers: Sequence[Viewer] = (),
        deadline: float = math.inf,
    ) -> Recording | None:
        """The purpose names the seeds. None if the run is stopping, or no game was finished."""

        def is_over() -> bool:
            return self._should_stop() or time.monotonic() > deadline

        if is_over():
            return None
        self._scorer = self._scorer or Scorer(self._run.spec, self._settings, self._restarts)
        # Random play is a fact about the game, so all of its runs share one score.
        seed = derive_seed(0 if purpose == "random" else self._run.config.seed or 0, purpose)
        camera = Camera(self._scorer.envs, viewers, player.value_kind)
        watchers: list[Watcher] = [camera, self._counter(purpose)]
        games = replace(self._scorer.games(seed, step_budget, max_steps), films=bool(viewers))
        recording = self._scorer.play(player, games, watchers, is_over)
        return recording if recording.games and not self._should_stop() else None

    def _counter(self, purpose: str) -> Watcher:
        """A watcher that tells the run's displays how far the scoring has come."""
        games = steps_played = 0

        def count(steps: Steps, playing: Mapping[int, Rollout]) -> None:
            nonlocal games, steps_played
            games, steps_played = games + len(steps.episodes), steps_played + len(steps.envs)
            self._logger.callbacks.show_scoring(purpose, games, steps_played)

        return count

    def _play_the_latest(self, player: Player, step_budget: int) -> Recording | None:
        """Always on the same seeds, so that luck in the starts picks no weights."""
        run, viewers = self._run, []
        with ExitStack() as opened:
            if seconds := self._settings.video_seconds:
                from retro_dqn.training.clips import filming  # the encoder is slow to import

                clip = filming(run.spec, seconds, run.folder, self._metrics, self._progress.steps)
                viewers.append(opened.enter_context(clip))
            return self._play(player, "evaluation", step_budget, viewers=viewers)

    def _log(self, recording: Recording) -> None:
        values = {TEST_RETURN: recording.score.mean_return or 0}
        if recording.score.win_rate is not None:
            values[TEST_WIN_RATE] = recording.score.win_rate
        self._logger.scalars(values)
        self._saver.median_game(recording)

    def _score_unscored_best(self, step_budget: int) -> None:
        """An earlier release could save best weights with no score."""
        weights = None if self.best else self._best_weights()
        recording = weights and self._play(self._player_of(weights), "evaluation", step_budget)
        if weights and recording:
            self.best = Best(weights.steps, recording.score, recording)

    def evaluate(self, step_budget: int | None = None, is_last: bool = False) -> None:
        run, progress, budget = self._run, self._progress, step_budget or self._whole_budget
        if progress.steps == progress.evaluated_at and self.best:
            return
        if progress.steps:
            self._saver.last_weights()
        self._score_unscored_best(budget)
        player = policy_player(run.agent.policy, self._settings)
        if not (recording := self._play_the_latest(player, budget)):
            return
        score = recording.score
        progress.evaluated_at = progress.steps
        self._steps_scored = sum(game.length for game in recording.games)
        self._log(recording)
        is_best = not self.best or beats(score, self.best.chosen_by, run.config.challenge)
        # With nothing to choose between, its own score is unbiased.
        latest = Best(progress.steps, score, recording, is_fresh=is_last and not self.best)
        if not latest.is_fresh and progress.meets_stop_at(score.mean_return):
            again = self._play(player, "score", self._whole_budget)
            if again and progress.meets_stop_at(again.score.mean_return):
                is_best, latest = True, Best(progress.steps, score, again, is_fresh=True)
                progress.model_return = again.score.mean_return
        if is_best:
            self.best = latest
            self._saver.best_weights(score)
        self._logger.callbacks.emit("on_evaluation", progress, score, is_best)
        self._score_random_play()

    def _score_random_play(self) -> None:
        """Once, and early, so that the progress line can show it.

        It can wander for ever, so its games are cut at a round number past the model's longest.
        """
        if self.random_play or not self.best:
            return
        budget = min(self._whole_budget, _RANDOM_PLAY_STEPS)
        longest = max(episode.steps for episode in self.best.score.episodes)
        longest = _RANDOM_GAME_STEPS * max(math.ceil(longest / _RANDOM_GAME_STEPS), 1)
        spec, episodes = self._run.spec, self._settings.episodes
        if episodes <= SCORING_ENVS:  # all begin at once, so runs of any length share the score
            budget = _RANDOM_PLAY_STEPS
        cached = Cached[Score](spec, Score, "random play", budget, longest, episodes)
        if cached.is_known:
            self.random_play = cached.answer
        elif played := self._play(simple_player("random", spec.env), "random", budget, longest):
            self.random_play = cached.keep(played.score)
        if self.random_play:
            self._progress.random_return = self.random_play.mean_return

    def finish(self) -> None:
        """The score that chose the best weights is biased upward, so they play again.

        Only that goes by the clock. It chooses nothing, so a seed repeats under any load.
        """
        scale = max(self._settings.step_budget / _USUAL_BUDGET_STEPS, 1)
        deadline = time.monotonic() + scale * _SECONDS_TO_FINISH
        self.evaluate(is_last=True)
        self._score_random_play()
        if not (best := self.best):
            return
        if not best.is_fresh and (weights := self._best_weights()):
            player = self._player_of(weights)
            fresh = self._play(player, "score", self._whole_budget, deadline=deadline)
            best.recording, best.is_fresh = fresh or best.recording, bool(fresh)
        if best.recording and not self._should_stop():
            self._saver.recording(best.recording, best.step)
