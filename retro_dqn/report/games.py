"""Play a run's model for a while, and keep what happened at each step."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from retro_dqn.agents.players import Player
from retro_dqn.envs.games.game import Start
from retro_dqn.envs.spec import GameSpec, Spec
from retro_dqn.envs.vector.vector_env import VectorEnv
from retro_dqn.playback.pictures import frame_as_rgb
from retro_dqn.records.scores import Score
from retro_dqn.records.spaces import is_vector
from retro_dqn.records.steps import Steps
from retro_dqn.system.opencv import cv2
from retro_dqn.training.evaluation import Rollout, episode_start, play_episodes

SEED = 2**31  # no run draws it
_PATIENCE_STEPS = 500  # with no reward. One stuck game would take all the time
_ENVS, _MOST_EPISODES, _THUMBNAIL_SIZE = 4, 30, (24, 24)


@dataclass
class Game:
    """One episode, which may be unfinished. The lists have an entry for each step."""

    start: Start
    rollout: Rollout
    returns: list[float] = field(default_factory=list)
    values: list[float] = field(default_factory=list)
    lives_lost: list[bool] = field(default_factory=list)
    rewarded_variables: list[tuple[int, ...]] = field(default_factory=list)
    thumbnails: list[np.ndarray] = field(default_factory=list)  # of the agent's view, if a picture

    @property
    def length(self) -> int:
        return len(self.returns)

    def __str__(self) -> str:
        unfinished = f"a return of {self.returns[-1]:g} in its first {self.length:,} steps"
        return str(self.rollout.episode or unfinished)


def play_games(spec: Spec, player: Player, seconds: float) -> tuple[Score, list[Game]]:
    """The score is of the episodes that ended, or were cut off as stuck."""
    games: dict[int, Game] = {}
    terms = spec.integration.scenario.player_reward.terms if isinstance(spec, GameSpec) else {}
    rewarded = [spec.variable_names.index(name) for name in terms]

    def note(steps: Steps, playing: Mapping[int, Rollout]) -> None:
        for env, result, frame in zip(steps.envs, steps.results, steps.frames, strict=True):
            rollout = playing[env]
            if rollout.number not in games or games[rollout.number].rollout is not rollout:
                games[rollout.number] = Game(episode_start(spec, SEED, rollout.number), rollout)
            game = games[rollout.number]
            game.returns.append(float(result["return_so_far"]))
            game.values.append(rollout.last_value)
            game.lives_lost.append(bool(result["life_lost"]))
            game.rewarded_variables.append(tuple(envs.values[env, rewarded].tolist()))
            if not is_vector(frame.shape):
                picture = frame_as_rgb(frame, spec.packed_variables)[..., 1]
                game.thumbnails.append(
                    cv2.resize(picture, _THUMBNAIL_SIZE, None, 0, 0, cv2.INTER_AREA)
                )

    with VectorEnv(spec, _ENVS, with_variables=True) as envs:
        envs.cut_after(_PATIENCE_STEPS)
        score = play_episodes(
            *(envs, player, _MOST_EPISODES, SEED), step_budget=10**9, seconds=seconds, on_steps=note
        )
    return score, [*games.values()]
