"""Our own fights are benchmarks. benchmarks/fights.py measures their hardness in full."""

import hashlib

import pytest

from benchmarks import belfry_beast, crypt_warden
from benchmarks.fights import env_with_fight_variables, measure, scripted_fight
from tests.support import ROOT, SCREEN_SET, warden_state

pytestmark = pytest.mark.parametrize("script", [crypt_warden, belfry_beast], ids=lambda s: s.GAME)
HASHES = {
    crypt_warden: "cf6dad92383d18ec88c51f52533b91f752472da8",
    belfry_beast: "56d7c450d7be902e0544356f7386717450dad4eb",
}


def rom_of(script):
    return (ROOT / "integrations" / script.GAME / "rom.gba").read_bytes()


def test_the_game_is_frozen(script):
    assert hashlib.sha1(rom_of(script)).hexdigest() == HASHES[script]
    assert hashlib.sha1(warden_state()).hexdigest() == "4f32d13eaea88837a202038a0df6b4d6b71d5dc5"


def test_the_header_has_a_valid_checksum_and_no_logo(script):
    rom = rom_of(script)
    assert (sum(rom[0xA0:0xBE]) + 0x19) % 256 == 0
    assert not any(rom[4:0xA0])


def test_a_script_that_reads_ram_wins_in_15_to_45_seconds(script, tmp_path):
    with env_with_fight_variables(script, tmp_path) as env:
        fights = [scripted_fight(script, env, seed) for seed in range(8)]
    seconds = [steps / env.metadata["render_fps"] for won, steps in fights if won]
    assert len(seconds) >= 7 and min(seconds) > 15 and max(seconds) < 45


def test_random_play_loses(script, cli):
    options = "--policy", "random", "--episodes", 12, "--seed", 0, *SCREEN_SET, "--json"
    report = cli("eval", "--game", script.GAME, *options).json
    assert report["win_rate"] == 0 and 0 < report["mean_return"] < 100


def test_the_benchmark_scores_the_script_random_play_and_each_held_action(script, capsys):
    measure(script, 1)
    said = capsys.readouterr().out
    assert "script: 100.0% won" in said and said.count(": 0.0% won") == 9
