"""Which games there are, and what each still needs."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from retro_dqn.errors import FileError
from retro_dqn.integration import files
from retro_dqn.integration.folders import GameFolder, all_games
from retro_dqn.integration.loader import read_settings
from retro_dqn.integration.problems import Problems
from retro_dqn.system import locations


@dataclass(frozen=True)
class Listing:
    name: str
    folder: Path
    missing: list[str]
    from_stable_retro: bool


def _missing_files(folder: GameFolder) -> list[str]:
    missing = []
    states: list[Path] = []
    try:
        files.choose_rom(folder, None)
    except FileError:
        missing.append("ROM")
    try:
        states = files.choose_states(folder, [], read_settings(folder), Problems())
    except FileError:
        name = None
        with suppress(FileError):
            name = files.default_state_name(folder, Problems())
        missing.append(f"{files.state_name(name)}.state" if name else "start state")
    for kind in ("data", "scenario"):
        try:
            files.choose_json(folder, kind, None, states)
        except FileError:
            missing.append(f"{kind}.json")
    return missing


def list_games(integrations: Path | None) -> list[Listing]:
    theirs = locations.stable_retro_folder().resolve()
    return [
        Listing(game.name, game.path, _missing_files(game), game.path.is_relative_to(theirs))
        for game in sorted(all_games(integrations), key=lambda game: game.name.lower())
    ]
