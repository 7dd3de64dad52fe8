"""A new integration from a ROM, and for a boss fight its reward too."""

import logging
from dataclasses import dataclass
from pathlib import Path

from retro_dqn.envs.process import WorkerProcess
from retro_dqn.errors import UserError
from retro_dqn.integration.finder import GameFolder
from retro_dqn.integration.rom import Rom, read_rom
from retro_dqn.integration.state import State
from retro_dqn.setup.request import Request
from retro_dqn.workbench import scaffold
from retro_dqn.workbench.game_files import GameFiles
from retro_dqn.workbench.inputs import parse_inputs
from retro_dqn.workbench.ram_search.boss import BossFinder, Verdict
from retro_dqn.workbench.states import POWER_ON, POWER_ON_INPUTS, make_state

log = logging.getLogger("retro_dqn")

_SEARCH_LIMIT_SECONDS = 300


@dataclass(frozen=True)
class Hints:
    boss_health: int | None = None
    player_health: int | None = None


@dataclass(frozen=True)
class NewGame:
    """With a search that was unsure, nothing is written."""

    files: list[str]
    state: str
    boss: Verdict | None = None
    player: Verdict | None = None


def _game_files(folder: Path, rom: str | None, state: str | None) -> GameFiles:
    request = Request(str(folder.absolute()), rom, [state] if state else [])
    if rom:
        return GameFiles(request, GameFolder(folder), read_rom(Path(rom).expanduser()))
    if not folder.is_dir():
        raise UserError(f"Give --rom FILE: there is no folder {folder} with a ROM in it yet.")
    return GameFiles.open(request)


def _start_state(game_files: GameFiles) -> State:
    rom: Rom = game_files.rom
    if game_files.has_states():
        first, *others = game_files.states()
        if others:
            raise UserError(f"{game_files.folder.path} holds several states. Choose with --state.")
        make_state(rom, first, parse_inputs("", rom.console))  # proves that it loads
        return first
    made = make_state(rom, None, parse_inputs(POWER_ON_INPUTS, rom.console))
    return State(Path(f"{POWER_ON}.state"), made.data)


def create_game(folder: Path, rom: str | None, state: str | None, boss: Hints | None) -> NewGame:
    game_files = _game_files(folder, rom, state)
    start = _start_state(game_files)
    if boss and start.path.stem == POWER_ON:
        raise UserError(
            "--boss needs a state at the start of the fight. Give --state FILE; "
            "'retro-dqn state' or 'retro-dqn record' makes one."
        )
    files = scaffold.game_files(folder, game_files.rom, start)
    if not boss:
        files |= scaffold.blank_rules(game_files.rom)
        scaffold.write_files(folder, game_files.rom, files)
        return NewGame(sorted(files), start.path.stem)

    scaffold.refuse_overwriting(folder, game_files.rom, files | dict.fromkeys(scaffold.RULE_FILES))
    log.info("Playing the fight in several ways, to find both health values. Allow a minute.")
    with WorkerProcess(BossFinder, game_files.rom, start) as finder:
        hints = (boss.boss_health, boss.player_health)
        of_boss, of_player = finder.call("find", *hints, seconds=_SEARCH_LIMIT_SECONDS)
    if not (of_boss.found and of_player.found):
        return NewGame([], start.path.stem, of_boss, of_player)
    files |= scaffold.boss_rules(game_files.rom, of_boss.found, of_player.found)
    scaffold.write_files(folder, game_files.rom, files)
    return NewGame(sorted(files), start.path.stem, of_boss, of_player)
