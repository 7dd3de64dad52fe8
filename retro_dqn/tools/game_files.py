"""A game's ROM and states alone, for the tools that work before its folder is complete."""

import logging
from dataclasses import dataclass
from pathlib import Path

from retro_dqn.config.schema import GameChoice
from retro_dqn.emulation.state_maker import played
from retro_dqn.integration import files, store
from retro_dqn.integration.folders import GameFolder, find_game
from retro_dqn.integration.loader import (
    Integration,
    load_rom,
    load_states,
    read_integration,
    read_settings,
    read_variables,
)
from retro_dqn.integration.problems import Problems, reporting
from retro_dqn.integration.rom import Rom, read_rom
from retro_dqn.integration.schema import Variable
from retro_dqn.integration.state import State
from retro_dqn.setup.games.console import probe_game
from retro_dqn.setup.request import Request

log = logging.getLogger("retro_dqn")


@dataclass(frozen=True)
class GameFiles:
    request: Request
    folder: GameFolder
    rom: Rom

    @staticmethod
    def open(request: Request) -> "GameFiles":
        """The game may also be a bare ROM file, whose own folder then holds the states."""
        path = Path(request.game or "").expanduser()
        if path.is_file():
            return GameFiles(request, GameFolder(path.absolute().parent), read_rom(path))
        folder = find_game(request.game or "", request.integrations)
        with reporting() as findings:
            rom = load_rom(folder, request.rom, read_settings(folder).sources, findings)
        return GameFiles(request, folder, rom)

    @property
    def is_a_bare_rom(self) -> bool:
        """Its folder is then any folder, such as the user's home."""
        return Path(self.request.game or "").expanduser().is_file() and not self.folder.file(
            "data.json"
        )

    @property
    def name(self) -> str:
        return self.rom.path.stem if self.is_a_bare_rom else self.folder.path.name

    @property
    def arguments(self) -> list[object]:
        """Those that name it to a command."""
        return [self.rom.path] if self.is_a_bare_rom else self.folder.as_arguments(self.request.rom)

    def states(self) -> tuple[State, ...]:
        """Those asked for, else the default."""
        with reporting() as findings:
            settings = read_settings(self.folder)
            paths = files.choose_states(self.folder, self.request.states, settings, findings)
            states = load_states(paths, self.rom, settings, findings, self.arguments)
        return played(self.rom, states)

    def has_states(self) -> bool:
        return bool(
            self.request.states
            or self.folder.states()
            or store.states_of(self.folder.name)
            or read_settings(self.folder).starts
        )

    def integration(self) -> Integration | None:
        """The whole game if it is sound so far, and None with a warning if it is not."""
        request, findings = self.request, Problems()
        if not self.folder.json_files() and not request.data:
            return None
        choice = GameChoice(
            rom=str(self.rom.path),
            states=list(request.states),
            scenario=request.scenario,
            data=request.data,
        )
        integration = read_integration(self.folder, choice, findings)
        if integration and not findings.errors:
            integration = probe_game(integration, findings)[0]
        for error in findings.errors:
            log.warning("no variables or reward are shown, as %s", error)
        return None if findings.errors else integration

    def variables(self, states: tuple[State, ...]) -> dict[str, Variable]:
        with reporting() as findings:
            paths = [state.path for state in states]
            path = files.choose_json(self.folder, "data", self.request.data, paths)
            variables = read_variables(path, findings)[0]
        return variables
