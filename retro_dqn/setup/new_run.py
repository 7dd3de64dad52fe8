"""From a request to a new run."""

import logging
from contextlib import AbstractContextManager
from dataclasses import replace
from pathlib import Path

from retro_dqn.agents.device import choose_device
from retro_dqn.algorithms import algorithm_of
from retro_dqn.config.hooks import NAMES
from retro_dqn.config.layers import Layer, file_layer, last_value, measured_afresh
from retro_dqn.config.schema import Config
from retro_dqn.config.seeds import fresh_seed
from retro_dqn.envs.spec import Spec
from retro_dqn.integration.movie import read_movie
from retro_dqn.integration.stages import StageFiles
from retro_dqn.records.spaces import is_vector
from retro_dqn.runs.folder import find_weights, refuse_used_folder
from retro_dqn.runs.weights import load_weights
from retro_dqn.setup.choose.by_model import with_game_found
from retro_dqn.setup.choose.by_movie import game_of_movie
from retro_dqn.setup.games.console import OpenGame
from retro_dqn.setup.parts.demos import with_the_folders_demo, with_the_folders_stages
from retro_dqn.setup.parts.fine_tuning import added_actions, inherited_layers
from retro_dqn.setup.request import Request
from retro_dqn.setup.resolve import Opened, open_requested, require_trainable, resolve
from retro_dqn.setup.run import Run, begin_run
from retro_dqn.setup.settings.challenges import challenge_settings
from retro_dqn.setup.settings.ignored import warn_of_ignored
from retro_dqn.setup.settings.rewards import settle_reward
from retro_dqn.system.machine import usable_cores

log = logging.getLogger("retro_dqn")

# Its networks give one Q-value for each action.
_FOR_A_LOSS_HOOK = Layer("the loss hook", {"network": {"value": "scalar", "heads": 1}})


def _game_of_the_demos(request: Request) -> list[Layer]:
    demos = last_value(request.layers, "demos")
    if request.game or request.env_id or not (isinstance(demos, list) and demos):
        return []
    movie = read_movie(Path(str(demos[0])).expanduser())
    return [Layer(str(movie.path), {"game": game_of_movie(movie, request)})]


def _stages_to_train_on(game: Opened, request: Request) -> list[str]:
    """Unless the user has chosen states."""
    if not isinstance(game, OpenGame) or request.states or last_value(request.layers, "states"):
        return []
    files = StageFiles(game.integration.folder)
    return [files.state_name(number) for number in range(len(files.passed()))]


def with_choices_made(config: Config, spec: Spec, cores: int) -> Config:
    """With the seed and the threads that the user left open."""
    # A vector's layers are so small that threads would mostly wait for each other.
    cores = 1 if is_vector(spec.frame_shape) else cores
    config = algorithm_of(config).with_threads(config, cores)
    return config.but(
        seed=fresh_seed() if config.seed is None else config.seed,
        reward=config.reward.but(measured=config.reward.measured or {}),
    )


def new_run(
    request: Request, run_dir: Path | None = None, init_from: str | Path | None = None
) -> AbstractContextManager[Run]:
    if run_dir:
        refuse_used_folder(run_dir)
    request = replace(request, layers=[*map(measured_afresh, request.layers)])
    device = choose_device(str(last_value(request.layers, "device") or "auto"))
    model = load_weights(find_weights(init_from, None)) if init_from else None
    model = model and with_game_found(model, request, as_trained=False)
    below = inherited_layers(model) if model else _game_of_the_demos(request)
    game = open_requested(request, below)
    if stages := _stages_to_train_on(game, request):
        log.info("Training on the %d stages that solve has passed. --state chooses.", len(stages))
        game = open_requested(request := replace(request, states=stages), below)
    require_trainable(game)
    if model:
        below = inherited_layers(model, game) + added_actions(model, game, request.layers)
    below += challenge_settings(request.layers)
    defaults = file_layer("gpu" if device.type == "cuda" else "cpu")
    user_layers = request.layers
    if request.hooks.loss:
        request = replace(request, layers=[*user_layers, _FOR_A_LOSS_HOOK])
    config, spec = resolve(request, below, defaults, NAMES, game, trains=True)
    warn_of_ignored(user_layers, config, spec)
    config, spec = settle_reward(config, spec)
    config = with_choices_made(config, spec, usable_cores())
    if not config.demos and last_value(user_layers, "demos") is None:
        config = with_the_folders_stages(config, spec)
        if not (config.demos or request.chooses_files):  # that is of its own ROM, start and rules
            config = with_the_folders_demo(config, spec, request.hooks)
    return begin_run(config, spec, run_dir, model, request.hooks)
