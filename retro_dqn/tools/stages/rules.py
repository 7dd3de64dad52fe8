"""Give a folder the rules that its stages show, so that `train` can use them."""

import logging
from contextlib import suppress
from functools import partial
from pathlib import Path

import yaml

from retro_dqn.config.documents import MAX_YAML_BYTES, parse_yaml, read_json, read_text
from retro_dqn.errors import UserError
from retro_dqn.experiments.numbers import Place
from retro_dqn.finder.evidence.levels import next_level
from retro_dqn.finder.found import Found
from retro_dqn.finder.suspects import Hints
from retro_dqn.integration.loader import Integration
from retro_dqn.integration.schema import SETTINGS_FILE, SETTINGS_VERSION
from retro_dqn.integration.stages import StageFiles
from retro_dqn.integration.state import read_state
from retro_dqn.integration.written import json_bytes
from retro_dqn.system.atomic import replace_together
from retro_dqn.tools.game_files import GameFiles
from retro_dqn.tools.new import found_report
from retro_dqn.tools.new.create import NewGame, create_game
from retro_dqn.tools.new.movies import Movies

log = logging.getLogger("retro_dqn")


def _with_win(path: Path, win: object) -> bytes:
    """Appended, so that the user's comments stay."""
    text = read_text(path, MAX_YAML_BYTES) if path.exists() else f"version: {SETTINGS_VERSION}\n"
    added = f"{text.rstrip()}\n{yaml.safe_dump({'win': win}, default_flow_style=None)}"
    parse_yaml(added, path)
    return added.encode()


def _add_win(game: Integration, level: Place) -> None:
    """An episode then ends, and is won, as the level's number rises."""
    name = "level"
    while name in game.variables and game.variables[name].address != level.address:
        name += "_number"
    (test,) = next_level(level.entry).terms.values()
    data, scenario = read_json(game.data_path), read_json(game.scenario_path)
    data["info"].setdefault(name, level.entry)
    earlier = {"nodes": {"lost": scenario["done"]}} if scenario.get("done") else {}
    scenario["done"] = {"variables": {name: test}} | earlier
    settings = next(iter(game.folder.settings_files()), game.folder.path / SETTINGS_FILE)
    replace_together(
        {
            game.data_path: json_bytes(data),
            game.scenario_path: json_bytes(scenario),
            settings: _with_win(settings, {"variables": {name: test}}),
        }
    )
    log.info("The level's number is at %s. %s now has its rise as the win.", level, settings)


class _InDoubt(Exception):
    """The rules that were found are not written."""


def _if_proven(found: Found) -> None:
    if found.findings:
        raise _InDoubt


def _find_rules(game_files: GameFiles, files: StageFiles, level: Place | None) -> NewGame:
    """The first stage's routes are recordings of a win.

    What they leave in doubt may be a byte that moved by chance, so a proven score comes first.
    """
    first = read_state(files.state(0))
    own = [state for state in game_files.states() if state.data == first.data]
    hints = Hints(variables={"level": level.entry} if level else {})
    folder, rom = game_files.folder.own_path, str(game_files.rom.path)
    create = partial(create_game, folder, rom, [str([*own, first][0].path)], hints)
    if not files.passed():
        return create()
    routes = Movies(files.movies(0))
    for movies in (routes, None):
        with suppress(_InDoubt):
            return create(movies=movies, approve=_if_proven)
    return create(movies=routes)


def write_rules(game_files: GameFiles, files: StageFiles, level: Place | None) -> None:
    """Rules that can be trained on are kept, and only gain a win where they have none."""
    game = game_files.integration() if game_files.folder.has_data() else None
    is_sound = bool(game and game.scenario.variable_names and not game.proof.failures)
    try:
        if game and (is_sound or game.scenario.uses_lua):
            if game.settings.win or not level or game.scenario.done.script:
                return
            if not game.folder.is_installed:
                return _add_win(game, level)
        if files.passed() or not game_files.folder.has_data():
            made = _find_rules(game_files, files, level)
            assert made.found
            summary = found_report.verdict(made, made.found), *found_report.rules(made, made.found)
            log.info("%s\n", "\n".join(summary))
    except UserError as error:
        log.warning("The folder's rules were left as they are: %s", error)
