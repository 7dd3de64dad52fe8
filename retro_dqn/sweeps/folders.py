"""Where a sweep's trials train, and where they are kept once they have ended."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import filelock

from retro_dqn.errors import FileError
from retro_dqn.runs.folder import RunFolder, wait_until_free
from retro_dqn.system.atomic import writing

# On NFS, a dead node's lock lasts until its lease runs out, which takes 90 seconds.
LOCK_WAIT_SECONDS = 150


def _move_run(source: Path, target: Path) -> None:
    """The target appears whole or not at all, and only then is the source removed."""
    if not wait_until_free(RunFolder(source), LOCK_WAIT_SECONDS):
        raise FileError(source, "is being trained by another process. Stop that one.")
    partial = target.with_name(f".{target.name}.partial")
    with writing(target):
        shutil.rmtree(partial, ignore_errors=True)
        try:
            shutil.copytree(source, partial)
            partial.rename(target)
        finally:
            shutil.rmtree(partial, ignore_errors=True)
        shutil.rmtree(source)


@dataclass(frozen=True)
class SweepFolders:
    name: str
    runs: Path
    storage: Path | None = None

    @property
    def results(self) -> Path:
        return self.runs / f"{self.name}_sweep"

    @property
    def shared(self) -> Path:
        """The folder that every node must see."""
        return (self.storage or self.runs).absolute()

    def find(self, trial: str) -> Path:
        in_runs = self.runs / trial
        return in_runs if in_runs.exists() or not self.storage else self.storage / trial

    def _is_one_place(self) -> bool:
        return self.shared.samefile(self.runs)

    def move_to_runs(self, trial: str) -> None:
        if not self._is_one_place() and not (self.runs / trial).exists():
            _move_run(self.shared / trial, self.runs / trial)

    def move_to_storage(self, trial: str) -> None:
        """For a trial that started on this machine, and resumes on a cluster."""
        if not self._is_one_place() and (self.runs / trial).exists():
            if (self.shared / trial).exists():
                raise FileError(self.shared / trial, f"is also in {self.runs}. Remove one of them.")
            _move_run(self.runs / trial, self.shared / trial)

    @contextmanager
    def locked(self) -> Iterator[None]:
        for folder in (self.results, self.shared):
            with writing(folder):
                folder.mkdir(parents=True, exist_ok=True)
        lock = filelock.FileLock(self.results / ".lock", blocking=False)
        with writing(self.results):
            try:
                lock.acquire()
            except filelock.Timeout:
                raise FileError(
                    self.results, "is in use by a sweep of the same name. Stop that one."
                ) from None
        try:
            yield
        finally:
            lock.release()
