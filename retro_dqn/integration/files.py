"""Choose a game's ROM, states, data file, scenario and scripts, or say what is missing."""

from collections.abc import Sequence
from pathlib import Path

from retro_dqn.config.documents import read_json, read_limited
from retro_dqn.config.schema import MOST_SCRIPTS, MOST_STATES
from retro_dqn.errors import FileError, command, nearest, suggestion
from retro_dqn.integration import store
from retro_dqn.integration.consoles import consoles
from retro_dqn.integration.folders import GameFolder, unused_name
from retro_dqn.integration.problems import Problems
from retro_dqn.integration.rom import ARCHIVES, KnownRoms
from retro_dqn.integration.schema import Scenario, Settings

MAX_SCRIPT_BYTES = 1 << 20


def expected_hashes(folder: GameFolder) -> list[str]:
    path = folder.file("rom.sha")
    text = read_limited(path, 64 << 10).decode("utf-8-sig", "replace") if path else ""
    # sha1sum prints the file's name after the hash.
    return [line.split()[0].lower() for line in text.splitlines() if line.strip()]


def known_roms(folder: GameFolder) -> KnownRoms:
    """By rom.sha, where the folder's name ends in a console's, as stable-retro's do."""
    console = consoles().get(folder.name.rpartition("-")[2])
    return dict.fromkeys(expected_hashes(folder), console) if console else {}


def _put_it(folder: GameFolder) -> str:
    return f"Put it in {folder.own_path if folder.is_installed else 'this folder'}"


def choose_rom(folder: GameFolder, given: str | None, source: str = "") -> Path:
    """`source` says where a user finds it."""
    if given:
        return Path(given).expanduser()
    roms = folder.roms() or folder.roms(known_roms(folder))
    if len(roms) > 1:
        names = ", ".join(path.name for path in roms)
        raise FileError(folder.path, f"holds several ROMs ({names}). Keep one, or give --rom.")
    if rom := roms[0] if roms else store.find_rom(folder.name, expected_hashes(folder)):
        return rom
    if folder.name.endswith("-Atari2600"):
        source = "Half of the Atari games come with the 'atari' extra."
    if packed := [path.name for path in folder.path.iterdir() if path.suffix.lower() in ARCHIVES]:
        source = f"If it is in {packed[0]}, unpack that."
    fix = f"{source.strip()} {_put_it(folder)}, give --rom FILE, or run: retro-dqn import FILE"
    raise FileError(folder.path, f"the ROM is missing. {fix.strip()}")


def default_state_name(folder: GameFolder, problems: Problems) -> str | None:
    if not (path := folder.file("metadata.json")):
        return None
    metadata = read_json(path)
    if not isinstance(metadata, dict):
        raise FileError(path, 'should be an object, as in {"default_state": "Level1"}.')
    by_players = metadata.get("default_player_state")
    name = by_players[0] if isinstance(by_players, list) and by_players else None
    if not (isinstance(name, str) and _named_state(folder.states(), name)):
        name = metadata.get("default_state") or name
    key = nearest("default_state", metadata, 0.8)
    if name is None and key and key != "default_state":
        problems.warning(path, f"{key}: unknown key. Did you mean 'default_state'?")
    if name is not None and not isinstance(name, str):
        raise FileError(
            path, f"default_state: should be a state's name in quotes, not {name!r:.60}."
        )
    return name


def state_name(name: str) -> str:
    name = name.replace("\\", "/")
    return name[: -len(".state")] if name.lower().endswith(".state") else name


def _named_state(states: dict[str, Path], name: str) -> Path | None:
    name = state_name(name)
    if name in states:
        return states[name]
    matches = [
        path for key, path in states.items() if name.lower() in (key.lower(), path.stem.lower())
    ]
    return matches[0] if len(matches) == 1 else None


def _file_or_own(name: str, own: Path | None) -> Path | None:
    """A bare name is the folder's first, so that a stored one meets no stray file."""
    path = Path(name).expanduser()
    is_a_path = name.startswith(("./", "../", "/", "~"))
    return path if path.is_file() and (is_a_path or not own) else own


