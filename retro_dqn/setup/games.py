"""From a game's folder to a checked game that envs can run. Imports no torch."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from retro_dqn.config.layers import Layer
from retro_dqn.config.schema import Config, GameChoice
from retro_dqn.envs.frames import FrameProcessor
from retro_dqn.envs.probe import Probe, probe
from retro_dqn.envs.spec import GameSpec
from retro_dqn.errors import FileError, UserError
from retro_dqn.integration.actions import parse_actions
from retro_dqn.integration.finder import GameFolder
from retro_dqn.integration.findings import reporting
from retro_dqn.integration.loader import Integration, read_integration
from retro_dqn.system.machine import usable_cores

_MOST_DEFAULT_WORKERS = 64


def default_workers(cores: int | None = None) -> int:
    """Many for each core: acting costs little more for a batch, and they outlast an update."""
    return min(16 * (cores or usable_cores()), _MOST_DEFAULT_WORKERS)


def _lasting(name: str | None) -> str | None:
    """A file's absolute path, so that it is found from any folder; or a name as it is."""
    path = Path(name or "").expanduser()
    return str(path.resolve()) if path.is_file() else name


@dataclass(frozen=True)
class OpenGame:
    integration: Integration
    probed: Probe
    case = None

    def settings(self) -> Layer:
        source = f"{next(iter(self.integration.folder.settings_files()), '')}, under 'config'"
        overrides = self.integration.settings.config
        if chosen := set(overrides) & {*GameChoice.model_fields, "device"}:
            raise FileError(source, f"{min(chosen)}: is the user's to choose. Remove it.")
        return Layer(source, overrides)

    def settle(self, config: Config) -> tuple[Config, GameSpec]:
        """With what the game decides written out, so that a model knows it."""
        integration, probed, folder = self.integration, self.probed, self.integration.folder
        crop, frame_shape = integration.scenario.crop, None
        decided: dict[str, Any] = {
            "actions": config.env.actions or integration.actions,
            "action_bounds": None,
            "crop": config.env.crop or (crop if any(crop) else None),
            "workers": config.env.workers or default_workers(),
        }
        env = config.env.model_copy(update=decided)
        try:
            picture_shape = FrameProcessor(env, probed.screen_shape).shape
        except ValueError as error:
            source = "env" if config.env.crop else integration.scenario_path
            raise FileError(source, str(error)) from None
        if env.observation == "ram":
            raise UserError("env.observation: ram is for --env ALE/... A game has its 'variables'.")
        if env.observation == "variables":
            if not integration.variables:
                raise FileError(integration.data_path, "has no variables to observe. Add some.")
            frame_shape = (len(integration.variables),)
        spec = GameSpec(
            *(integration.name, env, config.reward),
            *(probed.screen_shape, frame_shape or picture_shape, probed.frames_per_second),
            integration,
            parse_actions(env.actions or {}, integration.rom.console, "the config or model"),
        )
        chosen = {key: _lasting(getattr(config, key)) for key in ("rom", "scenario", "data")}
        game = folder.name if folder.is_bundled else str(folder.path)
        states = [_lasting(state) for state in config.states]
        return config.model_copy(
            update={**chosen, "game": game, "states": states, "env": env}
        ), spec


def open_game(folder: GameFolder, choice: GameChoice, needs_reward: bool = True) -> OpenGame:
    """With the quick load checks."""
    with reporting() as findings:
        integration = read_integration(folder, choice, findings, needs_reward)
        probed = probe(integration, findings) if integration else None
    assert integration and probed, "each is missing only after an error"
    return OpenGame(integration, probed)
