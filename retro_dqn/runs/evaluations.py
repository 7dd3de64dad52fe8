"""One episode of each evaluation, kept as its seed and actions, to be filmed later."""

import json
from typing import Annotated

from pydantic import BaseModel, Field

from retro_dqn.config.documents import read_json, validate
from retro_dqn.runs import migrations
from retro_dqn.runs.folder import RunFolder
from retro_dqn.system.atomic import write_file

EVALUATION_VERSION = 2
# Of an action, or of each of a continuous one's dimensions.
MOST_NUMBERS = 4_000


class KeptEvaluation(BaseModel):
    """`number` is the episode's own among those of the `seed`."""

    version: int = EVALUATION_VERSION
    step: int
    seconds: float
    mean_return: float
    win_rate: float | None
    seed: int
    number: Annotated[int, Field(ge=0)]
    takes_states_in_turn: bool = True
    actions: Annotated[list[int] | list[list[float]], Field(min_length=1, max_length=MOST_NUMBERS)]


def keep_evaluation(run: RunFolder, kept: KeptEvaluation) -> None:
    text = json.dumps(kept.model_dump(), separators=(",", ":"))
    write_file(run.evaluations / f"{kept.step:013}.json", text.encode())


def read_evaluations(run: RunFolder) -> list[KeptEvaluation]:
    """In the order of their steps."""
    paths = sorted(run.evaluations.glob(f"{'[0-9]' * 13}.json"))
    return [
        validate(KeptEvaluation, migrations.evaluation(read_json(path)), path) for path in paths
    ]
