"""Choose the game, open it, and merge the config around what it says. Imports no torch."""

from collections.abc import Collection, Sequence

from retro_dqn.config.combinations import require_sensible
from retro_dqn.config.hooks import NAMES, NO_HOOKS, Hooks
from retro_dqn.config.layers import Layer, file_layer, game_choice, last_value, merge_layers
from retro_dqn.config.schema import Config
from retro_dqn.envs.spec import Spec
from retro_dqn.errors import UserError
from retro_dqn.setup.games import OpenGame, open_game
from retro_dqn.setup.gym_envs import OpenGymEnv, open_gym_env
from retro_dqn.setup.observations import with_wrappers
from retro_dqn.setup.request import Request


def needs_reward(layers: Sequence[Layer], hooks: Hooks = NO_HOOKS) -> bool:
    """Whether a scenario that pays nothing is a mistake."""
    named = f"{hooks.names} {last_value(layers, 'hooks')}"
    return not (
        "reward" in named or "wrappers" in named or last_value(layers, "curiosity.features")
    )


def open_chosen(request: Request, layers: Sequence[Layer]) -> OpenGame | OpenGymEnv:
    choice = game_choice(layers)
    if choice.env_id and last_value(layers, "challenge"):
        raise UserError(
            f"A challenge needs a game's folder with 'win', and {choice.env_id} has none."
        )
    if choice.env_id:
        return open_gym_env(choice.env_id, choice.env_id == request.env_id, layers)
    folder = request.find_stored_game(choice.game)
    return open_game(folder, choice, needs_reward(layers, request.hooks))


def configure(
    game: OpenGame | OpenGymEnv,
    layers: Sequence[Layer],
    defaults: Layer | None = None,
    hooks: Hooks = NO_HOOKS,
    uses: Collection[str] = NAMES,
) -> tuple[Config, Spec]:
    """The game's own settings go between the defaults and the layers.

    Of the hooks that the layers name, those that the caller `uses` must be given.
    """
    merged = merge_layers([defaults or file_layer("cpu"), game.settings(), *layers], game.case)
    if missing := [name for name in merged.hooks if name in uses]:
        hooks.require(missing, next(la.source for la in layers[::-1] if last_value([la], "hooks")))
    config, spec = game.settle(merged.model_copy(update={"hooks": hooks.names}))
    return config, with_wrappers(spec, hooks.wrappers) if hooks.wrappers else spec


def resolve(
    request: Request,
    below: Sequence[Layer] = (),
    defaults: Layer | None = None,
    uses: Collection[str] = ("wrappers",),
) -> tuple[Config, Spec]:
    """`below` holds a model's or a run's settings, which the request's override."""
    layers = request.over(below)
    config, spec = configure(open_chosen(request, layers), layers, defaults, request.hooks, uses)
    require_sensible(config)
    if config.evaluation.video_seconds:
        spec.require_screen("evaluation.video_seconds")
    return config, spec
