"""From a command's options, or a function's keywords, to a request."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from retro_dqn.config.hooks import NO_HOOKS, Hooks
from retro_dqn.config.layers import Layer, dotted_layer, flags_layer, last_value
from retro_dqn.runs.migrations import read_config
from retro_dqn.setup.choose.by_rom import with_known_folder
from retro_dqn.setup.request import Request
from retro_dqn.setup.settings.challenges import challenge_flag

Name = str | Path
Names = Name | Sequence[Name]

_VIDEO_SECONDS = 20


def _listed(names: Names | None) -> list[str]:
    return [str(name) for name in ([names] if isinstance(names, str | Path) else names or ())]


def make_request(
    game: Name | None = None,
    changes: Sequence[Layer] = (),
    hooks: Hooks = NO_HOOKS,
    wants_the_rom: bool = False,
    /,
    *,
    env: str | None = None,
    config: Names = (),
    rom: Name | None = None,
    state: Names = (),
    scenario: Name | None = None,
    data: Name | None = None,
    integrations: Name | None = None,
    challenge: str | None = None,
    trust_lua: bool = False,
) -> Request:
    """A ROM that is given as the game stands for its folder, unless the caller `wants_the_rom`."""
    game, rom, scenario, data = (str(n) if n else None for n in (game, rom, scenario, data))
    layers = [*map(read_config, _listed(config)), *changes, *challenge_flag(challenge)]
    files = rom, _listed(state), scenario, data, Path(integrations) if integrations else None
    request = Request(game, *files, env, layers, hooks, bool(trust_lua))
    return with_known_folder(request) if request.rom_file and not wants_the_rom else request


def with_train_flags(request: Request, demo: Names | None, videos: bool, **flags: Any) -> Request:
    layers = [*request.layers, flags_layer(demos=_listed(demo), **flags)]
    if videos and not last_value(layers, "evaluation.video_seconds"):
        layers.append(dotted_layer("--videos", "evaluation.video_seconds", _VIDEO_SECONDS))
    return replace(request, layers=layers)
