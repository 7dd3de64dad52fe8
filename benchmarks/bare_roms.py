"""Whether five minutes of training, on a folder as the finder wrote it, beat play with no skill."""

import retro_dqn
from benchmarks.common import Result
from benchmarks.race import SCORING_SEED

# Folders in GAMES, each from `retro-dqn new NAME --rom FILE --goal auto` on a ROM of retrobrews.
ROMS = ("wo-xiang-niao-niao", "falling", "thatswhack", "virtuaworm2", "fixitfelixjr", "tchouv2")
_MINUTES, _EPISODES, _CAP = 5, 12, {"env.max_steps": 1_000}


def run(game: str) -> Result:
    def score(episodes: int, **player: object) -> Result:
        seed = SCORING_SEED + episodes
        played = retro_dqn.evaluate(
            game=game, episodes=episodes, seed=seed, settings=_CAP, **player
        )
        return {key: played.as_json()[key] for key in ("mean_return", "ci95")}

    trained = retro_dqn.train(game, minutes=_MINUTES, seed=1)
    holds = [f"hold:{name}" for name in retro_dqn.load(trained.run_dir).action_names]
    held = max(holds, key=lambda policy: score(1, policy=policy)["mean_return"])
    model = score(_EPISODES, model=trained.run_dir)
    rivals = {policy: score(_EPISODES, policy=policy) for policy in ("random", held)}
    return {
        "steps": trained.steps,
        "training_return": trained.mean_return,
        "model": model,
        **rivals,
        "beats_both": all(model["mean_return"] > rival["ci95"][1] for rival in rivals.values()),
    }
