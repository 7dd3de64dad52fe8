"""Playing a .bk2: ours, stable-retro's, and those that cannot be."""

import json
import random
import shutil
import zipfile
from pathlib import Path

import numpy as np
import pytest

from retro_dqn.agents.players import simple_player
from retro_dqn.errors import UserError
from retro_dqn.integration.actions import Gamepad, nearest_actions, parse_action
from retro_dqn.integration.consoles import GBA, consoles
from retro_dqn.integration.movie import read_movie
from retro_dqn.playback.show import Outputs, show
from tests.support import FIXTURES, GAME, WARDEN, game_copy, in_worker, mutations, spec_of

STORED = FIXTURES / "formats/v1/movie.bk2"


def edited(changes, source=STORED):
    with zipfile.ZipFile(source) as old, zipfile.ZipFile("a.bk2", "w") as new:
        for name in old.namelist():
            if (content := changes.get(name, bytes)(old.read(name))) is not None:
                new.writestr(name, content)
    return "a.bk2"


def record_with_stable_retro(folder):
    import stable_retro as retro

    retro.data.Integrations.add_custom_path(str(folder.parent))
    kind, actions = retro.data.Integrations.CUSTOM_ONLY, retro.Actions.ALL
    env = retro.make(
        folder.name, inttype=kind, use_restricted_actions=actions, record=".", render_mode=None
    )
    env.reset()
    throw = [button in ("UP", "B") for button in env.buttons]
    total = sum(env.step(np.array(throw) * (frame % 8 < 4))[1] for frame in range(201))
    env.stop_record()
    return total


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
    spec, outputs = (
        spec_of("Boxing-Atari2600", {"env.max_steps": 150}),
        Outputs(movie_folder=Path()),
    )
    score = show(spec, simple_player("random", spec.action_space), 1, 1, outputs)
    assert cli("play", outputs.files[0], "--json").json["returns"] == score.returns


def test_a_moved_movie_takes_no_other_folder_for_its_game(solved):
    assert read_movie(solved.movie).folder == str(solved.movie.parent)
    assert read_movie(Path(shutil.copy(solved.movie, "a.bk2"))).folder == "Weak"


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
        ({"Input Log.txt": lambda log: log.replace(b"P1 ", b"P2 ", 1)}, [], "two players"),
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
