"""A race of whichever retro-dqn is imported, through the first release's interface.

python -m benchmarks.racing GAME SEED MINUTES, where 0 is the suite's
"""

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from contextlib import redirect_stdout
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from benchmarks.race import SUITE, Race

FIRST_RELEASE = "e6a9d99"
_ROOT = Path(__file__).parent.parent
# The race does the scoring, on the weights that each checkpoint writes.
_SETTINGS = {
    "evaluation.every_steps": None,
    "checkpoint.every_minutes": 0.05,
    "checkpoint.replay": False,
}


def _evaluate(weights: Path, episodes: int, seed: int) -> list[SimpleNamespace]:
    """By the command, since the first release has no function for it. Wins come as a count."""
    command = [sys.executable, "-m", "retro_dqn", "eval", str(weights), "--json"]
    score = json.loads(
        subprocess.check_output([*command, f"--episodes={episodes}", f"--seed={seed}"])
    )
    wins = round((score["win_rate"] or 0) * episodes)
    return [SimpleNamespace(raw_return=raw, won=n < wins) for n, raw in enumerate(score["returns"])]


def run(game: str, seed: int, device: str = "cpu", minutes: float | None = None) -> dict[str, Any]:
    race = Race(SUITE[game], minutes)
    import retro_dqn  # on the clock

    class Referee(retro_dqn.Callback):
        saved_at, episodes = 0.0, 0

        def on_start(self, config: Any, spec: Any, run_dir: Path) -> None:
            self.weights = run_dir / "weights/last.safetensors"

        def play(self, episodes: int, seed: int) -> Sequence[Any]:
            return _evaluate(self.weights, episodes, seed)

        def on_steps(self, progress: Any, look: Any) -> None:
            # The first release has no `on_episode`.
            new, self.episodes = progress.episodes - self.episodes, progress.episodes
            ended = [*progress.recent][-new:] if new else []
            race.note(progress.steps, [episode.raw_return for episode in ended])
            if self.weights.exists() and (saved_at := self.weights.stat().st_mtime) > self.saved_at:
                self.saved_at = saved_at
                race.check(progress.steps, self.play)

        def should_stop(self) -> bool:
            return race.is_over

    referee = Referee()
    trained = retro_dqn.train(
        race.mark.game,
        steps=10**9,
        seed=seed,
        device=device,
        scenario=race.mark.scenario,
        settings=_SETTINGS,
        callbacks=[referee],
    )
    return race.finish(trained.steps, referee.play)


def run_first_release(game: str, seed: int, minutes: float | None = None) -> dict[str, Any]:
    with tempfile.TemporaryDirectory() as folder:
        export = ["git", "archive", FIRST_RELEASE, "retro_dqn", "configs", "integrations"]
        archive = subprocess.check_output(export, cwd=_ROOT)
        subprocess.run(["tar", "x"], input=archive, cwd=folder, check=True)
        # Its own folder comes first on the path, and holds no benchmarks.
        command = [sys.executable, "-m", "benchmarks.racing", game, str(seed), str(minutes or 0)]
        environment = os.environ | {"PYTHONPATH": f"{folder}{os.pathsep}{_ROOT}"}
        return json.loads(subprocess.check_output(command, cwd=folder, env=environment))


if __name__ == "__main__":
    with redirect_stdout(sys.stderr):
        result = run(sys.argv[1], int(sys.argv[2]), minutes=float(sys.argv[3]))
    print(json.dumps(result))
