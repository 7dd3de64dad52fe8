"""Play by the rules that were found, with no write to RAM, and see that they are the game's."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from itertools import accumulate, islice

import numpy as np

from retro_dqn.experiments import screens
from retro_dqn.experiments.control import Control
from retro_dqn.experiments.inputs import FRAMES_PER_SAMPLE, active_inputs, pressing
from retro_dqn.experiments.numbers import Place
from retro_dqn.experiments.pool import TracerPool
from retro_dqn.experiments.tracer import Tracer
from retro_dqn.finder.earnings import Earnings
from retro_dqn.finder.findings import Code, Finding
from retro_dqn.finder.rules import Rules
from retro_dqn.finder.traces.actions import Pad
from retro_dqn.finder.traces.whole_games import (
    AFTERMATH_LOOKS,
    LONGEST_GAME_FRAMES,
    RESUMING_LOOKS,
    ScoreWatch,
    is_over,
)
from retro_dqn.integration.rules import holds
from retro_dqn.integration.schema import Condition

_SEEDS = range(100, 104)  # not those that the rules were found with
# No pause between lives or levels lasts for this many checks of control, this many frames apart.
_PAUSE_CHECKS, _CHECK_FRAMES = 5, 240
# Some games clear the score this many frames before they show that they are over.
_EARLY_CLEAR_FRAMES = 48
_SHORTEST_GAME_FRAMES = 30  # an ending that comes sooner held from the start


class End(Enum):
    WON = auto()
    LOST = auto()
    STUCK = auto()  # the game stopped responding, and the rules did not end it
    BEGAN_AGAIN = auto()  # its score was cleared, likewise
    OUTLASTED = auto()


@dataclass(frozen=True)
class Trial:
    end: End
    frames: int
    earned: float
    is_rewarded: bool
    start_values: Mapping[str, int]
    pictures: Mapping[str, np.ndarray]
    # After a win or a loss.
    broke_off: bool = False
    had_more_lives: bool = False


def breaks_off(tracer: Tracer, control: Control) -> tuple[bool, np.ndarray]:
    """After a true ending input is ignored for a while, or the picture changes at a stroke."""
    film, is_ignored, looks = [tracer.small_screen()], False, AFTERMATH_LOOKS
    for frame in tracer.frames(tracer.idle(looks[-1])):
        if frame <= 2 * FRAMES_PER_SAMPLE or frame % FRAMES_PER_SAMPLE == 0:
            film.append(tracer.small_screen())
        if frame == looks[3]:  # late enough to show what followed
            picture = tracer.emulator.screen()
        if frame in looks:
            is_ignored = is_ignored or bool(control.axes and not control.responds(tracer))
            if frame >= looks[3] and (is_ignored or screens.has_cut(film)):
                return True, picture
    return False, picture


def _has_more_lives(
    tracer: Tracer, control: Control, inputs: np.ndarray, score: ScoreWatch
) -> bool:
    """With buttons pressed, what is still the same game responds twice after a first look."""
    score.mark()
    responses = score.same_game(control.responses(tracer, inputs, RESUMING_LOOKS))
    return any(count > 1 for count in accumulate(map(int, islice(responses, 1, None))))


def play_by(
    tracer: Tracer, rules: Rules, inputs: np.ndarray, control: Control, place: Place | None = None
) -> Trial:
    """With a score's `place`, a loss must end the game."""
    tracer.begin()
    emulator, pictures, score_frame = tracer.emulator, dict[str, np.ndarray](), rules.scorer(tracer)
    start = emulator.read_all()
    score = ScoreWatch(tracer, place)
    frame = rewards = rewarded_at = ignored_checks = uncleared_at = 0
    earned = 0.0

    def trial(end: End, *after: bool) -> Trial:
        values = {name: start[name] for name in rules.variables}
        return Trial(end, frame, earned, bool(rewards), values, pictures, *after)

    for frame in tracer.frames(inputs):
        reward, is_done = score_frame()
        earned += reward
        if reward > 0 and rules.reward:
            rewards, rewarded_at = rewards + 1, frame
            pictures |= {"a reward": emulator.screen()} if rewards <= 3 else {}
        if is_done:
            break
        if frame % 16 == 0:  # often enough, as a new game takes longer to score again
            uncleared_at = uncleared_at if score.was_cleared() else frame
            if frame - uncleared_at > _EARLY_CLEAR_FRAMES and rules.losses:
                return trial(End.BEGAN_AGAIN)
        if control.axes and frame % _CHECK_FRAMES == 0:
            is_alive = frame - rewarded_at < _CHECK_FRAMES or control.responds(tracer)
            ignored_checks = 0 if is_alive else ignored_checks + 1
            if ignored_checks >= _PAUSE_CHECKS and is_over(tracer, control, inputs, score):
                return trial(End.STUCK)
    else:
        return trial(End.OUTLASTED)
    has_won = rules.win and holds(Condition(**rules.win), emulator.read_all(), start)
    label, snapshot = "a win" if has_won else "a loss", tracer.snapshot()
    pictures[label] = emulator.screen()
    broke_off, pictures[f"soon after {label}"] = breaks_off(tracer, control)
    tracer.restore(snapshot)
    goes_on = bool(place and control.axes) and _has_more_lives(tracer, control, inputs, score)
    return trial(End.WON if has_won else End.LOST, broke_off, goes_on)


