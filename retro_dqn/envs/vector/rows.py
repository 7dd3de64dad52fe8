"""What a vector env and its workers share: one row of arrays for each env."""

import pickle
from collections.abc import Callable
from typing import Any, get_type_hints

import numpy as np

from retro_dqn.envs.env import Env
from retro_dqn.envs.games.game import Start
from retro_dqn.envs.spec import GameSpec, Spec
from retro_dqn.records.spaces import frame_dtype
from retro_dqn.records.steps import Step

_FLAGS = ("steps", "autoreset", "film", "with_variables", "failed", "is_midgame")
_EPISODE_BYTES = 1536  # pickled, with a state's name of up to 255 characters
_VARIABLE_BYTES = 24  # pickled, beside its name
# Step's fields, but for its episode.
RESULT = np.dtype([*get_type_hints(Step).items()][:-1], align=True)


def row_dtype(spec: Spec) -> np.dtype:
    frame = (frame_dtype(spec.frame_shape), spec.frame_shape)
    fields = [("action", spec.action_space.dtype), ("result", RESULT)]
    room = _EPISODE_BYTES + sum(
        len(name.encode()) + _VARIABLE_BYTES for name in spec.variable_names
    )
    fields += [("episode", np.dtype(f"S{room}"))]
    fields += [(name, np.dtype(bool)) for name in _FLAGS]
    values = np.dtype((np.int64, (len(spec.variable_names),)))
    fields += [("values", values), ("first_values", values)]
    earlier = (spec.env.frame_stack - 1) * isinstance(spec, GameSpec), *spec.frame_shape
    fields += [("earlier_frames", np.dtype((frame[0], earlier)))]
    return np.dtype([*fields, ("frame", *frame), ("first_frame", *frame)], align=True)


class RowEnv:
    """An env that takes its action from its row, and writes its results there."""

    def __init__(self, env: Env, rows: np.ndarray, index: int) -> None:
        self.env, self._row, self._names = env, rows[index], env.spec.variable_names
        # Writing a record's field by its name takes several times as long.
        self._frame, self._result = rows["frame"][index], rows["result"][index : index + 1]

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

    def step(self) -> None:
        row = self._row
        self._frame[...], step = self.env.step(row["action"].copy(), row["film"])
        self._result[0] = step[:-1]
        self._write_variables("values")
        if step.episode:
            row["episode"] = pickle.dumps(step.episode)
            if row["autoreset"] or step.episode.ending == "rewound":
                self.reset(self.env.next_start)

    def apply(self, function: Callable[..., Any], *args: Any) -> Any:
        return function(self.env, *args)
