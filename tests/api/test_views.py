"""A model's view, fed from a loop that is not ours."""

import pickle
from dataclasses import replace
from pathlib import Path

import gymnasium
import numpy as np
import pytest
import stable_retro

import retro_dqn
from retro_dqn import UserError
from retro_dqn.envs.gym.env import GameEnv
from retro_dqn.integration.packing import pack_game
from retro_dqn.runs.weights import Weights, save_weights
from tests.api.own_view import LastAction
from tests.support import FIXTURES, ROOT, config_with, in_worker, spec_of

GAME, EXACT = "Airstriker-Genesis", {"env.sticky": 0, "env.idle_frames": 0}
ACTIONS = [step // 3 % 3 for step in range(12)]
SCREEN = np.zeros((224, 320, 3), np.uint8)
RAM = {0xFF0000: bytes(1 << 16)}
SPRITES = {"env.view": "sprites"}


def model_of(game, settings, hooks=(), **choice):
    """A view needs no tensors."""
    spec, path = spec_of(game, EXACT | settings, **choice), Path("model.safetensors")
    config = config_with(choice).model_copy(update={"env": spec.env, "hooks": [*hooks]})
    weights = Weights(config, spec.observation_shape, 0, {}, {})
    save_weights(path, replace(weights, game=game and pack_game(spec.integration)))
    return path


def seen_in_make_env(game, settings, **choice):
    with retro_dqn.make_env(game, settings=EXACT | settings, **choice) as env:
        return [env.reset(seed=0)[0], *(env.step(action)[0] for action in ACTIONS)]


def play_in_stable_retro(view):
    """The screens and the memory after the reset, and after each action."""
    env = stable_retro.make(
        f"{GAME}-v0", use_restricted_actions=stable_retro.Actions.ALL, render_mode=None
    )

    def memory():
        blocks, variables = env.data.memory.blocks, env.data.lookup_all()
        return {"ram": blocks, "variables": variables, "state": env.em.get_state()}

    played = [([env.reset()[0]], memory())]
    for action in ACTIONS:
        played.append(([env.step(buttons)[0] for buttons in view.buttons(action)], memory()))
    return played


@pytest.fixture(scope="module")
def played():
    return in_worker(play_in_stable_retro, retro_dqn.load_view(ROOT / f"models/{GAME}.safetensors"))


@pytest.mark.parametrize(
    "settings",
    [
        {},
        SPRITES,
        {"env.pooling": "both", "env.colour": "rgb", "env.crop": [8, 8, 200, 0]},
        {"env.observation": "ram", "env.ram_addresses": [*range(0xFF0000, 0xFF0800)]},
        {"env.observation": "variables"},
        {"env.observation": "pixels+variables", "env.variables": ["lives"]},
    ],
    ids=["pixels", "sprites", "cropped", "ram", "variables", "both"],
)
def test_a_stable_retro_loop_gets_the_observations_of_make_env(settings, played):
    view = retro_dqn.load_view(model_of(GAME, settings))
    view = pickle.loads(pickle.dumps(view))  # as a user's own worker would get it
    (screens, memory), *steps = played
    seen = [view.reset(*screens, **memory)]
    for action, (screens, memory) in zip(ACTIONS, steps, strict=True):
        seen.append(view.step(*screens, action=action, **memory))
    expected = seen_in_make_env(GAME, settings)
    np.testing.assert_equal(seen, expected)
    assert np.asarray(seen[0]).dtype == np.asarray(expected[0]).dtype
    if settings.get("env.observation") in (None, "ram"):
        assert not np.array_equal(expected[0], expected[-1])


@pytest.mark.parametrize("observation", ["pixels", "ram"])
def test_an_ale_loop_gets_the_observations_of_make_env(observation):
    name, settings = "ALE/Freeway-v5", {"env.observation": observation}
    view = retro_dqn.load_view(model_of(None, settings, env_id=name))
    env = gymnasium.make(name, frameskip=1, repeat_action_probability=0)
    screen = env.reset(seed=first_seed())[0]
    seen = [view.reset(screen, ram=env.unwrapped.ale.getRAM())]
    for action in ACTIONS:
        screens = [env.step(action)[0] for _ in range(view.frame_skip)]
        seen.append(view.step(*screens, ram=env.unwrapped.ale.getRAM()))
    np.testing.assert_equal(seen, seen_in_make_env(None, settings, env=name))


def first_seed():
    """The one that make_env's reset(seed=0) gives its game."""
    return int(np.random.default_rng(0).integers(2**63))


def test_a_gymnasium_loop_gets_the_observations_of_make_env():
    name, settings = "Acrobot-v1", {"env.frame_stack": 2}
    view, env = retro_dqn.load_view(model_of(None, settings, env_id=name)), gymnasium.make(name)
    seen = [view.reset(env.reset(seed=first_seed())[0])]
    seen += [view.step(env.step(action)[0]) for action in ACTIONS]
    np.testing.assert_equal(seen, seen_in_make_env(None, settings, env=name))
    with pytest.raises(UserError, match="Only a console"):
        view.buttons(0)
    with pytest.raises(UserError, match="own observation"):
        view.step(action=0)


@pytest.mark.parametrize("view", ["sprites", "player", "screen"])
def test_a_screen_that_stable_retro_has_cropped_is_not_cropped_again(played, view):
    model = model_of(GAME, {"env.crop": [110, 170, 100, 50], "env.view": view})
    screen = np.random.default_rng(0).integers(256, size=SCREEN.shape, dtype=np.uint8)
    whole, cropped = (
        retro_dqn.load_view(model).reset(s, **played[0][1])
        for s in (screen, screen[170:220, 110:210])
    )
    assert np.array_equal(whole, cropped)


def test_a_model_with_no_copy_of_its_game_has_a_view():
    run = FIXTURES / "formats/v1/run"
    observation = retro_dqn.load_view(run).reset(SCREEN[:160, :240])
    assert observation.shape == retro_dqn.load(run).observation_shape


@pytest.mark.parametrize(
    ("settings", "use", "words"),
    [
        ({}, lambda view: view.step(SCREEN), r"Call reset\(\)"),
        ({}, lambda view: view.reset(SCREEN / 255), "got float64"),
        ({}, lambda view: view.reset(SCREEN[:100]), "the whole screen"),
        (
            {"env.view": "screen"},
            lambda view: (view.reset(SCREEN), view.step([SCREEN] * 4)),
            r"step\(\*screens\)",
        ),
        ({}, lambda view: view.reset(SCREEN), "memory.blocks"),
        (SPRITES, lambda view: view.reset(SCREEN, ram=RAM), "get_state"),
        (SPRITES, lambda view: view.reset(SCREEN, ram=RAM, state=b"other"), "no state of this"),
        ({}, lambda view: (view.reset(SCREEN, ram=RAM), view.step(SCREEN, ram=RAM)), "action="),
        ({"env.observation": "variables"}, lambda view: view.reset(SCREEN), "lookup_all"),
        (
            {"env.observation": "ram", "env.ram_addresses": [0xFF0000]},
            lambda view: view.reset(ram=np.zeros(1 << 16, np.uint8)),
            "memory.blocks",
        ),
    ],
)
def test_what_a_view_lacks_is_named(settings, use, words):
    with pytest.raises(UserError, match=words):
        use(retro_dqn.load_view(model_of(GAME, settings)))


def test_a_model_with_wrappers_has_no_view_of_its_own():
    with pytest.raises(UserError, match="wrappers"):
        retro_dqn.load_view(model_of(GAME, {}, ["wrappers"]))


@pytest.mark.parametrize("env_id", [None, "ALE/Freeway-v5", "Acrobot-v1"])
def test_one_class_adds_a_view_to_every_kind_of_game(env_id):
    spec = spec_of(None if env_id else GAME, {"env.frame_stack": 3}, env_id=env_id)
    with GameEnv(replace(spec, view=LastAction())) as env:
        env.reset()
        assert [env.step(action)[0].tolist() for action in (2, 1)] == [[-1, -1, 2], [-1, 2, 1]]
