"""Find a game's folder by name or path, and the files in it as people really keep them."""

import itertools
import os
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from retro_dqn.config.documents import read_json
from retro_dqn.errors import FileError, UserError, command, nearest
from retro_dqn.integration.rom import KnownRoms, looks_like_rom
from retro_dqn.integration.schema import SETTINGS_FILE
from retro_dqn.system import locations

SEARCH_VARIABLE = "RETRO_DQN_INTEGRATIONS"
DEMO_FILE = "demo.bk2"  # a win, which training learns from where reward is sparse
_TELLING_KEYS = {"data": {"info"}, "scenario": {"reward", "rewards", "done"}}


def plain_name(name: str) -> str:
    return name.removesuffix("-v0")


def unused_name(name: str) -> str:
    """Of a folder that could be made here."""
    names = (f"./{name}{f'-{number}' * (number > 1)}" for number in itertools.count(1))
    return next(name for name in names if not Path(name).exists())


def _names(folder: Path) -> list[str]:
    try:
        names = os.listdir(folder)  # noqa: PTH208 (stable-retro's has a thousand, and paths are slow)
    except FileNotFoundError:
        return []
    except OSError as error:
        raise FileError(folder, f"cannot be read: {error.strerror}.") from None
    return sorted(name for name in names if not name.startswith((".", "__")))


def _entries(folder: Path) -> list[Path]:
    return [folder / name for name in _names(folder)]


def _has_any_key(path: Path, keys: set[str]) -> bool:
    with suppress(FileError):
        document = read_json(path)
        return isinstance(document, dict) and bool(keys & set(document))
    return False


def _file_in(folder: Path, name: str) -> Path | None:
    if (folder / name).is_file():
        return folder / name
    return next((folder / n for n in _names(folder) if n.lower() == name.lower()), None)


def _states_in(folder: Path) -> dict[str, Path]:
    found, level = {}, [folder]
    for _ in range(3):
        entries = [entry for inner in level for entry in _entries(inner)]
        for path in entries:
            if path.suffix.lower() == ".state" and not path.is_dir():
                found[path.relative_to(folder).with_suffix("").as_posix()] = path
        level = [entry for entry in entries if entry.is_dir() and os.access(entry, os.R_OK)]
    return found


def _is_installed(path: Path) -> bool:
    """Inside a package, which an upgrade replaces. A checkout's folders are the user's."""
    packages = (locations.PACKAGE, locations.stable_retro_folder().resolve())
    return any(path.is_relative_to(package) for package in packages)


def folder_for_changes(path: Path) -> Path | None:
    """For a file of an installed game, the user's folder whose files take its place."""
    for root in _bundled_roots() if _is_installed(path) else ():
        if root in path.parents:
            return Path("integrations", plain_name(path.relative_to(root).parts[0]))
    return None


@dataclass(frozen=True)
class GameFolder:
    path: Path
    # Folders of the same name whose files are added to this one's, and come first. Nearest first.
    added: tuple[Path, ...] = ()

    @property
    def name(self) -> str:
        return plain_name(self.path.name)

    @property
    def paths(self) -> tuple[Path, ...]:
        return *self.added, self.path

    @property
    def is_bundled(self) -> bool:
        return self.path.parent in _bundled_roots()

    @property
    def is_installed(self) -> bool:
        return _is_installed(self.path)

    @property
    def own_path(self) -> Path:
        """Where the user's files for this game go. It may not exist yet."""
        return folder_for_changes(self.paths[0]) or self.paths[0]

    @property
    def as_game(self) -> str:
        """What finds it again from any folder."""
        if not self.is_bundled:
            return str(self.path)
        return self.name if self.paths[0].parent in _bundled_roots() else str(self.paths[0])

    def as_arguments(self, rom: str | None = None) -> list[object]:
        """Those that name it to a command."""
        return [self.as_game, *(["--rom", rom] if rom else [])]

    def file(self, name: str) -> Path | None:
        """A file in any letter case."""
        return next(filter(None, (_file_in(folder, name) for folder in self.paths)), None)

    def _files(self) -> list[Path]:
        """Of several with one name, the nearest."""
        by_name = {path.name: path for folder in self.paths[::-1] for path in _entries(folder)}
        return [by_name[name] for name in sorted(by_name)]

    def json_files(self) -> list[Path]:
        return [path for path in self._files() if path.suffix.lower() == ".json"]

    def files_of(self, kind: str) -> list[Path]:
        """Those that hold "data", or a "scenario"."""
        return [path for path in self.json_files() if _has_any_key(path, _TELLING_KEYS[kind])]

    def settings_files(self) -> list[Path]:
        found = (_file_in(f, SETTINGS_FILE) or _file_in(f, "retro-dqn.yml") for f in self.paths)
        return [*filter(None, found)]

    def roms(self, known: KnownRoms | None = None) -> list[Path]:
        """The likeliest ROMs: rom.* before other names, and plain files before zips."""
        found = [path for path in self._files() if looks_like_rom(path, known or {})]

        def rank(path: Path) -> tuple[int, bool, bool]:
            is_unsure = path.suffix.lower() in (".zip", ".bin")
            return self.paths.index(path.parent), path.stem.lower() != "rom", is_unsure

        return [path for path in found if rank(path) == min(map(rank, found))]

    def states(self) -> dict[str, Path]:
        """By name, such as "Level1" or "states/Level1", down to two folders deep."""
        return {n: path for folder in self.paths[::-1] for n, path in _states_in(folder).items()}

    def has_data(self) -> bool:
        """Whether it is a game of its own. Without, it adds its files to another."""
        return bool(self.file("data.json") or self.files_of("data"))


