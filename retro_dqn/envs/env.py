"""One game's pipeline: its episodes, their limits, and the reward that is learned from."""

import itertools
import math
from collections import deque
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from retro_dqn.archive.cell import Cell
from retro_dqn.emulation.emulator import Emulator
from retro_dqn.envs.cut_scenes import CutScenes
from retro_dqn.envs.games.atari_game import AtariGame
from retro_dqn.envs.games.game import Game, GameStep, Start
from retro_dqn.envs.games.gym_game import GymGame
from retro_dqn.envs.games.midgame import Midgame, StartCell, Totals
from retro_dqn.envs.games.retro_game import RetroGame
from retro_dqn.envs.games.wrapped_game import WrappedGame
from retro_dqn.envs.history import STEPS_BETWEEN_SNAPSHOTS, History
from retro_dqn.envs.route import Route, RouteFollower
from retro_dqn.envs.screen_files import ScreenFiles
from retro_dqn.envs.spec import GameSpec, GymSpec, Spec
from retro_dqn.envs.stalls import LoopProof, StallCounter
from retro_dqn.errors import FileError
from retro_dqn.records.spaces import Action
from retro_dqn.records.steps import Ending, Episode, Footage, Step

LARGEST_REWARD = 1e30  # sums of these still fit a float32
_DECIMALS = 6  # of progress, so that sums in another order are equal


@dataclass
class EpisodeStats:
    steps: int = 0
    decisions: int = 0  # fewer than the steps, where cut scenes were skipped
    raw_return: float = 0.0
    correction: float = 0.0
    progress: float = 0.0
    frames: int = 0
    hits: int = 0

    @property
    def corrected_return(self) -> float:
        return self.raw_return + self.correction


