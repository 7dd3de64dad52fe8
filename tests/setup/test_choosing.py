"""Which folder and files a request means, and that setup goes there in one pass."""

from unittest.mock import patch

import pytest

from retro_dqn.config.layers import Layer
from retro_dqn.setup.choose import by_name
from retro_dqn.setup.games import console
from retro_dqn.setup.new_run import new_run
from retro_dqn.setup.request import Request
from tests.support import GAME, QUICK, WARDEN, game_copy, layers_of

OTHER = "Airstriker-Genesis"
STORED = Layer("a run", {"game": GAME, "rom": "stored.gba", "env_id": "CartPole-v1"})


@pytest.mark.parametrize(
    ("game", "rom"), [(GAME, "stored.gba"), (WARDEN, "stored.gba"), (OTHER, None)]
)
def test_stored_files_go_only_with_their_own_folder(game, rom):
    alone = Layer("--set", {"data": "mine.json"})
    files = by_name.choose_game(Request(str(game), layers=[alone]), [STORED]).files
    assert (files.rom, files.data, files.env_id) == (rom, "mine.json", None)


def test_a_name_is_looked_up_once():
    with (
        patch.object(by_name, "find_game", wraps=by_name.find_game) as by_its_name,
        patch.object(by_name, "find_stored_game") as again,
        new_run(Request(GAME, layers=layers_of(QUICK))),
    ):
        assert (by_its_name.call_count, again.call_count) == (1, 0)


def test_fine_tuning_with_a_new_action_opens_its_game_once(quick_run):
    game = game_copy("game", {"retro-dqn.yaml": {"actions": ["DOWN+A"]}})
    with (
        patch.object(console, "probe", wraps=console.probe) as probe,
        new_run(Request(str(game), layers=layers_of(QUICK)), init_from=quick_run.run_dir) as run,
    ):
        assert run.spec.action_names[-1] == "DOWN+A" and probe.call_count == 1
