"""From an ID to a Gymnasium environment that envs can run."""

import importlib
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

import gymnasium
from gymnasium.envs.registration import EnvSpec

from retro_dqn.config.hooks import calling
from retro_dqn.config.layers import Layer, dotted_layer, last_value
from retro_dqn.config.schema import MOST_FEATURES, Config, EnvConfig, GameChoice
from retro_dqn.envs.games.atari_game import FRAMES_PER_SECOND
from retro_dqn.envs.games.gym_game import Describer, Description
from retro_dqn.envs.games.wrapped_game import pickle_code
from retro_dqn.envs.spec import GymSpec
from retro_dqn.envs.views.choice import make_view
from retro_dqn.envs.views.gym import GymPictureView, GymVectorView
from retro_dqn.envs.views.layouts import Layout
from retro_dqn.envs.views.view import View
from retro_dqn.errors import UserError, nearest
from retro_dqn.runs.migrations import was_flattened
from retro_dqn.workers.process import WorkerLost, WorkerProcess

_ATARI = "atari_env"
_RAM_IN_ID = re.compile(r"(?<=\w)-ram(?=-v\d+$)")  # as older ale-py named its RAM versions


def _import_module_of(env_id: str, may_import: bool) -> None:
    """Importing runs code, so a model or a config cannot ask for it."""
    module, _, name = env_id.rpartition(":")
    if module and may_import:
        try:
            importlib.import_module(module)
        except ModuleNotFoundError as error:
            raise UserError(f"--env: {error}. Install it, or put it on PYTHONPATH.") from None
        except Exception:
            with calling(f"--env: importing {module}"):
                raise
    elif module and name not in gymnasium.registry:
        raise UserError(
            f"env_id: '{env_id}' would import the module '{module}', which a file may not ask "
            "for. If you trust it, give that ID as --env."
        )


def _registration(name: str) -> EnvSpec:
    if name not in gymnasium.registry:
        with suppress(ImportError):
            importlib.import_module("ale_py")  # which registers its games
    versions = [spec for spec in gymnasium.registry.values() if spec.id.lower() == name.lower()]
    if name in gymnasium.registry or len(versions) == 1:
        return gymnasium.registry.get(name) or versions[0]
    if name.upper().startswith("ALE/") and "ALE/Pong-v5" not in gymnasium.registry:
        raise UserError(f"{name} needs ale-py. Install it with: pip install ale-py")
    match = nearest(name, gymnasium.registry)
    guess = f"Did you mean '{match}'? " if match else ""
    raise UserError(
        f"Gymnasium has no environment '{name}'. {guess}For one of your own, give --env MODULE:ID."
    )


def _describe(
    name: str, registration: bytes, is_atari: bool
) -> tuple[Description, tuple[int, ...]]:
    with WorkerProcess(Describer, name, registration, is_atari) as worker:
        description = worker.call("describe")
        try:
            return description, worker.call("screen_shape")
        except WorkerLost:
            return description, ()


@dataclass(frozen=True)
class OpenGymEnv:
    name: str
    files: GameChoice
    registration: bytes
    description: Description
    layout: Layout | None
    screen_shape: tuple[int, ...]
    case: str
    own_settings: dict[str, object]

    def settings(self) -> Layer:
        """What the ID itself settles."""
        return dotted_layer(self.name, "env", self.own_settings)

    def _refuse_what_only_games_have(self, config: Config) -> None:
        keys = [key for key in ("rom", "states", "scenario", "data") if getattr(config, key)]
        if config.env.actions and list(config.env.actions) != self.description.actions.names:
            keys.append("env.actions")
        for key in ("variables", "ram_addresses", "player"):
            keys += [f"env.{key}"] * bool(getattr(config.env, key))
        keys += [f"env.view={config.env.view}"] * config.env.has_cells
        if config.env.observation not in ("pixels", "ram" if self.case == _ATARI else "pixels"):
            keys.append(f"env.observation={config.env.observation}")
        if keys:
            raise UserError(
                f"{', '.join(keys)}: cannot go with {config.env_id}, which has its own actions, "
                "observations and rewards. Leave it out, or give --game."
            )

    def _view(self, env: EnvConfig) -> View:
        try:
            if self.case == _ATARI:
                return make_view(env, self.screen_shape)
            if self.layout:
                return GymPictureView(env, self.layout)
        except ValueError as error:
            raise UserError(f"env.{error}") from None
        if self.description.features * env.frame_stack > MOST_FEATURES:
            raise UserError(f"{self.name} gives more numbers than the limit of {MOST_FEATURES:,}.")
        return GymVectorView(self.description.features)

    def settle(self, config: Config, trains: bool) -> tuple[Config, GymSpec]:
        self._refuse_what_only_games_have(config)
        actions, is_atari = self.description.actions, self.case == _ATARI
        env = config.env.but(actions={a: a for a in actions.names}, action_bounds=actions.bounds)
        env = env.but(view="screen")
        env = env if is_atari else env.but(frame_skip=1, sticky=0.0, idle_frames=0)
        rate = FRAMES_PER_SECOND if is_atari else self.description.frames_per_second
        common = self.name, env, config.reward, self.screen_shape, self._view(env), rate
        spec = GymSpec(*common, self.registration, is_atari, aspect_ratio=4 / 3 * is_atari)
        return config.but(env=env), spec


def _chosen_layout(name: str, described: Description, layers: Sequence[Layer]) -> Layout | None:
    """None to flatten the observations."""
    layout, flatten = described.layout, last_value(layers, "env.flatten")
    if flatten is None and last_value(layers, "env.actions"):  # a stored run
        return None if not layout or was_flattened(layout.axes, layout.is_uint8) else layout
    if flatten:
        return None
    if described.holds_a_picture and not (layout and layout.bounds):
        raise UserError(
            f"{name} gives {described.observations}. Wrap it to give one picture, from 0 to 255 or "
            "0 to 1; or give --set env.flatten=true, to learn from it with no convolutions."
        )
    return layout


def open_gym_env(files: GameChoice, may_import: bool, layers: Sequence[Layer]) -> OpenGymEnv:
    _import_module_of(env_id := str(files.env_id), may_import)
    name = env_id.rpartition(":")[2]
    found = _registration(name if name in gymnasium.registry else _RAM_IN_ID.sub("", name))
    is_atari = str(found.entry_point).startswith("ale_py.")
    registration = pickle_code(found)
    description, screen_shape = _describe(name, registration, is_atari)
    layout = description.layout if is_atari else _chosen_layout(name, description, layers)
    case = "picture_env" if layout else "vector_env"
    own: dict[str, object] = {}
    if layout and was_flattened(layout.axes, layout.is_uint8):
        own = {"flatten": False} | ({"frame_stack": 1} if layout.size("s") > 1 else {})
    if is_atari:
        case, own["sticky"] = _ATARI, found.kwargs.get("repeat_action_probability", 0.25)
        if _RAM_IN_ID.search(name) or found.kwargs.get("obs_type") == "ram":
            own["observation"] = "ram"
    return OpenGymEnv(name, files, registration, description, layout, screen_shape, case, own)
