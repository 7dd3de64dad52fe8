"""How hard Crypt Warden is: random play, each held action, and a script that reads its RAM.

python -m benchmarks.crypt_warden [FIGHTS]
"""

import json
import statistics
import sys
import tempfile
from pathlib import Path

import retro_dqn
from retro_dqn.envs.gym.env import GameEnv
from retro_dqn.setup.models import open_player
from retro_dqn.setup.request import Request
from retro_dqn.system.locations import DEFAULT_GAME, INTEGRATIONS
from retro_dqn.training.evaluation import score_player

# Word offsets in `struct Fight`, which link.ld puts at the start of work RAM.
_FIGHT_ADDRESS = 0x02000000
_FIELDS = {
    "hero_x": 0, "facing": 3, "mana": 9, "boss_x": 10,
    "phase": 12, "phase_left": 13, "attack": 14, "hazard_x": 16,
}  # fmt: skip
_ROAMING, _WINDING_UP, _STRIKING = range(3)
_REAP, _QUAKE, _PYRE = range(3)
_HAZARD_SPEEDS = {_REAP: 6, _QUAKE: 4}


def env_with_fight_variables(folder: Path) -> GameEnv:
    data = json.loads((INTEGRATIONS / DEFAULT_GAME / "data.json").read_bytes())
    for name, word in _FIELDS.items():
        data["info"][name] = {"address": _FIGHT_ADDRESS + 4 * word, "type": "<i4"}
    (folder / "data.json").write_text(json.dumps(data))
    return retro_dqn.make_env(DEFAULT_GAME, data=folder / "data.json")


def _answer_to_attack(ram: dict[str, int]) -> str | None:
    ahead = ram["hazard_x"] - ram["hero_x"]
    if ram["attack"] == _PYRE:
        if abs(ahead) < 24:
            return "RIGHT" if ram["hazard_x"] < 40 else "L" if ram["facing"] > 0 else "LEFT"
        return "UP" if 0 < ahead < 36 else None
    if ahead < -12:
        return None
    wind_up_left = ram["phase_left"] if ram["phase"] == _WINDING_UP else 0
    frames_to_impact = wind_up_left + (ahead - 12) / _HAZARD_SPEEDS[ram["attack"]]
    if frames_to_impact > 28:
        return None
    if ram["attack"] == _REAP:
        return "DOWN"
    return "A" if frames_to_impact < 17 else "UP"


def scripted_action(ram: dict[str, int]) -> str:
    if ram["phase"] != _ROAMING and (answer := _answer_to_attack(ram)):
        return answer
    gap = ram["boss_x"] - ram["hero_x"]
    burning = ram["phase"] != _ROAMING and ram["attack"] == _PYRE
    if gap > 48 and burning and ram["hazard_x"] > ram["hero_x"]:
        return "UP+B"
    return "RIGHT" if gap > 48 or ram["facing"] < 0 else "B"


def scripted_fight(env: GameEnv, seed: int) -> tuple[bool, int]:
    """Whether the script won, and in how many steps."""
    info = env.reset(seed=seed)[1]
    steps, over = 0, False
    while not over:
        _, _, terminated, truncated, info = env.step(env.action_names.index(scripted_action(info)))
        steps, over = steps + 1, terminated or truncated
    return info["is_success"], steps


def main(fights: int) -> None:
    with tempfile.TemporaryDirectory() as folder, env_with_fight_variables(Path(folder)) as env:
        results = [scripted_fight(env, seed) for seed in range(fights)]
    seconds = [steps / env.metadata["render_fps"] for won, steps in results if won]
    print(
        f"script: {len(seconds) / fights:.1%} won, in {min(seconds):.0f} to {max(seconds):.0f} "
        f"seconds (median {statistics.median(seconds):.0f})"
    )
    for policy in ["random", *(f"hold:{name}" for name in env.action_names)]:
        spec, player, _ = open_player(None, Request(), policy)
        print(f"{policy}: {score_player(spec, player, fights, seed=0)}", flush=True)


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 200)
