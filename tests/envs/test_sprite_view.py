"""Sprites apart from scenery: each console's table, and the frames that are made from it."""

import random
import zlib

import numpy as np
import pytest

import retro_dqn
from retro_dqn import UserError
from retro_dqn.envs.views.cells import NO_CODE
from retro_dqn.envs.views.sprite_tables import ACROSS, SCREEN_SIZES, SPRITE_TABLES, Sprite
from retro_dqn.envs.views.sprites import SpriteView
from retro_dqn.envs.views.view import Memory
from tests.sprite_roms import ROMS
from tests.support import GAME, config_with, spec_of
from tests.toys import toy

IN_RAM = {"x": {"address": 0}, "y": {"address": 1}}
SCENERY = np.random.default_rng(0).integers(128, 256, (160, 240, 1), np.uint8).repeat(3, axis=2)
AT_100_80 = Memory(byte=[100, 80].__getitem__)
SOLID, HOLLOW = b"\1" * 32, b"\1" + bytes(31)
# With a cell for each pixel, but for the four columns by which a frame is narrower.
FULL_SIZE = {"env.view": "screen+sprites", "env.size": None, "env.frame_stack": 1}


def config(view="sprites"):
    return config_with({"env.view": view, "env.player": IN_RAM, "env.actions": ["A"]}).env


def seen(*sprites):
    view = SpriteView(config(), SCENERY.shape, lambda state, screen: iter(sprites))
    return view([SCENERY], AT_100_80, None).astype(int)


def has_code(frame):
    return (frame[0] > 104) | (frame[1] != NO_CODE)


def box_around(mask):
    rows, columns = np.nonzero(mask)
    return np.array([columns.min(), rows.min(), columns.max(), rows.max()])


@pytest.mark.parametrize("name", ROMS)
def test_a_consoles_sprite_is_marked_where_it_is_drawn(name):
    game = toy(ROMS[name], {}, {"time": {"reward": 1}}, rom_name=name, starts={"Start": "wait 40"})
    with retro_dqn.make_env(game, settings=FULL_SIZE, render_mode="rgb_array") as env:
        frame, screen = env.reset(seed=0)[0], env.render()
    assert screen.shape[:2] == SCREEN_SIZES[spec_of(game, FULL_SIZE).integration.rom.console.name]
    drawn = box_around((screen != screen[0, 0]).any(axis=2))
    assert (drawn[2:] - drawn[:2]).tolist() == [7, 7]
    across = frame.shape[2] / screen.shape[1]
    assert np.abs(box_around(has_code(frame)) - drawn * [across, 1, across, 1]).max() <= 1


@pytest.mark.parametrize("game", [GAME, "Airstriker-Genesis"])
def test_what_moves_in_a_real_game_is_marked_and_most_of_the_screen_is_not(game):
    settings = FULL_SIZE | {"env.actions": ["LEFT", "RIGHT"]}
    with retro_dqn.make_env(game, settings=settings, render_mode="rgb_array") as env:
        ends = []
        for action in (0, 1):
            env.reset(seed=0)
            frames = [env.step(action)[0] for _ in range(6)]
            ends.append((has_code(frames[-1][:, :-2]), env.render()[:-2]))
    (left, left_screen), (right, right_screen) = ends
    rows, columns = np.nonzero((left_screen != right_screen).any(axis=2))
    marked = (left | right)[rows, columns * left.shape[1] // left_screen.shape[1]]
    assert len(rows) > 50 and marked.mean() > 0.9 and left.mean() < 0.2


@pytest.mark.parametrize("shade", range(1, 9))
def test_scenery_is_dim_but_there_and_any_sprite_is_brighter(shade):
    empty, one = seen(), seen(Sprite(92, 72, 16, 16, bytes([shade]) * 128))
    assert not has_code(empty).any() and 30 < empty[0, 20, 28] < 64 and one[0, 20, 28] > 110
    assert np.array_equal(one[:, :12], empty[:, :12])


def test_a_floor_of_nearly_the_skys_grey_shows_more_than_busy_scenery_does():
    plain = np.full_like(SCENERY, 72)
    plain[130:] = 60
    view = SpriteView(config(), SCENERY.shape, lambda state, screen: iter(()))
    level, busy = (view([screen], AT_100_80, None)[0, 8:34, 28] for screen in (plain, SCENERY))
    assert np.ptp(level) > 40 > np.ptp(busy)


def test_each_pose_and_flip_has_its_own_code():
    looks = (SOLID, 0), (SOLID, ACROSS), (HOLLOW, 0)
    codes = {tuple(seen(Sprite(98, 78, 8, 8, *look))[:, 20, 28]) for look in looks}
    assert len(codes) == 3


def test_clear_tiles_are_no_part_of_a_box():
    assert not has_code(seen(Sprite(96, 76, 8, 8, bytes(32)))).any()
    half, flipped = (seen(Sprite(92, 76, 16, 8, SOLID + bytes(32), f)) for f in (0, ACROSS))
    assert np.array_equal(has_code(half), has_code(seen(Sprite(92, 76, 8, 8, SOLID))))
    assert np.array_equal(has_code(flipped), has_code(seen(Sprite(100, 76, 8, 8, SOLID))))


@pytest.mark.parametrize("seed", range(3))
def test_a_sprite_shows_if_and_only_if_it_is_on_the_screen(seed):
    rng = random.Random(seed)
    for _ in range(30):
        x, y = rng.randrange(-40, 280), rng.randrange(-40, 200)
        shows = has_code(seen(Sprite(x, y, 8, 8, SOLID))).any()
        assert shows == (-8 < x < 240 and -8 < y < 160), (x, y)


def test_a_console_with_no_table_is_refused(monkeypatch):
    monkeypatch.delitem(SPRITE_TABLES, "GbAdvance")
    with pytest.raises(UserError, match="no table of sprites is known for the GbAdvance"):
        spec_of(GAME, {"env.view": "screen+sprites"})


@pytest.mark.parametrize(
    "settings", [{"env.colour": "rgb"}, {"env.pooling": "both"}, {"env.pooling": "last"}]
)
def test_a_choice_of_channels_is_refused(settings):
    with pytest.raises(UserError, match="its own channels"):
        spec_of(GAME, settings | {"env.view": "sprites"})


SHIP = {"x": {"address": 0xFF0268, "type": ">u2", "offset": -116}, "y": {"offset": 194}}
BOXER = {"x": {"address": 0xA0}, "y": {"address": 0xA2, "offset": 60}}
CHECKSUMS = [
    (GAME, {"env.view": "player"}, 923000391),
    (GAME, {"env.view": "sprites"}, 3603172938),
    ("Airstriker-Genesis", {"env.view": "player", "env.player": SHIP}, 1812787565),
    ("Airstriker-Genesis", {"env.view": "sprites", "env.player": SHIP}, 3242301199),
    ("Boxing-Atari2600", {"env.view": "sprites", "env.player": BOXER}, 1772207663),
]


def checksum_of_play(game, settings):
    with retro_dqn.make_env(game, settings=settings | {"env.actions": ["LEFT", "RIGHT"]}) as env:
        frames = [env.reset(seed=0)[0], *(env.step(step // 9 % 2)[0] for step in range(40))]
    return zlib.crc32(np.array(frames).tobytes())


@pytest.mark.parametrize(("game", "settings", "checksum"), CHECKSUMS)
def test_stored_models_keep_their_frames(game, settings, checksum):
    assert checksum_of_play(game, settings) == checksum
