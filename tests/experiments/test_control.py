"""What responds to input: from arrays alone, and on the real emulator."""

import random
from pathlib import Path

import numpy as np
import pytest

from retro_dqn.experiments.control import (
    Control,
    Movement,
    count_without_control,
    direction_axes,
    movement,
)
from retro_dqn.experiments.inputs import pressing
from retro_dqn.experiments.numbers import BYTE, Place
from retro_dqn.experiments.pool import TracerPool
from retro_dqn.experiments.trace import record
from retro_dqn.integration.rom import read_rom
from tests import toys
from tests.toys import CLOCK, TICK, X, Y, add, nes_rom, store, when


def views(xs):
    """RAM holds a clock and x, and a square is drawn at x."""
    for clock, x in enumerate(xs):
        screen = np.zeros((32, 256, 3), np.uint8)
        screen[8:16, x % 256 : x % 256 + 8] = 255
        yield np.array([clock, x % 256], np.uint8), screen


def between(first, second):
    return Movement.between([*views(first)], [*views(second)])


@pytest.mark.parametrize("start", [100, 5])
def test_a_walk_is_a_position_that_glides_also_across_a_wrap(start):
    walk = between(range(start, start - 18, -2), range(start, start + 18, 2))
    assert walk and walk.glides and walk.positions == {1}


def test_a_cursor_that_moves_once_and_a_demo_that_ignores_input_are_no_movement():
    assert not between([100] * 9, [100] + [140] * 8)
    assert not between(range(9), range(9))


def test_the_count_without_control_is_exact_at_any_stride():
    rng = random.Random(0)
    for _ in range(200):
        ignored, most = rng.randrange(40), rng.randrange(40)
        for stride in (1, 4):
            found = count_without_control(ignored.__lt__, most, stride)
            assert found == min(ignored, most)


@pytest.fixture
def pool():
    """LEFT and RIGHT move X, until the clock reaches 100."""
    walk = toys.pressing("RIGHT", add(X, 1)) + toys.pressing("LEFT", add(X, -1))
    rom = nes_rom(TICK + when(CLOCK, 100, store(Y, 1)) + when(Y, 0, walk), store(X, 128))
    Path("a.nes").write_bytes(rom)
    with TracerPool(read_rom(Path("a.nes")), None) as pool:
        yield pool


def started(tracer):
    tracer.begin()
    tracer.play(tracer.idle(10))
    return tracer.snapshot()


def responses(tracer, snapshot, control):
    tracer.restore(snapshot)
    found = [*control.responses(tracer, tracer.idle(120), (20, 60, 120))]
    return found, tracer.read(Place(X, BYTE))


def test_the_position_is_found_and_so_is_when_it_stops_responding(pool):
    snapshot, axes = pool.call(started), direction_axes(pool.console)
    across, down = pool.map(movement, [(snapshot, axis) for axis in axes])
    assert (pool.addresses[[*across.positions]].tolist(), down.positions) == ([X], set())
    control = Control(axes, [*across.positions], is_visible=False)
    # Asking leaves no mark on the play.
    assert pool.call(responses, snapshot, control) == ([True, True, False], 128)


def revisit(tracer, moment):
    tracer.seek(moment)
    return tracer.ram()


def walked(tracer, snapshot, written):
    return tracer.value_after(
        snapshot, pressing(tracer.console, "RIGHT", 8), Place(X, BYTE), written
    )


def test_any_sample_of_a_trace_can_be_gone_back_to_and_held_values_end_with_their_job(pool):
    inputs, held = pressing(pool.console, "RIGHT", 160), {Place(X, BYTE): 9}
    free, kept, _ = pool.map(record, [(inputs, {}), (inputs, held), (inputs, held)])
    for trace in (free, kept):
        ram = pool.call(revisit, trace.moment(21))
        assert (ram == trace.columns(np.arange(len(ram)))[21]).all()
    assert free.columns(np.array([X]))[21] > 200 and kept.columns(np.array([X]))[21] == 13
    assert pool.call(walked, pool.call(started), 50) == 58
