"""One game's pipeline: its episodes, their limits, and the reward that is learned from."""

import math
from collections import deque
from dataclasses import dataclass

import numpy as np

from retro_dqn.emulation.emulator import Emulator
from retro_dqn.envs.games.atari_game import AtariGame
from retro_dqn.envs.games.game import Game, GameStep, Start
from retro_dqn.envs.games.gym_game import GymGame
from retro_dqn.envs.games.midgame import Midgame
from retro_dqn.envs.games.retro_game import RetroGame
from retro_dqn.envs.games.wrapped_game import WrappedGame
from retro_dqn.envs.route import Route, RouteFollower
from retro_dqn.envs.spec import GameSpec, GymSpec, Spec
from retro_dqn.envs.stalls import StallWatch
from retro_dqn.envs.start_chooser import StartChooser
from retro_dqn.errors import FileError
from retro_dqn.records.spaces import Action
from retro_dqn.records.steps import Ending, Episode, Footage, Step

LARGEST_REWARD = 1e30  # sums of these still fit a float32
_ROUNDING = 1e-9


@dataclass
class EpisodeStats:
    steps: int = 0
    steps_waited: int = 0  # since the last positive reward
    raw_return: float = 0.0
    correction: float = 0.0
    frames: int = 0
    hits: int = 0

    @property
    def corrected_return(self) -> float:
        return self.raw_return + self.correction


def open_game(spec: Spec, emulator: Emulator | None = None) -> Game:
    if spec.wrapping:
        return WrappedGame(open_game(spec.bare, emulator), spec.bare, spec.wrapping.wrappers)
    if isinstance(spec, GymSpec):
        return AtariGame(spec) if spec.is_atari else GymGame(spec)
    assert isinstance(spec, GameSpec)
    return RetroGame(spec, emulator or Emulator(spec.integration.rom))


class Env:
    def __init__(self, spec: Spec, emulator: Emulator | None = None) -> None:
        self.spec, self.game = spec, open_game(spec, emulator)
        self.footage = Footage([])  # of the last step
        self._chooser: StartChooser | None = None
        self._next_start: Start | None = None
        self._frames: deque[np.ndarray] = deque(maxlen=spec.env.frame_stack)
        self._time_cost = max(-spec.reward_per_frame, 0)
        # An episode is cut after this many steps with no reward, or with nothing new. 0 is never.
        self.no_progress_steps = self.stall_steps = 0

    @property
    def retro_game(self) -> RetroGame:
        game = self.game.bare if isinstance(self.game, WrappedGame) else self.game
        assert isinstance(game, RetroGame)
        return game

    def reset(self, start: Start) -> np.ndarray:
        if start.seed is not None:
            self._chooser, self._next_start = start.chooser, None
        start, self._next_start = self._next_start or start, None
        self.stats = EpisodeStats()
        self._max_steps = min(self.spec.env.max_steps, start.max_steps or math.inf)
        frame, self._earned_before = self.game.reset(start), start.earned
        route = self.spec.route
        self._follower = route and RouteFollower(route, self._position(route), start.earned)
        self._frames.extend([frame] * self.spec.env.frame_stack)
        if isinstance(start.state, Midgame) and start.state.earlier:
            self._frames.extend([*start.state.earlier, frame])
        self._stalls = StallWatch(self.retro_game.checksum) if self.spec.is_all_in_ram else None
        return frame

    @property
    def earlier_frames(self) -> tuple[np.ndarray, ...]:
        """Of the frame stack, all but the newest."""
        return tuple(self._frames)[:-1]

    @property
    def earned(self) -> float:
        """The corrected return since the true start, through any snapshot that it began from."""
        return self._earned_before + self.stats.corrected_return

    def midgame(self) -> Midgame:
        return self.retro_game.midgame(self.earlier_frames)

    def _position(self, route: Route) -> np.ndarray:
        return np.array([*map(self.retro_game.emulator.byte, route.addresses)])

    def _route_bonus(self) -> float:
        if not (self._follower and self.spec.route):
            return 0.0
        return self._follower.bonus(self._position(self.spec.route), self.earned)

    def step(self, action: Action, film: bool = False) -> tuple[np.ndarray, Step]:
        step, stats = self.game.step(action, film), self.stats
        if film:
            self.footage = step.footage
        if step.life_lost and self.spec.challenge == "no-hit":
            step = step._replace(terminated=True)
        stats.steps += 1
        stats.frames += step.frame_count
        stats.hits += step.life_lost
        stats.raw_return += step.reward
        stats.correction += step.correction
        reward = step.reward if step.wrapped_reward is None else step.wrapped_reward
        self._frames.append(step.frame)
        waited, corrected = stats.steps_waited + 1, reward + step.correction
        is_gain = corrected + self._time_cost * step.frame_count > _ROUNDING
        stats.steps_waited = 0 if is_gain else waited
        episode = self._ended_episode(step)
        if self._chooser:
            is_hit = step.life_lost and not (episode and episode.won)
            self._next_start = self._chooser.after_step(self, step.reward, is_hit, bool(episode))
        if self._next_start:
            episode = self.episode_so_far("rewound", None)
        bonus = self.spec.reward.win_bonus if episode and episode.ending == "won" else 0
        bonus += self._route_bonus()
        return step.frame, Step(
            reward=reward,
            learning_reward=self._learning_reward(corrected, step.life_lost) + bonus,
            terminated=step.terminated,
            truncated=episode is not None and not step.terminated,
            life_lost=step.life_lost,
            frame_count=step.frame_count,
            return_so_far=stats.raw_return,
            corrected_so_far=stats.corrected_return,
            waited=waited * is_gain,
            episode=episode,
        )

    def _learning_reward(self, raw: float, life_lost: bool) -> float:
        shaping = self.spec.reward
        reward = raw * shaping.scale
        if limit := shaping.limit:
            reward = min(max(reward, -limit), limit)
        reward -= life_lost * shaping.life_loss_penalty
        if not (abs(raw) < LARGEST_REWARD and abs(reward) < LARGEST_REWARD):
            raise FileError(
                self.spec.reward_source,
                f"a step's reward was {raw:g}, and {reward:g} to learn from: too large to use. "
                "Lower the scenario's numbers, or reward.scale.",
            )
        return reward

    def _has_stalled(self, step: GameStep) -> bool:
        if not (self._stalls and self.stall_steps):
            return False
        return self._stalls.stalled_steps(step.reward) >= self.stall_steps

    def _ended_episode(self, step: GameStep) -> Episode | None:
        stats = self.stats
        ending: Ending
        if step.terminated:
            ending = "done"
        elif step.timed_out or stats.steps >= self._max_steps:
            ending = "step_cap"
        elif 0 < self.no_progress_steps <= stats.steps_waited or self._has_stalled(step):
            ending = "no_progress"
        else:
            return None
        won = self.game.finish() and not (stats.hits and self.spec.challenge == "no-hit")
        if step.terminated and won is not None:
            ending = "won" if won else "lost"
        return self.episode_so_far(ending, won)

    def episode_so_far(self, ending: Ending, won: bool | None) -> Episode:
        stats, spec = self.stats, self.spec
        hits = stats.hits if spec.life_name else None
        state = self.retro_game.start_state.path.stem[:255] if isinstance(spec, GameSpec) else None
        seconds = stats.frames / spec.frames_per_second
        values = self.game.variables()
        final = {name: int(values[name]) for name in spec.variable_names}
        how = stats.steps, ending, won, hits, state, seconds, final
        return Episode(float(stats.raw_return), *how, float(stats.correction))
