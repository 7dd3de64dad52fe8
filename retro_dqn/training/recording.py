"""Keep what happens at each step of an evaluation, for a report to draw."""

from collections import defaultdict
from collections.abc import Mapping
from typing import Any

import numpy as np

from retro_dqn.envs.spec import GameSpec
from retro_dqn.envs.vector.vector_env import VectorEnv
from retro_dqn.records.spaces import is_vector, pixel_shape
from retro_dqn.records.steps import Steps
from retro_dqn.runs.recording import RecordedGame, Recording
from retro_dqn.system.opencv import cv2
from retro_dqn.training.evaluation import Played, Rollout

_THUMBNAIL_SIZE = (24, 24)
_NO_THUMBNAIL = np.zeros((0, 0), np.uint8)


class Recorder:
    """A watcher for `play_episodes`, on envs that give their variables."""

    def __init__(self, envs: VectorEnv) -> None:
        self._envs, self._spec = envs, envs.spec
        self._rows: dict[Rollout, list[tuple[Any, ...]]] = defaultdict(list)
        self._rewarded: list[int] = []
        if isinstance(spec := envs.spec, GameSpec):
            terms = spec.integration.scenario.player_reward.terms
            self._rewarded = [spec.variable_names.index(name) for name in terms]

    def _thumbnail(self, frame: np.ndarray) -> np.ndarray:
        """Of a frame [channel, height, width]: its grey, or its green."""
        if is_vector(frame.shape):
            return _NO_THUMBNAIL
        channels, height, _ = pixel_shape(frame.shape, self._spec.packed_variables)
        plane = frame[-2 if channels >= 3 else -1, :height]
        return cv2.resize(plane, _THUMBNAIL_SIZE, interpolation=cv2.INTER_AREA)

    def __call__(self, steps: Steps, playing: Mapping[int, Rollout]) -> None:
        for env, result, frame in zip(steps.envs, steps.results, steps.frames, strict=True):
            rollout, variables = playing[env], self._envs.values[env, self._rewarded]
            row = result, rollout.last_values.max(), variables, self._thumbnail(frame)
            self._rows[rollout].append(row)

    def _game(self, rollout: Rollout) -> RecordedGame:
        assert rollout.episode
        results, values, variables, thumbnails = map(
            np.array, zip(*self._rows[rollout], strict=True)
        )
        return RecordedGame(
            rollout.number,
            rollout.episode,
            actions=np.array(rollout.actions),
            returns=results["return_so_far"],
            values=values,
            lives_lost=results["life_lost"],
            gains=results["has_gained"],
            stalled_steps=results["stalled_steps"],
            rewarded_variables=variables,
            thumbnails=thumbnails,
        )

    def recording(self, played: Played, seed: int) -> Recording:
        return Recording(seed, played.score, [*map(self._game, played.rollouts)])
