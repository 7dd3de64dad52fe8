"""Gymnasium environments with Gym's older interface, or with pictures in another layout."""

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces

import retro_dqn
from retro_dqn.errors import UserError

SERIAL = {"env.backend": "serial"}
PICTURE = np.random.default_rng(0).integers(256, size=(40, 48, 3), dtype=np.uint8)


class Modern(gymnasium.Env):
    observation_space, action_space = spaces.Box(0, 1, (2,)), spaces.Discrete(2)

    def reset(self, seed=None, options=None):
        super().reset(seed=seed)
        return self.np_random.random(2), {}

    def step(self, action):
        return np.zeros(2), 1.0, False, False, {}


class SeedsNumpy(Modern):
    def reset(self, seed=None):
        np.random.seed(seed)
        return np.random.random(2), {}


class NeverSeeds(Modern):
    def reset(self, **_):
        return np.random.random(2), {}


class FromBefore(Modern):
    def seed(self, seed):
        self.rng = np.random.RandomState(seed)

    def reset(self):
        return self.rng.rand(2)

    def step(self, action):
        return np.zeros(2), np.ones(1), False, None


@pytest.fixture
def register(monkeypatch):
    def register(kind, **attributes):
        made = type("Odd", (kind,), attributes)
        spec = gymnasium.envs.registration.EnvSpec("Odd-v0", made, max_episode_steps=2)
        monkeypatch.setitem(gymnasium.registry, spec.id, spec)
        return spec.id

    return register


@pytest.mark.parametrize("kind", [SeedsNumpy, NeverSeeds, FromBefore])
def test_older_interfaces_are_seeded_stepped_and_timed_out(register, kind):
    with retro_dqn.make_env(env=register(kind)) as env:
        first, again, other = (env.reset(seed=seed)[0].tolist() for seed in (1, 1, 2))
        assert first == again != other
        assert [env.step(0)[1:4] for _ in range(2)] == [(1, False, False), (1, False, True)]


@pytest.mark.parametrize(
    ("attributes", "words"),
    [
        ({"step": lambda self, action: 1 / 0}, "(?s)Odd-v0 failed: ZeroDivision.*test_odd_envs"),
        ({"__init__": lambda self, level: None}, "Odd-v0 failed: TypeError"),
        ({"reset": lambda self: np.zeros(3)}, r"shape \(3,\)"),
        ({"reset": lambda self: np.full(2, np.nan)}, "nan or inf"),
        ({"observation_space": spaces.Box(-9, 9, (3, 40, 48))}, "env.flatten=true"),
        ({"observation_space": spaces.Dict(a=spaces.Box(0, 1, (40, 48, 3)))}, "one picture"),
    ],
)
def test_what_cannot_be_adapted_gets_one_message(register, attributes, words):
    name = register(Modern, **attributes)
    with pytest.raises(UserError, match=words), retro_dqn.make_env(env=name) as env:
        env.reset()
        env.step(0)


def seen(register, picture, high=255, **settings):
    space = spaces.Box(0, high, picture.shape, picture.dtype.type)
    name = register(Modern, observation_space=space, reset=lambda self: picture)
    with retro_dqn.make_env(env=name, settings=SERIAL | settings) as env:
        return env.reset()[0]


def test_a_picture_in_any_layout_is_seen_as_the_plain_one(register):
    plain, first = seen(register, PICTURE), PICTURE.transpose(2, 0, 1)
    assert plain.shape == (4, 40, 48)
    for picture, high in ((first, 255), (first / 255, 1), (PICTURE.astype(np.int64), 255)):
        assert np.array_equal(seen(register, picture, high), plain)
    for stacked in (plain, plain.transpose(1, 2, 0), np.stack([PICTURE] * 4)):
        assert np.array_equal(seen(register, stacked), plain)


def test_a_picture_is_flattened_on_request_and_for_a_model_that_learned_it_so(register):
    first = PICTURE.transpose(2, 0, 1)
    for settings in ({"env.flatten": True}, {"env.actions": {"0": "0", "1": "1"}}):
        assert seen(register, first, **settings).shape == (first.size,)


def test_continuous_actions_in_the_wrong_order_are_refused(register):
    name = register(Modern, action_space=spaces.Box(-1, 1, (2,)))
    envs = retro_dqn.make_vec_env(None, 3, env=name, config="ppo", settings=SERIAL)
    envs.reset()
    assert envs.step(np.zeros((3, 2)))[1].tolist() == [1, 1, 1]
    for wrong in (np.zeros((2, 3)), np.full((3, 2), np.nan)):
        with pytest.raises(ValueError, match="Actions should"):
            envs.step(wrong)
