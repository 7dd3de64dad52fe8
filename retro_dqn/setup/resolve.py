"""Choose the game, open it, and merge the config around what it says. Imports no torch."""

from collections.abc import Sequence

from retro_dqn.config.combinations import require_sensible
from retro_dqn.config.layers import Layer, file_layer, game_choice, last_value, merge_layers
from retro_dqn.config.schema import Config
from retro_dqn.envs.spec import Spec
from retro_dqn.setup.games import OpenGame, open_game
from retro_dqn.setup.gym_envs import OpenGymEnv, open_gym_env
from retro_dqn.setup.request import Request


def needs_reward(layers: Sequence[Layer]) -> bool:
    """Whether a scenario that pays nothing is a mistake."""
    return not last_value(layers, "curiosity.features")


def open_chosen(request: Request, layers: Sequence[Layer]) -> OpenGame | OpenGymEnv:
    choice = game_choice(layers)
    if choice.env_id:
        return open_gym_env(choice.env_id, may_import=choice.env_id == request.env_id)
    return open_game(request.find_stored_game(choice.game), choice, needs_reward(layers))


def configure(
    game: OpenGame | OpenGymEnv, layers: Sequence[Layer], defaults: Layer | None = None
) -> tuple[Config, Spec]:
    """The game's own settings go between the defaults and the layers."""
    layers = [defaults or file_layer("cpu"), game.settings(), *layers]
    return game.settle(merge_layers(layers, game.case))


def resolve(
    request: Request, below: Sequence[Layer] = (), defaults: Layer | None = None
) -> tuple[Config, Spec]:
    """`below` holds a model's or a run's settings, which the request's override."""
    layers = request.over(below)
    config, spec = configure(open_chosen(request, layers), layers, defaults)
    require_sensible(config)
    if config.evaluation.video_seconds:
        spec.require_screen("evaluation.video_seconds")
    return config, spec
