"""`solve --stages`, `train` on its stages and `play --stages`, on our own small games."""

import json
import shutil
import signal
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

import retro_dqn
from retro_dqn.emulation.state_maker import make_state
from retro_dqn.envs.games.game import Start
from retro_dqn.envs.vector.vector_env import VectorEnv
from retro_dqn.experiments.control import Control, direction_axes
from retro_dqn.experiments.numbers import BYTE, Place
from retro_dqn.experiments.pool import TracerPool
from retro_dqn.integration.inputs import parse_inputs
from retro_dqn.integration.movie import Marks, read_movie
from retro_dqn.integration.rom import read_rom
from retro_dqn.integration.stages import StageFiles
from retro_dqn.integration.state import GBA_WORK_RAM, State, read_state
from retro_dqn.setup import models
from retro_dqn.setup.request import Request
from retro_dqn.stages.continuous import ContinuousPlay
from retro_dqn.stages.odometer import Gauge
from retro_dqn.stages.survey import Survey
from retro_dqn.stages.walk import Walk
from retro_dqn.starts.demos import load_demo
from retro_dqn.tools.game_files import GameFiles
from retro_dqn.tools.stages import rules
from retro_dqn.tools.stages.saving import record_movie
from retro_dqn.tools.stages.solving import solve_stages
from tests.playback.in_child import last_values, variables
from tests.support import FIXTURES, QUICK, in_worker, spec_of, write_files

QUEST, STORED = FIXTURES / "arcade/quest.gba", FIXTURES / "formats/stages-v1"
CAMERA, STAGE, LIVES = 0x2000080, 0x2000090, 0x2000050
WORK_RAM = 0x2000000
PLAYER_X = 0x3000008  # in the games of one screen
# Through one of the game's stages, over its three pits, and on into the next.
THROUGH_A_STAGE = "wait 1, RIGHT 50, (RIGHT+A 4, RIGHT 60)*3, wait 130, A 4, wait 60"


@pytest.fixture(scope="module", autouse=True)
def short_trials():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("retro_dqn.stages.exits._TRIAL_FRAMES", 1_500)
        patch.setattr("retro_dqn.stages.survey._PLAY_FRAMES", 400)
        yield


def survey_of(pool, position, wraps=True, life=LIVES):
    control = Control(direction_axes(pool.console)[:1], [np.searchsorted(pool.addresses, position)])
    return Survey(
        ["A"], [], control, [Gauge(Place(position, BYTE), 0, 1, wraps)], Place(life, BYTE)
    )


@pytest.fixture
def known_quest(monkeypatch):
    """The survey of a bare ROM is tested once."""
    survey = lambda pool, *_: survey_of(pool, CAMERA)  # noqa: E731
    monkeypatch.setattr("retro_dqn.tools.stages.solving.survey", survey)


def quest_folder(with_stages=True, win=True):
    level = {"measurement": "delta", "op": "positive"}
    addresses = {"x": CAMERA, "lives": LIVES} | ({"stage": STAGE} if win else {})
    settings = "# Mine.\nactions: [RIGHT, RIGHT+tap A]\nlife: lives\n"
    settings += "starts: {Start: 'wait 10, START 4, wait 10'}\n"
    settings += "config: {env: {view: screen, frontier_tries: 0, skip_cut_scenes: false}}\n"
    files = {
        "rom.gba": QUEST.read_bytes(),
        "data.json": {"info": {k: {"address": a, "type": "|u1"} for k, a in addresses.items()}},
        "scenario.json": {
            "reward": {"variables": {"x": {"op": "sign", "reward": 1, "penalty": 1}}},
            "done": {"variables": {"lives": {"op": "zero"}} | ({"stage": level} if win else {})},
        },
        "metadata.json": {"default_state": "Start"},
        "retro-dqn.yaml": settings + f"win: {json.dumps({'variables': {'stage': level}})}\n" * win,
    }
    folder = write_files(Path("Quest-GbAdvance").absolute(), files)
    if with_stages:
        shutil.copytree(STORED, folder / "stages")
    return folder


def stage_in(path):
    return read_state(path).data[GBA_WORK_RAM][STAGE - WORK_RAM]


