"""The suite's games and thresholds, and how every trainer is timed to them."""

import statistics
import time
from collections import deque
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple


class Mark(NamedTuple):
    game: str
    value: float
    is_win_rate: bool
    most_minutes: float
    check_from_return: float  # well short of the mark, since training explores and lags
    scenario: str | None = None

    def __str__(self) -> str:
        return f"{self.value:.0%} won" if self.is_win_rate else f"{self.value:,g}"


# stable-retro's own scenario charges a knockout to the winner.
_KNOCKOUT = Path(__file__).parent.parent / "integrations/Boxing-Atari2600/knockout/scenario.json"
SUITE = {
    "ninja": Mark("VigilanteNinjaBoss-Nes", 0.9, True, 10, 7),
    "tilt": Mark("SuperTiltBro-Nes", 0.9, True, 10, 1),
    "astro": Mark("AstroForce-Sms", 0.5, True, 10, 100),
    "airstriker": Mark("Airstriker-Genesis", 1000, False, 10, 600),
    "boxing": Mark("Boxing-Atari2600", 80, False, 10, 50, str(_KNOCKOUT)),
    "pong": Mark("Pong-Atari2600", 18, False, 30, 10),
    "boss": Mark("CryptWarden-GbAdvance", 0.9, True, 10, 250),
}
EPISODES, CURVE_SECONDS = 100, 15
SCORING_SEED = 10**9  # no training run uses it
_RECENT_EPISODES = 10
_STAGES = (16, 32, EPISODES - 48)
_STEPS_BETWEEN_CHECKS = 10_000

# Plays this many fresh episodes from this seed. Each has `raw_return` and `won`.
Play = Callable[[int, int], Sequence[Any]]


class Race:
    """Its clock starts when it is made, and stands still while weights are scored."""

    def __init__(self, mark: Mark, minutes: float | None = None) -> None:
        self.most_seconds = 60 * (minutes or mark.most_minutes)
        self.mark, self._began = mark, time.monotonic()
        self._returns: deque[float] = deque(maxlen=_RECENT_EPISODES)
        self._curve: list[tuple[int, int, float | None]] = []
        self._checked_at = self._seeds_used = 0
        self.result: dict[str, Any] | None = None

    @property
    def seconds(self) -> float:
        return time.monotonic() - self._began

    @property
    def is_over(self) -> bool:
        return bool(self.result) or self.seconds >= self.most_seconds

    def note(self, steps: int, returns: Sequence[float] = ()) -> None:
        """With those of any training episodes that have ended."""
        self._returns.extend(returns)
        if self.seconds >= CURVE_SECONDS * (len(self._curve) + 1):
            mean = round(statistics.fmean(self._returns), 2) if self._returns else None
            self._curve.append((round(self.seconds), steps, mean))

    def check(self, steps: int, play: Play) -> None:
        """Score the present weights, if training looks close and has gone on for a while."""
        is_close = self._returns and statistics.fmean(self._returns) >= self.mark.check_from_return
        if is_close and steps >= self._checked_at + _STEPS_BETWEEN_CHECKS:
            self._checked_at, scored = steps, self._score(steps, play, may_give_up=True)
            self.result = scored if scored["reached"] else None

    def finish(self, steps: int, play: Play) -> dict[str, Any]:
        if not self._returns:
            raise RuntimeError("No training episode was noted, so the mark was never checked.")
        return self.result or self._score(steps, play, may_give_up=False)

    def _score(self, steps: int, play: Play, may_give_up: bool) -> dict[str, Any]:
        seconds, mark, episodes = self.seconds, self.mark, list[Any]()
        for count in _STAGES:
            self._seeds_used += 1
            episodes += play(count, SCORING_SEED + self._seeds_used)
            values = [bool(e.won) if mark.is_win_rate else e.raw_return for e in episodes]
            mean, error = statistics.fmean(values), statistics.stdev(values) / len(values) ** 0.5
            if may_give_up and mean + error < mark.value:
                break
        self._began = time.monotonic() - seconds
        return {
            "reached": mean >= mark.value,
            "steps": steps,
            "minutes": seconds / 60,
            "mean_return": statistics.fmean(episode.raw_return for episode in episodes),
            "win_rate": mean if mark.is_win_rate else None,
            "curve": self._curve,
        }
