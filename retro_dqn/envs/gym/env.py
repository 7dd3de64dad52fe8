"""Games as Gymnasium environments. They return the raw reward, with the variables in `info`."""

from collections.abc import Mapping
from typing import Any

import gymnasium
import numpy as np
from gymnasium.utils import seeding
from gymnasium.vector.utils import batch_space

from retro_dqn.envs.games import gym_spaces
from retro_dqn.envs.games.game import Start
from retro_dqn.envs.spec import GameSpec, Spec
from retro_dqn.envs.vector.vector_env import VectorEnv
from retro_dqn.errors import UserError
from retro_dqn.integration.state import Snapshot
from retro_dqn.records.spaces import unpack
from retro_dqn.records.steps import Episode

RENDER_MODES = ["rgb_array"]


def episode_seed(rng: np.random.Generator) -> int:
    """From the generator that `reset` seeds."""
    return int(rng.integers(2**63))


class _Adapter:
    """What the env and the vector env share. Each game has a process of its own."""

    def _open(
        self, game: Spec, count: int, render_mode: str | None, stall_steps: int | None
    ) -> None:
        if render_mode not in (None, *RENDER_MODES):
            raise UserError(
                "render_mode is None or 'rgb_array'. gymnasium.make adds 'rgb_array_list' and "
                "'human' to a single env."
            )
        if render_mode:
            game.require_screen("render_mode")
        fps = game.steps_per_second
        self.metadata: dict[str, Any] = {"render_modes": RENDER_MODES, "render_fps": fps}
        self.render_mode, self.action_names = render_mode, game.action_names
        self._packing = game.packed_variables, game.env.frame_stack
        self._spaces = (
            gym_spaces.observation_space(game.observation_shape, *self._packing),
            gym_spaces.action_space(game.action_space),
        )
        self._envs, self._stall_steps = VectorEnv(game, count, with_variables=True), stall_steps

    def _start(self, rng: np.random.Generator, options: Mapping[str, Any] | None) -> Start:
        start = Start(episode_seed(rng), stall_steps=self._stall_steps)
        if not isinstance(self._envs.spec, GameSpec):
            return start._replace(options=dict(options) if options else None)
        if unknown := set(options or ()) - {"state"}:
            raise UserError(
                f"reset: the option {unknown.pop()!r} is not known. There is only 'state'."
            )
        return start._replace(state=(options or {}).get("state"))

    def _observed(self, rows: int | slice) -> Any:
        return unpack(self._envs.observations[rows].copy(), *self._packing)

    def _variables(self, values: Any) -> dict[str, Any]:
        return dict(zip(self._envs.spec.variable_names, values, strict=True))


class GameEnv(gymnasium.Env, _Adapter):
    def __init__(
        self, game: Spec, render_mode: str | None = None, stall_steps: int | None = None
    ) -> None:
        self._open(game, 1, render_mode, stall_steps)
        self.observation_space, self.action_space = self._spaces
        self.episode: Episode | None = None  # once it has ended
        self._has_begun = False

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        """The option "state" is a start state's name or file, or a `snapshot`."""
        super().reset(seed=seed)
        self._envs.reset({0: self._start(self.np_random, options)})
        self._has_begun, self.episode = True, None
        return self._observed(0), self._variables(self._envs.values[0].tolist())

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        if not self._has_begun:
            raise gymnasium.error.ResetNeeded("Call reset() before step().")
        steps = self._envs.step(
            [0], gym_spaces.checked_actions(action, self._envs.spec.action_space)
        )
        self.episode, result = steps.episodes.get(0), steps.results[0]
        info = self._variables(self._envs.values[0].tolist())
        if self.episode and self.episode.won is not None:
            info.setdefault("is_success", self.episode.won)
        ends = bool(result["terminated"]), bool(result["truncated"])
        return self._observed(0), float(result["reward"]), *ends, info

    def snapshot(self) -> Snapshot:
        """The game as it stands, for `reset(options={"state": ...})`."""
        return self._envs.snapshot(0)

    def get_ram(self) -> np.ndarray:
        """A copy of the console's memory, laid out as by stable-retro's `get_ram`."""
        return self._envs.ram(0)

    def render(self) -> Any:
        return self._envs.screen(0) if self.render_mode else None

    def close(self) -> None:
        self._envs.close()


class GameVectorEnv(gymnasium.vector.VectorEnv, _Adapter):
    """It plays as Gymnasium's SyncVectorEnv of GameEnvs would: an ended env resets a step later."""

    def __init__(
        self, game: Spec, count: int, render_mode: str | None = None, stall_steps: int | None = None
    ) -> None:
        self.closed = True  # until there is something to close
        if not 1 <= count <= 256:
            raise UserError(f"num_envs: should be 1 to 256, not {count}.")
        self._open(game, count, render_mode, stall_steps)
        self.metadata["autoreset_mode"] = gymnasium.vector.AutoresetMode.NEXT_STEP
        self.num_envs, self.closed = count, False
        self.single_observation_space, self.single_action_space = self._spaces
        self.observation_space, self.action_space = (batch_space(s, count) for s in self._spaces)
        self._rngs = [seeding.np_random()[0] for _ in range(count)]
        self._ended: list[int] | None = None

    def _reset(self, envs: list[int], options: Mapping[str, Any] | None = None) -> None:
        self._envs.reset({env: self._start(self._rngs[env], options) for env in envs})

    def _info(self) -> dict[str, Any]:
        info = self._variables(self._envs.values.T.copy())
        return info | {f"_{name}": np.ones(self.num_envs, bool) for name in info}

    def reset(self, *, seed: Any = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        if seed is not None:
            seeds = seed + np.arange(self.num_envs) if np.ndim(seed) == 0 else seed
            pairs = zip(self._rngs, seeds, strict=True)
            self._rngs = [old if s is None else seeding.np_random(int(s))[0] for old, s in pairs]
        options = dict(options or {})
        mask = np.asarray(options.pop("reset_mask", np.ones(self.num_envs, bool)))
        if mask.shape != (self.num_envs,) or not np.isin(mask, (0, 1)).all():
            raise ValueError(f"reset_mask should be {self.num_envs} booleans, not {mask}.")
        chosen = np.flatnonzero(mask).tolist()
        self._reset(chosen, options)
        self._ended = [env for env in self._ended or () if env not in chosen]
        return self._observed(slice(None)), self._info()

    def step(self, actions: Any) -> tuple[Any, np.ndarray, np.ndarray, np.ndarray, dict[str, Any]]:
        if self._ended is None:
            raise gymnasium.error.ResetNeeded("Call reset() before step().")
        count = self.num_envs
        actions = gym_spaces.checked_actions(actions, self._envs.spec.action_space, (count,))
        playing = np.delete(np.arange(count), self._ended).tolist()
        self._reset(self._ended)
        steps = self._envs.step(playing, actions[playing])
        results = np.zeros(count, steps.results.dtype)
        results[playing] = steps.results
        self._ended, info = [playing[row] for row in steps.episodes], self._info()
        for row, episode in steps.episodes.items():
            if episode.won is not None:
                self._add_info(info, {"is_success": episode.won}, playing[row])
        reward, *ends = (results[name].copy() for name in ("reward", "terminated", "truncated"))
        return self._observed(slice(None)), reward, ends[0], ends[1], info

    def render(self) -> Any:
        return tuple(map(self._envs.screen, range(self.num_envs))) if self.render_mode else None

    def close_extras(self, **_: Any) -> None:
        self._envs.close()
