"""What the agent sees when the view is centred on its player, and how that view is chosen."""

from pathlib import Path

import numpy as np
import pytest

import retro_dqn
from retro_dqn import UserError
from retro_dqn.config.schema import PlayerPosition
from retro_dqn.envs.position import read_position
from retro_dqn.envs.views.contrast import high_contrast
from retro_dqn.envs.views.player import PlayerView
from retro_dqn.envs.views.view import Memory
from tests.support import FIXTURES, GAME, NO_AUTO, ROOT, config_with, spec_of
from tests.toys import TICK, X, nes_rom, toy

WALL, HERO = (32, 56, 236), (188, 0, 188)  # Vigilante Ninja's, which are nearly one grey
IN_RAM = {"x": {"address": 0}, "y": {"address": 1}}


def seen(x, y, *sprites, action=None, **settings):
    env = config_with({"env.player": IN_RAM, "env.actions": ["A", "B"], **settings}).env
    screen = np.full((224, 240, 3), WALL, np.uint8)
    for left, top in sprites:
        screen[top : top + 4, left : left + 4] = HERO
    return PlayerView(env, screen.shape)([screen], Memory(byte=[x, y].__getitem__), action)


def test_a_scene_near_the_player_looks_the_same_anywhere():
    places = (70, 60), (160, 150)
    here, there = (seen(x, y, (x, y), (x, y + 4), (x + 20, y - 9))[0] for x, y in places)
    assert here[22:24, 28].min() > 100 and np.array_equal(here[14:30, 18:38], there[14:30, 18:38])


@pytest.mark.parametrize("player", [(0, 0), (239, 223), (120, 110), (255, 255), (-900, 9000)])
def test_every_corner_of_the_screen_shows_from_anywhere(player):
    x, y = ({"address": 0, "offset": pixels} for pixels in player)
    at_an_offset = {"env.player": {"x": x, "y": y}}
    empty = seen(0, 0, **at_an_offset).astype(int)
    for corner in ((0, 0), (236, 0), (0, 220), (236, 220)):
        assert (seen(0, 0, corner, **at_an_offset) - empty).max() > 12, corner


@pytest.mark.parametrize("offset", [0, 9])
def test_a_jump_out_at_the_top_stays_there_although_its_byte_wraps(offset):
    player = PlayerPosition(x={"address": 0, "offset": offset}, y={"address": 1, "offset": offset})

    def at(x, y):
        return read_position(player, [x, y].__getitem__, (224, 256, 3)).on_screen

    assert [at(0, y % 256)[1] for y in range(-12, 3)] == [max(y + offset, 0) for y in range(-12, 3)]
    assert at(255, 230) == (min(255 + offset, 256), 224)  # just past the other edges


def test_a_place_in_the_level_goes_on_where_the_camera_follows():
    player = PlayerPosition(x={"address": 0, "camera": 1}, y={"offset": 50})
    positions = [read_position(player, [x, x - 100].__getitem__, (224, 256, 3)) for x in (110, 210)]
    assert positions == [((100, 50), (110, 50)), ((100, 50), (210, 50))]
    assert positions[0].square != positions[1].square