class Trail(NamedTuple):
    """The tier at which an env's last episode ended, and the latest cells on its way there."""

    progress: float
    room: int
    cells: list[StartCell]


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
        self.next_start = Start()  # by the last start's rules, or where a lost life goes back to
        self._frames: deque[np.ndarray] = deque(maxlen=spec.env.frame_stack)
        self._time_cost = max(-spec.reward_per_frame, 0)
        self._history = History(spec.reward.delay_steps, None)
        self._cut_scenes: CutScenes | None = None
        # How many steps each of the latest decisions lasted, newest first.
        self._lengths: deque[int] = deque(maxlen=spec.reward.delay_steps + 1)
        self._totals_at_the_end = Totals()

    @property
    def retro_game(self) -> RetroGame:
        game = self.game.bare if isinstance(self.game, WrappedGame) else self.game
        assert isinstance(game, RetroGame)
        return game

    def reset(self, start: Start) -> np.ndarray:
        if start.seed is not None:
            self._history = History(self.spec.reward.delay_steps, start.seed)
        self._start, self.stats = start, EpisodeStats()
        self.next_start = start._replace(seed=None, state=None, options=None)
        self._max_steps = start.step_cap(self.spec.env.max_steps)
        frame = self.game.reset(start)
        self._lengths.clear()
        self._steps_in_a_scene = 0  # since its last gain
        if start.skips_cut_scenes and isinstance(self.spec, GameSpec):
            self._cut_scenes = self._cut_scenes or CutScenes(self.retro_game, self.spec, start.seed)
            self._cut_scenes.after_reset(isinstance(start.state, Midgame))
        self.screen_files = None
        if start.screens_to:
            self.screen_files = ScreenFiles(start.screens_to, self.spec.screen_shape)
            self.screen_files.add(self.game.screen())
        self._frames.extend([frame] * self.spec.env.frame_stack)
        if isinstance(start.state, Midgame):
            self._totals_before = start.state.totals
            self._frames.extend([*start.state.earlier, frame])
        elif isinstance(self.spec, GameSpec):
            self._totals_before = Totals(state_number=self.retro_game.state_number)
        else:
            self._totals_before = Totals()
        route, earned = self.spec.route, self._totals_before.corrected_return
        self._follower = route and RouteFollower(route, self._route_position(route), earned)
        # What is new to a try is seldom new to the archive that it came from.
        self._stall = StallCounter(self.game, counts_cells=not start.explores)
        can_prove = start.stalls_only_in_loops and self.spec.has_checksums
        self._loop = LoopProof(self.retro_game.checksum) if can_prove else None
        return frame

    @property
    def earlier_frames(self) -> tuple[np.ndarray, ...]:
        """Of the frame stack, all but the newest."""
        return tuple(self._frames)[:-1]

    @property
    def totals(self) -> Totals:
        before, stats = self._totals_before, self.stats
        return Totals(
            before.corrected_return + stats.corrected_return,
            round(before.progress + stats.progress, _DECIMALS),
            before.steps + stats.steps,
            before.state_number,
        )

    def _tier_progress(self, totals: Totals) -> int:
        """In typical rewards, so that a reward for each pixel does not make a tier of each."""
        return round(totals.progress * self.spec.reward.scale)

    def midgame(self, packed: bool = False) -> Midgame:
        return self.retro_game.midgame(packed, self.totals, self.earlier_frames)

    def _where(self) -> Cell:
        """The cells of each start state are a room of their own."""
        totals, position = self.totals, self.game.position()
        return Cell(
            progress=self._tier_progress(totals),
            room=totals.state_number,
            place=position and position.square,
            steps=totals.steps,
        )

    def cell(self) -> StartCell:
        """Where play stands, with a packed way back to it."""
        return StartCell(**vars(self._where()), midgame=self.midgame(packed=True))

    def take_trail(self) -> Trail:
        ended, cells = self._totals_at_the_end, self._history.take_cells()
        return Trail(self._tier_progress(ended), ended.state_number, cells)

    def _route_position(self, route: Route) -> np.ndarray:
        return np.array([*map(self.retro_game.emulator.byte, route.addresses)])

    def _route_bonus(self) -> float:
        if not (self._follower and self.spec.route):
            return 0.0
        position = self._route_position(self.spec.route)
        return self._follower.bonus(position, self.totals.corrected_return)

    def _play(self, action: Action, film: bool) -> tuple[GameStep, int]:
        """And the number of steps that it stands for."""
        if film or not (self._start.skips_cut_scenes and self._cut_scenes):
            return self.game.step(action, film), 1
        if skipped := self._cut_scenes.skip(self._max_steps - self.stats.steps):
            return skipped, skipped.frame_count // self.spec.env.frame_skip
        step = self.game.step(action)
        self._cut_scenes.after_step(step.life_lost)
        return step, 1

    def _steps_since_hit(self) -> int:
        """The delay before `life` falls, in decisions."""
        delay = self.spec.reward.delay_steps
        lasted = enumerate(itertools.accumulate(self._lengths))
        return next((back for back, steps in lasted if steps > delay), delay)

    def step(self, action: Action, film: bool = False) -> tuple[np.ndarray, Step]:
        (step, length), stats = self._play(action, film), self.stats
        self._lengths.appendleft(length)
        if film:
            self.footage = step.footage
        if self.screen_files:
            self.screen_files.add(self.game.screen())
        if step.life_lost and self.spec.challenge == "no-hit":
            step = step._replace(terminated=True)
        reward = step.reward if step.wrapped_reward is None else step.wrapped_reward
        corrected = reward + step.correction
        gain = round(corrected + self._time_cost * step.frame_count, _DECIMALS)
        stats.steps += length
        stats.decisions += 1
        stats.frames += step.frame_count
        stats.hits += step.life_lost
        stats.raw_return += step.reward
        stats.correction += step.correction
        stats.progress = round(stats.progress + gain, _DECIMALS)
        self._frames.append(step.frame)
        # Nobody is stuck who waits for a cut scene to end, so its stretches count as one step each.
        self._stall.after_step(gain > 0, stats.progress)
        self._steps_in_a_scene = self._steps_in_a_scene + length if length > 1 and gain <= 0 else 0
        episode = self._ended_episode(step)
        if self._start.rewinds:
            episode = self._follow_history(step, episode)
        if episode:
            self._totals_at_the_end = self.totals
        bonus = self.spec.reward.win_bonus if episode and episode.ending == "won" else 0
        bonus += self._route_bonus()
        return step.frame, Step(
            reward=reward,
            learning_reward=self._learning_reward(corrected, step.life_lost) + bonus,
            terminated=step.terminated,
            truncated=episode is not None and not step.terminated,
            life_lost=step.life_lost,
            frame_count=step.frame_count,
            has_gained=gain > 0,
            stalled_steps=self._stall.steps,
            return_so_far=stats.raw_return,
            corrected_so_far=stats.corrected_return,
            steps_since_hit=self._steps_since_hit() if step.life_lost else 0,
            episode=episode,
        )

    def _follow_history(self, step: GameStep, episode: Episode | None) -> Episode | None:
        """The episode that ends here, which a rewind does too."""
        steps_left = self._start.max_steps and self._start.max_steps - self.stats.steps
        is_hit = step.life_lost and not (episode and episode.won)
        if is_hit and steps_left != 0 and (moment := self._history.rewind(self._steps_since_hit())):
            self.next_start = self.next_start._replace(state=moment, max_steps=steps_left)
            return self.episode_so_far("rewound", None)
        if episode:
            self._history.end_episode()
        elif self.stats.decisions % STEPS_BETWEEN_SNAPSHOTS == 0:
            self._history.add_moment(self.midgame())
            if self._start.keeps_cells and not self._history.has_cell(self._where()):
                self._history.add_cell(self.cell())
        return episode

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

    def _is_stuck(self, step: GameStep) -> bool:
        if self._steps_in_a_scene >= (self.spec.env.no_progress_steps or math.inf):
            return True
        if self._stall.steps < (self._start.stall_steps or math.inf):
            return False
        if self._start.stalls_only_in_loops:
            return bool(self._loop and self._loop.is_proven(step.reward))
        return True

    def _ended_episode(self, step: GameStep) -> Episode | None:
        stats = self.stats
        ending: Ending
        if step.terminated:
            ending = "done"
        elif step.timed_out or stats.steps >= self._max_steps:
            ending = "step_cap"
        elif self._is_stuck(step):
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
