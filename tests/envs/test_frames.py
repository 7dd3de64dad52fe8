import numpy as np
import pytest

from retro_dqn.envs.views.pixels import PixelView
from retro_dqn.envs.views.stacks import FrameStacks
from retro_dqn.envs.views.view import Memory
from tests.support import config_with

GBA = (160, 240, 3)


def processor(shape=GBA, **env):
    defaults = {"size": [64, 48], "whole_factors": True, "pooling": "max", "colour": "grey"}
    settings = {f"env.{key}": value for key, value in (defaults | env).items()}
    return PixelView(config_with(settings).env, shape)


def frame_of(view, *screens):
    return view(screens, Memory(), None)


def noise(seed, shape=GBA):
    return np.random.default_rng(seed).integers(256, size=shape, dtype=np.uint8)


@pytest.mark.parametrize(
    ("screen", "env", "frame"),
    [
        (GBA, {}, (1, 40, 60)),
        ((224, 320, 3), {}, (1, 44, 64)),
        ((210, 160, 3), {}, (1, 42, 53)),
        (GBA, {"size": [84, 84], "whole_factors": False, "colour": "rgb"}, (3, 84, 84)),
        (GBA, {"size": None, "pooling": "both"}, (2, 160, 240)),
        (GBA, {"size": None, "crop": [10, 20, 100, 50]}, (1, 50, 100)),
        (GBA, {"size": None, "crop": [200, 100, 100, 0]}, (1, 60, 40)),
    ],
)
def test_frame_shapes(screen, env, frame):
    process = processor(screen, **env)
    assert process.shape == frame_of(process, noise(0, screen), noise(1, screen)).shape == frame


def test_a_frame_is_the_mean_of_each_block_of_the_brighter_screen():
    brighter = np.maximum(noise(0), noise(1)) @ [0.299, 0.587, 0.114]
    by_hand = brighter.reshape(40, 4, 60, 4).mean(axis=(1, 3))
    assert np.abs(frame_of(processor(), noise(0), noise(1))[0] - by_hand).max() < 1


def test_classic_frames_are_both_screens_in_order_and_in_its_own_grey():
    frame = frame_of(PixelView(config_with({}, "classic").env, GBA), noise(1), noise(0))
    assert np.abs(frame - np.array([noise(1), noise(0)]) @ [0.2125, 0.7154, 0.0721]).max() < 0.51


def test_a_crop_takes_the_named_pixels():
    frame = frame_of(processor(size=None, colour="rgb", crop=[10, 20, 100, 50]), noise(0))
    assert np.array_equal(frame.transpose(1, 2, 0), noise(0)[20:70, 10:110])


def test_the_shape_holds_when_the_console_changes_resolution():
    process = processor((224, 320, 3))
    assert (
        frame_of(process, noise(1, (224, 320, 3)), noise(0, (224, 256, 3))).shape == process.shape
    )


def test_a_new_episode_keeps_nothing_of_the_last_stack():
    stacks = FrameStacks(2, 3, (1, 1, 1))
    for number in (1, 2, 3):
        stacks.push([0, 1], np.full((2, 1, 1, 1), number))
    stacks.begin(0, np.full((1, 1, 1), 9))
    stacks.push(slice(2), np.full((2, 1, 1, 1), 4))
    assert stacks.observations.reshape(2, 3).tolist() == [[9, 9, 4], [2, 3, 4]]
