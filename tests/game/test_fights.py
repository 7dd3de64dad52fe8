"""Our own game is the benchmark. benchmarks/crypt_warden.py measures its hardness in full."""

import hashlib

from benchmarks.crypt_warden import env_with_fight_variables, scripted_fight
from tests.support import WARDEN, warden_state

ROM = (WARDEN / "rom.gba").read_bytes()


def test_the_game_is_frozen():
    assert hashlib.sha1(ROM).hexdigest() == "cf6dad92383d18ec88c51f52533b91f752472da8"
    assert hashlib.sha1(warden_state()).hexdigest() == "4f32d13eaea88837a202038a0df6b4d6b71d5dc5"


def test_the_header_has_a_valid_checksum_and_no_logo():
    assert (sum(ROM[0xA0:0xBE]) + 0x19) % 256 == 0
    assert not any(ROM[4:0xA0])


def test_a_script_that_reads_ram_wins_in_15_to_45_seconds(tmp_path):
    with env_with_fight_variables(tmp_path) as env:
        fights = [scripted_fight(env, seed) for seed in range(12)]
    seconds = [steps / env.metadata["render_fps"] for won, steps in fights if won]
    assert len(seconds) >= 11 and min(seconds) > 15 and max(seconds) < 45


def test_random_play_loses(cli):
    report = cli("eval", "--policy", "random", "--episodes", 20, "--seed", 0, "--json").json
    assert report["win_rate"] == 0 and 0 < report["mean_return"] < 50
