"""The actions that a folder gets when it lists none."""

from pathlib import Path

import pytest

import retro_dqn
from retro_dqn.integration.consoles import consoles
from tests.support import QUICK, WARDEN, game_copy, spec_of
from tests.toys import (
    CLOCK,
    PAD,
    TICK,
    X,
    Y,
    Z,
    add,
    nes_rom,
    pressing,
    six_button_rom,
    store,
    toy,
    when,
)

BEFORE, PAUSED, CROUCHED = 0x41, 0x43, 0x45  # zero at the start, as X to CLOCK are
KEEP_PAD = bytes([0xA5, PAD, 0x85, BEFORE])
BITS = {"A": 0x80, "B": 0x40, "START": 0x10, "SELECT": 0x20, "DOWN": 0x04}
WALK = pressing("RIGHT", add(X, 1)) + pressing("LEFT", add(X, -1))
VARIABLES = {"x": X, "y": Y, "z": Z}


def at_press(button, *code):
    return pressing(button, when(BEFORE, 0, *code, mask=BITS[button]))


def pausing(button, *game):
    toggle = at_press(button, add(PAUSED, 1))
    return toggle + when(PAUSED, 0, *game, mask=1)


def game_of(each_frame, **options):
    rom = nes_rom(TICK + each_frame + KEEP_PAD)
    return toy(rom, VARIABLES, {"z": {"reward": 1}}, actions=None, **options)


def found(each_frame, **options):
    return list(spec_of(game_of(each_frame, **options)).env.actions.values())


def test_a_button_that_runs_is_held_and_goes_with_a_direction_and_a_jump(one_play):
    run = pressing("B", WALK)
    assert found(WALK + run + pressing("A", add(Y, 1))) == [
        *("NOOP", "LEFT", "RIGHT", "A"),
        *("LEFT+A", "RIGHT+A", "LEFT+B", "RIGHT+B", "LEFT+B+A", "RIGHT+B+A"),
    ]


def test_a_shooter_gets_diagonals_with_tapped_fire_and_no_copy_of_a_button(one_play):
    fly = WALK + pressing("UP", add(Y, 1)) + pressing("DOWN", add(Y, -1))
    actions = found(fly + at_press("A", add(Z, 1)) + at_press("B", add(Z, 1)))
    assert len(actions) == 18 and {"DOWN+LEFT", "UP+RIGHT+tap B"} < {*actions}
    assert not any("A" in action for action in actions)


def test_a_diagonal_that_a_wall_hides_comes_with_the_others(one_play):
    climb = pressing("UP", add(Y, 1)) + pressing("DOWN", add(Y, -1))
    walk_unless_down = when(PAD, 0, WALK, mask=BITS["DOWN"])
    assert {"UP+LEFT", "DOWN+LEFT", "DOWN+RIGHT"} < {*found(climb + walk_unless_down)}


def test_a_move_that_needs_a_crouch_first_is_found(one_play):
    dash = at_press("A", when(CROUCHED, 1, add(Z, 1)))
    crouch = store(CROUCHED, 0) + pressing("DOWN", store(CROUCHED, 1))
    assert found(WALK + dash + crouch) == ["NOOP", "LEFT", "RIGHT", "DOWN", "DOWN+tap A"]


def test_a_direction_that_works_only_at_a_ladder_is_kept(one_play):
    # Between the moments at which buttons are tried.
    ladder = when(CLOCK, 0x80, pressing("UP", add(Y, 1)), mask=0xC0)
    assert found(WALK + ladder) == ["NOOP", "LEFT", "RIGHT", "UP"]


@pytest.mark.parametrize("button", ["A", "START"])
def test_a_button_that_only_pauses_is_no_action(one_play, button):
    listed = {"actions": [[[], ["LEFT"], ["RIGHT"]], [[], ["A"], ["START"], ["LEFT", button]]]}
    assert found(pausing(button, WALK, add(Y, 1)), scenario=listed) == ["NOOP", "LEFT", "RIGHT"]


