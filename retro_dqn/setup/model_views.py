"""From a model's file to its view."""

from pathlib import Path

from retro_dqn.envs.spec import GameSpec
from retro_dqn.envs.views.model_view import ModelView
from retro_dqn.errors import FileError
from retro_dqn.integration.consoles import consoles
from retro_dqn.runs.weights import load_weights
from retro_dqn.setup.models import model_spec
from retro_dqn.setup.request import Request


def load_model_view(path: Path) -> ModelView:
    weights, console, names = load_weights(path), None, []
    if "wrappers" in weights.config.hooks:
        raise FileError(
            path, "sees frames through wrappers. Use make_env(model=..., wrappers=...)."
        )
    if game := weights.game:
        console, names = consoles().get(game.console), sorted(game.data.get("info") or ())
    elif not weights.config.env_id:  # it carries no copy of its game, so that must be found
        spec = model_spec(path, Request())
        assert isinstance(spec, GameSpec)
        console, names = spec.integration.rom.console, spec.variable_names
    return ModelView(weights.config.env, weights.observation_shape, console, names)
