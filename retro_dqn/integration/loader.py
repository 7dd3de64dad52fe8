"""From a folder to an Integration, with every check that needs no emulator."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from retro_dqn.config.documents import (
    read_json,
    read_yaml_mapping,
    size_text,
    validate,
)
from retro_dqn.config.schema import GameChoice
from retro_dqn.errors import FileError, UserError
from retro_dqn.integration import files, lint
from retro_dqn.integration.folders import GameFolder
from retro_dqn.integration.inputs import parse_actions, parse_inputs
from retro_dqn.integration.problems import Problems, reporting
from retro_dqn.integration.rom import Rom, read_rom
from retro_dqn.integration.schema import (
    SETTINGS_FILE,
    DataFile,
    Scenario,
    Settings,
    Sources,
    Variable,
)
from retro_dqn.integration.state import ScriptedStart, State, check_state_fits, read_state
from retro_dqn.integration.whole_numbers import WholeNumbers
from retro_dqn.integration.written import NO_VERDICT, Verdict, Written

MAX_ALL_STATES_BYTES = 256 << 20


@dataclass(frozen=True)
class Integration:
    folder: GameFolder
    rom: Rom
    states: tuple[State, ...]
    variables: dict[str, Variable]
    scenario: Scenario
    scripts: dict[Path, bytes]  # as they were read, so that a later edit changes no run
    settings: Settings
    data_path: Path
    scenario_path: Path
    proof: Verdict = NO_VERDICT

    @property
    def name(self) -> str:
        return self.folder.name

    @cached_property
    def whole_numbers(self) -> WholeNumbers:
        return WholeNumbers(self.scenario.player_reward, self.variables)


def read_settings(folder: GameFolder, variables: set[str] | None = None) -> Settings:
    merged: dict[str, Any] = {}
    for path in reversed(folder.settings_files()):
        document = read_yaml_mapping(path)
        validate(Settings, document, path, variables=variables)
        merged |= document
    return Settings.model_validate(merged)


def load_rom(folder: GameFolder, given: str | None, sources: Sources, problems: Problems) -> Rom:
    rom = read_rom(files.choose_rom(folder, given, sources.rom), files.known_roms(folder))
    hashes = files.expected_hashes(folder)
    if hashes and rom.sha1 not in hashes:
        problems.warning(
            folder.file("rom.sha") or folder.path,
            f"expects the ROM {hashes[0]}, and {rom.path.name} is {rom.sha1}. Addresses and "
            "states may not fit it: use the expected ROM, or update rom.sha.",
        )
    return rom


def _scripted_start(path: Path, script: str, rom: Rom) -> ScriptedStart:
    try:
        return ScriptedStart(path, b"", parse_inputs(script, rom.console, f"starts.{path.stem}"))
    except UserError as error:
        raise FileError(path.with_name(SETTINGS_FILE), str(error)) from None


def load_states(
    paths: list[Path],
    rom: Rom | None,
    settings: Settings,
    problems: Problems,
    game: Sequence[object] = ("GAME",),
) -> tuple[State, ...]:
    """`game` is how a command that is advised names it."""
    states: list[State] = []
    unpacked_bytes = 0
    for path in paths:
        with problems.catching():
            if path.stem in settings.starts and not path.exists():
                states += [_scripted_start(path, settings.starts[path.stem], rom)] if rom else []
                continue
            state = read_state(path, game)
            unpacked_bytes += len(state.data)
            if unpacked_bytes > MAX_ALL_STATES_BYTES:
                limit = size_text(MAX_ALL_STATES_BYTES)
                problems.error(path, f"the states pass the limit of {limit}. Choose with --state.")
                break
            if rom:
                check_state_fits(state, rom, problems, game)
            states.append(state)
    return tuple(states)


def read_variables(path: Path, problems: Problems) -> tuple[dict[str, Variable], set[str] | None]:
    """The sound variables, and the names of all, so that one fault hides no other."""
    document = read_json(path)
    with problems.catching():
        variables = validate(DataFile, document, path).info
        return variables, set(variables)
    entries = document.get("info") if isinstance(document, dict) else None
    if not isinstance(entries, dict):
        return {}, None
    variables = {}
    for name, entry in entries.items():
        with suppress(ValueError):
            variables[name] = Variable.model_validate(entry)
    return variables, set(entries)


def _settings_for(
    folder: GameFolder, names: set[str] | None, own_data: bool, problems: Problems
) -> Settings:
    """Another data file need not have the variables that the folder's settings name."""
    settings = read_settings(folder, names if own_data else None)
    needed = {
        "win": settings.win.variable_names if settings.win else set(),
        "life": {settings.life} if settings.life else set(),
    }
    for key, used in needed.items():
        if names is not None and (absent := used - names):
            problems.warning(
                folder.settings_files()[0],
                f"{key}: is left out, as the chosen data file has no '{min(absent)}'.",
            )
            settings = settings.but(**{key: None})
    return settings


