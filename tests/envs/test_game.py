"""The pipeline, on the real emulator."""

import itertools

import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

import retro_dqn
from retro_dqn.envs.env import Env
from retro_dqn.envs.games.game import Start
from retro_dqn.integration.actions import Gamepad, button_cycle, parse_action
from retro_dqn.integration.consoles import GBA, consoles
from tests.support import (
    AT_START,
    BOSS_HEALTH,
    FIXTURES,
    HERO_HEALTH,
    ROOT,
    SCREEN,
    game_copy,
    in_worker,
    spec_of,
    state_with_boss_health,
)

EXACT = {"env.sticky": 0, "env.idle_frames": 0}
ATTACK, UP, RIGHT, THROW = 0, 1, 4, 7


def play(spec, actions, seed=0):
    """The frames and steps up to the episode's end."""
    env, results = Env(spec), []
    env.reset(Start(seed))
    for action in actions:
        results.append(env.step(action))
        if results[-1][1].episode:
            break
    return tuple(zip(*results, strict=True))


def test_the_default_gba_actions_press_arias_eight_controls():
    gba = consoles()["GbAdvance"]
    cycles = [
        button_cycle(parse_action(*item, gba), gba, 4) for item in gba.default_actions.items()
    ]
    assert list(gba.default_actions) == ["B", "UP", "DOWN", "LEFT", "RIGHT", "A", "L", "UP+B"]
    slots = [np.flatnonzero(cycle[0]).tolist() for cycle in cycles]
    assert slots == [[0], [4], [5], [6], [7], [8], [10], [0, 4]]
    assert cycles[THROW].shape == (4, 12)
    assert cycles[THROW][:, [0, 4]].T.tolist() == [[1, 1, 0, 0], [1, 1, 1, 1]]


@pytest.mark.parametrize("console", consoles().values(), ids=consoles())
def test_every_console_has_a_few_valid_default_actions(console):
    actions = [parse_action(*item, console) for item in console.default_actions.items()]
    assert 8 <= len({(action.held, action.tapped) for action in actions}) == len(actions) <= 12


def test_a_new_action_taps_at_once_and_turbo_keeps_its_beat():
    gba = consoles()[GBA]
    actions = [parse_action("", keys, gba) for keys in ("turbo B", "UP+Turbo B", "tap B", "NOOP")]

    def presses(choices):
        pad, slot = Gamepad(actions, gba, 4), gba.buttons.index("B")
        return "".join(str(pad.next_frame(int(choice))[slot]) for choice in choices)

    assert presses("0001110001110001") == "1111000011110000"
    assert presses("3332222222233222") == "0001100110000110"


def test_turbo_takes_a_rate():
    gba = consoles()[GBA]
    cycle = button_cycle(parse_action("", "UP+Turbo6 B", gba), gba, 4)
    assert "".join(map(str, cycle[:, gba.buttons.index("B")])) == "111000111000"
    for keys, words in (("turbo6 A+turbo B", "two rates"), ("turbo0 B", "not a button")):
        with pytest.raises(ValueError, match=words):
            parse_action("", keys, gba)


