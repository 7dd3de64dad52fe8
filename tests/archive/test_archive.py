import random

import numpy as np
import pytest

from retro_dqn.archive.archive import Archive
from retro_dqn.archive.cell import Cell
from retro_dqn.archive.deltas import DeltaCoder


def random_cell(rng):
    progress, hits, screen = rng.randrange(8), rng.randrange(4), rng.randrange(3)
    return Cell(steps=rng.randrange(1, 40), progress=progress, hits=hits, place=screen)


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("is_a_race", [False, True])
def test_each_tier_counts_those_that_dominate_it(seed, is_a_race):
    rng = random.Random(seed)
    archive, cells = Archive(rng), [random_cell(rng) for _ in range(80)]
    if is_a_race:
        archive.limit(steps=30)
    for cell in cells:
        archive.add(cell)
    kept = [cell for cell in cells if cell.steps <= 30 or not is_a_race]
    quickest = {
        tier: is_a_race * min(c.steps for c in kept if (c.progress, c.hits) == tier)
        for tier in {(cell.progress, cell.hits) for cell in kept}
    }
    assert len(archive) == len({cell.key for cell in kept})
    for (progress, hits), steps in quickest.items():
        better = sum(p >= progress and h <= hits and s <= steps for (p, h), s in quickest.items())
        assert archive._tiers["depth"][archive._tier_of[progress, hits, 0]] == better - 1


def test_the_front_is_tried_first_and_earlier_cells_once_it_fails():
    archive = Archive(random.Random(0))
    for progress in range(10):
        archive.add(Cell(steps=progress, progress=progress))
    chosen = [archive.draw().progress for _ in range(100)]
    assert chosen[0] == 9 and set(chosen) == set(range(10)) and chosen.count(9) > chosen.count(0)


def test_a_draw_near_a_place_keeps_to_its_room_and_prefers_cells_that_do_not_fail():
    archive = Archive(random.Random(0))
    assert archive.draw_near(50, 0) is None
    for progress in range(100):
        for room, place in ((0, "pit"), (0, "ledge"), (1, "ledge")):
            archive.add(Cell(steps=1, progress=progress, room=room, place=place))
    drawn = []
    for _ in range(300):
        drawn.append(cell := archive.draw_near(50, 0))
        archive.fail(cell, cell.place == "pit")
    assert {(cell.room, cell.progress) for cell in drawn} == {(0, p) for p in range(39, 55)}
    assert sum(cell.place == "pit" for cell in drawn) < 120


def test_a_safer_arrival_replaces_a_quicker_one():
    archive = Archive(random.Random(0))
    for steps, failures in ((5, 3), (9, 0), (6, 1)):
        archive.add(Cell(steps=steps, failures=failures))
    assert archive.draw().steps == 9


def test_the_archive_keeps_within_its_memory_with_its_start_and_its_front():
    archive, start = Archive(random.Random(0), most_bytes=50_000), Cell()
    archive.add(start)
    for progress in range(1, 300):
        archive.add(Cell(steps=progress, progress=progress))
        assert archive.size_bytes == sum(cell.size_bytes for cell in archive) <= 50_000
    assert archive.draw().progress == 299 and start in archive


@pytest.mark.parametrize("seed", range(20))
def test_a_snapshot_of_any_length_survives_its_delta(seed):
    rng = np.random.default_rng(seed)
    base = rng.bytes(rng.integers(1, 200))
    data = bytearray((base + rng.bytes(20))[: rng.integers(1, len(base) + 20)])
    data[rng.integers(len(data))] ^= 1
    coder = DeltaCoder(base)
    delta = coder.encode(bytes(data))
    assert coder.decode(delta) == data and len(delta) <= 4 + 5 * 12
