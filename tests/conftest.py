import gc
import os

import pytest
import torch
from typer.main import get_command

import retro_dqn
from retro_dqn.cli.main import app
from retro_dqn.tools import training
from retro_dqn.training.scoring import Scorer
from retro_dqn.workers import fork_server
from tests.support import QUICK, WEAK_BOSS, Result, game_copy, state_with_boss_health

WITH_REPORT = training._with_report
APP = get_command(app)  # calling `app` would build every command's options again
QUICK_TIER = (
    *("config/", "losses/", "replay/", "integration/test_loading", "cli/test_docs", "runs/test_m"),
    *("envs/test_frames", "envs/test_game", "envs/test_vector_env", "agents/test_ppo"),
)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if item.nodeid.removeprefix("tests/").startswith(QUICK_TIER):
            item.add_marker("quick")
    gc.freeze()  # or each full collection walks all of torch's objects, for 0.1 s
    gc.set_threshold(20_000)  # as the command does
    # Ray's take longest and mostly wait, so other tests should run beside them.
    items.sort(key=lambda item: "test_on_ray" not in item.nodeid)


def pytest_runtest_setup(item):
    if item.get_closest_marker("cuda") and not torch.cuda.is_available():
        pytest.skip("needs a GPU")


@pytest.fixture(autouse=True)
def empty_surroundings(tmp_path, monkeypatch):
    """An empty working folder and store, and no display."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("RETRO_DQN_STORE", str(tmp_path / ".store"))
    monkeypatch.setenv("SDL_AUDIODRIVER", "dummy")
    for name in ("RETRO_DQN_INTEGRATIONS", "DISPLAY", "WAYLAND_DISPLAY", "SDL_VIDEODRIVER"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture(autouse=True)
def one_thread(monkeypatch):
    """Tests run side by side, and threads that spin for each other would take the cores."""
    monkeypatch.setattr("retro_dqn.setup.new_run.usable_cores", lambda: 1)
    torch.set_num_threads(1)


@pytest.fixture(autouse=True, scope="session")
def no_reports():
    """Each run's page would take longer than most of these runs."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(training, "_with_report", lambda result, *_: result)
        yield


@pytest.fixture(autouse=True, scope="session")
def few_baseline_games():
    """For the pages that are written."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("retro_dqn.report.baselines._EPISODES", 2)
        yield


@pytest.fixture(autouse=True, scope="session")
def warm_workers():
    """Or most workers would import `support`, and the experiments with it, for themselves."""
    serving = "fork_server.serve("
    boot = fork_server._BOOT.replace(serving, f"import tests.support;{serving}")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(fork_server, "_BOOT", boot)
        yield


@pytest.fixture(autouse=True, scope="session")
def one_cache(tmp_path_factory):
    """For all tests and their processes, and not the user's."""
    folder = tmp_path_factory.getbasetemp()
    folder = folder.parent if "PYTEST_XDIST_WORKER" in os.environ else folder
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("RETRO_DQN_CACHE", str(folder / "cache"))
        yield


@pytest.fixture
def reports(monkeypatch):
    monkeypatch.setattr(training, "_with_report", WITH_REPORT)


@pytest.fixture
def short_plays(monkeypatch):
    """Our own games are over within seconds."""
    monkeypatch.setattr("retro_dqn.finder.suspects.PLAY_FRAMES", 1000)
    monkeypatch.setattr("retro_dqn.finder.suspects._EXPLORED_FRAMES", 3)
    monkeypatch.setattr("retro_dqn.finder.goals._SEARCHED_STEPS", 0.5)


@pytest.fixture
def one_play(monkeypatch):
    """A short search for a folder's actions, where the game is the same all through."""
    monkeypatch.setattr("retro_dqn.experiments.folder_actions._PLAYS", 1)
    monkeypatch.setattr("retro_dqn.experiments.actions._MOST_MOMENTS", 2)


@pytest.fixture
def brief_scoring(monkeypatch):
    """For runs whose scores are not looked at: each of their scored games ends after 5 steps."""
    games = Scorer.games
    monkeypatch.setattr(
        Scorer, "games", lambda self, seed, budget, _=None: games(self, seed, budget, 5)
    )
    monkeypatch.setattr("retro_dqn.training.evaluator._RANDOM_GAME_STEPS", 5)  # the cache's key


@pytest.fixture
def cli(capsys):
    """Run a command in this process, which spares importing torch again."""

    def run(*args):
        capsys.readouterr()
        with pytest.raises(SystemExit) as ended:
            APP([str(arg) for arg in args], prog_name="retro-dqn")
        return Result(ended.value.code, *capsys.readouterr())

    return run


@pytest.fixture(scope="session")
def quick_run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("quick") / "run"
    settings = QUICK | {"evaluation.every_steps": 300}
    return retro_dqn.train(steps=601, seed=3, device="cpu", settings=settings, run_dir=folder)


@pytest.fixture(scope="session")
def solved(tmp_path_factory):
    """A search to the first win over our own game's boss, which begins weakened."""
    files = {"Fight.state": state_with_boss_health(WEAK_BOSS)}
    game = game_copy(tmp_path_factory.mktemp("solved") / "Weak", files)
    return retro_dqn.solve(game, seed=2, out=game / "win.bk2")
