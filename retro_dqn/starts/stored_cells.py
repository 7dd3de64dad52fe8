"""An archive's cells as arrays, for a checkpoint. Nothing is pickled."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Literal

import numpy as np
from pydantic import BaseModel, TypeAdapter

from retro_dqn.envs.games.midgame import Context, Midgame, StartCell, Totals
from retro_dqn.records.steps import SavedState


class _Frame(BaseModel):
    dtype: Literal["uint8", "float32"]
    shape: tuple[int, ...]


class _StoredCell(BaseModel):
    """Its packed snapshot and then its frames, oldest first, follow those of the cell before."""

    progress: float
    room: int
    place: tuple[int, int] | None
    steps: int
    visits: float
    failures: float
    tries: int  # of its tier
    context: Context
    totals: Totals
    snapshot_bytes: int
    frames: list[_Frame]


_CELLS = TypeAdapter(list[_StoredCell])
_OF_A_CELL = {"progress", "room", "place", "steps", "visits", "failures"}


def state_of_cells(cells_and_tries: Sequence[tuple[StartCell, int]]) -> SavedState:
    stored, content = [], bytearray()
    for cell, tries in cells_and_tries:
        midgame = cell.midgame
        assert midgame.is_packed and midgame.context and midgame.frame is not None
        frames = [*midgame.earlier, midgame.frame]
        content += b"".join([midgame.data, *(frame.tobytes() for frame in frames)])
        described = {name: getattr(cell, name) for name in _OF_A_CELL} | {
            "tries": tries,
            "context": midgame.context,
            "totals": midgame.totals,
            "snapshot_bytes": len(midgame.data),
            "frames": [{"dtype": frame.dtype.name, "shape": frame.shape} for frame in frames],
        }
        stored.append(_StoredCell.model_validate(described))
    if not stored:
        return {}
    parts = {"cells": bytearray(_CELLS.dump_json(stored)), "content": content}
    return {name: np.frombuffer(part, np.uint8) for name, part in parts.items()}


def cells_from_state(state: SavedState) -> Iterator[tuple[StartCell, int]]:
    content, at = np.asarray(state["content"]), 0

    def take(size: int) -> bytes:
        nonlocal at
        if not 0 <= size <= len(content) - at:
            raise ValueError("the cells do not fit their content")
        at += size
        return content[at - size : at].tobytes()

    def take_frame(frame: _Frame) -> np.ndarray:
        size = int(np.prod(frame.shape)) * np.dtype(frame.dtype).itemsize
        return np.frombuffer(take(size), frame.dtype).reshape(frame.shape)

    for stored in _CELLS.validate_json(np.asarray(state["cells"]).tobytes()):
        data = take(stored.snapshot_bytes)
        *earlier, frame = map(take_frame, stored.frames)
        midgame = Midgame(
            Path("a checkpoint's cell"),
            data,
            stored.context,
            is_packed=True,
            totals=stored.totals,
            frame=frame,
            earlier=tuple(earlier),
        )
        yield StartCell(midgame=midgame, **stored.model_dump(include=_OF_A_CELL)), stored.tries