def test_a_bare_rom_gets_its_stages_its_win_and_one_movie(cli, short_plays):
    report = cli("solve", QUEST, "--stages", 2, "--steps", 25_000, "--seed", 1, "--json").json
    folder, stages = Path(report["folder"]), report["stages"]
    assert [stage_in(folder / f"{stage['state']}.state") for stage in stages] == [0, 1]
    assert all(0 < 4 * stage["length"] < stage["frames_searched"] for stage in stages)
    assert stage_in(folder / "stages/Stage3.state") == 2 and report["farthest"] is None
    assert (folder / "stages/Stage3.png").exists() and Path(report["picture"]).exists()
    assert in_worker(last_values, report["movie"], folder)["level"] == 2
    assert cli("play", folder / "stages/Stage2-1.bk2", "--json").json["win_rate"] == 1
    # No win ends the movie of the whole game.
    (episode,) = cli("play", report["movie"], "--json").json["lengths"]
    assert episode >= sum(stage["length"] for stage in stages)


def test_a_stored_search_goes_on_from_a_recording_and_gives_a_folder_its_win(cli, known_quest):
    folder, rom = quest_folder(win=False), read_rom(QUEST)
    inputs = parse_inputs(THROUGH_A_STAGE, rom.console)

    def solve_with(state):
        recorded = record_movie(rom, "Quest", read_state(state).data, inputs, Marks())
        Path("way.bk2").write_bytes(recorded.content)
        return cli("solve", folder, "--stages", 3, "--steps", 4_000, "--play", "way.bk2", "--json")

    assert "does not begin where the search stands" in solve_with(STORED / "Stage1.state").err
    stages = solve_with(STORED / "Stage3.state").json["stages"]
    stored = json.loads((STORED / "stages.json").read_text())["stages"]
    assert [s["frames_searched"] for s in stages[:2]] == [s["frames_searched"] for s in stored[:2]]
    assert stages[2]["length"] <= len(inputs) // 4 + 8
    assert stage_in(folder / "stages/Stage4.state") == 3
    assert (folder / "retro-dqn.yaml").read_text().startswith("# Mine.")
    assert cli("play", folder / "stages/Stage3-1.bk2", "--game", folder, "--json").json["win_rate"]


def test_a_signal_keeps_the_farthest_place_and_the_search_goes_on_from_it(known_quest):
    request, reached = Request(str(quest_folder(with_stages=False))), []

    def stop_past(pixels):
        def show(walk, seconds):
            if walk.search and (x := walk.search.farthest(1)[0].position[0]) >= pixels:
                reached.append((x, walk.frames))
                signal.raise_signal(signal.SIGTERM)

        return show

    first = solve_stages(request, None, seed=1, show=stop_past(250))
    assert (first.signal, first.stages) == (signal.SIGTERM, [])
    assert first.farthest.exists() and read_movie(first.movie).marks.stages == [0]
    solve_stages(request, None, seed=2, show=stop_past(0))
    assert reached[-1][0] >= 240 and reached[-1][1] < reached[0][1]


def test_train_uses_every_passed_stage_and_play_says_where_it_was_put_back(cli, monkeypatch):
    folder = quest_folder()
    settings = QUICK | {"reward.clip": 1, "reward.life_loss_delay": 0}
    run = retro_dqn.train(folder, steps=100, seed=1, device="cpu", settings=settings).run_dir
    config = (run / "config.yaml").read_text()
    assert all(name in config for name in ("stages/Stage2", "Stage1-2.bk2", "Stage2-1.bk2"))
    assert "Stage3" not in config

    class Scripted:
        """It jumps each pit of the first stage, and none of the second."""

        def __init__(self, opened):
            self.steps, self.value_kind = 0, opened.value_kind

        def repeats_itself(self, sticky):
            return False

        def decide(self, observations):
            self.steps += 1
            return np.array([self.steps < 50 and self.steps % 16 == 13], int), np.zeros((1, 2))

        def choose(self, action, *_):
            return action

    def scripted(*args, opens=models.open_player):
        opened = opens(*args)
        return opened._replace(player=Scripted(opened.player))

    monkeypatch.setattr(models, "open_player", scripted)
    exact = "--set", "env.sticky=0", "--set", "env.max_steps=200"
    result = cli("play", run, "--stages", "all", *exact, "--json")
    assert result.json["stages"] == [
        {"state": "Stage1", "won": True, "tries": 1, "put_back": 0},
        {"state": "Stage2", "won": False, "tries": 3, "put_back": 2},
    ]
    assert result.err.count("put back to the start of stage 2") == 2


def test_a_start_along_a_demonstration_is_of_its_own_stage():
    """Snapshots are packed against the first state, whichever one the movie began at."""
    spec = spec_of(quest_folder(), states=["Stage1", "Stage2"])
    demo = load_demo(spec, STORED / "Stage2-1.bk2", None, 1 << 30)
    with VectorEnv(spec, 1) as envs:
        envs.reset({0: Start(0, demo.cells[8].midgame)})
        assert envs.call(0, variables)["stage"] == demo.cells[8].room == 1


