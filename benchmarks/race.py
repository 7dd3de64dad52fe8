"""The suite's games and thresholds, and how every trainer is timed to them."""

import statistics
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from retro_dqn.envs.spec import Spec


class Mark(NamedTuple):
    game: str
    value: float
    is_win_rate: bool
    most_minutes: float
    scenario: str | None = None
    won_at: float | None = None  # the return that counts as a win, where the game has none
    most_steps: int | None = None  # where play can get stuck, a longer game counts as lost

    def score(self, episode: Any) -> float:
        if not self.is_win_rate:
            return episode.raw_return
        return bool(episode.won) if self.won_at is None else episode.raw_return >= self.won_at

    def for_scoring(self, spec: Spec) -> Spec:
        return replace(spec, env=spec.env.but(max_steps=self.most_steps or spec.env.max_steps))

    def __str__(self) -> str:
        return f"{self.value:.0%} won" if self.is_win_rate else f"{self.value:,g}"


# stable-retro's own scenario charges a knockout to the winner.
_KNOCKOUT = Path(__file__).parent.parent / "integrations/Boxing-Atari2600/knockout/scenario.json"
SUITE = {
    "ninja": Mark("VigilanteNinjaBoss-Nes", 0.9, True, 3, most_steps=1_000),
    "tilt": Mark("SuperTiltBro-Nes", 0.9, True, 3, most_steps=5_000),  # a win can take 2,000 steps
    "astro": Mark("AstroForce-Sms", 0.5, True, 10, most_steps=1_000),
    "airstriker": Mark("Airstriker-Genesis", 1000, False, 3),
    "boxing": Mark("Boxing-Atari2600", 80, False, 10, str(_KNOCKOUT)),
    "pong": Mark("Pong-Atari2600", 18, False, 15),
    "boss": Mark("CryptWarden-GbAdvance", 0.9, True, 3, most_steps=1_000),
    "beast": Mark("BelfryBeast-GbAdvance", 0.9, True, 10, most_steps=2_000),
    "level": Mark("VigilanteNinja-Nes", 0.5, True, 15, won_at=255, most_steps=1_000),
}
EPISODES = 100
SCORING_SEED = 10**9  # no training run uses it
_STAGES = (4, 12, 32, EPISODES - 48)
_LEAST_LAST_EPISODES = 16  # for a clear miss: 100 games of Pong take as long as its training
# Weights are scored every 5,000 steps, and from 50,000 on each time that the steps grow by a fifth.
_STEPS_BETWEEN_CHECKS, _EVEN_UNTIL_STEPS, _GROWTH = 5_000, 50_000, 1.2

# Plays this many fresh episodes from this seed. Each has `raw_return` and `won`.
Play = Callable[[int, int], Sequence[Any]]


class Race:
    """Its clock starts when it is made, and stands still while weights are scored."""

    def __init__(self, mark: Mark, minutes: float | None = None, seconds_gone: float = 0) -> None:
        self.most_seconds = 60 * (minutes or mark.most_minutes)
        self.mark, self._began = mark, time.monotonic() - seconds_gone
        self._check_at, self._seeds_used = _STEPS_BETWEEN_CHECKS, 0
        self._scores: list[tuple[int, float]] = []
        self.result: dict[str, Any] | None = None

    @property
    def seconds(self) -> float:
        return time.monotonic() - self._began

    @property
    def is_over(self) -> bool:
        return bool(self.result) or self.seconds >= self.most_seconds

    def check(self, steps: int, play: Play) -> None:
        """Score the present weights, if one of the fixed points has come."""
        if steps < self._check_at:
            return
        while (at := self._check_at) <= steps:
            is_early = at < _EVEN_UNTIL_STEPS
            self._check_at = at + _STEPS_BETWEEN_CHECKS if is_early else round(at * _GROWTH)
        scored = self._score(steps, play)
        self.result = scored if scored["reached"] else None

    def finish(self, steps: int, play: Play) -> dict[str, Any]:
        return self.result or self._score(steps, play, _LEAST_LAST_EPISODES)

    def _score(self, steps: int, play: Play, least_episodes: int = 0) -> dict[str, Any]:
        seconds, mark, episodes = self.seconds, self.mark, list[Any]()
        for count in _STAGES:
            self._seeds_used += 1
            episodes += play(count, SCORING_SEED + self._seeds_used)
            values = [*map(mark.score, episodes)]
            mean, error = statistics.fmean(values), statistics.stdev(values) / len(values) ** 0.5
            if len(episodes) >= least_episodes and mean + error < mark.value:
                break
        self._began = time.monotonic() - seconds
        mean_return = statistics.fmean(episode.raw_return for episode in episodes)
        self._scores.append((steps, round(mean_return, 1)))
        return {
            "reached": mean >= mark.value,
            "steps": steps,
            "minutes": seconds / 60,
            "mean_return": mean_return,
            "win_rate": mean if mark.is_win_rate else None,
            "scores": self._scores,
        }
