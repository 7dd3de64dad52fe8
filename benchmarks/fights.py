"""How hard our own fights are: random play, each held action, and a script that reads RAM.

python -m benchmarks.fights [FIGHTS]
"""

import json
import statistics
import sys
import tempfile
from pathlib import Path
from types import ModuleType

import retro_dqn
from benchmarks import belfry_beast, crypt_warden
from retro_dqn.envs.gym.env import GameEnv
from retro_dqn.system.locations import INTEGRATIONS

_FIGHT_ADDRESS = 0x02000000  # link.ld puts `struct Fight` there


def env_with_fight_variables(script: ModuleType, folder: Path) -> GameEnv:
    data = json.loads((INTEGRATIONS / script.GAME / "data.json").read_bytes())
    for name, word in script.FIELDS.items():
        data["info"][name] = {"address": _FIGHT_ADDRESS + 4 * word, "type": "<i4"}
    (folder / "data.json").write_text(json.dumps(data))
    return retro_dqn.make_env(script.GAME, data=folder / "data.json")


def scripted_fight(script: ModuleType, env: GameEnv, seed: int) -> tuple[bool, int]:
    """Whether the script won, and in how many steps."""
    info = env.reset(seed=seed)[1]
    steps, over = 0, False
    while not over:
        action = env.action_names.index(script.scripted_action(info))
        _, _, terminated, truncated, info = env.step(action)
        steps, over = steps + 1, terminated or truncated
    return info["is_success"], steps


def measure(script: ModuleType, fights: int) -> None:
    with tempfile.TemporaryDirectory() as to, env_with_fight_variables(script, Path(to)) as env:
        results = [scripted_fight(script, env, seed) for seed in range(fights)]
    seconds = [steps / env.metadata["render_fps"] for won, steps in results if won]
    print(
        f"{script.GAME}\nscript: {len(seconds) / fights:.1%} won, in {min(seconds):.0f} to "
        f"{max(seconds):.0f} seconds (median {statistics.median(seconds):.0f})"
    )
    for policy in ["random", *(f"hold:{name}" for name in env.action_names)]:
        score = retro_dqn.evaluate(game=script.GAME, policy=policy, episodes=fights, seed=0)
        print(f"{policy}: {score.as_json()['win_rate']:.1%} won", flush=True)


if __name__ == "__main__":
    for script in (crypt_warden, belfry_beast):
        measure(script, int(sys.argv[1]) if sys.argv[1:] else 200)
