"""A run's progress as a bar in a terminal, a line in a notebook, or plain lines for a log."""

import math
import sys
import time
from collections.abc import Callable
from pathlib import Path

import rich.console
import rich.progress

from retro_dqn.config.schema import Config, Limits
from retro_dqn.envs.spec import Spec
from retro_dqn.records.scores import Score
from retro_dqn.records.steps import StepView
from retro_dqn.training.callbacks import Callback
from retro_dqn.training.progress import Progress

_LONGEST_ESTIMATE_MINUTES = 24 * 60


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
    if (mark := progress.limits.stop_at) is not None and progress.trend.per_minute is not None:
        minutes = progress.trend.minutes_to(mark)
        is_far = minutes is None or minutes > _LONGEST_ESTIMATE_MINUTES
        parts.append(
            f"not nearing {mark:g}"
            if is_far
            else f"{mark:g} in about {math.ceil(minutes or 1)} min"
        )
    return "  ".join(parts)


class PlainProgress(Callback):
    _every_seconds = 10.0

    def on_start(self, config: Config, spec: Spec, run_dir: Path) -> None:
        preset = " (the preset's length)" if config.limits is config.default_length else ""
        print(f"Until {_describe_limits(config.limits)}{preset}")
        print(f"Run folder: {run_dir}", flush=True)
        self._shown_at = time.monotonic()

    def on_steps(self, progress: Progress, look: Callable[[], StepView]) -> None:
        if time.monotonic() - self._shown_at >= self._every_seconds:
            self._shown_at = time.monotonic()
            self._show(progress)

    def _show(self, progress: Progress) -> None:
        print(_status(progress), flush=True)

    def on_evaluation(self, progress: Progress, score: Score, is_best: bool) -> None:
        print(f"Evaluation at {progress.steps:,}: {score}{' (best)' * is_best}", flush=True)


class BarProgress(PlainProgress):
    _every_seconds = 0.25

    def __init__(self) -> None:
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

    def _show(self, progress: Progress) -> None:
        left = progress.seconds_left
        self._bar.update(
            self._task,
            description=_status(progress),
            completed=progress.seconds,
            total=None if left is None else progress.seconds + left,
            refresh=True,
        )

    def on_end(self) -> None:
        self._bar.stop()


class NotebookProgress(PlainProgress):
    """One line that is written over, which needs no widgets."""

    _every_seconds = 0.5

    def _show(self, progress: Progress) -> None:
        print(f"\r{_status(progress):110}", end="", flush=True)

    def on_evaluation(self, progress: Progress, score: Score, is_best: bool) -> None:
        print()
        super().on_evaluation(progress, score, is_best)


def is_watched() -> bool:
    return rich.console.Console().is_jupyter or sys.stdout.isatty()


def displays(progress: bool | None, render: bool) -> list[Callback]:
    """With `progress` None, it is shown only where somebody is looking."""
    shown: list[Callback] = []
    if progress is not False and rich.console.Console().is_jupyter:
        shown.append(NotebookProgress())
    elif progress is not False and sys.stdout.isatty():
        shown.append(BarProgress())
    elif progress:
        shown.append(PlainProgress())
    if render:
        from retro_dqn.playback.viewer import TrainingViewer  # it loads pygame

        shown.append(TrainingViewer())
    return shown
