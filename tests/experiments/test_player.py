"""Finding the player in real games, and in made-up RAM for the forms that they lack."""

import numpy as np
import pytest

from retro_dqn.experiments.player import _numbers, centre_of_change, find_player, fit_coordinate
from retro_dqn.experiments.rollouts import run_on_env
from tests.support import GAME, spec_of

ADDRESSES = 0x100 + np.arange(600)


def found_in(game):
    return run_on_env(spec_of(game, {"env.view": "screen"}), find_player)


def test_it_finds_what_crypt_wardens_folder_states():
    assert found_in(GAME) == spec_of(GAME).env.player.but(rom=None)


def test_a_genesis_position_is_a_word():
    player = found_in("Airstriker-Genesis")
    assert (player.x.address, player.x.type, player.x.scale) == (0xFF0268, ">u2", 1)
    assert player.y.address is None and 180 < player.y.offset < 210


def fitted(places, rams):
    kinds = [_numbers(rams, ADDRESSES, type_) for type_ in ("|u1", "<u2")]
    return fit_coordinate(places.astype(np.float32), kinds)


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


def test_the_player_is_told_from_scenery_that_scrolls():
    scenery = np.random.default_rng(0).integers(100, size=(160, 300, 1), dtype=np.uint8)
    left, right = (scenery[:, at : at + 240].repeat(3, axis=2) for at in (0, 28))
    left[100:120, 60:76], right[100:120, 60:76] = 200, 250  # it has turned round
    assert centre_of_change(left, right, axis=1) == (68, 110)
    assert centre_of_change(left, left, axis=1) is None
