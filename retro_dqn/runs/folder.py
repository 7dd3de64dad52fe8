"""The layout of a run folder, and finding the model that a user means."""

import itertools
import logging
import os
import re
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import IO, Any

import filelock
import psutil
import yaml

from retro_dqn.config.documents import read_yaml_mapping
from retro_dqn.config.schema import Config
from retro_dqn.errors import FileError, UserError, command
from retro_dqn.system import locations
from retro_dqn.system.atomic import write_file, writing

log = logging.getLogger("retro_dqn")

# All that a run has written before it saves anything that it has learned.
_OF_A_BEGINNING = re.compile(
    r"config\.yaml|episodes\.csv|journal\.jsonl|events\.out\.tfevents\.\w+\.retro-dqn|\.lock"
    r"|report\.html"
    r"|(\w+/)?\.[\w.]+\.partial|weights|demos(/\d+\.bk2)?|(videos|checkpoints|evaluations)(/0{13}\.\w+)?"
)


class _Inside:
    """A path in a run's folder, wherever that is by now."""

    def __init__(self, name: str) -> None:
        self._name = name

    def __get__(self, run: "RunFolder", owner: type) -> Path:
        return run.path / self._name


@dataclass
class RunFolder:
    path: Path
    held: IO[bytes] | None = field(default=None, compare=False)  # its lock file, during a run

    config = _Inside("config.yaml")
    episodes = _Inside("episodes.csv")
    journal = _Inside("journal.jsonl")
    best_weights = _Inside("weights/best.safetensors")
    last_weights = _Inside("weights/last.safetensors")
    checkpoints = _Inside("checkpoints")
    videos = _Inside("videos")
    evaluations = _Inside("evaluations")
    recording = _Inside("evaluations/final.safetensors")
    report = _Inside("report.html")
    lock = _Inside(".lock")

    def demo(self, number: int) -> Path:
        return self.path / "demos" / f"{number}.bk2"

    def weights(self) -> Path | None:
        return next((p for p in (self.best_weights, self.last_weights) if p.is_file()), None)

    def has_only_begun(self) -> bool:
        """Whether it is empty, or a run's that ended before it saved any learning."""
        names = (path.relative_to(self.path).as_posix() for path in self.path.rglob("*"))
        # A run from a model keeps that model as its first best weights.
        first_best = "weights/best.safetensors" * any(self.checkpoints.glob("*.zip"))
        is_a_runs = self.checkpoints.is_dir()
        return all(is_a_runs and (_OF_A_BEGINNING.fullmatch(n) or n == first_best) for n in names)

    def make_subfolders(self) -> None:
        with writing(self.path):
            for folder in (self.checkpoints, self.best_weights.parent, self.videos):
                folder.mkdir(parents=True, exist_ok=True)

    def follow(self) -> bool:
        """Find a held folder that was renamed, or make a removed one again. True if it had to."""
        if not self.held:
            return False
        before, fd = self.path, self.held.fileno()
        with suppress(OSError):
            if os.path.samestat(self.lock.stat(), os.fstat(fd)) and self.checkpoints.is_dir():
                return False
        found = [Path(file.path).parent for file in psutil.Process().open_files() if file.fd == fd]
        self.path = found[0] if found else before
        if found and found[0] != before.resolve():
            log.warning("%s has moved. The run goes on in %s.", before, self.path)
        self.make_subfolders()
        return True

    def write_config(self, config: Config) -> None:
        write_settings(self.config, config.model_dump(mode="json"))


def write_settings(path: Path, values: dict[str, Any]) -> None:
    values = {"version": values["version"], **values}
    text = yaml.safe_dump(values, sort_keys=False, default_flow_style=None, allow_unicode=True)
    write_file(path, text.encode())


def folder_name(text: str) -> str:
    return re.sub(r"[^\w.-]+", "-", text)[:100]


