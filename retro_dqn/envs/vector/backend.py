"""What a vector env and its back ends share: one row of arrays for each env."""

from collections.abc import Callable, Sequence
from typing import Any, Protocol, get_args

import numpy as np

from retro_dqn.envs.env import Env
from retro_dqn.envs.games.game import Start
from retro_dqn.envs.spec import GameSpec, Spec
from retro_dqn.records.spaces import frame_dtype
from retro_dqn.records.steps import Ending, Episode
from retro_dqn.workers.process import WorkerLost

_ENDINGS = (None, *get_args(Ending))
WON = _ENDINGS.index("won")
_FLAGS = ("steps", "autoreset", "keep_screens", "with_variables", "failed", "is_midgame")
_WINS = (None, False, True)
_NO_EPISODE = (0,) * 6
# Step's fields, with its episode as numbers. A state that is not the spec's own is -1.
RESULT = np.dtype(
    [
        *((name, float) for name in ("reward", "learning_reward")),
        *((name, bool) for name in ("terminated", "truncated", "life_lost")),
        ("frame_count", int),
        ("waited", int),
        ("return_so_far", float),
        *((name, int) for name in ("episode_steps", "ending", "won", "hits", "state")),
        ("seconds", float),
    ],
    align=True,
)


def row_dtype(spec: Spec) -> np.dtype:
    frame = (frame_dtype(spec.frame_shape), spec.frame_shape)
    fields = [("action", spec.action_space.dtype), ("result", RESULT)]
    fields += [(name, np.dtype(bool)) for name in _FLAGS]
    values = np.dtype((np.int64, (len(spec.variable_names),)))
    fields += [("values", values), ("first_values", values)]
    fields += [(name, np.dtype(int)) for name in ("patience", "stall_steps")]
    earlier = (spec.env.frame_stack - 1) * isinstance(spec, GameSpec), *spec.frame_shape
    fields += [("earlier_frames", np.dtype((frame[0], earlier)))]
    return np.dtype([*fields, ("frame", *frame), ("first_frame", *frame)], align=True)


def ended_episodes(
    results: np.ndarray, state_name: Callable[[int, int], str | None]
) -> dict[int, Episode]:
    """`state_name` takes a row and a state's number."""
    rows = np.flatnonzero(results["ending"])
    return {
        row: Episode(
            *(raw_return, steps, _ENDINGS[ending], _WINS[won]),
            *(None if hits < 0 else hits, state_name(row, state), seconds),
        )
        for row, (*_, raw_return, steps, ending, won, hits, state, seconds) in zip(
            rows.tolist(), results[rows].tolist(), strict=True
        )
    }


class RowEnv:
    """An env that takes its action from its row, and writes its results there."""

    def __init__(self, env: Env, row: np.void) -> None:
        self.env, self._row, self._names = env, row, env.spec.variable_names

    def _write_variables(self, field: str) -> None:
        if self._row["with_variables"]:
            values = self.env.game.variables()
            self._row[field] = [values[name] for name in self._names]

    def reset(self, start: Start) -> None:
        self._row["first_frame"] = frame = self.env.reset(start)
        self._write_variables("first_values")
        earlier = self.env.earlier_frames
        self._row["is_midgame"] = is_midgame = any(f is not frame for f in earlier)
        if is_midgame:
            self._row["earlier_frames"] = earlier

    def _as_numbers(self, end: Episode) -> tuple[float | None, ...]:
        states = self.env.spec.state_names
        state = states.index(end.state) if end.state in states else -1
        ending, hits = _ENDINGS.index(end.ending), -1 if end.hits is None else end.hits
        return end.steps, ending, _WINS.index(end.won), hits, state, end.seconds

    def step(self) -> None:
        row = self._row
        self.env.patience, self.env.stall_steps = int(row["patience"]), int(row["stall_steps"])
        row["frame"], step = self.env.step(row["action"].copy(), row["keep_screens"])
        end = step.episode
        row["result"] = (*step[:-1], *(self._as_numbers(end) if end else _NO_EPISODE))
        self._write_variables("values")
        if end and row["autoreset"]:
            self.reset(Start())

    def apply(self, function: Callable[..., Any], *args: Any) -> Any:
        return function(self.env, *args)


class Backend(Protocol):
    """Runs RowEnvs. An env takes no other call between `send` and `wait`."""

    rows: np.ndarray

    def send(self, envs: Sequence[int]) -> None:
        """Begin a step."""

    def wait(self, envs: Sequence[int]) -> dict[int, WorkerLost]:
        """Finish the step that these envs were sent, and return those that were lost in it."""

    def submit(self, env: int, method: str, *args: Any) -> None:
        """Begin a call of a RowEnv's method."""

    def result(self, env: int, seconds: float | None = None) -> Any: ...

    def replace(self, env: int) -> None:
        """Make the env anew. It then needs a reset."""

    def close(self) -> None: ...
