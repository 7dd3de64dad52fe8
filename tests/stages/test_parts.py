"""The decisions of the search through stages, each on plain data."""

import random

import numpy as np
import pytest

from retro_dqn.experiments.control import Control
from retro_dqn.experiments.numbers import BYTE, Place
from retro_dqn.integration.rom import read_rom
from retro_dqn.stages import ram_history, routes
from retro_dqn.stages.cells import StageCell
from retro_dqn.stages.chords import Styles, random_chords
from retro_dqn.stages.known_breaks import KnownBreaks
from retro_dqn.stages.level_number import likely_offsets
from retro_dqn.stages.odometer import Gauge, Odometer
from retro_dqn.stages.ram_history import CHANGE, RamHistory
from retro_dqn.stages.scenery import Picture, find_alike
from retro_dqn.stages.survey import Survey
from tests.support import FIXTURES

STARS, SECONDS, X, HEALTH, FRAMES = range(5)


@pytest.mark.parametrize("seed", range(5))
def test_routes_unpack_to_their_inputs_and_join_as_bytes(seed):
    rng = np.random.default_rng(seed)
    holds = [*rng.integers(1, 30, 40), 70_000]
    inputs = rng.integers(0, 2, (len(holds), 12), np.uint8).repeat(holds, axis=0)
    cut = rng.integers(len(inputs))
    route = routes.pack(inputs[:cut]) + routes.pack(inputs[cut:])
    assert np.array_equal(routes.unpack(route, 12), inputs)
    assert routes.length(route) == len(inputs) and routes.is_sound(route)
    assert not routes.is_sound(route[:-1]) and not routes.is_sound(route * 20)


def changes_of(table):
    """From [look, byte]."""
    looks, offsets = np.nonzero(np.diff(table, axis=0))
    rows = zip(offsets, table[looks, offsets], table[looks + 1, offsets], 8 * looks, strict=True)
    return np.array([(*row, False) for row in rows], CHANGE)


def test_only_a_count_that_play_runs_one_way_leads():
    rng, history = np.random.default_rng(0), RamHistory(5)
    for _ in range(8):
        looks = np.arange(100)
        table = np.zeros((100, 5), np.uint8)
        table[:, STARS] = 30 - np.cumsum(rng.random(100) < 0.1)
        table[:, SECONDS], table[:, FRAMES] = 99 - looks // 8, 8 * looks % 256
        table[:, X] = 100 + np.cumsum(rng.integers(-1, 2, 100) * (rng.random(100) < 0.2))
        table[:, HEALTH] = 3 - np.searchsorted(np.sort(rng.choice(99, 2, replace=False)), looks)
        history.note_play(changes_of(table), 100)
        history.note_loss(np.array([(HEALTH, 1, 0, 800, True)], CHANGE))
    assert history.lead_steps.tolist() == [1, 0, 0, 0, 0]
    assert history.of_leads().lead_steps.tolist() == [1, 0, 0, 0, 0]


def test_gains_count_each_step_once_however_it_is_taken():
    leads, all_bytes, none = np.array([1, 1]), np.ones(2, bool), np.zeros(0, CHANGE)

    def gains(*values):
        count_and_copy = np.array([values, values], np.uint8).T
        return ram_history.gains(
            ram_history.extended(none, changes_of(count_and_copy), all_bytes), leads
        )

    assert gains(9, 8, 7, 6) == gains(9, 7, 6) == 3
    assert gains(9, 8, 9, 8, 9, 8) == gains(9, 8, 9)


def scenery(seed):
    tiles = np.random.default_rng(seed).integers(0, 4, (14, 60), np.uint8) * 80
    return np.dstack([tiles.repeat(16, axis=0).repeat(16, axis=1)] * 3)


