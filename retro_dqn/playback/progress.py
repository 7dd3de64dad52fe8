"""The progress of training and of search, for a terminal, a notebook or a log."""

import math
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

import rich.console
import rich.progress

from retro_dqn.config.schema import Config, Limits
from retro_dqn.envs.spec import Spec
from retro_dqn.records.scores import Score
from retro_dqn.records.steps import StepView
from retro_dqn.search.search import SearchState
from retro_dqn.training.callbacks import Callback, Display
from retro_dqn.training.progress import Progress

if TYPE_CHECKING:
    from retro_dqn.stages.walk import Walk  # the whole finder, which training need not load

_LONGEST_ESTIMATE_MINUTES = 24 * 60
_REWRITE_SECONDS = 0.25
_LOG_SECONDS = 10
_SCORED = {
    "evaluation": "the latest weights",
    "score": "the best weights on fresh games",
    "random": "random play",
}


def _is_interactive() -> bool:
    return rich.console.Console().is_jupyter or sys.stdout.isatty()


class _StatusLine:
    """It is rewritten in a terminal or a notebook, and printed now and then to a log."""

    def __init__(self) -> None:
        self._in_place, self._printed_at, self._width = _is_interactive(), time.monotonic(), 0

    def is_due(self) -> bool:
        interval = _REWRITE_SECONDS if self._in_place else _LOG_SECONDS
        if is_due := time.monotonic() - self._printed_at >= interval:
            self._printed_at = time.monotonic()
        return is_due

    def print(self, text: str) -> None:
        if self._in_place:
            self._width = max(self._width, len(text))
        print(f"\r{text:{self._width}}" if self._in_place else f"{text}\n", end="", flush=True)

    def close(self) -> None:
        if self._width:
            print()
        self._width = 0


def _describe_limits(limits: Limits) -> str:
    parts = [f"{limits.steps:,} steps"] if limits.steps else []
    parts += [f"{limits.episodes:,} episodes"] if limits.episodes else []
    parts += [f"{limits.minutes:g} minutes"] if limits.minutes else []
    if limits.stop_at is not None:
        parts.append(f"the model scores {limits.stop_at:g}")
    return " or ".join(parts or ["Ctrl-C"]) + (", whichever comes first" if parts[1:] else "")


def _status(progress: Progress) -> str:
    parts = [f"{progress.steps:,} steps", f"{progress.steps_per_second:,.0f}/s"]
    if progress.mean_return is not None:
        parts.append(f"mean({len(progress.recent)}) {progress.mean_return:.1f}")
    if progress.trend.per_minute is not None:
        parts.append(f"{progress.trend.per_minute:+.1f}/min")
    if progress.random_return is not None:
        parts.append(f"random {progress.random_return:.1f}")
    if progress.win_rate is not None:
        parts.append(f"wins {progress.win_rate:.0%}")
    if (left := progress.seconds_left) is not None:
        parts.append(f"{left // 60:.0f}:{int(left % 60):02} left")
    if (target := progress.limits.stop_at) is not None and progress.trend.per_minute is not None:
        minutes = progress.trend.minutes_to(target)
        is_far = minutes is None or minutes > _LONGEST_ESTIMATE_MINUTES
        parts.append(
            f"not nearing {target:g}"
            if is_far
            else f"{target:g} in about {math.ceil(minutes or 1)} min"
        )
    return "  ".join(parts)


def _scoring_status(purpose: str, games: int, steps: int) -> str:
    return f"Scoring {_SCORED[purpose]}: {games} game{'s' * (games != 1)}, {steps:,} steps"


class _TextProgress(Display):
    def __init__(self) -> None:
        self._line, self._has_trained, self._purpose = _StatusLine(), False, ""

    def on_start(self, config: Config, spec: Spec, run_dir: Path) -> None:
        preset = " (the preset's length)" if config.limits is config.default_length else ""
        print(f"Until {_describe_limits(config.limits)}{preset}")
        print(f"Run folder: {run_dir}", flush=True)

    def on_steps(self, progress: Progress, look: Callable[[], StepView]) -> None:
        if self._line.is_due():
            self._line.print(_status(progress))

    def on_evaluation(self, progress: Progress, score: Score, is_best: bool) -> None:
        self._line.close()
        print(f"Evaluation at {progress.steps:,}: {score}{' (best)' * is_best}", flush=True)

    def on_end(self) -> None:
        self._has_trained = True

    def on_scoring(self, purpose: str, games: int, steps: int) -> None:
        if self._has_trained and purpose != self._purpose:
            self._line.close()
            print(f"Scoring {_SCORED[purpose]}. Ctrl-C skips this, and keeps the run.", flush=True)
            self._purpose = purpose
        if self._line.is_due():
            self._show(_scoring_status(purpose, games, steps))

    def _show(self, text: str) -> None:
        self._line.print(text)


class _BarProgress(_TextProgress):
    def __init__(self) -> None:
        super().__init__()
        self._bar = rich.progress.Progress(
            rich.progress.BarColumn(bar_width=None),
            rich.progress.TextColumn("{task.description}"),
            console=rich.console.Console(file=sys.stdout),
            auto_refresh=False,
            expand=True,
        )
        self._task = self._bar.add_task("starting", total=None)

    def on_start(self, config: Config, spec: Spec, run_dir: Path) -> None:
        super().on_start(config, spec, run_dir)
        self._bar.start()

    def on_steps(self, progress: Progress, look: Callable[[], StepView]) -> None:
        if self._line.is_due():
            left = progress.seconds_left
            self._bar.update(
                self._task,
                description=_status(progress),
                completed=progress.seconds,
                total=None if left is None else progress.seconds + left,
                refresh=True,
            )

    def _show(self, text: str) -> None:
        if self._bar.live.is_started:
            self._bar.update(self._task, description=text, refresh=True)
        else:
            super()._show(text)

    def on_end(self) -> None:
        super().on_end()
        self._bar.stop()


class _SearchLine(_StatusLine):
    def __init__(self, enabled: bool | None = True) -> None:
        """With `enabled` None, it prints only in a terminal or a notebook."""
        super().__init__()
        self._enabled = _is_interactive() if enabled is None else enabled


class SearchProgress(_SearchLine):
    def __call__(self, state: SearchState, seconds: float) -> None:
        if self._enabled and self.is_due():
            best = state.best
            line = f"{seconds:4.0f} s  {state.steps:,} steps  {state.cells:,} cells  best: "
            line += "won, " * bool(best.won) + f"{best.raw_return:g} in {best.steps:,} steps"
            self.print(line + f", {best.hits} hits" * bool(best.hits))


class WalkProgress(_SearchLine):
    def __call__(self, walk: "Walk", seconds: float) -> None:
        if self._enabled and walk.search and self.is_due():
            (cell,) = walk.search.farthest(1)
            line = f"{seconds:4.0f} s  {walk.frames:,} frames  stage {len(walk.stages)}, "
            self.print(line + f"room {cell.room + 1}, {cell.steps / 60:.0f} seconds in")


def displays(progress: bool | None, render: bool) -> list[Callback]:
    """With `progress` None, it prints only in a terminal or a notebook."""
    callbacks: list[Callback] = []
    if _is_interactive() if progress is None else progress:
        has_bar = sys.stdout.isatty() and not rich.console.Console().is_jupyter
        callbacks.append(_BarProgress() if has_bar else _TextProgress())
    if render:
        from retro_dqn.playback.viewer import TrainingViewer  # it loads pygame

        callbacks.append(TrainingViewer())
    return callbacks
