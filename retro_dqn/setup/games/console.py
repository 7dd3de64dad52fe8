"""From a game's folder to a checked game that envs can run."""

import re
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from retro_dqn.config.layers import Layer
from retro_dqn.config.schema import Config, EnvConfig, GameChoice
from retro_dqn.emulation.probe import PROBE_SECONDS, Probe, Prober, probe
from retro_dqn.emulation.state_maker import played
from retro_dqn.envs.spec import GameSpec
from retro_dqn.envs.views.pixels import PixelView
from retro_dqn.errors import FileError, UserError, suggestion
from retro_dqn.integration.folders import GameFolder
from retro_dqn.integration.inputs import parse_actions
from retro_dqn.integration.lint import start_warnings, won_at_start
from retro_dqn.integration.loader import Integration, read_integration
from retro_dqn.integration.problems import Problems, reporting
from retro_dqn.setup.games.folder_gaps import with_gaps_filled
from retro_dqn.setup.games.observations import choose_ram_addresses
from retro_dqn.setup.games.player_view import settle_player
from retro_dqn.setup.settings.challenges import require_life, require_win
from retro_dqn.workers.process import WorkerProcess


def _lasting(name: str | None, chosen: Path) -> str | None:
    """A file's absolute path, so that it is found from any folder; or a name as it is."""
    path = Path(name or "").expanduser().resolve()
    return str(path) if path.is_file() and path == chosen.resolve() else name


def _observation(spec: GameSpec) -> EnvConfig:
    """The settings, with what is observed written out."""
    env = spec.env
    if env.observation == "pixels":
        return env
    if env.observation == "ram":
        addresses = env.ram_addresses or choose_ram_addresses(spec)
        return env.but(ram_addresses=addresses)
    names, data_path = env.variables or spec.variable_names, spec.integration.data_path
    if not names:
        raise FileError(data_path, "has no variables to observe. Add some.")
    for name in set(names) - set(spec.variable_names):
        fix = suggestion(name, spec.variable_names)
        raise FileError(data_path, f"has no '{name}', which env.variables names. {fix}")
    return env if env.observation == "variables" else env.but(variables=names)


@dataclass(frozen=True)
class OpenGame:
    integration: Integration
    probed: Probe
    files: GameChoice
    case = None

    @property
    def name(self) -> str:
        return self.integration.name

    def settings(self) -> Layer:
        source = f"{next(iter(self.integration.folder.settings_files()), '')}, under 'config'"
        overrides = self.integration.settings.config
        if chosen := set(overrides) & {*GameChoice.model_fields, "device", "hooks", "demos"}:
            raise FileError(source, f"{min(chosen)}: is the user's to choose. Remove it.")
        return Layer(source, overrides)

    def plain_spec(self, config: Config) -> GameSpec:
        """The game with its screen as it is. This checks the config, and plays nothing."""
        integration, probed, folder = self.integration, self.probed, self.integration.folder
        require_win(config.challenge, integration)
        for path in (folder.path, *(state.path for state in integration.states)):
            if re.search("[\ud800-\udfff]", str(path)):  # which no stored file can hold
                raise FileError(path, "has a name that is not UTF-8. Rename it.")
        crop = integration.scenario.crop
        env = config.env.but(
            actions=config.env.actions or integration.settings.actions,
            action_bounds=None,
            crop=config.env.crop or (crop if any(crop) else None),
        )
        try:
            pixels = PixelView(env, probed.screen_shape)
        except ValueError as error:
            source = "env" if config.env.crop else integration.scenario_path
            raise FileError(source, str(error)) from None
        return GameSpec(
            *(integration.name, env, config.reward),
            *(probed.screen_shape, pixels, probed.frames_per_second),
            integration,
            parse_actions(env.actions or {}, integration.rom.console, "the config or model"),
            challenge=config.challenge,
            sound_rate=probed.sound_rate,
            aspect_ratio=probed.aspect_ratio,
            script_cost=probed.script_cost,
        )

    def settle(self, config: Config, trains: bool) -> tuple[Config, GameSpec]:
        """With what the game decides written out, so that a model knows it.

        That takes experiments, so the game must have passed its load checks.
        """
        integration = self.integration
        self.plain_spec(config)  # its mistakes come before any wait
        config = with_gaps_filled(integration, config)
        spec = self.plain_spec(config)
        require_life(config.challenge, spec)
        spec = replace(spec, env=_observation(spec))
        env = settle_player(spec, self.settings(), "wrappers" in config.hooks, trains)
        spec = spec.with_env(env)
        return config.but(
            env=env,
            game=integration.folder.as_game,
            rom=_lasting(config.rom, integration.rom.path),
            scenario=_lasting(config.scenario, integration.scenario_path),
            data=_lasting(config.data, integration.data_path),
            states=[*map(_lasting, config.states, (state.path for state in integration.states))],
        ), spec


def _without_unused_outside_ram(game: Integration, problems: Problems) -> Integration:
    """stable-retro leaves such a variable out too."""
    settings, unreadable = game.settings, {}
    with suppress(UserError), WorkerProcess(Prober, game) as worker:  # the probe reports it
        unreadable = worker.call("unreadable_variables", seconds=PROBE_SECONDS)
    used = {*game.scenario.variable_names, settings.life}
    used |= settings.win.variable_names if settings.win else set()
    variables = dict(game.variables)
    for name, why in unreadable.items():
        if name not in used and not any(name.encode() in lua for lua in game.scripts.values()):
            problems.warning(game.data_path, f"info.{name}: {why} Unused, so it is left out.")
            del variables[name]
    return replace(game, variables=variables)


def probe_game(game: Integration, problems: Problems) -> tuple[Integration, Probe | None]:
    """The game as it can run, and its first start state if one loaded."""
    game = replace(game, states=played(game.rom, game.states))
    probed = probe(game, found := Problems())
    if not problems.errors and any(error.file == str(game.data_path) for error in found.errors):
        game = _without_unused_outside_ram(game, problems)
        probed = probe(game, found := Problems())
    problems.add(*found.found)
    if probed:
        problems.warning(game.scenario_path, *start_warnings(game.scenario, probed.variables))
        if win := game.settings.win:
            problems.warning(game.folder.settings_files()[0], *won_at_start(win, probed.variables))
    return game, probed


def open_console_game(folder: GameFolder, files: GameChoice, needs_reward: bool) -> OpenGame:
    """With the quick load checks."""
    with reporting() as problems:
        integration = read_integration(folder, files, problems, needs_reward)
        integration, probed = probe_game(integration, problems) if integration else (None, None)
    assert integration and probed, "each is missing only after an error"
    return OpenGame(integration, probed, files)
