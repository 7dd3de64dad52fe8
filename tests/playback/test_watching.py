import time
from pathlib import Path

import numpy as np
import pytest

from retro_dqn.agents.players import simple_player
from retro_dqn.playback import window
from retro_dqn.playback.show import Outputs, show
from tests.playback.in_child import replay
from tests.support import (
    BOSS_HEALTH,
    NO_AUTO,
    QUICK_SETS,
    finish,
    game_copy,
    in_worker,
    spec_of,
    start,
    wait_for,
)
from tests.survival.runs import episodes_of

GBA_RATE = 59.7275


@pytest.mark.parametrize(
    ("game", "steps"), [("CryptWarden-GbAdvance", 60), ("Airstriker-Genesis", 120)]
)
def test_movies_replay_to_the_same_returns(game, steps):
    spec = spec_of(game, {"env.max_steps": steps})
    player = simple_player("random", spec.env)
    score = show(spec, player, 2, 1, outputs := Outputs(movie_folder=Path("new/movies")))
    assert any(score.returns)
    for episode, path in zip(score.episodes, outputs.files, strict=True):
        total, frames = in_worker(replay, path, spec.integration.folder.path)
        assert (total, -(-frames // 4)) == (episode.raw_return, episode.steps)


def test_the_shipped_models_movie_replays_a_whole_fight_and_overwrites_none(cli):
    play = ("play", "--bk2", "movies", "--json")
    first, second = cli(*play, "--seed", 0).json, cli(*play, "--set", "env.max_steps=2").json
    assert first["files"] != second["files"]
    folder = spec_of().integration.folder.path
    assert in_worker(replay, first["files"][0], folder)[0] == first["mean_return"] > 100


def test_the_pacer_does_not_drift(monkeypatch):
    now = [100.0]
    monkeypatch.setattr(window.time, "monotonic", lambda: now[0])
    monkeypatch.setattr(window.time, "sleep", lambda s: now.__setitem__(0, now[0] + s + 0.001))
    pacer = window.Pacer(GBA_RATE)
    for _ in range(601):
        pacer.wait()
        now[0] += 0.004
    assert now[0] - 100 == pytest.approx(600 / GBA_RATE, abs=0.01)


@pytest.mark.parametrize(
    ("command", "offer"), [("play", "--video"), ("train", "--video"), ("record", "--inputs")]
)
def test_with_no_display_the_command_says_so(command, offer):
    result = finish(start(command, *(["--render"] * (command != "record"))))
    assert result.status == 1 and "no display" in result.err and offer in result.err
    assert len(result.err.splitlines()) == 1 and not Path("runs").exists()


def shows(screen, colour):
    return screen.count(colour) > 200


def still_picture(screen):
    def settled():
        before = screen.picture()
        time.sleep(0.4)
        return [before] if np.array_equal(before, screen.picture()) else None

    return wait_for(settled)[0]


HEALTH_BAR, BOSS_BAR, CHOSEN_ACTION = (232, 64, 64), (184, 112, 232), (248, 208, 80)


def test_the_window_pauses_steps_and_quits(screen):
    process = start("play", "--render", "--episodes", 9, "--json", env=screen.env)
    screen.focus_window()
    wait_for(lambda: shows(screen, HEALTH_BAR) and shows(screen, CHOSEN_ACTION))
    screen.xdotool("key", "space")
    paused = still_picture(screen)
    screen.xdotool("key", "n")
    wait_for(lambda: not np.array_equal(paused, screen.picture()))
    stepped = still_picture(screen)
    screen.xdotool("key", "space")
    wait_for(lambda: not np.array_equal(stepped, screen.picture()))
    screen.xdotool("key", "q")
    result = finish(process)
    assert result.status == 0 and len(result.json["returns"]) < 9
    assert sum(result.json["action_counts"].values()) > 2


def test_training_shows_a_worker_and_goes_on_when_the_window_closes(screen):
    # Episodes reach their file every 2,000 steps, which pass soonest with no updates.
    fast = ("--set", "warmup_steps=2000", "--set", "env.workers=8", "--set", "env.frame_skip=1")
    process = start("train", "--render", *QUICK_SETS, *fast, "--json", env=screen.env)
    screen.focus_window()
    wait_for(lambda: shows(screen, HEALTH_BAR))
    screen.xdotool("key", "Escape")
    wait_for(lambda: not shows(screen, HEALTH_BAR))
    (run,) = Path("runs").iterdir()
    episodes_then = len(episodes_of(run))
    wait_for(lambda: len(episodes_of(run)) > episodes_then)
    process.terminate()
    assert finish(process).json["stopped_by"] == "signal"


def test_record_plays_by_keyboard_and_saves_states(screen, tmp_path, cli):
    game = game_copy(tmp_path / "g")
    process = start("record", game, "--out", "mine.bk2", "--json", env=screen.env)
    screen.focus_window()
    wait_for(lambda: shows(screen, HEALTH_BAR))
    boss_bar = screen.count(BOSS_BAR)
    screen.xdotool("keydown", "Up", "sleep", "0.1", "key", "z", "sleep", "0.3", "keyup", "Up")
    wait_for(lambda: screen.count(BOSS_BAR) < boss_bar)
    screen.xdotool("key", "F2")
    wait_for((game / "Start1.png").exists)
    screen.xdotool("key", "Escape")
    result = finish(process)
    assert (result.json["states"], result.json["return"]) == ([str(game / "Start1.state")], 8)
    assert cli("play", "mine.bk2", "--json").json["returns"] == [8]
    saved = cli("check", game, "--state", "Start1", "--steps", 0, *NO_AUTO, "--json").json
    assert saved["variables"]["boss"] == BOSS_HEALTH - 8