def _scenario_of_settings(folder: GameFolder, settings: Settings) -> str | None:
    """It lies beside the settings that name it, which may be added to another's folder."""
    if not settings.scenario:
        return None
    for path in folder.settings_files():
        named = (path.parent / settings.scenario).resolve()
        if named.is_file() and named.is_relative_to(path.parent.resolve()):
            return str(named)
    raise FileError(
        folder.settings_files()[0],
        f"scenario: there is no '{settings.scenario:.100}' in this file's folder. Put it there.",
    )


def read_integration(
    folder: GameFolder, choice: GameChoice, problems: Problems, needs_reward: bool = True
) -> Integration | None:
    """None without a ROM. After other errors it holds the parts that were sound."""
    settings, scenario = Settings(), Scenario()
    rom, names = None, None
    variables: dict[str, Variable] = {}
    state_paths: list[Path] = []
    scripts: dict[Path, bytes] = {}
    data_path, scenario_path = folder.path / "data.json", folder.path / "scenario.json"

    with suppress(FileError):  # reported below, with the variables known
        settings = read_settings(folder)
    with problems.catching():
        rom = load_rom(folder, choice.rom, settings.sources, problems)
    with problems.catching():
        state_paths = files.choose_states(folder, choice.states, settings, problems)
    states = load_states(state_paths, rom, settings, problems, folder.as_arguments(choice.rom))
    with problems.catching():
        data_path = files.choose_json(folder, "data", choice.data, state_paths)
        variables, names = read_variables(data_path, problems)
    with problems.catching():
        given = choice.scenario or _scenario_of_settings(folder, settings)
        scenario_path = files.choose_json(folder, "scenario", given, state_paths)
        read = validate(Scenario, read_json(scenario_path), scenario_path, variables=names)
        console = rom.console if rom else None
        problems.error(scenario_path, *lint.scenario_errors(read, needs_reward))
        warnings = lint.scenario_warnings(read, folder.as_game, console, settings.life)
        problems.warning(scenario_path, *warnings)
        scripts = files.read_scripts(read, scenario_path, folder.path)
        if names == set(variables):
            scenario = read
    with problems.catching():
        settings = _settings_for(folder, names, not choice.data, problems)
    with problems.catching():
        if rom and (actions := settings.actions):
            # One report is enough: later checks go on without them.
            settings = settings.but(actions=None)
            parse_actions(actions, rom.console, str(folder.settings_files()[0]))
            settings = settings.but(actions=actions)

    problems.warning(scenario_path, *lint.value_warnings(scenario, variables))
    if win := settings.win:
        problems.warning(folder.settings_files()[0], *lint.constant_tests(win, "win", variables))
    proof = NO_VERDICT
    with problems.catching():
        proof = Written.read(folder.path).verdict_on(data_path, scenario_path)
    if rom is None:
        return None
    return Integration(
        folder, rom, states, variables, scenario, scripts, settings, data_path, scenario_path, proof
    )


def find_state(integration: Integration, name: str | Path) -> State:
    """One that is loaded, or any other of the folder, or a file."""
    for state in integration.states:
        if str(name) in (state.path.stem, state.path.name):
            return state
    folder, settings = integration.folder, integration.settings
    with reporting() as problems:
        paths = files.choose_states(folder, [str(name)], settings, problems)
        states = load_states(paths, integration.rom, settings, problems, folder.as_arguments())
    return states[0]
