"""One measurement for `speed.py`, as JSON on the last line. It also runs on an earlier release.

python speed_probe.py MEASURE GAME [ARGUMENT ...]
"""

import json
import os
import sys
import time
from typing import Any

import retro_dqn

_SETTLED_AT_STEP = 2_000  # past the warm-up


class _Stopwatch(retro_dqn.Callback):
    def __init__(self, steps: int) -> None:
        self._steps, self._began, self._network_seconds = steps, (0, 0.0, 0.0, 0.0), 0.0
        self.result: dict[str, float] = {}

    def time_the_network(self) -> None:
        """Its pass for acting, which a GPU would take over."""
        from retro_dqn.agents.dqn import DqnAgent

        untimed = DqnAgent._values

        def timed(*arguments: Any) -> Any:
            began, values = time.process_time(), untimed(*arguments)
            self._network_seconds += time.process_time() - began
            return values

        DqnAgent._values = timed

    def on_steps(self, progress: Any, look: object) -> None:
        now = progress.steps, time.monotonic(), time.process_time(), self._network_seconds
        if progress.steps < _SETTLED_AT_STEP:
            self._began = now
        steps, seconds, cpu, network = (a - b for a, b in zip(now, self._began, strict=True))
        if steps >= self._steps and not self.result:
            self.result = {
                "steps_per_second": steps / seconds,
                "cpu_us": 1e6 * cpu / steps,
                "cpu_us_without_network": 1e6 * (cpu - network) / steps,
            }

    def should_stop(self) -> bool:
        return bool(self.result)


def train(game: str, steps: str, settings: str, run_dir: str) -> dict[str, float]:
    stopwatch = _Stopwatch(int(steps))
    stopwatch.time_the_network()
    changes = json.loads(settings) | {"evaluation.every_steps": None}
    retro_dqn.train(
        game, seed=1, device="cpu", run_dir=run_dir, settings=changes, callbacks=[stopwatch]
    )
    return stopwatch.result


def evaluate(game: str, model: str, most_steps: str) -> dict[str, float]:
    retro_dqn.load(model)  # so that importing torch is not timed
    began, settings = time.monotonic(), {"env.max_steps": int(most_steps)}
    score = retro_dqn.evaluate(model, episodes=100, seed=0, device="cpu", settings=settings)
    return {"seconds": time.monotonic() - began, "steps": sum(e.steps for e in score.episodes)}


class _Quit(retro_dqn.Callback):
    def on_steps(self, progress: Any, look: object) -> None:
        print("{}", flush=True)
        os._exit(0)


def first_step(game: str, run_dir: str) -> None:
    """The train command, which exits at its first step."""
    from retro_dqn.cli.main import main
    from retro_dqn.playback import progress

    displays = progress.displays
    progress.displays = lambda *options: [*displays(*options), _Quit()]
    sys.argv[1:] = ["train", "--game", game, "--device", "cpu", "--run-dir", run_dir]
    main()


if __name__ == "__main__":
    print(json.dumps(globals()[sys.argv[1]](*sys.argv[2:])))
