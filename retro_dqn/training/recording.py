"""Keep what happens at each step of an evaluation, for a report to draw."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from retro_dqn.envs.games.game import Start
from retro_dqn.envs.spec import GameSpec
from retro_dqn.envs.vector.vector_env import VectorEnv
from retro_dqn.records.scores import Score
from retro_dqn.records.spaces import is_vector, pixel_shape
from retro_dqn.records.steps import Steps
from retro_dqn.system.opencv import cv2
from retro_dqn.training.evaluation import Rollout, episode_start

_THUMBNAIL_SIZE = (24, 24)


@dataclass
class RecordedGame:
    """One episode, which may be unfinished. The lists have an entry for each step."""

    start: Start
    rollout: Rollout
    returns: list[float] = field(default_factory=list)
    progress: list[float] = field(default_factory=list)  # corrected, and with no cost for time
    values: list[float] = field(default_factory=list)
    lives_lost: list[bool] = field(default_factory=list)
    rewarded_variables: list[tuple[int, ...]] = field(default_factory=list)
    thumbnails: list[np.ndarray] = field(default_factory=list)  # of the agent's view, if a picture
    frames: int = 0

    @property
    def length(self) -> int:
        return len(self.returns)

    def __str__(self) -> str:
        unfinished = f"a return of {self.returns[-1]:g} in its first {self.length:,} steps"
        return str(self.rollout.episode or unfinished)


class Recording(NamedTuple):
    """The score is of the first games. Any after those were unfinished, or began after one."""

    score: Score
    games: Sequence[RecordedGame]

    @property
    def scored_games(self) -> Sequence[RecordedGame]:
        return self.games[: len(self.score.episodes)]


NOTHING_RECORDED = Recording(Score([], {}), ())


class Recorder:
    """The `on_steps` of `play_episodes`, for envs that give their variables."""

    def __init__(self, envs: VectorEnv, seed: int) -> None:
        self._envs, self._spec, self._seed = envs, envs.spec, seed
        self._games: dict[int, RecordedGame] = {}
        self._frame_cost = max(-envs.spec.reward_per_frame, 0)
        self._rewarded: list[int] = []
        if isinstance(spec := envs.spec, GameSpec):
            terms = spec.integration.scenario.player_reward.terms
            self._rewarded = [spec.variable_names.index(name) for name in terms]

    def _game_of(self, rollout: Rollout) -> RecordedGame:
        """A game whose worker was lost is played again, with a new rollout."""
        game = self._games.get(rollout.number)
        if game is None or game.rollout is not rollout:
            start = episode_start(self._spec, self._seed, rollout.number)
            game = self._games[rollout.number] = RecordedGame(start, rollout)
        return game

    def _thumbnail(self, frame: np.ndarray) -> np.ndarray:
        """Of a frame [channel, height, width]: its grey, or its green."""
        channels, height, _ = pixel_shape(frame.shape, self._spec.packed_variables)
        plane = frame[-2 if channels >= 3 else -1, :height]
        return cv2.resize(plane, _THUMBNAIL_SIZE, interpolation=cv2.INTER_AREA)

    def __call__(self, steps: Steps, playing: Mapping[int, Rollout]) -> None:
        for env, result, frame in zip(steps.envs, steps.results, steps.frames, strict=True):
            game = self._game_of(playing[env])
            game.returns.append(float(result["return_so_far"]))
            game.frames += int(result["frame_count"])
            game.progress.append(float(result["corrected_so_far"]) + game.frames * self._frame_cost)
            game.values.append(game.rollout.last_value)
            game.lives_lost.append(bool(result["life_lost"]))
            game.rewarded_variables.append(tuple(self._envs.values[env, self._rewarded].tolist()))
            if not is_vector(frame.shape):
                game.thumbnails.append(self._thumbnail(frame))

    def recording(self, score: Score) -> Recording:
        return Recording(score, [game for _, game in sorted(self._games.items())])
