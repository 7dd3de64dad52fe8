"""A batch of actions in, arrays out. Training, evaluation and the Gymnasium envs all use this."""

import pickle
from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from operator import attrgetter
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from retro_dqn.config.hooks import RewardHook
from retro_dqn.config.seeds import derive_seed
from retro_dqn.emulation.movie_log import Recorded
from retro_dqn.emulation.state_maker import played
from retro_dqn.envs.env import Env, Trail
from retro_dqn.envs.games.game import Start
from retro_dqn.envs.games.midgame import Midgame
from retro_dqn.envs.spec import GameSpec, Spec
from retro_dqn.envs.vector.backend import Backend
from retro_dqn.envs.vector.reward_hook import hooked_rewards
from retro_dqn.envs.vector.serial import SerialBackend
from retro_dqn.envs.vector.start_chooser import StartChooser
from retro_dqn.envs.vector.subprocess import SubprocessBackend
from retro_dqn.envs.views.stacks import FrameStacks
from retro_dqn.errors import UserError
from retro_dqn.integration.loader import find_state
from retro_dqn.integration.state import Snapshot, State
from retro_dqn.records.steps import Episode, Footage, Steps
from retro_dqn.workers.process import WorkerLost
from retro_dqn.workers.restarts import Restarts

_Self = TypeVar("_Self")
# stable-retro's Atari core leaks up to 200 KiB each time that it loads a state.
EPISODES_PER_LEAKING_ENV = 64


def _method(env: Env, path: str, *args: Any) -> Any:
    return attrgetter(path)(env)(*args)