@dataclass(frozen=True)
class Proof:
    trials: Sequence[Trial]
    rules: Rules
    # With nothing pressed, where time is rewarded.
    idle: Trial | None = None
    earnings: Earnings | None = None

    def _ended(self, *ends: End) -> list[Trial]:
        return [trial for trial in self.trials if trial.end in ends]

    @property
    def wins(self) -> list[Trial]:
        return self._ended(End.WON)

    @property
    def losses(self) -> list[Trial]:
        return self._ended(End.LOST)

    @property
    def true_losses(self) -> int:
        return sum(trial.broke_off for trial in self.losses)

    @property
    def ends_at_once(self) -> bool:
        return any(t.frames < _SHORTEST_GAME_FRAMES for t in self._ended(End.WON, End.LOST))

    @property
    def has_only_true_losses(self) -> bool:
        is_true = [
            t.broke_off and not t.had_more_lives and t.frames >= _SHORTEST_GAME_FRAMES
            for t in self.losses
        ]
        return bool(is_true) and all(is_true)

    @property
    def is_untested(self) -> bool:
        """Every game outlasted its trial, as it would under any other ending."""
        return all(trial.end is End.OUTLASTED for trial in self.trials)

    @property
    def ending_fault(self) -> Code | None:
        if not self.rules.losses:
            return Code.NO_ENDING
        if self.ends_at_once:
            return Code.ENDS_AT_ONCE
        if self._ended(End.STUCK):
            return Code.STUCK
        if self._ended(End.BEGAN_AGAIN):
            return Code.BEGAN_AGAIN
        if not self.losses:
            return Code.NO_LOSS
        if 2 * self.true_losses <= len(self.losses):
            return Code.FALSE_LOSS
        if 2 * sum(trial.had_more_lives for trial in self.losses) >= len(self.losses):
            return Code.MORE_LIVES
        return None

    @property
    def is_idling_safe(self) -> bool:
        """Or as safe as anything else, where a clock ends the game."""
        frames = sorted(trial.frames for trial in self.trials)[len(self.trials) // 2]
        return not self.idle or self.idle.end is not End.LOST or self.idle.frames >= frames

    @property
    def findings(self) -> list[Finding]:
        codes, has_earned = [self.ending_fault], self.earnings and self.earnings.searched > 0
        if self.rules.reward and not (has_earned or any(t.is_rewarded for t in self.trials)):
            codes.append(Code.NO_REWARD)
        if not self.rules.reward and self.losses and self.is_idling_safe:
            codes.append(Code.IDLING_IS_SAFE)
        if self.rules.victory and not self.wins:
            codes.append(Code.NO_WIN)
        if not all(trial.broke_off for trial in self.wins):
            codes.append(Code.FALSE_WIN)
        findings = [Finding(code) for code in codes if code]
        return findings + self.earnings.findings if self.earnings else findings

    @property
    def pictures(self) -> dict[str, np.ndarray]:
        return {k: screen for trial in self.trials[::-1] for k, screen in trial.pictures.items()}


def prove(pool: TracerPool, rules: Rules, pad: Pad, score: Place | None) -> Proof:
    frames = LONGEST_GAME_FRAMES if rules.losses else LONGEST_GAME_FRAMES // 5
    tapes = [active_inputs(pool.console, frames, seed, pad.buttons) for seed in _SEEDS]
    if rules.losses and not rules.reward:
        tapes.append(pressing(pool.console, "NOOP", frames // 2))
    trials = pool.map(play_by, [(rules, tape, pad.control, score) for tape in tapes])
    return Proof(trials[: len(_SEEDS)], rules, trials[-1] if trials[len(_SEEDS) :] else None)
