"""A search's progress: one line that is written over, or a line every ten seconds for a log."""

from retro_dqn.playback.progress import is_watched
from retro_dqn.search.search import SearchState


class SearchProgress:
    def __init__(self, shown: bool | None = True) -> None:
        """With `shown` None, it is shown only where somebody is looking."""
        self._in_place, self._shown_at = is_watched(), 0.0
        self._is_shown = self._in_place if shown is None else shown

    def __call__(self, state: SearchState, seconds: float) -> None:
        if not self._is_shown or seconds - self._shown_at < (0.25 if self._in_place else 10):
            return
        self._shown_at, best = seconds, state.best
        line = f"{seconds:4.0f} s  {state.steps:,} steps  {state.cells:,} cells  best: "
        line += "won, " * bool(best.won) + f"{best.raw_return:g} in {best.steps:,} steps"
        line += f", {best.hits} hits" * bool(best.hits)
        print(f"\r{line:79}" if self._in_place else f"{line}\n", end="", flush=True)

    def close(self) -> None:
        if self._in_place and self._shown_at:
            print()
