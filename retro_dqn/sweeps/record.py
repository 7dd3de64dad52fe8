"""trial.json, in a trial's run folder: its status, and its score."""

from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from retro_dqn.config.documents import read_json, validate
from retro_dqn.errors import FileError
from retro_dqn.sweeps.schema import SweepFile
from retro_dqn.system.atomic import write_file

_NAME = "trial.json"


class Record(BaseModel):
    """A finished trial is scored on fresh episodes, a stopped one by its last training ones."""

    version: int = 1
    status: Literal["unfinished", "finished", "stopped", "failed"] = "unfinished"
    mean_return: float | None = None
    mean_correction: float = 0.0  # which the ranking adds to that
    win_rate: float | None = None
    score_episodes: int | None = None
    steps: int = 0
    steps_per_second: float | None = None
    rungs: dict[int, float] = {}  # the mean corrected return at each step where ASHA compared it
    nodes: list[str] = []  # Ray's node ID for each start or restart
    error: str | None = None

    def has_ended(self, sweep: SweepFile) -> bool:
        if self.status == "stopped":
            return sweep.asha is not None
        return self.status == "finished" and self.score_episodes == sweep.score_episodes


def read_record(run_dir: Path) -> Record:
    path = run_dir / _NAME
    if not path.exists():
        return Record()
    try:
        document = read_json(path)
    except FileError as error:
        raise FileError(path, f"{error.problems[0]} Or delete it to score it again.") from None
    return validate(Record, document, path)


def write_record(run_dir: Path, record: Record) -> None:
    write_file(run_dir / _NAME, record.model_dump_json(indent=1).encode() + b"\n")
