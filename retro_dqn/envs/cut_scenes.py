"""In training, a stretch in which no input matters passes as one step, so as not to fill replay.

From a snapshot, the game is played with its actions in turn, and again with nothing pressed. If all
screens and variables are the same, the second play stands. Otherwise the game goes back.
"""

import math
import random
import zlib
from collections.abc import Hashable, Iterator

import numpy as np

from retro_dqn.envs.games.game import GameStep
from retro_dqn.envs.games.midgame import Midgame
from retro_dqn.envs.games.retro_game import RetroGame
from retro_dqn.envs.spec import GameSpec
from retro_dqn.records.spaces import NO_ACTION

_GLANCE_FRAMES = 12  # in which most play shows a press
_STRETCH_FRAMES = 64  # longer than a jump or a swing. More would hold up the other envs
_STEPS_BETWEEN_LOOKS = 16
_MOST_CHANCES_PASSED = 16  # so a game with no cut scenes spends about 3% of its frames on looking


class _Backoff:
    """Of the chances to look, it takes half as many after each look that finds nothing."""

    def __init__(self) -> None:
        self._every = self._left = 1

    def is_due(self) -> bool:
        self._left -= 1
        return self._left <= 0

    def note(self, has_found: bool) -> None:
        self._every = self._left = 1 if has_found else min(2 * self._every, _MOST_CHANCES_PASSED)


class CutScenes:
    def __init__(self, game: RetroGame, spec: GameSpec, seed: int | None) -> None:
        self._game, self._frame_skip = game, spec.env.frame_skip
        self._actions, self._rng = range(len(spec.actions)), random.Random(f"cut scenes {seed}")
        # Scenes come mostly at a start or after a lost life, so each has its own rate of looking.
        self._at_start, self._after_hit, self._in_play = _Backoff(), _Backoff(), _Backoff()
        self._chance: _Backoff | None = None
        self._steps, self._is_in_a_scene = 0, False
        self._restores_exactly: bool | None = None

    def after_reset(self, is_midgame: bool) -> None:
        self._chance, self._is_in_a_scene = None if is_midgame else self._at_start, False

    def after_step(self, life_lost: bool) -> None:
        self._steps += 1
        if life_lost:
            self._chance = self._after_hit
        elif self._steps % _STEPS_BETWEEN_LOOKS == 0:
            self._chance = self._in_play

    def skip(self, most_steps: float) -> GameStep | None:
        """The coming steps as one, if no input matters in them."""
        chance, self._chance = self._chance, None
        if not (self._is_in_a_scene or (chance and chance.is_due())):
            return None
        steps = math.ceil(_STRETCH_FRAMES / self._frame_skip)
        skipped = self._without_input(steps) if steps <= most_steps else None
        if chance and not self._is_in_a_scene:
            chance.note(bool(skipped))
        self._is_in_a_scene = bool(skipped)
        return skipped

    def _look(self) -> Hashable:
        return zlib.crc32(self._game.screen().tobytes()), *sorted(self._game.variables().items())

    def _looks(self, moment: Midgame, steps: int, presses: bool) -> list[Hashable]:
        """After each step, with nothing scored. The game is then back at the moment."""
        game, looks = self._game, []
        for action in self._shuffled_actions(steps):
            pressed = (game.pad.next_frame(action) for _ in range(self._frame_skip))
            game.emulator.play(pressed if presses else self._no_input())
            looks.append(self._look())
        game.resume(moment)
        return looks

    def _shuffled_actions(self, count: int) -> Iterator[int]:
        order = self._rng.sample(self._actions, len(self._actions))
        return (order[number % len(order)] for number in range(count))

    def _no_input(self) -> list[np.ndarray]:
        return [self._game.emulator.no_buttons] * self._frame_skip

    def _responds_at_once(self, moment: Midgame) -> bool:
        steps = math.ceil(_GLANCE_FRAMES / self._frame_skip)
        return self._looks(moment, steps, True) != self._looks(moment, steps, False)

    def _without_input(self, steps: int) -> GameStep | None:
        if self._restores_exactly is False:
            return None
        game, moment = self._game, self._game.midgame(packed=False)
        if self._restores_exactly is None:  # the Atari's paddle stays where a look has left it
            idle, _, again = (self._looks(moment, steps, press) for press in (False, True, False))
            self._restores_exactly = idle == again
        if not self._is_in_a_scene and self._responds_at_once(moment):
            return None
        played = list[GameStep]()
        for look in self._looks(moment, steps, True):
            game.script.extend(self._no_input())
            played.append(step := game.step(NO_ACTION))
            if step.frame_count < self._frame_skip or self._look() != look:
                game.script.clear()
                game.resume(moment)
                return None
            if step.terminated or step.life_lost:
                break
        return played[-1]._replace(
            reward=sum(step.reward for step in played),
            correction=sum(step.correction for step in played),
            frame_count=sum(step.frame_count for step in played),
        )
