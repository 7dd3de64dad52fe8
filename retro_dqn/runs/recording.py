"""The games behind a model's final score, step by step, which the report draws."""

import json
import logging
import zlib
from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Annotated

import numpy as np
import safetensors
import safetensors.numpy
from pydantic import BaseModel, Field

from retro_dqn.config.documents import require_known_version
from retro_dqn.records.scores import Score
from retro_dqn.records.steps import Episode
from retro_dqn.runs.folder import RunFolder
from retro_dqn.runs.packed_game import METADATA_KEY
from retro_dqn.system.atomic import write_file

log = logging.getLogger("retro_dqn")

RECORDING_VERSION = 1
MOST_BYTES = 256 << 20


@dataclass(frozen=True, eq=False)
class RecordedGame:
    """Each array has a row for each step."""

    number: int  # among the games of the seed
    episode: Episode
    actions: np.ndarray
    returns: np.ndarray
    values: np.ndarray  # of the best action
    lives_lost: np.ndarray
    gains: np.ndarray  # whether the step had one
    stalled_steps: np.ndarray
    rewarded_variables: np.ndarray  # [step, variable]
    thumbnails: np.ndarray  # [step, row, column] of the agent's view. Empty if that is no picture

    @property
    def length(self) -> int:
        return len(self.returns)

    def __str__(self) -> str:
        return str(self.episode)


ARRAYS = [field.name for field in fields(RecordedGame)][2:]


@dataclass(frozen=True)
class Recording:
    seed: int
    score: Score
    games: Sequence[RecordedGame]  # one for each of the score's episodes


class _Header(BaseModel):
    version: int = RECORDING_VERSION
    model_step: int
    seed: Annotated[int, Field(ge=0)]
    score: Score
    checksum: int


def _checksum(arrays: dict[str, np.ndarray]) -> int:
    """safetensors has none, and a damaged action would replay as another game."""
    return zlib.crc32(b"".join(arrays[name].tobytes() for name in ARRAYS))


def save_recording(run: RunFolder, recording: Recording, model_step: int) -> None:
    """One past the limit is not kept, and a report then plays games of its own."""
    arrays = {
        name: np.concatenate([getattr(game, name) for game in recording.games]) for name in ARRAYS
    }
    if sum(array.nbytes for array in arrays.values()) < MOST_BYTES:
        header = _Header(
            model_step=model_step,
            seed=recording.seed,
            score=recording.score,
            checksum=_checksum(arrays),
        )
        metadata = {METADATA_KEY: header.model_dump_json()}
        write_file(run.recording, safetensors.numpy.save(arrays, metadata))


def _games(score: Score, arrays: dict[str, np.ndarray]) -> list[RecordedGame]:
    ends = np.cumsum([episode.steps for episode in score.episodes])
    if not len(ends) or any(len(array) != ends[-1] for array in arrays.values()):
        raise ValueError("the arrays do not fit the score")
    by_game = zip(*(np.split(arrays[name], ends[:-1]) for name in ARRAYS), strict=True)
    pairs = zip(score.episodes, by_game, strict=True)
    return [RecordedGame(n, episode, *parts) for n, (episode, parts) in enumerate(pairs)]


def read_recording(run: RunFolder, model_step: int | None) -> Recording | None:
    """None unless the run has a whole one, of the weights of this step."""
    path = run.recording
    if not path.is_file() or path.stat().st_size > 2 * MOST_BYTES:
        return None
    try:
        with safetensors.safe_open(path, "np") as file:
            document = json.loads(file.metadata()[METADATA_KEY])
            require_known_version(document["version"], RECORDING_VERSION, path)
            header = _Header.model_validate(document)
            if header.model_step != model_step:
                return None
            arrays = {name: file.get_tensor(name) for name in ARRAYS}
        if _checksum(arrays) != header.checksum:
            raise ValueError("the arrays have changed")
        return Recording(header.seed, header.score, _games(header.score, arrays))
    except (safetensors.SafetensorError, LookupError, TypeError, ValueError, RecursionError):
        log.warning("%s is damaged, so the model plays again.", path)
        return None
