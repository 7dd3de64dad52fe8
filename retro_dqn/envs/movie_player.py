"""Play a movie's buttons through a game's own pipeline, a step at a time."""

import logging
import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from retro_dqn.config.hooks import RewardHook
from retro_dqn.emulation.emulator import read_movie_buttons
from retro_dqn.emulation.movie_log import check_frames
from retro_dqn.emulation.movie_timing import with_timing
from retro_dqn.envs.env import Env
from retro_dqn.envs.games.game import Start
from retro_dqn.envs.games.midgame import Midgame
from retro_dqn.envs.spec import GameSpec, Spec
from retro_dqn.envs.vector.vector_env import VectorEnv
from retro_dqn.errors import FileError, UserError
from retro_dqn.integration.actions import nearest_actions
from retro_dqn.integration.movie import Movie, check_movie_fits
from retro_dqn.integration.schema import Done
from retro_dqn.records.steps import Steps
from retro_dqn.workers.process import WorkerLost

log = logging.getLogger("retro_dqn")


def _buttons(env: Env, movie: Movie) -> np.ndarray:
    return read_movie_buttons(movie, len(env.retro_game.emulator.no_buttons))


def _load(env: Env, movie: Movie, buttons: np.ndarray, frames_run: int) -> None:
    game = env.retro_game
    game.script.extend(buttons)
    if movie.note:
        check_frames(game.emulator, movie.path, movie.note, frames_run)


class MoviePlayer(VectorEnv):
    def __init__(self, spec: Spec, movie: Movie, reward: RewardHook | None = None) -> None:
        if not isinstance(spec, GameSpec):
            raise UserError(f"{movie.path} is a console's movie, and not for {spec.name}.")
        check_movie_fits(movie, spec.integration.rom, spec.integration.name)
        self.played = movie = with_timing(movie, spec.integration.rom, spec.integration)
        # The game keeps its states, as a snapshot is packed against the first of them.
        game = spec.integration
        if movie.marks.stages:
            game = replace(game, scenario=game.scenario.but(done=Done()))
        spec = replace(spec.without_randomness(movie.state, max_steps=math.inf), integration=game)
        super().__init__(spec, 1, reward=reward)
        same = [n for n, state in enumerate(game.states) if state.data == movie.state.data]
        try:
            buttons = self.call(0, _buttons, movie)
            # The first frame is the reset's, unless the state itself was saved in play.
            skipped = 0 if buttons[:1].any() else 1
            state = movie.state if skipped else Midgame(movie.path, movie.state.data)
            start = Start(0, state, state_number=min(same, default=None))
            self.first, self._buttons = self.reset({0: start}), buttons[skipped:]
            self.call(0, _load, movie, self._buttons, skipped)
        except WorkerLost as lost:
            fix = "Is it of this console and game?"
            raise lost.blamed_on(movie.path, "when it tried this", fix) from None
        if not len(self._buttons):
            raise FileError(movie.path, "holds no play. Record it again.")
        first_pad = np.hsplit(self._buttons, movie.players)[0]
        self._actions, self._exact = nearest_actions(first_pad, spec.actions, spec.env.frame_skip)

    @property
    def length(self) -> int:
        """In steps."""
        return len(self._actions)

    def play(self, film: bool = False) -> Iterator[tuple[Steps, bool]]:
        """Each step until the episode or the movie ends, and whether its action is exact.

        The game gets the movie's own buttons. A step's action is the nearest, or NO_ACTION.
        """
        frames, length = 0, len(self._buttons)
        while frames < length:
            index = frames // self.spec.env.frame_skip
            steps = self.step([0], self._actions[index], film)
            frames += max(int(steps.results["frame_count"][0]), 1)
            yield steps, self._exact[index]
            if steps.episodes:
                break
        if frames < length and not self.played.note:
            log.warning(
                "%s: the episode ends at frame %s of %s. Unless the movie plays on past the "
                "scenario's ending, it has fallen out of step.",
                *(self.played.path, f"{frames:,}", f"{length:,}"),
            )
