"""Weights files and checkpoints keep the tensor names of their format's version."""

from functools import partial
from typing import Any

from torch import nn


def _rename(
    names: dict[str, str], _: nn.Module, state: dict[str, Any], prefix: str, *rest: Any
) -> None:
    for old, new in names.items():
        if prefix + old in state:
            state[prefix + new] = state.pop(prefix + old)


def store_as(module: nn.Module, **stored: str) -> None:
    module.register_state_dict_post_hook(partial(_rename, stored))
    module.register_load_state_dict_pre_hook(partial(_rename, {v: k for k, v in stored.items()}))
