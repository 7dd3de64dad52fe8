"""What a run's model and random play scored, read back with no torch and no game."""

import json
from contextlib import suppress
from dataclasses import asdict
from typing import Any, NamedTuple

import safetensors
from pydantic import TypeAdapter

from retro_dqn.records.scores import Score
from retro_dqn.runs import migrations
from retro_dqn.runs.folder import RunFolder
from retro_dqn.runs.journal import entries
from retro_dqn.runs.packed_game import METADATA_KEY

_SCORE = TypeAdapter[Score | None](Score | None)


class StoredScores(NamedTuple):
    """Unless it `is_fresh`, the model's is the one that chose its weights, which flatters them."""

    model: Score | None = None
    random_play: Score | None = None
    is_fresh: bool = False
    model_step: int | None = None


def _best_header(run: RunFolder) -> dict[str, Any]:
    with (
        suppress(safetensors.SafetensorError, OSError, LookupError, TypeError, ValueError),
        safetensors.safe_open(run.best_weights, "np") as file,
    ):
        return migrations.weights_header(json.loads(file.metadata()[METADATA_KEY]), "")
    return {}


def journal_entry(run: RunFolder, model: Score | None, random_play: Score | None) -> dict[str, Any]:
    scores = {"model": model and asdict(model), "random_play": random_play and asdict(random_play)}
    return {"model_step": _best_header(run).get("steps"), **scores}


def _valid(document: Any) -> Score | None:
    with suppress(ValueError):
        score = _SCORE.validate_python(document)
        return score if score and score.episodes else None
    return None


def read_scores(run: RunFolder) -> StoredScores:
    header, fresh, random_play = _best_header(run), None, None
    for entry in entries(run, "scores"):
        random_play = _valid(entry.get("random_play")) or random_play
        if entry.get("model_step") == header.get("steps"):
            fresh = _valid(entry.get("model")) or fresh
    model = fresh or _valid(header.get("score"))
    return StoredScores(model, random_play, bool(fresh), header.get("steps"))