def _fresh_folder(game: str) -> Path:
    name = folder_name(game) + datetime.now().strftime("_%Y%m%d-%H%M%S")
    locations.RUNS.mkdir(exist_ok=True)
    for attempt in itertools.count(1):
        path = locations.RUNS / (name if attempt == 1 else f"{name}-{attempt}")
        with suppress(FileExistsError):
            path.mkdir()
            break
    return path


def refuse_used_folder(path: Path) -> None:
    if path.exists() and not (path.is_dir() and RunFolder(path).has_only_begun()):
        resume = command("train", "--resume", path)
        or_resume = f", or go on: {resume}" if RunFolder(path).config.exists() else "."
        raise FileError(
            path, f"is not empty, and a run overwrites nothing. Give another --run-dir{or_resume}"
        )


@contextmanager
def _holding(run: RunFolder) -> Iterator[RunFolder]:
    """The system frees the lock when its holder ends, however that happens."""
    lock = filelock.FileLock(run.lock, blocking=False)
    with writing(run.path):
        try:
            lock.acquire()
        except filelock.Timeout:
            raise FileError(
                run.path, "is being trained by another process. Stop that one, or use a copy."
            ) from None
    try:
        run.make_subfolders()
        with writing(run.path):
            for left_by_a_kill in run.path.glob("*/.*.partial"):
                left_by_a_kill.unlink()
        with run.lock.open("rb") as run.held:
            yield run
    finally:
        run.held = None
        lock.release()


def wait_until_free(run: RunFolder, seconds: float) -> bool:
    with suppress(filelock.Timeout), filelock.FileLock(run.lock, timeout=seconds):
        return True
    return False


def open_run(path: Path) -> AbstractContextManager[RunFolder]:
    if not RunFolder(path).config.is_file():
        if RunFolder(path).checkpoints.is_dir() and RunFolder(path).has_only_begun():
            raise FileError(path, "ended before its first checkpoint. Give its command again.")
        raise FileError(path, "is no run folder. Give one with a config.yaml, as under ./runs.")
    return _holding(RunFolder(path))


@contextmanager
def create_run(game: str, path: Path | None) -> Iterator[RunFolder]:
    with writing(path or locations.RUNS):
        if path:
            refuse_used_folder(path)
        run = RunFolder(path or _fresh_folder(game))
        run.make_subfolders()
    with _holding(run):
        refuse_used_folder(run.path)  # another run may have held it meanwhile
        with writing(run.path):
            saved = [*run.checkpoints.glob("*.zip"), *run.evaluations.glob("*.json")]
            for stale in (run.config, run.best_weights, *saved):
                stale.unlink(missing_ok=True)
        yield run


def _game_name(run: RunFolder) -> str | None:
    with suppress(FileError):
        values = read_yaml_mapping(run.config)
        return values.get("env_id") or Path(str(values.get("game"))).name.removesuffix("-v0")
    return None


def find_weights(model: str | Path | None, game: str | None) -> Path:
    """A run's best weights or a file; by default the newest run's, then the shipped model."""
    if model is not None:
        path = Path(model).expanduser()
        if not path.exists():
            raise FileError(path, "does not exist. Give a run folder or a weights file.")
        if found := RunFolder(path).weights() if path.is_dir() else path:
            return found
        raise FileError(path, "has no weights yet. A run saves them every few minutes.")
    runs = [RunFolder(path.parent) for path in locations.RUNS.glob("*/config.yaml")]
    for run in sorted(runs, key=lambda run: run.config.stat().st_mtime_ns, reverse=True):
        if (found := run.weights()) and game in (None, _game_name(run)):
            return found
    shipped = locations.MODELS / f"{game or locations.DEFAULT_GAME}.safetensors"
    if not shipped.is_file():
        raise UserError(
            f"There is no model for {game or locations.DEFAULT_GAME} in ./runs. "
            "Train one first, or name a run folder or weights file."
        )
    return shipped