class VectorEnv:
    """`observations` holds each env's stacked frames [env, ...], and is overwritten in place.

    Its `batches` step independently, so one can run while the caller works on another.
    Without `restarts`, a lost worker is an error. `reward` replaces the learning reward, and runs
    in this process. With it or `with_variables`, `values` holds the variables [env, variable].
    Once started, each env begins its episodes where the `chooser` says.
    """

    def __init__(
        self,
        spec: Spec,
        count: int,
        batches: int = 1,
        restarts: Restarts | None = None,
        reward: RewardHook | None = None,
        with_variables: bool = False,
        chooser: StartChooser | None = None,
    ) -> None:
        parts = np.array_split(np.arange(count), min(batches, count))
        self.spec, self.batches = spec, [range(part[0], part[-1] + 1) for part in parts]
        kind = SerialBackend if spec.env.backend == "serial" else SubprocessBackend
        self.backend: Backend = kind(spec, self.batches)
        self._rows, self._restarts = self.backend.rows, restarts
        self._stacks = FrameStacks(count, spec.env.frame_stack, spec.frame_shape)
        self.observations = self._stacks.observations
        self._sent: deque[Sequence[int]] = deque()
        self._episodes = [0] * count  # since each env was made
        self._seed = self._steps = 0
        self._chooser, self._is_started = chooser or StartChooser(), False
        self._starts = [Start()] * count  # the last that each env was given
        self._reward, self._rows["with_variables"] = reward, with_variables or bool(reward)
        self.values = self._rows["values"].copy()

    def __len__(self) -> int:
        return len(self._rows)

    def __enter__(self: _Self) -> _Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        self.backend.close()

    @property
    def steps_in_flight(self) -> int:
        return sum(map(len, self._sent))

    def start(self, seed: int, step: int = 0, starts: Mapping[int, Start] | None = None) -> Steps:
        """Reset every env, and from here on each one whose episode ends. `step` counts on."""
        self._seed, self._steps, self._is_started = seed, step, True
        return self.reset(starts or {env: self._fresh_start(env) for env in range(len(self))})

    def reset(self, starts: Mapping[int, Start]) -> Steps:
        """Other batches may be in mid-step."""
        own = [batch for batch in self.batches if any(env in batch for env in starts)]
        while any(env in batch for sent in self._sent for env in sent for batch in own):
            self.recv()  # left by an interrupt
        self._reset({env: self._with_state_found(start) for env, start in starts.items()})
        return self._collect(np.zeros(0, int), {}, list(starts))

    def send(self, envs: Sequence[int], actions: Any, film: bool = False) -> None:
        """Begin a step of envs of one batch. With `film`, env 0 keeps its `footage`."""
        self._rows["action"][envs] = actions
        if 0 in envs:
            self._rows["film"][0] = film
        self.backend.send(envs)
        self._sent.append(envs)

    def recv(self) -> Steps:
        """Finish the oldest step that was sent. A lost env has no row, and has started anew."""
        try:
            lost = self.backend.wait(self._sent[0])
        except Exception:  # the step is over, as it is not after Ctrl-C
            self._sent.popleft()
            raise
        envs = np.array(self._sent.popleft(), int)
        for env, error in lost.items():
            self._replace(env, error)
            self._reset({env: self._fresh_start(env)})
        envs = envs[~np.isin(envs, list(lost))] if lost else envs
        results = self._rows["result"][envs]
        ended = np.flatnonzero(results["terminated"] | results["truncated"]).tolist()
        episodes = {row: pickle.loads(self._rows["episode"][envs[row]]) for row in ended}
        logged = {row: e for row, e in episodes.items() if self._starts[envs[row]].is_logged}
        started = self._begin_next(envs.tolist(), episodes) if self._is_started else {}
        self._steps += len(envs)
        exploring = [env for env, start in started.items() if start and start.explores]
        steps = self._collect(envs, episodes, [*lost, *started])
        return steps._replace(episodes=logged, exploring=exploring)

    def _begin_next(
        self, envs: list[int], episodes: Mapping[int, Episode]
    ) -> dict[int, Start | None]:
        """After these episodes, by row. Most envs have reset themselves, and get no start."""
        starts = {}
        for row, episode in episodes.items():
            if episode.ending == "rewound":
                continue
            env = envs[row]
            has_reset = bool(self._rows["autoreset"][env])
            self._episodes[env] += has_reset
            wants_to_choose = self._chooser.on_episode(env, episode, partial(self._trail, env))
            if wants_to_choose or not has_reset or self._has_leaked(env):
                starts[env] = self._fresh_start(env, row + 1)
        self._reset(starts)
        return {envs[row]: starts.get(envs[row]) for row in episodes}

    def _trail(self, env: int) -> Trail:
        try:
            return self.call(env, Env.take_trail)
        except WorkerLost as lost:  # whoever takes a trail also chooses the next start
            self._replace(env, lost)
            return Trail(0, 0, [])

    def step(self, envs: Sequence[int], actions: Any, film: bool = False) -> Steps:
        while self._sent:  # left by an interrupt
            self.recv()
        self.send(envs, actions, film)
        return self.recv()

    def _collect(self, envs: np.ndarray, episodes: dict[int, Episode], started: list[int]) -> Steps:
        rows = self._rows
        results, frames = rows["result"][envs], rows["frame"][envs]
        first_frames = rows["first_frame"][started]
        self._stacks.push(envs, frames)
        earlier = {e: rows["earlier_frames"][e].copy() for e in started if rows["is_midgame"][e]}
        for env, frame in zip(started, first_frames, strict=True):
            self._stacks.begin(env, frame, earlier.get(env))
        if self._reward:
            values = self.spec.variable_names, self.values[envs], rows["values"][envs]
            results["learning_reward"] = [*hooked_rewards(self._reward, *values, results["reward"])]
            won = [row for row, episode in episodes.items() if episode.ending == "won"]
            results["learning_reward"][won] += self.spec.reward.win_bonus
        if rows["with_variables"][0]:
            self.values[envs] = rows["values"][envs]
            self.values[started] = rows["first_values"][started]
        actions = rows["action"][envs]
        return Steps(envs, actions, results, frames, episodes, started, first_frames, earlier)

    def _fresh_start(self, env: int, steps_ahead: int = 0) -> Start:
        seed = derive_seed(self._seed, "training", env, self._steps + steps_ahead)
        return self._chooser.start(env, seed)

    def _with_state_found(self, start: Start) -> Start:
        if start.state is None:
            return start
        if not (isinstance(self.spec, GameSpec) and isinstance(start.state, State | str | Path)):
            raise UserError(
                f"state: {start.state!r:.60} is no state or snapshot of a console's game."
            )
        if isinstance(start.state, State):
            return start
        game = self.spec.integration
        return start._replace(state=played(game.rom, [find_state(game, start.state)])[0])

    def _has_leaked(self, env: int) -> bool:
        return self.spec.leaks_memory and self._episodes[env] >= EPISODES_PER_LEAKING_ENV

    def _reset(self, starts: Mapping[int, Start]) -> None:
        for env, start in starts.items():
            if self._has_leaked(env):
                self._replace(env)
            self._episodes[env] += not isinstance(start.state, Snapshot)
            self._starts[env] = start
            self._rows["autoreset"][env] = self._is_started and not isinstance(start.state, Midgame)
            self.backend.submit(env, "reset", start)
        for env, start in starts.items():
            try:
                self.backend.result(env)
            except WorkerLost as lost:
                self._replace(env, lost)
                self._reset({env: start})

    def _replace(self, env: int, lost: WorkerLost | None = None) -> None:
        self.backend.replace(env)
        self._episodes[env] = 0
        if lost:
            if not self._restarts:
                raise lost
            self._restarts.allow(lost)

    def call(self, env: int, function: Callable[..., Any], *args: Any) -> Any:
        """`function(the Env, *args)`, where that env lives."""
        self.backend.submit(env, "apply", function, *args)
        return self.backend.result(env)

    def screen(self, env: int) -> np.ndarray:
        return self.call(env, _method, "game.screen")

    def ram(self, env: int) -> np.ndarray:
        return self.call(env, _method, "game.ram")

    def footage(self) -> Footage:
        """Of env 0's last filmed step."""
        return self.call(0, attrgetter("footage"))

    def run_on(self, seconds: float) -> Iterator[Footage]:
        """What a console's game draws after env 0's episode, a step's worth at a time."""
        frames = self.spec.env.frame_skip
        steps = round(seconds * self.spec.frames_per_second / frames)
        for _ in range(steps if isinstance(self.spec, GameSpec) else 0):
            yield self.call(0, _method, "retro_game.run_on", frames)

    def snapshot(self, env: int) -> Snapshot:
        if not isinstance(self.spec, GameSpec):
            raise UserError(f"{self.spec.name} has no snapshots: only a console's game does.")
        return self.call(env, _method, "retro_game.snapshot")

    def movie(self, env: int) -> Recorded:
        """Of an episode that was started with `records`. An unfinished one ends here."""
        return self.call(env, _method, "retro_game.close_movie")
