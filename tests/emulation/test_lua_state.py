"""A snapshot holds what a scenario's Lua script remembers."""

import random
from dataclasses import replace

import pytest

from retro_dqn.emulation.lua_state import script_state
from retro_dqn.envs.env import Env
from retro_dqn.envs.games.game import Start
from retro_dqn.errors import FileError
from retro_dqn.finder.rules import Rules
from retro_dqn.starts.training_starts import why_no_rewinding
from tests.support import THEIR_GAMES, in_worker, spec_of, write_files
from tests.toys import X, Y, add, nes_rom, pressing, store, toy

SCRIPTS = {
    "globals": "function pay() best = math.max(best or 0, data.x) return best end",
    "a global that comes and goes": "gone = 1 function pay() gone = data.x % 3 == 0 and 1 or nil "
    "n = (n or 0) + (gone or 0) return n end",
    "locals": "local a, b = 0, 1\nlocal function turn() a, b = b, (a + b + data.x) % 97 end\n"
    "function pay() turn() return a end -- with no line's end",
    "the finder's": Rules(None, places={"x": 2}).script.replace("new_place", "pay"),
    "variables of data": "data.last, data.unset = 0, nil\nfunction pay() local d = data.x - "
    "data.last data.last = data.x + 0.25 return d + (data.unset or 0) end",
    "the frame": "function pay() return scenario.frame + scenario.timestep / 8 end",
    "tables that share": "a = {list = {}} b = {a.list, me = a} a.b = b\nfunction pay() "
    "table.insert(a.list, 'x\\n\"\\0' .. data.x) return #b[1] + #b.me.list[#b[1]] end",
    "functions as values": "function up() phase = down return 1 end function down() phase = "
    "data.x % 3 == 0 and up or math.abs return 2 end phase = up\nlocal floor = math.floor\n"
    "function pay() local r = phase(5) if r == 5 then phase = up end return floor(r) end",
    "writes to RAM": "data.y = 3 function pay() data.y = (data.y + 1) % 200 return data.y end",
    "odd numbers": "low, tiny = -math.huge, 1 / 3 function pay() tiny = tiny * 1.1 "
    "return (low < -1e308 and tiny * 1e3 or 0) % 1 end",
}


def game_with(script):
    rom = nes_rom(pressing("RIGHT", add(X, 1)) + pressing("LEFT", add(X, -1)), store(X, 128))
    options = {"scenario": {"scripts": ["s.lua"]}, "actions": ["LEFT", "RIGHT"], "life": "y"}
    game = toy(rom, {"x": X, "y": Y}, {"script": "lua:pay"}, **options)
    return spec_of(write_files(game, {"s.lua": script}), {"env.sticky": 0})


def plays_from_one_point(spec):
    """With no snapshot taken, after one was taken, and twice from that one."""
    env, rng = Env(spec), random.Random(0)
    before, after = ([rng.randrange(2) for _ in range(20)] for _ in range(2))

    def play(actions):
        return [(env.step(action)[1].reward, env.game.variables()) for action in actions]

    env.reset(Start(0))
    plays = [play(before + after)[20:]]
    env.reset(Start(0))
    play(before)
    midgame = env.cell().midgame
    plays.append(play(after))
    for _ in range(2):
        env.reset(Start(state=midgame))
        play(after[:5])
        env.reset(Start(state=env.midgame()))
        plays.append(plays[0][:5] + play(after[5:]))
    return plays


@pytest.mark.parametrize("name", SCRIPTS)
def test_play_goes_on_from_a_snapshot_as_it_did(name):
    spec = game_with(SCRIPTS[name])
    first, *others = in_worker(plays_from_one_point, spec)
    assert not why_no_rewinding(spec) and others == [first] * 3
    assert len({reward for reward, _ in first}) > 1
    assert first[0][1].keys() <= {"x", "y", "last", "unset"}


def resume_with(spec, script):
    env = Env(spec)
    env.reset(Start(0))
    midgame = env.cell().midgame
    env.reset(Start(state=replace(midgame, context=midgame.context._replace(script=script))))


def test_a_stored_state_is_never_run_as_code():
    with pytest.raises(FileError, match="script state is damaged"):
        in_worker(resume_with, game_with(SCRIPTS["globals"]), '" while true do end x = "')


@pytest.mark.parametrize(
    ("script", "words"),
    [
        ("do local n = 0 function pay() n = n + 1 return n end end", "inside a block"),
        ("function new() local n return function() n = 1 end end pay = new()", "inside a block"),
        ("function pay() return math.random() end", "uses random"),
        ("local n = 1 function pay() n = n + 1 return n end local n = 2", "local n twice"),
        ("function pay() return 1 end return", "ends with a return"),
    ],
)
def test_state_that_is_out_of_reach_is_named_and_still_plays(script, words):
    assert words in why_no_rewinding(game_with(script))


def test_comments_and_strings_are_no_code():
    source = b"--[==[ do function ]] ]==] s = 'do\\' random' .. [[if]] -- do\nlocal a, b = 1"
    assert script_state(source + b" function f() local c end") == ([b"a", b"b"], None, False)


def test_the_scripts_of_stable_retros_games_can_be_restored():
    paths = [*THEIR_GAMES.glob("*/*.lua")]
    hidden = [path.parent.name for path in paths if script_state(path.read_bytes()).why_hidden]
    assert len(paths) > 20 and hidden == []
