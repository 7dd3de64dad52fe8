"""Match ROMs and published states to known games, and keep them in the user's store."""

import hashlib
import os
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

from retro_dqn.config.documents import read_limited
from retro_dqn.errors import FileError, command
from retro_dqn.integration import files, store
from retro_dqn.integration.archive import read_zip
from retro_dqn.integration.consoles import Console
from retro_dqn.integration.folders import GameFolder, all_games, unused_name
from retro_dqn.integration.loader import read_settings
from retro_dqn.integration.problems import Problems
from retro_dqn.integration.rom import MAX_ROM_BYTES, read_rom, rom_from_bytes, rom_suffixes
from retro_dqn.integration.state import check_state_fits, pack_state, state_from_bytes
from retro_dqn.runs.packed_game import games_of_models
from retro_dqn.system.outputs import write_output

MAX_FILES = 100_000


@dataclass(frozen=True)
class Imported:
    """One file's fate: kept for `games`, or left out because of `problem`."""

    file: str
    sha1: str | None = None
    games: list[str] = field(default_factory=list)
    stored: list[str] = field(default_factory=list)
    problem: str | None = None


def _files_under(paths: Sequence[Path], suffixes: set[str]) -> list[tuple[Path, bool]]:
    """Each file, and whether the user named it."""
    found = []
    for path in paths:
        if not path.exists():
            raise FileError(path, "does not exist.")
        if not path.is_dir():
            found.append((path, True))
        seen = 0
        for folder, folders, names in os.walk(path):
            folders[:] = sorted(name for name in folders if not name.startswith("."))
            seen += len(names) + len(folders)
            if seen > MAX_FILES:
                raise FileError(path, f"holds over {MAX_FILES:,} files. Name the ROMs' own folder.")
            visible = [Path(folder, name) for name in sorted(names) if not name.startswith(".")]
            found += [(file, False) for file in visible if file.suffix.lower() in suffixes]
    return found


def _contents(path: Path, suffixes: set[str]) -> Iterator[tuple[Path, bytes]]:
    if path.suffix.lower() == ".zip":
        for name, data in read_zip(path, suffixes):
            yield path / PurePosixPath(name).name, data
    else:
        yield path, read_limited(path, MAX_ROM_BYTES)


def _keep(path: Path, content: bytes) -> str:
    write_output(path, content)
    return str(path)


class Importer:
    def __init__(self, integrations: Path | None, only_for: GameFolder | None) -> None:
        self._only_for = only_for
        self._by_hash: dict[str, list[str]] = defaultdict(list)
        self._known: dict[str, Console] = {}
        self._by_missing_state: dict[str, list[tuple[GameFolder, str]]] = defaultdict(list)
        for game in [only_for] if only_for else all_games(integrations):
            with suppress(FileError):
                for sha1 in files.expected_hashes(game):
                    self._by_hash[sha1].append(game.name)
                self._known.update(files.known_roms(game))
                name = files.state_name(files.default_state_name(game, Problems()) or "")
                is_absent = name and "/" not in name and not game.file(f"{name}.state")
                if is_absent and name not in read_settings(game).starts:
                    self._by_missing_state[name.lower()].append((game, name))

    def _rom(self, path: Path, data: bytes, was_named: bool) -> Imported:
        rom = rom_from_bytes(path, path.name, data, self._known)
        extension = rom.console.extensions[0]
        # A known hash may be of the file as it is, with its copier header.
        for sha1 in (rom.sha1, hashlib.sha1(data).hexdigest()):
            if games := self._by_hash.get(sha1):
                return Imported(
                    str(path), sha1, games, [_keep(store.rom_path(sha1, extension), rom.data)]
                )
        if game := self._only_for:
            stored = _keep(store.own_rom_path(game.name, extension), rom.data)
            return Imported(str(path), rom.sha1, [game.name], [stored])
        new = unused_name(path.stem), "--rom", path if path.is_file() else path.parent  # a zip
        kept = ", and is kept only for models that need it" * was_named
        # A model finds its ROM by hash. A whole collection is not copied for that.
        stored_for_models = (
            [_keep(store.rom_path(rom.sha1, extension), rom.data)] if was_named else []
        )
        return Imported(
            str(path),
            rom.sha1,
            stored=stored_for_models,
            problem=f"matches no known game{kept}. If it is another version of a known game, "
            f"import it with --game G. To make a folder for it: {command('new', *new)}",
        )

    def _state(self, path: Path, data: bytes) -> Imported:
        state = state_from_bytes(path, data)
        name = re.sub(r" ?\(\d+\)$", "", path.stem)  # as browsers name a second download
        games = self._by_missing_state.get(name.lower(), [])
        if self._only_for and not games:
            games = [(self._only_for, name)]
        if not games:
            raise FileError(
                path, "is no state that a known game lacks. Name the game with --game G."
            )
        for game, _ in games:
            rom = None
            with suppress(FileError):
                rom = read_rom(files.choose_rom(game, None))
            if rom:
                check_state_fits(state, rom, Problems())
        stored = [
            _keep(store.state_path(g.name, name), pack_state(state.data)) for g, name in games
        ]
        return Imported(str(path), None, [game.name for game, _ in games], stored)

    def run(self, paths: Sequence[Path]) -> list[Imported]:
        wanted = rom_suffixes() | {".state"}
        found = _files_under(paths, wanted | {".zip"})
        for folder in {Path.cwd(), *(path.absolute().parent for path in paths)}:
            for game in games_of_models(folder):
                self._by_hash[game.rom_sha1] = self._by_hash[game.rom_sha1] or [game.name]
        results: list[Imported] = []
        # ROMs first, so that states can be held against them.
        for path, was_named in sorted(found, key=lambda file: file[0].suffix.lower() == ".state"):
            before = len(results)
            try:
                for member, data in _contents(path, wanted):
                    if result := self._one(member, data, was_named and member == path, was_named):
                        results.append(result)
            except FileError as error:
                results.append(Imported(str(path), problem=" ".join(error.problems)))
            if was_named and len(results) == before:
                results.append(Imported(str(path), problem="holds no ROM and no state."))
        return results

    def _one(self, path: Path, data: bytes, was_named: bool, is_wanted: bool) -> Imported | None:
        suffix = path.suffix.lower()
        try:
            return (
                self._state(path, data) if suffix == ".state" else self._rom(path, data, is_wanted)
            )
        except FileError as error:
            if error.file != str(path):
                raise
            if suffix in (".md", ".bin") and not was_named:  # a README, most likely
                return None
            sha1 = None if suffix == ".state" else hashlib.sha1(data).hexdigest()
            return Imported(str(path), sha1, problem=" ".join(error.problems))
