"""Open the chosen game, and merge the config around what it says. Imports no torch."""

import logging
from collections.abc import Collection, Sequence

from retro_dqn.algorithms import algorithm_of
from retro_dqn.config.hooks import NAMES, NO_HOOKS, Hooks
from retro_dqn.config.layers import Layer, file_layer, last_value, merge_layers
from retro_dqn.config.schema import Config
from retro_dqn.envs.spec import Spec
from retro_dqn.errors import UserError
from retro_dqn.integration.written import require_proof
from retro_dqn.setup.choose.by_name import Chosen, choose_game
from retro_dqn.setup.games.console import OpenGame, open_console_game
from retro_dqn.setup.games.gym import OpenGymEnv, open_gym_env
from retro_dqn.setup.games.observations import with_wrappers
from retro_dqn.setup.request import Request
from retro_dqn.setup.settings.combinations import require_sensible

log = logging.getLogger("retro_dqn")

Opened = OpenGame | OpenGymEnv


def needs_reward(layers: Sequence[Layer], hooks: Hooks = NO_HOOKS) -> bool:
    """Whether a scenario with no reward is a mistake."""
    named = f"{hooks.names} {last_value(layers, 'hooks')}"
    has_own = "reward" in named or "wrappers" in named
    return not (has_own or last_value(layers, "curiosity.features"))


def open_game(
    chosen: Chosen, layers: Sequence[Layer], hooks: Hooks = NO_HOOKS, may_import: bool = False
) -> Opened:
    if chosen.folder:
        return open_console_game(chosen.folder, chosen.files, needs_reward(layers, hooks))
    if last_value(layers, "challenge"):
        raise UserError(
            f"A challenge needs a game's folder with 'win', and {chosen.files.env_id} has none."
        )
    return open_gym_env(chosen.files, may_import, layers)


def open_requested(request: Request, below: Sequence[Layer]) -> Opened:
    layers = [*below, *request.layers]
    return open_game(choose_game(request, below), layers, request.hooks, bool(request.env_id))


def merged_config(game: Opened, layers: Sequence[Layer], defaults: Layer | None = None) -> Config:
    """The game's own settings go between the defaults and the layers."""
    return merge_layers([defaults or file_layer("cpu"), game.settings(), *layers], game.case)


def require_trainable(game: Opened) -> None:
    """Refuse rules that `new` found and then saw to be wrong, and warn of those that it doubts."""
    if isinstance(game, OpenGame):
        require_proof(game.integration.proof, game.integration.folder.path)
        for warning in game.integration.proof.doubts:
            log.warning("%s is not proven: %s.", game.name, warning)


def configure(
    game: Opened,
    layers: Sequence[Layer],
    defaults: Layer | None = None,
    hooks: Hooks = NO_HOOKS,
    uses: Collection[str] = NAMES,
    trains: bool = False,
) -> tuple[Config, Spec]:
    """Merge the config, and settle it on a game that has passed its load checks.

    Of the hooks that the layers name, those that the caller `uses` must be given. For a caller
    that `trains` a new run, it also finds what only training needs.
    """
    merged = merged_config(game, layers, defaults)
    if missing := [name for name in merged.hooks if name in uses]:
        hooks.require(missing, next(la.source for la in layers[::-1] if last_value([la], "hooks")))
    env = merged.env.but(workers=merged.env.workers or algorithm_of(merged).workers(merged))
    config, spec = game.settle(merged.but(**dict(game.files), hooks=hooks.names, env=env), trains)
    return config, with_wrappers(spec, hooks.wrappers) if hooks.wrappers else spec


def resolve(
    request: Request,
    below: Sequence[Layer] = (),
    defaults: Layer | None = None,
    uses: Collection[str] = ("wrappers",),
    game: Opened | None = None,
    trains: bool = False,
) -> tuple[Config, Spec]:
    """`below` holds a model's or a run's settings, which the request's override."""
    game = game or open_requested(request, below)
    config, spec = configure(game, [*below, *request.layers], defaults, request.hooks, uses, trains)
    require_sensible(config)
    if config.evaluation.video_seconds:
        spec.require_screen("evaluation.video_seconds")
    return config, spec
