"""Whether a movie of stable-retro's lacks its first frame.

stable-retro's reset runs one frame with no buttons, which is a movie's first line. A recording that
is begun after the reset holds the same state but not that line, and nothing in the file says so.
"""

import logging
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from retro_dqn.emulation.emulator import Emulator, read_movie_buttons
from retro_dqn.emulation.probe import seconds_for
from retro_dqn.emulation.scoring import make_scorer
from retro_dqn.integration.loader import Integration
from retro_dqn.integration.movie import Movie
from retro_dqn.integration.rom import Rom
from retro_dqn.workers.pool import run_in_worker
from retro_dqn.workers.process import WorkerLost

log = logging.getLogger("retro_dqn")

_MOST_TRIED_FRAMES = 18_000  # five minutes of play, which take seconds to try


class _Outcome(NamedTuple):
    """Of two outcomes, the greater is the more likely to be in step."""

    ends_on_the_last_line: bool
    raw_return: float


def _outcome(emulator: Emulator, game: Integration, movie: Movie, frames: np.ndarray) -> _Outcome:
    emulator.restore(movie.state)
    scorer, total = make_scorer(emulator, game), 0.0
    emulator.play(frames[:1])
    scorer.restart()
    for number in range(1, min(len(frames), _MOST_TRIED_FRAMES)):
        emulator.play(frames[number : number + 1])
        reward, is_done = scorer.score_frame()
        total += reward
        if is_done:
            return _Outcome(number == len(frames) - 1, total)
    return _Outcome(False, total)


def _lacks_reset_frame(emulator: Emulator, movie: Movie, game: Integration | None) -> bool:
    lines = read_movie_buttons(movie, len(emulator.no_buttons))
    begins_with_play = bool(lines[:1].any())
    if not game or (len(lines) >= _MOST_TRIED_FRAMES and not begins_with_play):
        return begins_with_play
    as_written = _outcome(emulator, game, movie, lines)
    if as_written.ends_on_the_last_line:
        return False
    delayed = _outcome(emulator, game, movie, np.pad(lines, ((1, 0), (0, 0))))
    if begins_with_play:
        return delayed >= as_written
    # An empty line is most likely the reset's, and a higher return alone may be luck.
    return delayed.ends_on_the_last_line


def with_timing(movie: Movie, rom: Rom, game: Integration | None) -> Movie:
    """The movie, marked if it lacks the reset's frame. With a game's rules, both ways are tried."""
    if movie.note:
        return movie
    seconds = seconds_for(2 * _MOST_TRIED_FRAMES)
    try:
        lacks = run_in_worker(Emulator, rom, _lacks_reset_frame, movie, game, seconds=seconds)
    except WorkerLost as lost:
        fix = "Is it of this console and game?"
        raise lost.blamed_on(movie.path, "when it tried this", fix) from None
    if lacks:
        log.warning(
            "%s: seems to have been begun after the reset, so the reset's frame is played before "
            "its first. To record that frame too, give record=DIR to stable-retro's make.",
            movie.path,
        )
    return replace(movie, lacks_reset_frame=lacks)
