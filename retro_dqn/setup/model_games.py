"""Pack a game into a model, and choose the folder that a model plays: the user's, or its own."""

import hashlib
import json
import logging
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from retro_dqn.config.layers import file_layer, game_choice
from retro_dqn.config.schema import GameChoice
from retro_dqn.errors import FileError, UserError, command
from retro_dqn.integration import store
from retro_dqn.integration.finder import GameFolder, find_game, plain_name
from retro_dqn.integration.findings import Findings
from retro_dqn.integration.loader import Integration, read_integration
from retro_dqn.integration.rom import read_rom
from retro_dqn.integration.schema import SETTINGS_FILE, SETTINGS_VERSION
from retro_dqn.integration.state import ScriptedStart, pack_state
from retro_dqn.runs.folder import RunFolder
from retro_dqn.runs.packed_game import PackedGame, file_name
from retro_dqn.setup.provenance import changed_files, set_values
from retro_dqn.setup.request import Request
from retro_dqn.system.atomic import replacing, writing

if TYPE_CHECKING:
    from retro_dqn.runs.weights import Weights

log = logging.getLogger("retro_dqn")

_MOST_ROMS_BESIDE = 20


def pack_game(game: Integration) -> PackedGame:
    files: dict[str, bytes] = {}

    def add(path: Path, suffix: str, content: bytes) -> str:
        name = file_name(path.stem)
        is_taken = (name + suffix).lower() in map(str.lower, files)
        name += f"-{len(files)}" * is_taken + suffix
        files[name] = content
        return name

    states = [add(state.path, ".state", pack_state(state.data)) for state in game.states]
    scripts = [add(path, ".lua", source) for path, source in game.scripts.items()]
    settings = set_values(game.settings, exclude={"starts", "sources"})
    return PackedGame(
        name=file_name(game.name),
        console=game.rom.console.name,
        rom_sha1=game.rom.sha1,
        data={"info": {name: set_values(item) for name, item in game.variables.items()}},
        scenario=set_values(game.scenario) | ({"scripts": scripts} if scripts else {}),
        settings={"version": SETTINGS_VERSION} | settings,
        files=files,
        states=states,
    )


def _chosen_by_its_run(path: Path, game: PackedGame, request: Request) -> GameChoice | None:
    """A run's config.yaml has the paths of the machine that it trained on."""
    run = RunFolder(path.absolute().parent.parent)
    if path.absolute().parent != run.best_weights.parent or not run.config.is_file():
        return None
    with suppress(UserError):
        choice = game_choice([file_layer(run.config)])
        paths = [choice.game, choice.rom, choice.scenario, choice.data, *choice.states]
        is_here = all(Path(p).exists() for p in paths if p and Path(p).is_absolute())
        if is_here and file_name(request.find_stored_game(choice.game).name) == game.name:
            return choice
    return None


def _own_folder(weights: "Weights", game: PackedGame, request: Request) -> Integration | None:
    """The user's folder of that name, if it loads."""
    with suppress(UserError):
        choice = weights.config.model_copy(update={"rom": request.rom})
        return read_integration(find_game(game.name, request.integrations), choice, Findings())
    return None


def _find_rom(path: Path, game: PackedGame, own: Integration | None) -> str:
    if own and own.rom.sha1 == game.rom_sha1:
        return str(own.rom.path)
    if stored := store.rom_by_hash([game.rom_sha1]):
        return str(stored)
    for folder in dict.fromkeys([path.absolute().parent, Path.cwd()]):
        with suppress(FileError):
            candidates = GameFolder(folder).roms()[:_MOST_ROMS_BESIDE]
            for candidate in candidates:
                with suppress(FileError):
                    if read_rom(candidate).sha1 == game.rom_sha1:
                        return str(candidate)
    raise FileError(
        path,
        f"needs the {game.console} ROM of {game.name}, with SHA-1 {game.rom_sha1}. Give --rom "
        f"FILE, or run: {command('import', 'FILE')}",
    )


def _unpacked(game: PackedGame) -> Path:
    """In the user's store, where a run that starts from the model finds it again."""
    documents = {"data.json": game.data, "scenario.json": game.scenario}
    documents |= {SETTINGS_FILE: game.settings, "metadata.json": {"default_state": game.states[0]}}
    files = {name: data for name, data in game.files.items() if name.endswith((".state", ".lua"))}
    files |= {name: json.dumps(document, indent=2).encode() for name, document in documents.items()}
    files["rom.sha"] = f"{game.rom_sha1}\n".encode()
    digest = hashlib.sha1(b"".join(name.encode() + data for name, data in sorted(files.items())))
    folder = store.model_folder(digest.hexdigest()[:12], game.name)
    with writing(folder):
        folder.mkdir(parents=True, exist_ok=True)
    for name, content in files.items():
        if not (folder / name).is_file() or (folder / name).read_bytes() != content:
            with replacing(folder / name) as file:
                file.write(content)
    return folder


def _choose(weights: "Weights", path: Path, game: PackedGame, request: Request) -> GameChoice:
    config = weights.config
    if choice := _chosen_by_its_run(path, game, request):
        return choice
    if request.game:  # the model's choice of states holds for a folder of the same name
        folder = find_game(request.game, request.integrations)
        is_same = file_name(plain_name(folder.name)) == game.name
        return config.model_copy(update={"game": str(folder.path)}) if is_same else config
    if own := _own_folder(weights, game, request):
        is_scripted = any(isinstance(state, ScriptedStart) for state in own.states)
        keys = weights.game_hashes.keys() - {"states" * is_scripted, "rom" * bool(request.rom)}
        if not (changed := changed_files(own, weights.game_hashes, keys)):
            return config.model_copy(update={"game": str(own.folder.path)})
        log.warning(
            "%s plays its own copy of the game. Yours differs in %s. To use that, give --game %s.",
            *(path.name, " and ".join(changed), own.name),
        )
    if game.scenario.get("scripts") and not request.trusts_lua:
        raise FileError(
            path,
            "carries a Lua script, which is code, and nothing of it was run. If you trust its "
            "author, give --trust-lua; or give your own folder as --game.",
        )
    rom = request.rom or _find_rom(path, game, own)
    folder_path = _unpacked(game)
    log.info("Game: the model's own copy of %s, in %s", game.name, folder_path)
    return GameChoice(game=str(folder_path), rom=rom, states=game.states)


def with_game_found(weights: "Weights", path: Path, request: Request) -> "Weights":
    """With a config that names this machine's files. A file of version 1 names its author's."""
    if not weights.game or request.env_id:
        return weights
    choice = _choose(weights, path, weights.game, request)
    files = {key: getattr(choice, key) for key in GameChoice.model_fields}
    return replace(weights, config=weights.config.model_copy(update=files))
