"""Finding the player in real games, and in made-up RAM for the forms that they lack."""

import numpy as np
import pytest

from retro_dqn.experiments.player import _numbers, find_player, fit_coordinate
from retro_dqn.experiments.pool import found_once
from retro_dqn.experiments.sightings import centre_of_change
from tests.support import GAME, SCREEN, spec_of

ADDRESSES = 0x100 + np.arange(600)


def found_in(game):
    stated = SCREEN | {"env.actions": ["LEFT"], "reward.life": None}  # or those are searched for
    return found_once(spec_of(game, stated).integration, find_player, True)


def test_it_finds_what_crypt_wardens_folder_states():
    found, stated = found_in(GAME).x, spec_of(GAME).env.player.x
    assert found.but(offset=0) == stated.but(offset=0) and abs(found.offset - stated.offset) < 3


def test_the_camera_of_a_room_that_scrolls_is_found():
    player = found_in("BelfryBeast-GbAdvance")
    assert player.x.address == 0x2000000 and player.x.camera


def test_a_genesis_position_is_a_word():
    player = found_in("Airstriker-Genesis")
    assert (player.x.address, player.x.type, player.x.scale) == (0xFF0268, ">u2", 1)
    assert player.y.address is None and 180 < player.y.offset < 210


def test_a_number_that_holds_the_position_only_on_some_frames_is_not_taken():
    player = found_in("Alien-Atari2600")  # whose 0x8A is a copy of y on every other frame
    assert (player.x.address, player.y.address) == (0xB4, 0xAD)


def fitted(places, rams, *groups):
    kinds = [_numbers(rams, ADDRESSES, type_) for type_ in ("|u1", "<u2")]
    return fit_coordinate(places.astype(np.float32), np.array(groups or [places > -1]), kinds)


@pytest.mark.parametrize("seed", range(3))
def test_fixed_point_and_a_camera_are_fitted_despite_wrong_samples(seed):
    rng = np.random.default_rng(seed)
    rams = rng.integers(256, size=(36, 1, 600), dtype=np.uint8).repeat(2, axis=1)
    true = rng.integers(20, 300, 36)
    places = np.where(np.arange(36) % 6, true + rng.integers(-1, 2, 36), 7)
    assert fitted(places, rams) is None

    fixed = rams.copy()
    fixed[..., 10:12] = (16 * true + 80).astype("<u2").view(np.uint8).reshape(36, 1, 2)
    fit = fitted(places, fixed)
    assert (fit.address, fit.type, fit.scale) == (0x10A, "<u2", 1 / 16) and abs(fit.offset + 5) < 2

    on_screen, camera = true // 2, rng.integers(256, size=36)
    rams[..., 20] = ((on_screen + camera)[:, None] + [-6, 6]) % 256
    rams[..., 30] = (camera[:, None] + [-2, 2]) % 256
    fit = fitted(on_screen, rams)
    assert (fit.address, fit.camera, fit.offset) == (0x114, 0x11E, 0)


def test_a_number_that_holds_in_most_of_play_but_not_in_one_part_is_refused():
    rng = np.random.default_rng(0)
    rams = rng.integers(256, size=(40, 1, 600), dtype=np.uint8).repeat(2, axis=1)
    is_late = np.arange(40) >= 32
    places = np.where(is_late, rng.integers(256, size=40), rams[:, 0, 10])
    assert fitted(places, rams).address == 0x10A
    assert fitted(places, rams, ~is_late, is_late) is None


@pytest.mark.parametrize("seed", range(3))
def test_the_height_of_a_player_that_is_seldom_seen_off_the_floor_is_found(seed):
    rng = np.random.default_rng(seed)
    rams = rng.integers(256, size=(80, 2, len(ADDRESSES)), dtype=np.uint8)
    heights = np.where(np.arange(80) % 13, 200, rng.integers(120, 170, 80))
    rams[..., 7] = heights[:, None]
    assert fitted(heights + rng.integers(-5, 6, 80), rams).address == ADDRESSES[7]


def test_a_number_that_explains_one_pixel_of_a_pose_is_no_camera():
    rams, true, pose = np.zeros((50, 2, 600), np.uint8), 20 + 4 * np.arange(50), np.arange(50) % 2
    rams[..., 20], rams[..., 30] = true[:, None] + [-6, 6], pose[:, None]
    fit = fitted(true - pose, rams)
    assert (fit.address, fit.camera) == (0x114, None)


def test_icons_that_turn_round_with_the_player_are_not_taken_for_it():
    left, right = np.zeros((2, 160, 240, 3), np.uint8)
    left[140:150, 60:120] = 200
    icons = (left != right).any(axis=2).view(np.uint8)
    left[60:70, 40:48] = right[60:70, 52:60] = 200
    assert centre_of_change(left, right, axis=1, earlier=icons) == (50, 65)


def test_the_player_is_told_from_scenery_that_scrolls():
    scenery = np.random.default_rng(0).integers(100, size=(160, 300, 1), dtype=np.uint8)
    left, right = (scenery[:, at : at + 240].repeat(3, axis=2) for at in (0, 28))
    left[100:120, 60:76], right[100:120, 60:76] = 200, 250  # it has turned round
    assert centre_of_change(left, right, axis=1) == (68, 110)
    assert centre_of_change(left, left, axis=1) is None
