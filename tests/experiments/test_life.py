"""A folder's `lives` or `health` becomes its `life` only where play confirms it."""

import pytest
import yaml

import retro_dqn
from retro_dqn.errors import UserError
from tests.support import NO_AUTO, QUICK, spec_of
from tests.toys import CLOCK, TICK, X, Y, Z, add, nes_rom, pressing, store, toy, when

pytestmark = pytest.mark.usefixtures("brief_scoring")
PIT = pressing("RIGHT", add(X, 1)) + when(X, 100, store(X, 0), add(Y, -1))
ENDING = {"op": "zero"}


@pytest.fixture(autouse=True)
def few_plays(monkeypatch):
    """A toy is the same all through."""
    monkeypatch.setattr("retro_dqn.experiments.life._ROUNDS", 2)


def game_of(each_frame, name="lives", reward=None, **settings):
    rom = nes_rom(TICK + each_frame, store(Y, 3))
    reward = reward or {"x": {"reward": 1}}
    return toy(rom, {"x": X, name: Y}, reward, {name: ENDING}, **settings)


@pytest.mark.parametrize("name", ["lives", "P1_Health"])
def test_a_variable_that_falls_in_play_counts_the_hits(name):
    played = retro_dqn.evaluate(game=game_of(PIT, name), policy="hold:RIGHT", episodes=1)
    assert played.as_json()["hits_taken"] == [3]


NOT_LIVES = {
    "never moves": (b"", None),
    "a timer": (when(CLOCK, 0, add(Y, -1), mask=127), None),
    "goes to and fro": (pressing("RIGHT", store(Y, 2)) + pressing("LEFT", store(Y, 3)), None),
    "an enemy's": (PIT, {"lives": {"penalty": -1}}),
}


@pytest.mark.parametrize("case", NOT_LIVES)
def test_a_variable_that_only_has_the_name_is_left(case):
    each_frame, reward = NOT_LIVES[case]
    assert spec_of(game_of(each_frame, reward=reward)).life_name is None


def test_check_says_what_was_taken_and_what_was_not(cli):
    assert "`lives` is its 'life'" in cli("check", game_of(PIT), "--steps", 0, *NO_AUTO).out
    assert "write 'life: lives' in" in cli("check", game_of(b""), "--steps", 0, *NO_AUTO).out


def test_health_stands_in_where_lives_never_fall():
    rom = nes_rom(TICK + PIT, store(Y, 30) + store(Z, 3))
    game = toy(rom, {"x": X, "health": Y, "lives": Z}, {"x": {"reward": 1}}, {"lives": ENDING})
    assert spec_of(game).life_name == "health"


def test_the_config_turns_it_off_or_names_it():
    game = game_of(PIT)
    assert spec_of(game, {"reward.life": None}).life_name is None
    assert spec_of(game, {"reward.life": "x"}).life_name == "x"
    with pytest.raises(UserError, match="Did you mean 'lives'"):
        spec_of(game, {"reward.life": "livs"})


def test_a_run_keeps_it_and_another_game_is_judged_afresh():
    run = retro_dqn.train(game_of(PIT), steps=20, settings=QUICK).run_dir
    assert yaml.safe_load((run / "config.yaml").read_text())["reward"]["life"] == "lives"
    assert retro_dqn.train(resume=run, steps=30).steps == 30
    other = game_of(PIT, "health")
    assert retro_dqn.evaluate(run, game=other, episodes=1).as_json()["hits_taken"] == [None]
    further = retro_dqn.train(other, init_from=run, steps=20, settings=QUICK).run_dir
    assert yaml.safe_load((further / "config.yaml").read_text())["reward"]["life"] == "health"