@pytest.mark.parametrize("frame_skip", [1, 2, 4])
@pytest.mark.parametrize("tap", [True, False])
def test_airstriker_scores_with_the_defaults_and_not_with_fire_held(tap, frame_skip):
    settings = EXACT | {"env.tap": tap, "env.frame_skip": frame_skip}
    actions = [[0, 1, 2, 2, 1][frame // 60 % 5] for frame in range(0, 900, frame_skip)]
    _, steps = in_worker(play, spec_of("Airstriker-Genesis", settings), actions)
    assert (sum(step.reward for step in steps) > 0) == tap


def test_start_reaches_the_game_when_it_is_listed(tmp_path, cli):
    game = game_copy(tmp_path / "g")
    assert cli("state", game, "Title", "--inputs", "wait 200").status == 0
    spec = spec_of(game, {"env.actions": ["NOOP", "START"]}, states=["Title"])
    for action, begins in ((0, False), (1, True)):
        _, steps = in_worker(play, spec, [action] * 100)
        assert any(step.life_lost for step in steps) == begins


def test_the_killing_blow_is_paid_and_ends_the_step_at_once(tmp_path):
    game = game_copy(tmp_path / "g", {"Fight.state": state_with_boss_health(5)})
    _, steps = in_worker(play, spec_of(game, EXACT | {"env.frame_skip": 7}), [THROW] * 20)
    last = steps[-1]
    assert (last.reward, last.terminated, last.truncated) == (5, True, False)
    assert (last.episode.raw_return, last.episode.ending, last.episode.won) == (5, "won", True)
    assert last.frame_count < 7


@pytest.mark.parametrize(
    ("settings", "action", "ending", "length"),
    [
        ({"env.max_steps": 12}, UP, "step_cap", range(12, 13)),
        ({"env.no_progress_steps": 15}, UP, "no_progress", range(15, 16)),
        ({"env.no_progress_steps": 15}, THROW, "no_progress", range(20, 60)),
    ],
)
def test_caps_truncate(settings, action, ending, length):
    with retro_dqn.make_env(settings=settings | {"env.idle_frames": 0}) as env:
        env.reset(seed=0)
        while not env.episode:
            _, _, terminated, truncated, _ = env.step(action)
    assert (truncated, terminated) == (True, False)
    assert env.episode.ending == ending and env.episode.steps in length


def test_shaping_changes_the_learning_reward_alone():
    shaping = {"reward.scale": 0.5, "reward.clip": 3, "reward.life_loss_penalty": 2}
    _, steps = in_worker(play, spec_of(settings=shaping), [THROW] * 999)
    seen = {(step.reward, step.life_lost, step.learning_reward) for step in steps}
    assert seen - {(8, True, 1)} == {(0, False, 0), (8, False, 3), (0, True, -2)}
    assert steps[-1].episode.raw_return == sum(step.reward for step in steps)
    assert (steps[-1].episode.ending, sum(step.life_lost for step in steps)) == ("lost", 5)


def presses(spec):
    """For each frame, whether the emulator got the buttons of the step's own action."""
    env, given = Env(spec), []
    env.reset(Start(0))
    emulator, pad = env.game.emulator, env.game.pad
    pad.next_frame = lambda _: given.append(emulator.no_buttons.copy()) or given[-1]
    arrived = []
    emulator.after_frame = lambda: arrived.append(emulator.buttons is given[-1])
    screens_fetched = itertools.count()
    screen = env.game.emulator.screen
    env.game.emulator.screen = lambda: (next(screens_fetched), screen())[1]
    frames = sum(env.step(UP)[1].frame_count for _ in range(100))
    return sum(arrived) / frames, next(screens_fetched)


@pytest.mark.parametrize(("pooling", "screens"), [("last", 100), ("max", 200)])
def test_a_quarter_of_frames_are_sticky_and_only_used_screens_are_fetched(pooling, screens):
    share, fetched = in_worker(presses, spec_of(settings={"env.pooling": pooling}))
    assert share == pytest.approx(0.75, abs=0.06)
    assert fetched == screens


def rollout(env, seed):
    frames = [env.reset(seed=seed)[0]]
    frames += [env.step([RIGHT, ATTACK, 5][step % 3])[0] for step in range(40)]
    return np.array(frames).tobytes()


@pytest.mark.parametrize(
    ("settings", "varies"),
    [(EXACT, False), ({"env.sticky": 0}, True), ({"env.idle_frames": 0}, True)],
)
def test_sticky_actions_and_idle_starts_each_vary_a_fixed_sequence(settings, varies):
    with retro_dqn.make_env(settings=settings) as env:
        assert rollout(env, 1) == rollout(env, 1)
        assert (len({rollout(env, seed) for seed in range(4)}) > 1) == varies


def test_episodes_start_from_each_state_with_no_reward_leaking(tmp_path):
    game = game_copy(tmp_path / "g", {"Weak.state": state_with_boss_health(50)})
    with retro_dqn.make_env(game, state=["Fight", "Weak"]) as env:
        starts = {(env.reset(seed=seed)[1]["boss"], env.step(UP)[1]) for seed in range(12)}
    assert starts == {(BOSS_HEALTH, 0), (50, 0)}


def test_lua_pays_on_every_frame_and_restarts_with_the_episode(tmp_path):
    script = "n = 0 function pay() n = n + 1 return n end function over() return data.hero < %d end"
    scenario = {
        "reward": {"script": "lua:pay"},
        "done": {"script": "lua:over"},
        "scripts": ["s.lua"],
    }
    game = game_copy(tmp_path / "é g", {"scenario.json": scenario, "s.lua": script % HERO_HEALTH})
    with retro_dqn.make_env(game) as env:
        for seed in range(2):
            env.reset(seed=seed)
            assert env.step(UP)[1] == 2 + 3 + 4 + 5
            ending = next(step for step in (env.step(UP) for _ in range(99)) if step[2])
            assert ending[4]["hero"] == HERO_HEALTH - 20


@pytest.mark.filterwarnings("error", "ignore:.*not having a spec")
def test_make_env_passes_gymnasiums_checks_with_another_env_open():
    with (
        retro_dqn.make_env("Airstriker-Genesis") as other,
        retro_dqn.make_env(render_mode="rgb_array") as env,
    ):
        other.reset()
        check_env(env)
        assert env.reset()[1] == AT_START
        assert env.render().shape == (160, 240, 3)


def test_atari_resets_although_its_core_reads_the_rom_each_time():
    with retro_dqn.make_env("Pong-Atari2600") as env:
        assert env.action_names == ["NOOP", "UP", "DOWN"]
        for seed in range(2):
            env.reset(seed=seed)
            assert sum(env.step(0)[1] for _ in range(150)) < 0


def box_from_99_points(spec, address):
    env, rng = Env(spec), np.random.default_rng(0)
    env.reset(Start(0))
    env.retro_game.emulator.poke(address, "|d1", 99)
    while not (step := env.step(rng.integers(len(spec.action_names)))[1]).episode:
        pass
    return step


@pytest.mark.parametrize(("address", "sign"), [(146, 1), (147, -1)])
def test_a_knockout_ends_the_bout_and_pays_the_winner(address, sign):
    scenario = str(ROOT / "integrations/Boxing-Atari2600/knockout/scenario.json")
    actions = ["UP", "DOWN", "LEFT", "RIGHT", "tap BUTTON", "RIGHT+tap BUTTON"]
    spec = spec_of("Boxing-Atari2600", SCREEN | {"env.actions": actions}, scenario=scenario)
    last = in_worker(box_from_99_points, spec, address)
    assert last.terminated and last.episode.steps < 1500 and last.reward == sign
    assert 80 < sign * last.episode.raw_return <= 100


def test_sprites_survive_a_reset_that_leaves_them_where_they_were(tmp_path, cli):
    game = tmp_path / "g"
    assert cli("new", game, "--rom", FIXTURES / "duel/duel6.gba").status == 0
    assert cli("state", game, "Over", "--inputs", "wait 2000").status == 0
    with retro_dqn.make_env(game, settings=EXACT) as env:
        assert all(env.reset()[0].max() > 200 for _ in range(3))