@pytest.mark.parametrize(
    ("proven", "chosen"), [({"routes", "rom"}, "routes"), ({"rom"}, "rom"), (set(), "routes")]
)
def test_rules_that_a_route_leaves_in_doubt_give_way_to_proven_ones(monkeypatch, proven, chosen):
    def create_game(*_, movies, approve=lambda found: None):
        source = "routes" if movies else "rom"
        approve(SimpleNamespace(findings=[] if source in proven else ["a doubt"]))
        return source

    monkeypatch.setattr(rules, "create_game", create_game)
    game_files = GameFiles.open(Request(str(quest_folder())))
    assert rules._find_rules(game_files, StageFiles(game_files.folder), None) == chosen


@contextmanager
def walk_through(name, position, **more):
    rom = read_rom(FIXTURES / f"arcade/{name}.gba")
    script = parse_inputs("wait 10, START 4, wait 90", rom.console)
    state = State(rom.path, make_state(rom, None, script).data)
    with TracerPool(rom, state) as pool, ContinuousPlay(rom, state) as play:
        yield Walk(pool, play, survey_of(pool, position, **more), 1, state.data)


def test_a_room_that_can_be_left_again_is_no_stage():
    with walk_through("rooms", PLAYER_X, wraps=False) as walk:
        assert not walk.pass_a_stage(lambda: walk.frames < 12_000)
        assert len(walk.search.exits.rooms.rooms) > 2
        assert {cell.gains for cell in walk.search.farthest(100)} == {0}, "lost hearts are no gains"


def test_a_door_in_the_first_frames_of_a_rollout_is_a_break():
    with walk_through("rooms", PLAYER_X, wraps=False) as walk:
        search, right = walk.current_search(), walk.inputs(b"", idle_frames=48)
        right[:, read_rom(QUEST).console.buttons.index("RIGHT")] = 1
        search._play(search.start, right)
        at_the_door = max(search._archive, key=lambda cell: cell.position)
        assert search._play(at_the_door, right[:16]).broke.is_cut


def test_a_count_leads_where_nothing_scrolls():
    with walk_through("stars", PLAYER_X, wraps=False) as walk:
        assert walk.pass_a_stage(lambda: walk.frames < 40_000)
        assert walk.level.address == STAGE


def test_a_stage_that_holds_out_is_reached_again_by_another_route():
    with walk_through("quest", CAMERA) as walk:
        assert walk.pass_a_stage(lambda: True)
        first, start = walk.stages[0].passages[0], walk.stages[1]
        walk.go_back(lambda: True, 100_000)
        assert walk.stages[0].passages[1] is first and walk.stages[1] is not start
        assert walk.stages[0].passages[0].route != first.route


def test_a_search_that_stalls_begins_afresh_and_its_farthest_place_is_kept(monkeypatch):
    monkeypatch.setattr("retro_dqn.stages.walk._LEAST_STALL_FRAMES", 3_000)
    monkeypatch.setattr("retro_dqn.stages.walk._STALL_FOR_EACH_FRAME", 0)
    with walk_through("rooms", PLAYER_X, wraps=False) as walk:
        first = walk.current_search()
        walk.pass_a_stage(lambda: walk.search is first and walk.frames < 40_000)
        assert walk.search.frames == 0
        assert walk.farthest() == first.farthest(len(walk.farthest()))
        assert (progress := walk.farthest()[0].progress) > 0

        walk.stages[-1].was_given_tries = True
        walk._start_afresh(walk.search, lambda: True)
        assert walk.search.farthest(1)[0].room == first.farthest(1)[0].room > 0
        assert walk.farthest()[0].progress >= progress


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["solve", "--stages", "0"], "give a number"),
        (["solve", "--stages", "2", "--stop-at", "5"], "takes no"),
        (["solve", "--play", "a.bk2"], "needs --stages"),
        (["play", "--stages", "all", "--best-of", "2"], "is for a model"),
    ],
)
def test_flags_that_do_not_go_together_are_refused(cli, flags, words):
    result = cli(*flags)
    assert result.status == 2 and words in result.err


@pytest.mark.parametrize(
    ("change", "words"),
    [({"version": 2}, "version"), ({"rom_sha1": "0"}, "another ROM"), ({"stages": []}, "stages")],
)
def test_a_record_that_does_not_fit_is_refused_and_kept(cli, change, words):
    path = quest_folder() / "stages/stages.json"
    path.write_text(changed := json.dumps(json.loads(path.read_text()) | change))
    result = cli("solve", path.parent.parent, "--stages", "all")
    assert result.status == 1 and words in result.err and path.read_text() == changed
