"""Teach an agent a piece of a retro game. docs/python.md has an example of each name."""

import sys
from typing import TYPE_CHECKING, Any

from retro_dqn.errors import UserError

if TYPE_CHECKING:
    from retro_dqn.api import (
        Callback,
        evaluate,
        load,
        load_view,
        make_env,
        make_vec_env,
        solve,
        solve_stages,
        train,
    )

__all__ = [
    "Callback",
    "UserError",
    "evaluate",
    "load",
    "load_view",
    "make_env",
    "make_vec_env",
    "solve",
    "solve_stages",
    "train",
]

if "gymnasium" in sys.modules:  # as in gymnasium.make("retro_dqn:..."); --help cannot afford it
    import retro_dqn.envs.gym.registration  # noqa: F401


def __dir__() -> list[str]:
    return __all__


def __getattr__(name: str) -> Any:
    # Loaded on first use, which keeps --help and the emulator workers quick.
    if name not in __all__:
        raise AttributeError(f"module 'retro_dqn' has no attribute '{name}'")
    import retro_dqn.api as api

    return getattr(api, name)