def test_a_crop_moves_the_position_with_it():
    frame = seen(100, 90, (100, 90), **{"env.crop": [40, 30, 180, 160]})[0]
    assert frame[len(frame) // 2, frame.shape[1] // 2] == frame.max() > 100


def test_the_last_action_shows_and_hides_nothing_near_the_player():
    first, second = (seen(100, 90, (100, 90), action=action)[0] for action in (0, 1))
    assert np.array_equal(first[:-2], second[:-2]) and (first[-2:] != second[-2:]).all()


def test_a_sprite_stands_out_when_it_is_the_walls_shade_or_that_of_a_border():
    wall, hero = (np.dot(colour, [0.299, 0.587, 0.114]).round() for colour in (WALL, HERO))
    grey = np.full((200, 200), wall, np.uint8)
    grey[90:110, 90:100] = hero
    shades = high_contrast(grey)[grey]
    assert shades[0, 0] == 0 and shades[100, 95] > 100
    grey[:] = 130
    grey[:, :24] = grey[90:110, 90:100] = 0  # as Boxing's black boxer
    assert high_contrast(grey)[0] > 60


def test_a_moving_ball_of_the_walls_colour_stands_out_and_scrolling_scenery_does_not():
    env = config_with({"env.player": IN_RAM, "env.actions": ["A"]}).env

    def frame(*screens):
        return PlayerView(env, screens[0].shape)(screens, Memory(byte=lambda _: 100), None)[0]

    before, after = np.full((2, 224, 240, 3), 90, np.uint8)
    before[:30] = after[:30] = before[100:104, 90:94] = after[100:104, 94:98] = 236
    still, moving = frame(after, after), frame(before, after)
    assert moving[20:28].max() > 2 * still[20:28].max() > 0
    assert np.array_equal(moving[:12], still[:12])
    before[:] = after[:] = 90
    before[:, ::4] = after[:, 1::4] = 110
    assert frame(before, after).max() < 20


def test_the_readmes_env_fits_a_default_model_and_refuses_one_of_the_other_view(quick_run):
    with retro_dqn.make_env(GAME) as env, retro_dqn.make_env(model=quick_run.run_dir) as its_own:
        observation = env.reset(seed=0)[0]
        assert np.array_equal(observation, its_own.reset(seed=0)[0])
    for model in (quick_run.run_dir, ROOT / f"models/{GAME}.safetensors"):
        assert retro_dqn.load(model).act(observation) in range(8)
    with pytest.raises(ValueError, match=r"make_env\(model="):
        retro_dqn.load(FIXTURES / "formats/v2/run").act(observation)


def test_without_a_player_auto_shows_the_screen_and_says_so_and_player_refuses(cli):
    game = toy(nes_rom(TICK), {"x": X}, {"x": {"reward": 1}})
    assert spec_of(game, {"env.view": "auto"}).env.view == "screen"
    said = cli("check", game, "--steps", 0, *NO_AUTO, "--set", "env.view=auto")
    assert "no position of the player" in said.out, said
    with pytest.raises(UserError, match=r"no player was found in Toy.*env\.player"):
        spec_of(game, {"env.view": "player"})


@pytest.mark.parametrize(
    "settings", [{"env.size": None}, {"env.whole_factors": False}, {"env.observation": "variables"}]
)
def test_auto_leaves_an_exact_size_and_vectors_as_they_are(settings):
    spec = spec_of(GAME, settings)
    assert spec.env.view == "screen" and not isinstance(spec.view, PlayerView)


@pytest.mark.parametrize("preset", ["nature", "rainbow", "btr", "classic"])
def test_a_papers_preset_keeps_its_input(preset):
    assert config_with({}, preset).env.view == "screen"


def test_addresses_of_another_rom_are_not_used():
    wardens = spec_of(GAME).env
    inherited = {"env.view": "player", "env.player": wardens.player.model_dump()}
    assert spec_of("Airstriker-Genesis", inherited).env.player.x.address == 0xFF0268
    fallback = spec_of(toy(nes_rom(TICK), {"x": X}, {"x": {"reward": 1}}), inherited).env.player
    assert (fallback.x.address, fallback.x.offset) == (None, 120)


def test_an_address_outside_ram_is_named(cli):
    result = cli("check", "--set", "env.player={x: {address: 0x9000000}, y: {}}")
    assert result.status == 1 and "env.player: 0x9000000 is not in RAM" in result.out + result.err


def test_a_gymnasium_environment_has_no_player():
    with pytest.raises(UserError, match=r"env\.view=player"):
        retro_dqn.make_env(env="CartPole-v1", settings={"env.view": "player"})


def test_check_says_where_the_position_is_from(cli):
    result = cli("check", "--steps", 0, "--png", "a.png")
    assert "centred on the player (x from RAM at 0x2000000, y fixed at 121)" in result.out
    assert Path("a.png").exists()
