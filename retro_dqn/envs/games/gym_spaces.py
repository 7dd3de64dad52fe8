"""Our actions and observations as Gymnasium's spaces, and its pictures as ours."""

from typing import Any

import numpy as np
from gymnasium import spaces

from retro_dqn.records.spaces import ActionSpace, is_vector, pixel_shape

_MOST_CHANNELS = 48  # 16 stacked RGB frames


def action_space(actions: ActionSpace) -> spaces.Space:
    if actions.bounds:
        return spaces.Box(*np.array(actions.bounds, np.float32).T)
    return spaces.Discrete(len(actions.names))


def observation_space(shape: tuple[int, ...], variables: int = 0, depth: int = 1) -> spaces.Space:
    if is_vector(shape):
        return spaces.Box(-np.inf, np.inf, shape)
    pixels = spaces.Box(0, 255, pixel_shape(shape, variables), np.uint8)
    if not variables:
        return pixels
    return spaces.Dict(pixels=pixels, variables=spaces.Box(-np.inf, np.inf, (depth * variables,)))


def checked_actions(actions: Any, space: ActionSpace, batch: tuple[int, ...] = ()) -> np.ndarray:
    """Continuous ones are clipped to their bounds."""
    given = np.asarray(actions)
    shape = (*batch, len(space.names)) if space.bounds else batch
    if given.squeeze().shape != tuple(n for n in shape if n != 1):
        raise ValueError(f"Actions should have the shape {shape}, not {given.shape}.")
    if space.bounds:
        if np.isnan(given).any():
            raise ValueError(f"Actions should be numbers, not {actions}.")
        return given.reshape(shape).clip(*np.array(space.bounds, np.float32).T)
    if not np.isin(given, range(len(space.names))).all():
        raise ValueError(f"The actions are 0 to {len(space.names) - 1}, not {actions}.")
    return given.reshape(shape)


def channel_axis(space: spaces.Space) -> int | None:
    """Of a uint8 picture, once one without channels has been given a first axis."""
    shape = space.shape or ()
    if space.dtype != np.uint8 or len(shape) not in (2, 3):
        return None
    if len(shape) == 3 and shape[2] in (1, 3, 4) and shape[2] < shape[0]:
        return 2
    return 0 if len(shape) == 2 or shape[0] <= _MOST_CHANNELS else None


def channels_first(picture: np.ndarray, axis: int) -> np.ndarray:
    return picture[None] if picture.ndim == 2 else np.moveaxis(picture, axis, 0)