def _bundled_roots() -> list[Path]:
    data = locations.stable_retro_folder().resolve() / "data"
    return [locations.INTEGRATIONS, data / "stable", data / "contrib", data / "experimental"]


def search_roots(integrations: Path | None) -> list[Path]:
    if integrations and not integrations.expanduser().is_dir():
        raise UserError(f"--integrations {integrations}: no such folder.")
    named = [Path(part) for part in os.environ.get(SEARCH_VARIABLE, "").split(os.pathsep) if part]
    roots = [*([integrations] if integrations else []), *named, Path("integrations")]
    roots = [root.expanduser().resolve() for root in roots] + _bundled_roots()
    return [root for root in dict.fromkeys(roots) if root.is_dir()]


def _folders_by_name(integrations: Path | None, only: str | None = None) -> dict[str, list[Path]]:
    folders: dict[str, list[Path]] = {}
    for root in search_roots(integrations):
        for name in _names(root):
            key = plain_name(name).lower()
            if only in (None, key) and (root / name).is_dir():
                folders.setdefault(key, []).append(root / name)
    return folders


def _first_game(candidates: list[Path]) -> GameFolder:
    paths = tuple(dict.fromkeys(candidates))
    for number, path in enumerate(paths if paths[1:] else ()):
        if GameFolder(path).has_data():
            return GameFolder(path, paths[:number])
    return GameFolder(paths[0])


def find_game(game: str, integrations: Path | None = None) -> GameFolder:
    """A text with a slash is a path. A bare name is looked up first, then tried as a path."""
    path = Path(os.path.abspath(Path(game).expanduser()))  # noqa: PTH100 (a link keeps its name)
    key = plain_name(path.name).lower()
    same_name = _folders_by_name(integrations, key).get(key, [])
    if same_name and os.sep not in game and game not in (".", ".."):
        return _first_game(same_name)
    if path.is_dir():
        return _first_game([path, *same_name])
    if path.exists():
        raise UserError(
            f"{game} is a file, and a game is a folder. To make one for a ROM: "
            + command(
                "new", unused_name(f"integrations/{path.stem}"), "--rom", game, "--goal", "auto"
            )
        )
    names = [plain_name(paths[0].name) for paths in _folders_by_name(integrations).values()]
    begins = [name for name in names if name.lower().startswith(path.name.lower())]
    match = nearest(path.name, begins, 0) or nearest(path.name, names)
    guess = f" Did you mean '{match}'?" if match else ""
    raise UserError(
        f"There is no game or folder '{game}'.{guess} 'retro-dqn list' shows the games."
    )


def find_stored_game(game: str, integrations: Path | None) -> GameFolder:
    """A stored path that is gone, as on another machine, is looked up by its last part."""
    if not Path(game).is_absolute() or Path(game).exists():
        return find_game(game, integrations)
    with suppress(UserError):
        return find_game(Path(game).name, integrations)
    raise FileError(
        game, "does not exist. If the game's folder has moved, give its path as --game."
    )


def all_games(integrations: Path | None = None) -> list[GameFolder]:
    return [_first_game(paths) for paths in _folders_by_name(integrations).values()]
