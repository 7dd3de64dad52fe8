"""The Atari's view: what moves in one channel, and a code for each colour in the other."""

import numpy as np
import pytest

from retro_dqn.envs.views.cells import NO_CODE
from retro_dqn.envs.views.motion import MotionView
from retro_dqn.envs.views.view import Memory
from tests.support import config_with, spec_of

SHAPE = 210, 160, 3
IN_RAM = {"x": {"address": 0}, "y": {"address": 1}}
CENTRE = np.s_[20:24, 22:26]
BOXING = "Boxing-Atari2600"


def screen_with(*boxes):
    """A wall, and these (x, y, side, shade)."""
    screen = np.full(SHAPE, 90, np.uint8)
    screen[20:40] = 200
    for x, y, side, shade in boxes:
        screen[y : y + side, x : x + side] = shade
    return screen


def seen(before, after, player=(80, 100)):
    config = config_with({"env.view": "sprites", "env.player": IN_RAM, "env.actions": ["A"]}).env
    view = MotionView(config, SHAPE)
    return view([before, after], Memory(byte=player.__getitem__), None).astype(int)


@pytest.mark.parametrize("player", [(0, 0), (80, 100), (160, 210)])
def test_scenery_is_only_in_the_second_channel_wherever_the_player_is(player):
    moved, codes = seen(screen_with(), screen_with(), player)
    assert not moved.any() and np.abs(codes - NO_CODE).max() > 15
    assert np.median(codes) == NO_CODE, "the background is as plain as what is off the screen"


def test_a_far_ball_of_the_walls_colour_is_bright_when_it_moves():
    moved = seen(screen_with((10, 190, 2, 200)), screen_with((12, 192, 2, 200)))[0]
    assert moved.max() > 60 and np.count_nonzero(moved) <= 4


def test_near_greys_get_codes_far_apart_and_none_looks_like_the_background():
    screens = [screen_with((74, 94, 12, shade)) for shade in range(100, 140)]
    codes = np.array([seen(screen, screen)[1][CENTRE].mean() for screen in screens])
    assert np.abs(codes - NO_CODE).min() > 40 and np.median(np.abs(np.diff(codes))) > 30


def test_a_sprite_that_flickers_looks_alike_on_either_frame():
    shown, hidden = screen_with((76, 96, 8, 30)), screen_with()
    one, other = seen(shown, hidden), seen(hidden, shown)
    assert np.array_equal(one[:, 14:], other[:, 14:]) and one[0][CENTRE].max() == 255


def test_the_first_convolution_reaches_the_rows_of_the_last_action():
    spec = spec_of(BOXING, {"env.player": IN_RAM, "env.actions": ["UP"]})
    stride = config_with({}).network.convolutions[0].stride
    assert isinstance(spec.view, MotionView)
    assert [side % stride for side in spec.view.shape[1:]] == [0, 0]


@pytest.mark.parametrize(("colour", "view"), [("grey", "sprites"), ("rgb", "player")])
def test_it_is_the_ataris_default_unless_other_channels_are_asked_for(colour, view):
    settings = {"env.player": IN_RAM, "env.actions": ["UP"], "env.colour": colour}
    assert spec_of(BOXING, settings).env.view == view
