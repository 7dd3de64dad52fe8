"""SB3 must play the game that we play."""

import subprocess
import sys

from tests.support import ROOT

# In a process of its own, since stable-retro keeps the custom path, and one emulator at most.
COMPARISON = """
import retro_dqn
from benchmarks import common, peers

def rewards(env):
    with env:
        env.reset(seed=0)
        return [env.step((4, 0, 7)[step // 20 % 3])[1] for step in range(200)]

settings = common.NATURE_FRAMES | {"env.sticky": 0, "env.idle_frames": 0}
theirs = rewards(peers.SameControls(common.spec_of("beast", settings)))
assert any(theirs)
assert theirs == rewards(retro_dqn.make_env(common.GAMES["beast"], settings=settings))
"""


def test_the_peer_earns_what_we_do_from_a_start_that_is_a_script():
    subprocess.run([sys.executable, "-c", COMPARISON], cwd=ROOT, check=True)