def choose_states(
    folder: GameFolder, given: Sequence[str], settings: Settings, problems: Problems
) -> list[Path]:
    """A scripted start has the path that its file would have."""
    scripted = {n: folder.path / f"{n}.state" for n in settings.starts}
    states = scripted | store.states_of(folder.name) | folder.states()
    chosen = []
    for name in given:
        found = _file_or_own(name, _named_state(states, name))
        if found is None:
            fix = suggestion(state_name(name), states) or "Give the path of a .state file."
            raise FileError(folder.path, f"there is no state '{name}'. {fix}")
        chosen.append(found)
    if chosen:
        return chosen

    default = default_state_name(folder, problems)
    if default and (found := _named_state(states, default)):
        return [found]
    if default and states:
        raise FileError(
            folder.file("metadata.json") or folder.path,
            f"default_state: there is no state '{default}'. {suggestion(default, states)}",
        )
    if not states:
        problem = (
            f"{state_name(default)}.state is missing" if default else "there is no start state"
        )
        make = command(
            "state", folder.as_game, state_name(default or "Start"), "--inputs", "wait 120"
        )
        fix = f"{_put_it(folder)}, give --state FILE, or make one, as with: {make}"
        if source := settings.sources.state.strip():
            fix = f"{source} {_put_it(folder)}, give --state FILE, or run: retro-dqn import FILE"
        raise FileError(folder.path, f"{problem}. {fix}")
    if len(states) > MOST_STATES:
        raise FileError(
            folder.path,
            f"has {len(states):,} states, and the limit is {MOST_STATES:,}. Choose with --state, "
            "or name a default_state in metadata.json.",
        )
    if len(states) > 1:
        problems.warning(
            folder.path / "metadata.json",
            f"names no default_state, so episodes start from all {len(states)} states. "
            "To choose, add it or give --state.",
        )
    return list(states.values())


_EXAMPLES = {
    "data": '{"info": {"score": {"address": 16, "type": "|u1"}}}',
    "scenario": '{"reward": {"variables": {"score": {"reward": 1}}}}',
}


def choose_json(folder: GameFolder, kind: str, given: str | None, states: Sequence[Path]) -> Path:
    """The "data" or "scenario" file. Where each level has its own, the state's name picks it."""
    name = given or kind
    own = folder.file(name if name.lower().endswith(".json") else f"{name}.json")
    if path := _file_or_own(given, own) if given else own:
        return path
    others = folder.files_of(kind)
    names = [path.name for path in others]
    if given:
        raise FileError(
            folder.path, f"there is no {kind} file '{given}'. {suggestion(given, names)}"
        )
    levels = {state.stem.lower() for state in states}
    for_level = [
        path for path in others if {path.stem.lower().replace(kind, "").strip("-_. ")} == levels
    ]
    for candidates in (for_level, others):
        if len(candidates) == 1:
            return candidates[0]
    fix = f"Give --{kind} with one of: {', '.join(names)}."
    if not others:
        fix = f"Write one, such as {_EXAMPLES[kind]}."
        if roms := folder.roms():
            start = ["--state", states[0]] if states else []
            new = command("new", unused_name(folder.name), "--rom", roms[0], *start)
            fix += f" Or begin a new folder: {new}"
    raise FileError(folder.path / f"{kind}.json", f"is missing. {fix}")


def other_scenarios(folder: GameFolder, chosen: Path) -> list[Path]:
    return [path for path in folder.files_of("scenario") if path.resolve() != chosen.resolve()]


def read_scripts(scenario: Scenario, path: Path, folder: Path) -> dict[Path, bytes]:
    if scenario.uses_lua and not scenario.scripts:
        raise FileError(
            path, 'scripts: is missing, and a hook needs it. Add "scripts": ["script.lua"].'
        )
    if len(scenario.scripts) > MOST_SCRIPTS:
        raise FileError(path, f"scripts: lists more than the limit of {MOST_SCRIPTS}. Join some.")
    beside = {
        file.name.lower(): file for file in path.parent.iterdir() if file.suffix.lower() == ".lua"
    }
    scripts = {}
    for name in scenario.scripts:
        script = path.parent / name
        script = script if script.is_file() else beside.get(name.lower(), script)
        if not any(script.resolve().is_relative_to(own.resolve()) for own in (path.parent, folder)):
            raise FileError(
                path, f"scripts: '{name:.100}' lies outside the game's folder. Copy it in."
            )
        if script.suffix != ".lua" or not script.is_file():
            fix = suggestion(name, [file.name for file in beside.values()])
            fix = fix or "Put it beside this file."
            raise FileError(path, f"scripts: there is no '{name}' ending in .lua. {fix}")
        scripts[script.resolve()] = read_limited(script, MAX_SCRIPT_BYTES)
    return scripts
