"""The per-user store of imported ROMs and states, and the ROMs that ale-py brings."""

import hashlib
import os
import re
from collections.abc import Iterable
from functools import cache
from pathlib import Path

import platformdirs

from retro_dqn.integration.rom import looks_like_rom
from retro_dqn.system.locations import package_folder

STORE_VARIABLE = "RETRO_DQN_STORE"


def root() -> Path:
    # The layout's version is in its path.
    return Path(os.environ.get(STORE_VARIABLE) or platformdirs.user_data_dir("retro-dqn")) / "v1"


def rom_path(sha1: str, extension: str) -> Path:
    return root() / "roms" / f"{sha1}{extension}"


def own_rom_path(game: str, extension: str) -> Path:
    """For a ROM that its hash does not tie to the game."""
    return root() / "games" / game / f"rom{extension}"


def state_path(game: str, name: str) -> Path:
    return root() / "games" / game / f"{name}.state"


def model_folder(digest: str, game: str) -> Path:
    """For the copy of a game that a model carries."""
    return root() / "models" / digest / game


def movie_record(content: bytes) -> Path:
    """Holds the path of the game's folder, for a movie that was made here."""
    return root() / "movies" / hashlib.sha1(content).hexdigest()


@cache
def _atari_roms() -> dict[str, Path]:
    ale = package_folder("ale_py")
    paths = sorted((ale / "roms").glob("*.bin")) if ale else []
    return {hashlib.sha1(path.read_bytes()).hexdigest(): path for path in paths}


def find_rom(game: str, hashes: Iterable[str]) -> Path | None:
    if own := [p for p in (root() / "games" / game).glob("rom.*") if looks_like_rom(p)]:
        return max(own, key=lambda path: path.stat().st_mtime)
    return rom_by_hash(hashes)


def rom_by_hash(hashes: Iterable[str]) -> Path | None:
    for sha1 in hashes:
        if not re.fullmatch("[0-9a-f]{40}", sha1):
            continue
        if found := next((root() / "roms").glob(f"{sha1}.*"), None) or _atari_roms().get(sha1):
            return found
    return None


def states_of(game: str) -> dict[str, Path]:
    return {path.stem: path for path in sorted((root() / "games" / game).glob("*.state"))}
