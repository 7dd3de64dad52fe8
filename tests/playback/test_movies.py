"""Playing a .bk2: ours, stable-retro's, and those that cannot be."""

import json
import random
import shutil
import zipfile
from pathlib import Path

import numpy as np
import pytest

import retro_dqn
from retro_dqn.agents.players import simple_player
from retro_dqn.emulation.movie_files import save_movie
from retro_dqn.envs.games.game import Start
from retro_dqn.envs.vector.vector_env import VectorEnv
from retro_dqn.errors import UserError
from retro_dqn.integration.actions import Gamepad, nearest_actions, parse_action
from retro_dqn.integration.consoles import GBA, consoles
from retro_dqn.integration.movie import read_movie
from retro_dqn.playback.show import Outputs, show
from retro_dqn.records.spaces import NO_ACTION
from retro_dqn.setup.choose.by_movie import game_of_movie
from retro_dqn.setup.request import Request
from tests.playback.in_child import (
    change_what_no_button_does,
    record_after_the_reset,
    record_with_stable_retro,
)
from tests.support import (
    FIXTURES,
    GAME,
    NO_AUTO,
    SCREEN,
    WARDEN,
    game_copy,
    in_worker,
    mutations,
    spec_of,
    write_files,
)
from tests.toys import CLOCK, TICK, X, add, at_least, nes_rom, pressing, toy, when

STORED = FIXTURES / "formats/v1/movie.bk2"


def edited(changes, source=STORED):
    with zipfile.ZipFile(source) as old, zipfile.ZipFile("a.bk2", "w") as new:
        for name in old.namelist():
            if (content := changes.get(name, bytes)(old.read(name))) is not None:
                new.writestr(name, content)
    return "a.bk2"


def test_stable_retros_own_movie_plays_and_is_filmed(cli):
    total = in_worker(record_with_stable_retro, WARDEN)
    (movie,) = Path().glob("*.bk2")
    report = cli("play", movie, "--video", "a.gif", "--json").json
    assert (report["returns"], report["lengths"]) == ([total], [51]) and total > 0
    assert (report["game"], report["endings"]) == (GAME, {"movie_end": 1}) and Path(
        "a.gif"
    ).exists()
    other = game_copy(
        Path("Other"),
        {
            "scenario.json": {
                "reward": {"time": {"reward": 1}},
                "done": {"variables": {"boss": {"op": "less-than", "reference": 320}}},
            }
        },
    )
    warned = cli("play", movie, "--game", other).err
    assert f"was made for {GAME}" in warned and "fallen out of step" in warned


def test_a_version_1_movie_plays_wherever_it_lies(cli):
    result = cli("play", shutil.copy(STORED, "moved.bk2"), "--json")
    assert (result.json["returns"], result.json["lengths"]) == (
        [16],
        [17],
    ) and "Warning" not in result.err


def test_a_models_movie_keeps_in_step_on_a_core_that_reloads(cli):
    actions = ["UP", "DOWN", "LEFT", "RIGHT", "BUTTON", "RIGHT+BUTTON"]  # a search takes seconds
    spec = spec_of("Boxing-Atari2600", SCREEN | {"env.max_steps": 150, "env.actions": actions})
    outputs = Outputs(movie_folder=Path())
    score = show(spec, simple_player("random", spec.env), 1, 1, outputs)
    played = cli("play", outputs.files[0], "--set", f"env.actions={actions}", "--json")
    assert played.json["returns"] == score.returns != [0]


def test_a_moved_movie_finds_its_game_or_says_how_to_name_it(cli, solved):
    def game_of(path):
        return game_of_movie(read_movie(Path(path)), Request())

    moved = shutil.copy(solved.movie, "a.bk2")
    assert "names its game 'Weak'" in cli("play", moved).err
    assert game_of(solved.movie) == str(solved.movie.parent)
    renamed = shutil.copytree(solved.movie.parent, Path("Renamed").absolute())
    assert game_of(renamed / solved.movie.name) == str(renamed)
    made = retro_dqn.solve(renamed, steps=5, out="elsewhere/b.bk2").movie
    assert game_of(shutil.move(made, "b.bk2")) == str(renamed)


def test_a_movie_whose_first_line_is_play_loses_no_frame(cli):
    game = toy(nes_rom(pressing("A", add(X, 1))), {"x": X}, {"x": {"reward": 1}}, actions=["A"])
    movie = retro_dqn.solve(game, steps=5, stop_at=1, settings={"env.max_steps": 5}).movie

    def without_the_reset(log):
        head, key, _, *play = log.splitlines(True)
        return b"".join([head, key, *play])

    late = edited({"Input Log.txt": without_the_reset, "retro-dqn.json": lambda _: None}, movie)
    assert cli("play", late, "--game", game, "--json").json["returns"] == [20]