def test_a_scenarios_list_limits_the_buttons_and_adds_its_own_and_its_combinations(one_play):
    listed = {"actions": [[[], ["RIGHT"]], [[], ["START"], ["B", "SELECT"], ["A", "SELECT"]]]}
    moves = WALK + pressing("START", add(Y, 1)) + pressing("B", pressing("SELECT", add(Z, 1)))
    assert found(moves, scenario=listed) == ["NOOP", "RIGHT", "START", "B+SELECT", "RIGHT+START"]


def test_where_nothing_works_the_console_has_a_usual_set(one_play):
    assert found(b"") == list(consoles()["Nes"].default_actions.values())


def test_a_game_that_mixes_the_pad_into_its_random_numbers_gets_no_idle_button():
    game = game_copy(Path("Bare"), {"retro-dqn.yaml": None}, WARDEN)
    names = spec_of(game, {"env.view": "screen"}).action_names
    assert {"UP+B", "RIGHT+A", "L", "DOWN"} < {*names}
    assert not any("R" in name.split("+") for name in names)


def test_breakout_gets_the_four_that_do_anything_and_its_lives():
    spec = spec_of("Breakout-Atari2600", {"env.view": "screen"})
    assert spec.action_names == ["LEFT+RIGHT", "LEFT", "RIGHT", "LEFT+RIGHT+BUTTON"]
    assert spec.life_name == "lives"


@pytest.mark.parametrize(("game", "address"), [("Breakout", 0xC8), ("Pong", 0xB3)])
def test_one_step_moves_a_paddle_that_has_stood_still(game, address):
    settings = {"env.observation": "ram", "env.ram_addresses": [address], "env.sticky": 0}
    with retro_dqn.make_env(f"{game}-Atari2600", settings=settings) as env:
        env.reset(seed=0)
        places = [env.step(action)[0][-1] for action in [0] * 30 + [1, 0, 0]]
    assert places[20] == places[29] and abs(places[29] - places[-1]) > 10


@pytest.mark.parametrize(("actions", "backend"), [(None, "subprocess"), (["NOOP", "X"], "serial")])
def test_x_arrives_though_the_header_asks_for_three_buttons(one_play, actions, backend):
    score = {"score": (0xFF0010, ">u2")}
    game = toy(
        six_button_rom(), score, {"score": {"reward": 1}}, rom_name="rom.md", actions=actions
    )
    settings = {"env.max_steps": 10, "env.sticky": 0, "env.backend": backend}
    assert spec_of(game).action_names == ["NOOP", "X"]
    played = retro_dqn.evaluate(game=game, policy="hold:X", episodes=2, settings=settings)
    assert played.mean_return >= 38


@pytest.mark.usefixtures("brief_scoring")
def test_train_prints_the_set_a_model_keeps_it_and_other_buttons_can_be_held(one_play, cli, caplog):
    caplog.set_level("INFO", "retro_dqn")
    game = game_of(WALK)
    run = retro_dqn.train(game, steps=20, settings=QUICK | {"env.observation": "variables"}).run_dir
    assert "[NOOP, LEFT, RIGHT]" in caplog.text and str(game / "retro-dqn.yaml") in caplog.text
    held = cli(
        "eval", "--game", game, "--policy", "hold:UP+B", "--set", "env.max_steps=3", "--json"
    )
    assert held.json["action_counts"]["UP+B"] > 0
    assert "is not an action" in cli("eval", "--game", game, "--policy", "hold:JUMP").err
    toy(nes_rom(TICK + WALK + KEEP_PAD), VARIABLES, {"z": {"reward": 1}}, actions=["A", "B"])
    assert retro_dqn.load(run).action_names == ["NOOP", "LEFT", "RIGHT"]
    assert retro_dqn.train(resume=run, steps=30).steps == 30


def test_the_experiment_is_cached_whatever_the_settings(one_play, monkeypatch):
    game = game_of(WALK + pressing("A", add(Y, 2)))
    first = spec_of(game).action_names
    monkeypatch.setattr("retro_dqn.experiments.pool.TracerPool", None)
    assert spec_of(game, {"env.sticky": 0}).action_names == first
