"""A folder's `stages/`: what `solve --stages` has found, for it to go on and for `train` to use."""

from pathlib import Path
from typing import Annotated

from pydantic import Base64UrlBytes, BaseModel, Field

from retro_dqn.config.documents import read_json, require_known_version, validate
from retro_dqn.integration.folders import GameFolder

STAGES_FOLDER = "stages"
MOST_STAGES = 250
_RECORD_FILE = "stages.json"
_VERSION = 1


class StageEntry(BaseModel):
    """A stage that has been reached. It is passed once it has `routes`, each in a movie."""

    routes: Annotated[int, Field(ge=0, le=16)] = 0
    frames_searched: Annotated[int, Field(ge=0)] = 0


class StageRecord(BaseModel):
    """`tries` are packed routes into the last stage. `level` is the address of its number."""

    version: int = _VERSION
    rom_sha1: str
    level: Annotated[int, Field(ge=0, lt=2**32)] | None = None
    stages: Annotated[list[StageEntry], Field(min_length=1, max_length=MOST_STAGES + 1)]
    tries: list[Base64UrlBytes] = []


class StageFiles:
    """Stages and routes are counted from 0 here, and from 1 in the files' names."""

    def __init__(self, folder: GameFolder) -> None:
        self.path = folder.own_path / STAGES_FOLDER
        self.record_path = self.path / _RECORD_FILE

    def read(self) -> StageRecord | None:
        if not self.record_path.exists():
            return None
        document = read_json(self.record_path)
        if isinstance(document, dict):
            require_known_version(document.get("version"), _VERSION, self.record_path)
        return validate(StageRecord, document, self.record_path)

    def state(self, stage: int) -> Path:
        return self.path / f"Stage{stage + 1}.state"

    def state_name(self, stage: int) -> str:
        return f"{STAGES_FOLDER}/{self.state(stage).stem}"

    def movie(self, stage: int, route: int) -> Path:
        return self.path / f"Stage{stage + 1}-{route + 1}.bk2"

    def passed(self) -> list[StageEntry]:
        record = self.read()
        return record.stages[:-1] if record else []

    def movies(self, stage: int) -> list[Path]:
        return [self.movie(stage, route) for route in range(self.passed()[stage].routes)]
