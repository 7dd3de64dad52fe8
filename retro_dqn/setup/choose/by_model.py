"""Choose the folder that a model plays: the user's, or its own."""

import logging
import shlex
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from retro_dqn.config.layers import file_layer, game_choice
from retro_dqn.config.schema import Config, GameChoice
from retro_dqn.errors import FileError, UserError, command
from retro_dqn.integration import store
from retro_dqn.integration.folders import GameFolder, find_game, find_stored_game
from retro_dqn.integration.loader import Integration
from retro_dqn.integration.packing import unpack_game
from retro_dqn.integration.rom import read_rom
from retro_dqn.runs import migrations
from retro_dqn.runs.folder import RunFolder
from retro_dqn.runs.journal import hashes_of
from retro_dqn.runs.packed_game import PackedGame, file_name, without_paths
from retro_dqn.setup.choose.stored_rules import compare_with_hashes
from retro_dqn.setup.choose.trust import are_users_own, untrusted_lua
from retro_dqn.setup.request import Request

if TYPE_CHECKING:
    from retro_dqn.runs.weights import Weights

log = logging.getLogger("retro_dqn")

_MOST_ROMS_BESIDE = 20


def _its_run(path: Path) -> RunFolder | None:
    run = RunFolder((folder := path.absolute().parent).parent)
    return run if folder == run.best_weights.parent and run.config.is_file() else None


def _chosen_by_its_run(path: Path, game: PackedGame, request: Request) -> GameChoice | None:
    """A run's config.yaml has the paths of the machine that it trained on."""
    if not (run := _its_run(path)):
        return None
    with suppress(UserError):
        choice = game_choice([file_layer(run.config)])
        paths = [choice.game, choice.rom, choice.scenario, choice.data, *choice.states]
        is_here = all(Path(p).exists() for p in paths if p and Path(p).is_absolute())
        folder = find_stored_game(choice.game, request.integrations)
        if is_here and file_name(folder.name) == game.name:
            return choice
    return None


def _within(folder: GameFolder, config: Config) -> GameChoice:
    """A model's choice of files, which reaches nothing outside this folder."""

    def own(name: str | None) -> str | None:
        return name and str(folder.file(name) or folder.file(f"{name}.json") or folder.path / name)

    config = without_paths(config)
    scenario, data = own(config.scenario), own(config.data)
    return GameChoice(game=folder.as_game, scenario=scenario, data=data, states=config.states)


def _is_trusted(choice: GameChoice, game: Integration, path: Path, request: Request) -> bool:
    """A run that was trained here has the whole paths of its user's files, outside itself."""
    named = [Path(name) for name in (choice.game, choice.scenario) if name]
    whole = [p for p in named if p.is_absolute() and not {"proc", "dev"} & {*p.parts[1:2]}]
    folders, run = [(p if p.is_dir() else p.parent).resolve() for p in whole], _its_run(path)

    def is_named(script: Path) -> bool:
        is_outside = run and not script.is_relative_to(run.path.resolve())
        return bool(is_outside) and any(map(script.is_relative_to, folders))

    others = [script for script in game.scripts if not is_named(script)]
    return bool(request.scenario) or are_users_own(others, path, request)


def compared_keys(request: Request) -> set[str]:
    """The parts of a game that the user has not replaced."""
    given = {"rom": request.rom, "states": request.states, "data": request.data, "settings": None}
    given |= {"scenario": request.scenario, "scripts": request.scenario}
    return {key for key, chosen in given.items() if not chosen}


def _find_rom(path: Path, game: PackedGame, own: Integration | None) -> str:
    if own and own.rom.sha1 == game.rom_sha1:
        return str(own.rom.path)
    if stored := store.rom_by_hash([game.rom_sha1]):
        return str(stored)
    for folder in dict.fromkeys([path.absolute().parent, Path.cwd()]):
        with suppress(FileError):
            for candidate in GameFolder(folder).roms()[:_MOST_ROMS_BESIDE]:
                with suppress(FileError):
                    if read_rom(candidate).sha1 == game.rom_sha1:
                        return str(candidate)
    raise FileError(
        path,
        f"needs the {game.console} ROM of {game.name}, with SHA-1 {game.rom_sha1}. Give --rom "
        f"FILE, or run: {command('import', 'FILE')}",
    )


def _choose(weights: "Weights", game: PackedGame, request: Request, as_trained: bool) -> GameChoice:
    path, keys = weights.path, compared_keys(request)
    of_its_run = choice = _chosen_by_its_run(path, game, request)
    if request.game:  # the model's choice of files holds for a folder of the same name
        folder = find_game(request.game, request.integrations)
        is_same = file_name(folder.name) == game.name
        same = _within(folder, weights.config) if is_same else None
        return choice or same or GameChoice(game=game.name)
    with suppress(UserError):
        choice = choice or _within(find_game(game.name, request.integrations), weights.config)
    own, has_lua = None, bool(game.scenario.get("scripts")) and not request.scenario
    is_trusted = request.trusts_lua or not has_lua
    if choice:
        earlier, own, changed = compare_with_hashes(choice, request, weights.game_hashes, keys)
        # Only what the run's own config.yaml chose counts as its user's.
        is_users = bool(own and _is_trusted(of_its_run or GameChoice(), own, path, request))
        if is_users and (not changed or (of_its_run and not as_trained)):
            return earlier if as_trained else choice
        if own and changed:
            named = shlex.quote(choice.game if of_its_run else own.name)
            log.warning(
                "%s plays its own copy of the game. Yours differs in %s. "
                "To use that, give --game %s.",
                *(path.name, " and ".join(changed), named),
            )
        carried = [content for name, content in game.files.items() if name.endswith(".lua")]
        is_trusted |= bool(own and is_users and {*carried} <= {*own.scripts.values()})
    if not is_trusted:
        raise untrusted_lua(path, "carries")
    rom, copy = request.rom or _find_rom(path, game, own), unpack_game(game)
    log.info("Game: the model's own copy of %s, in %s", game.name, copy)
    return GameChoice(game=str(copy), rom=rom, states=game.states)


def _without_a_copy(weights: "Weights", request: Request, as_trained: bool) -> GameChoice:
    """A model with no copy names its author's files, which its run may have hashed."""
    path, run, choice = weights.path, _its_run(weights.path), weights.config
    hashes = weights.game_hashes or (hashes_of(run) or [{}])[-1] if run else weights.game_hashes
    hashes = migrations.game_hashes(hashes)
    keys = compared_keys(request) & hashes.keys()
    found, own, changed = compare_with_hashes(choice, request, hashes, keys)
    if own and not _is_trusted(choice, own, path, request):
        raise untrusted_lua(path, "leads to")
    if own and changed and as_trained:
        raise FileError(
            path,
            f"was not trained with {' and '.join(changed)}, and carries no copy of its own. Put "
            f"that back, or to play these rules, give --game {shlex.quote(own.folder.as_game)}.",
        )
    return found if as_trained else choice


def with_game_found(weights: "Weights", request: Request, as_trained: bool = True) -> "Weights":
    """With a config that names this machine's files.

    Unless `as_trained`, a run's own folder is taken as it now is, to train on with fixed rules.
    """
    if request.env_id or (weights.config.env_id and not weights.game):
        return weights
    if weights.game:
        choice = _choose(weights, weights.game, request, as_trained)
    elif request.game:
        return weights
    else:
        choice = _without_a_copy(weights, request, as_trained)
    files = {key: getattr(choice, key) for key in GameChoice.model_fields}
    return replace(weights, config=weights.config.but(**files))
