"""The Python interface. Bad input raises `retro_dqn.UserError`."""

from __future__ import annotations

import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from retro_dqn.config.layers import Layer, dotted_layer, file_layer, flags_layer
from retro_dqn.envs.gym_env import GameEnv
from retro_dqn.errors import UserError
from retro_dqn.runs.folder import find_weights
from retro_dqn.setup.models import open_player
from retro_dqn.setup.request import Request
from retro_dqn.setup.resolve import resolve
from retro_dqn.training.callbacks import Callback

if TYPE_CHECKING:
    from retro_dqn.agents.policy import Policy
    from retro_dqn.training.result import TrainResult

__all__ = ["Callback", "load", "make_env", "train"]

Name = str | Path
Names = Name | Sequence[Name]


def _listed(names: Names) -> list[str]:
    return [str(name) for name in ([names] if isinstance(names, str | Path) else names)]


def _request(
    game: Name | None,
    rom: Name | None,
    state: Names,
    scenario: Name | None,
    data: Name | None,
    integrations: Name | None,
    env: str | None,
    layers: Sequence[Layer],
) -> Request:
    game, rom, scenario, data = (str(n) if n else None for n in (game, rom, scenario, data))
    folder = Path(integrations) if integrations else None
    return Request(game, rom, _listed(state), scenario, data, folder, env, layers)


def _layers(config: Names, settings: Mapping[str, Any] | None) -> list[Layer]:
    changes = [dotted_layer("settings", key, value) for key, value in (settings or {}).items()]
    return [*map(file_layer, _listed(config)), *changes]


def make_env(
    game: Name | None = None,
    *,
    env: str | None = None,
    config: Names = (),
    settings: Mapping[str, Any] | None = None,
    model: Name | None = None,
    render_mode: str | None = None,
    rom: Name | None = None,
    state: Names = (),
    scenario: Name | None = None,
    data: Name | None = None,
    integrations: Name | None = None,
) -> GameEnv:
    """A Gymnasium env with discrete actions, stacked frames and the raw scenario reward.

    `config` names presets or files, and `settings` changes keys, as in {"env.sticky": 0}.
    `env` names a Gymnasium environment in place of a game. With `model`, the game, actions and
    frames are those that the model was trained on.
    """
    layers = _layers(config, settings)
    request = _request(game, rom, state, scenario, data, integrations, env, layers)
    return GameEnv(open_player(model, request).spec if model else resolve(request)[1], render_mode)


def train(
    game: Name | None = None,
    *,
    env: str | None = None,
    steps: int | None = None,
    episodes: int | None = None,
    minutes: float | None = None,
    stop_at: float | None = None,
    seed: int | None = None,
    device: str | None = None,
    config: Names = (),
    settings: Mapping[str, Any] | None = None,
    run_dir: Name | None = None,
    init_from: Name | None = None,
    resume: Name | None = None,
    callbacks: Sequence[Callback] = (),
    rom: Name | None = None,
    state: Names = (),
    scenario: Name | None = None,
    data: Name | None = None,
    integrations: Name | None = None,
) -> TrainResult:
    """As `retro-dqn train`. Ctrl-C saves, then raises a KeyboardInterrupt that has `result`."""
    started = time.monotonic()
    if resume and (run_dir or init_from):
        raise UserError("resume goes with neither run_dir nor init_from.")
    from retro_dqn.training.trainer import train_request

    flags = flags_layer(
        steps=steps, episodes=episodes, minutes=minutes, stop_at=stop_at, seed=seed, device=device
    )
    layers = [*_layers(config, settings), flags]
    request = _request(game, rom, state, scenario, data, integrations, env, layers)
    folder, resumed = (Path(path).expanduser() if path else None for path in (run_dir, resume))
    return train_request(request, folder, init_from, resumed, callbacks, started)


def load(model: Name | None = None, *, device: str = "cpu") -> Policy:
    """A run folder's best weights, or a weights file. It needs no ROM."""
    from retro_dqn.agents.device import choose_device
    from retro_dqn.runs.weights import load_weights
    from retro_dqn.setup.agents import load_policy

    path = find_weights(model, None)
    return load_policy(load_weights(path), path, choose_device(device))
