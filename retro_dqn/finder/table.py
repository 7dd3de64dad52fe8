"""The table of candidates that a folder keeps, to be ranked again with no emulator."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path

from pydantic import BaseModel

from retro_dqn.config.documents import read_json, validate
from retro_dqn.experiments.numbers import Place
from retro_dqn.finder.scorer import Candidate

TABLE_FILE = "candidates.json"
_DECIMALS = 6


class Row(BaseModel):
    role: str
    place: Place
    features: dict[str, float]


class _Table(BaseModel):
    version: int = 1
    rows: list[Row]


def table_bytes(candidates: Mapping[str, Sequence[Candidate]]) -> bytes:
    """From each role's. A row takes one line, and leaves out the features that are 0."""
    lines = []
    for role, its_candidates in candidates.items():
        for candidate in its_candidates:
            features = {k: round(float(v), _DECIMALS) for k, v in candidate.features.items() if v}
            row = Row(role=role, place=candidate.place, features=features)
            lines.append(json.dumps(row.model_dump(exclude_defaults=True)))
    rows = ",\n".join(lines)
    return f'{{"version": 1, "rows": [\n{rows}\n]}}\n'.encode()


def read_table(path: Path) -> dict[str, list[Row]]:
    by_role: dict[str, list[Row]] = {}
    for row in validate(_Table, read_json(path), path).rows:
        by_role.setdefault(row.role, []).append(row)
    return by_role