@pytest.mark.parametrize(
    ("wait", "beats", "from_here"), [(0, 8, False), (0, 5, False), (4, 8, False), (0, 5, True)]
)
def test_a_movie_that_was_begun_after_the_reset_keeps_its_beat(cli, wait, beats, from_here):
    """A scores on one frame in four, and the eighth point ends the game."""
    rom = nes_rom(TICK + when(CLOCK, 0, pressing("A", add(X, 1)), mask=3))
    game = toy(rom, {"x": X, "clock": CLOCK}, {"x": {"reward": 1}}, {"x": at_least(8)})
    clock = cli("check", game, "--steps", 0, *NO_AUTO, "--json").json["variables"]["clock"]
    cli("state", game, "Beat", "--state", "Start", "--inputs", f"wait {4 + (2 - clock) % 4}")
    presses = [0] * wait + [1, 0, 0, 0] * (beats - 1) + [1]
    assert in_worker(record_after_the_reset, game, presses, from_here) == beats

    result = cli("play", "late.bk2", "--game", game, "--json")
    assert result.json["returns"] == [beats]
    assert ("begun after the reset" in result.err) != from_here
    cli("state", game, "End", "--from", "late.bk2")
    at_the_end = cli("check", game, "--state", "End", "--steps", 0, *NO_AUTO, "--json").json
    assert at_the_end["variables"]["x"] == beats


def test_a_movie_is_filmed_on_past_an_ending_that_comes_before_its_own(cli, solved):
    early = {
        "reward": {"time": {"reward": 1}},
        "done": {"variables": {"boss": {"op": "less-than", "reference": 64}}},
    }
    rules = write_files(Path(), {"early.json": early}) / "early.json"
    assert cli("play", solved.movie, "--scenario", rules, "--video", "a.gif").status == 0


def test_a_movie_that_does_not_replay_is_not_written():
    spec = spec_of()
    with VectorEnv(spec, 1) as envs:
        envs.reset({0: Start(0, records=True)})
        envs.call(0, change_what_no_button_does)
        envs.step([0], [0])
        recorded = envs.movie(0)
    with pytest.raises(UserError, match="replays differently"):
        save_movie(recorded, spec.integration.rom, None, Path("a.bk2"))
    assert not list(Path().iterdir())


def newer(note):
    return json.dumps(json.loads(note) | {"version": 2})


@pytest.mark.parametrize(
    ("changes", "options", "words"),
    [
        ({}, ["--game", "Airstriker-Genesis"], "made with another ROM"),
        ({"retro-dqn.json": lambda _: None}, ["--game", "Airstriker-Genesis"], "did not load"),
        (
            {"Input Log.txt": lambda log: log.replace(b"B|", b".|").replace(b"U", b".")},
            [],
            "falls out of step by frame",
        ),
        ({"Input Log.txt": lambda log: b"[Input]\n[/Input]"}, [], "holds no play"),
        ({"Input Log.txt": lambda log: log + b"\n" * 10**6}, [], "limit of 1,000,000"),
        ({"Header.txt": lambda _: b"MovieVersion BizHawk v2.0.0\r\n"}, [], "BizHawk's movie"),
        ({"Core.bin": lambda _: None}, [], "no start state"),
        ({"Header.txt": lambda _: None}, [], "is no movie"),
        ({"retro-dqn.json": newer}, [], "Upgrade"),
        ({"retro-dqn.json": lambda _: b"[]"}, [], "damaged"),
        ({}, ["--env", "CartPole-v1"], "a console's movie"),
    ],
)
def test_a_movie_that_cannot_play_gets_one_message(cli, changes, options, words):
    result = cli("play", edited(changes), *options)
    assert result.status == 1 and words in result.err and "a.bk2" in result.err


def test_a_damaged_movie_is_read_or_refused():
    refused = 0
    for content in mutations(STORED.read_bytes(), random.Random(0), 200, within=400):
        Path("a.bk2").write_bytes(content)
        try:
            read_movie(Path("a.bk2"))
        except UserError:
            refused += 1
    assert refused > 100


@pytest.mark.parametrize("frame_skip", [4, 6])
def test_the_buttons_of_actions_map_back_to_them_and_others_to_the_nearest(frame_skip):
    gba = consoles()[GBA]
    actions = [parse_action(*item, gba) for item in gba.default_actions.items()]
    pad, chosen = Gamepad(actions, gba, frame_skip), random.Random(0).choices(range(8), k=50)
    buttons = np.array([pad.next_frame(action) for action in chosen for _ in range(frame_skip)])
    assert nearest_actions(buttons, actions, frame_skip) == (chosen, [True] * 50)
    buttons[:, gba.buttons.index("SELECT")] = 1
    assert nearest_actions(buttons, actions, frame_skip) == (chosen, [False] * 50)


@pytest.mark.parametrize(
    ("actions", "pressed", "expected"),
    [
        (["tap B", "RIGHT"], "NOOP", NO_ACTION),
        (["turbo B", "RIGHT+turbo B"], "NOOP", NO_ACTION),
        (["NOOP", "RIGHT"], "START", NO_ACTION),
        (["tap B", "RIGHT"], "RIGHT+A+L", NO_ACTION),
        (["tap B", "RIGHT"], "RIGHT+A", 1),
        (["NOOP", "RIGHT+tap B"], "RIGHT", 1),
        (["LEFT", "turbo12 B"], "turbo12 B", 1),
    ],
)
def test_buttons_that_no_action_comes_near_have_none(actions, pressed, expected):
    gba = consoles()[GBA]
    pad = Gamepad([parse_action("", pressed, gba)], gba, 4)
    buttons = np.array([pad.next_frame(0) for _ in range(48)])
    parsed = [parse_action(action, action, gba) for action in actions]
    assert nearest_actions(buttons, parsed, 4)[0] == [expected] * 12
