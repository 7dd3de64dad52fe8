"""Teach an agent a piece of a retro game. See `retro_dqn.api`."""

from typing import TYPE_CHECKING, Any

from retro_dqn.errors import UserError

if TYPE_CHECKING:
    from retro_dqn.api import Callback, load, make_env, train

__all__ = ["Callback", "UserError", "load", "make_env", "train"]


def __getattr__(name: str) -> Any:
    # Loaded on first use, which keeps --help and the emulator workers quick.
    if name not in __all__:
        raise AttributeError(f"module 'retro_dqn' has no attribute '{name}'")
    import retro_dqn.api

    return getattr(retro_dqn.api, name)
