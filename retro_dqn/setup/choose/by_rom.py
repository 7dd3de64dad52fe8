"""A ROM file given as the game: the folder that its hash names."""

import logging
import re
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from retro_dqn.config.schema import GameChoice
from retro_dqn.errors import FileError
from retro_dqn.integration.files import choose_rom, expected_hashes
from retro_dqn.integration.folders import GameFolder, all_games
from retro_dqn.integration.loader import read_integration
from retro_dqn.integration.problems import Problems
from retro_dqn.integration.rom import Rom, read_rom
from retro_dqn.integration.written import Written
from retro_dqn.setup.request import Request

log = logging.getLogger("retro_dqn")

_OF_A_FOLDER = (".json", ".yaml", ".yml", ".state", ".sha", ".lua")


def _games(request: Request) -> list[GameFolder]:
    root = request.integrations
    return all_games(root if root and root.expanduser().is_dir() else None)


def folder_to_make(rom: Rom, request: Request) -> Path:
    """Named as stable-retro names games. Another ROM or game of that name keeps it."""
    root = (request.integrations or Path("integrations")).expanduser()
    title = "".join(word[0].upper() + word[1:] for word in re.findall(r"[^\W_]+", rom.path.stem))
    name = f"{title[:60] or 'Game'}-{rom.console.name}"
    is_ours = rom.sha1 in expected_hashes(GameFolder(root / name))
    is_taken = name.lower() in (game.name.lower() for game in _games(request))
    return root / (name.replace("-", f"{rom.sha1[:6]}-") if is_taken and not is_ours else name)


def _has_rom(folder: GameFolder, rom: Rom) -> bool:
    with suppress(FileError):
        return read_rom(choose_rom(folder, None)).sha1 == rom.sha1
    return False


def is_for(folder: GameFolder, rom: Rom) -> bool:
    """By the folder's rom.sha, or else by the ROM that it holds."""
    with suppress(FileError):
        hashes = expected_hashes(folder)
        return rom.sha1 in hashes if hashes else bool(folder.roms()) and _has_rom(folder, rom)
    return False


def _has_failed(folder: GameFolder) -> bool:
    record = Written.read(folder.path)
    verdict = record.verdict_on(folder.path / "data.json", folder.path / "scenario.json")
    return bool(verdict.failures or (verdict.doubts and not record.is_usable))


def _can_train(folder: GameFolder, rom: Rom, request: Request) -> bool:
    files = {"states": [*request.states], "scenario": request.scenario, "data": request.data}
    choice = GameChoice(rom=str(rom.path)).but(**files)
    game = read_integration(folder, choice, problems := Problems())
    if not game or problems.errors or game.proof.failures:
        return False
    return bool(game.scenario.variable_names or game.scenario.uses_lua)  # a blank one has neither


def _folder_for(rom: Rom, request: Request) -> GameFolder | None:
    """The ROM's own comes first, then the one made for it, the user's others and installed ones."""
    beside = GameFolder(rom.path.absolute().parent)
    if beside.file("data.json") and is_for(beside, rom) and _can_train(beside, rom, request):
        return beside
    made = GameFolder(folder_to_make(rom, request).absolute())
    is_made = bool(made.file("scenario.json"))
    if is_made and not _has_failed(made):
        return made
    known = [f for f in _games(request) if is_for(f, rom) and _can_train(f, rom, request)]
    known = [folder for folder in known if not folder.is_bundled] or known
    if len(known) > 1:
        names = ", ".join(folder.name for folder in known)
        raise FileError(rom.path, f"has several folders: {names}. Give one as --game, with --rom.")
    return known[0] if known else made if is_made else None


def with_known_folder(request: Request) -> Request:
    """As it is, unless its game is a ROM that has a folder."""
    if not (path := request.rom_file) or path.suffix.lower() in _OF_A_FOLDER:
        return request  # a folder's own file is then told that a game is a folder
    if not (folder := _folder_for(rom := read_rom(path), request)):
        return request
    log.info("Using %s, the folder for this ROM.", folder.path)
    own_rom = None if _has_rom(folder, rom) else str(rom.path)
    return replace(request, game=folder.as_game, rom=request.rom or own_rom)