def test_a_place_is_known_again_from_another_camera_and_with_other_sprites():
    level = scenery(0)
    known = [Picture.of(level[:, x : x + 256]) for x in (0, 300, 600)]
    moved = level[:, 321 : 321 + 256].copy()
    moved[100:124, 60:76] = 255
    assert find_alike([Picture.of(moved)], known) == 1
    assert find_alike([Picture.of(scenery(1)[:, :256])], known) is None


def test_a_break_is_familiar_unless_it_differs_where_earlier_ones_agreed():
    known = KnownBreaks()
    for x in (10, 20):
        known.note("a death", np.array([1, x, 7]))
    assert known.is_familiar(np.array([1, 99, 7])) and not known.is_familiar(np.array([2, 10, 7]))
    later = known.for_another_stage()
    assert not later.is_familiar(np.array([1, 10, 7]))
    later.note("a death", np.array([1, 30, 8]))
    assert later.is_familiar(np.array([1, 40, 8]))


def test_the_level_number_is_tried_before_the_bytes_of_a_map():
    before = np.zeros(200, np.uint8)
    before[190] = 1
    after = before.copy()
    after[:100], after[190] = 1, 2
    assert likely_offsets(before, after, np.ones(200, bool))[0] == 190


GAUGES = [Gauge(Place(0, BYTE), 0, 1, True), Gauge(Place(1, BYTE), 0, 16, True, True)]


class Scrolling:
    """A camera of one byte, and a count of its columns."""

    x, columns = 0, 256

    def read(self, place):
        return (self.x % 256, self.x // 16 % self.columns)[place.address]

    def small_screen(self):
        return scenery(0)[::6, :256:6]


def test_a_respawn_is_a_cut_even_where_the_camera_byte_seems_to_go_on():
    game = Scrolling()
    odometer = Odometer(game, GAUGES, (0, 0), game.small_screen())
    for game.x in range(0, 741, 20):
        odometer.look(False)
    assert (odometer.position, odometer.has_cut) == ((740, 0), False)
    game.x = 0
    odometer.look(False)
    assert odometer.has_cut


@pytest.mark.parametrize("columns", [16, 32, 64, 256])
def test_a_count_of_columns_that_wraps_early_is_no_cut(columns):
    game = Scrolling()
    game.columns = columns
    odometer = Odometer(game, GAUGES, (0, 0), game.small_screen())
    for game.x in [*range(0, 5000, 20), *range(5000, -1, -20)]:
        odometer.look(False)
    assert (odometer.position, odometer.has_cut) == ((0, 0), False)


def test_life_chooses_among_arrivals_and_makes_no_cell():
    quick, healthy = (StageCell(snapshot=b"", hits=h, steps=s) for h, s in ((2, 10), (0, 90)))
    assert quick.key == healthy.key and healthy.arrival < quick.arrival


def styles_of(seed):
    return Styles(Survey(["A", "B"], ["SELECT"], Control(), [], None), random.Random(seed))


@pytest.mark.parametrize("seed", range(3))
def test_chords_try_a_door_in_passing_and_never_press_opposite_directions(seed):
    console, styles = read_rom(FIXTURES / "arcade/quest.gba").console, styles_of(seed)
    nothing = np.zeros(len(console.buttons), np.uint8)
    inputs = np.vstack([random_chords(console, styles.draw(()), n, nothing) for n in range(60)])
    up, down, left, right = (
        inputs[:, console.buttons.index(name)] for name in ("UP", "DOWN", "LEFT", "RIGHT")
    )
    assert (up & right).any() and not (up & down).any() and not (left & right).any()


def test_a_style_that_found_new_cells_is_played_more():
    styles = styles_of(1)
    styles.note_proven(proven := styles.draw(()))
    assert 30 < sum(styles.draw(()) == proven for _ in range(100)) < 70


def test_a_flight_through_a_square_does_not_take_the_place_of_a_stand_in_it():
    flying, standing = (StageCell(snapshot=b"", is_in_air=air) for air in (True, False))
    assert flying.key != standing.key
