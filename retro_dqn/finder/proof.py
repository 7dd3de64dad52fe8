"""Play by the rules that were found, with no write to RAM, and see that they are the game's."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from retro_dqn.emulation.scoring import LiveScorer
from retro_dqn.finder import screens
from retro_dqn.finder.control import Control
from retro_dqn.finder.game_over import LONGEST_GAME_SAMPLES, ScoreWatch, stays_stopped
from retro_dqn.finder.numbers import Place
from retro_dqn.finder.plays import active_inputs, holding
from retro_dqn.finder.pool import TracerPool
from retro_dqn.finder.rules import Rules
from retro_dqn.finder.tracer import FRAMES_PER_SAMPLE, Tracer
from retro_dqn.integration.rules import holds
from retro_dqn.integration.schema import Condition, Scenario, Variable

_SEEDS = range(100, 104)  # not those that the rules were found with
_LOOKS_AFTER = (2, 6, 10, 14, 24, 40, 50)
_CHECK_FRAMES, _LONGEST_PAUSE_CHECKS = 240, 5
_SAMPLES_AFTER, _CHECKS_AFTER, _SCORE_FRAMES, _LATE_CHECKS = 160, 8, 16, 3
_SHORTEST_GAME_FRAMES, _PICTURED_LOOK = 30, 4

NO_ENDING = "no sign of a lost game was found, so only a time limit ends an episode"
NO_LOSS = "no trial was lost, so the ending has not been seen in real play"
NO_WIN = "a search reached no win; 'retro-dqn solve' can look for longer"


@dataclass
class Trial:
    """`won` is None where the rules never ended it."""

    frames: int = 0
    payments: int = 0
    raw_return: float = 0
    won: bool | None = None
    broke_off: bool = False
    is_stuck: bool = False
    began_again: bool = False
    had_more_lives: bool = False
    start_values: dict[str, int] = field(default_factory=dict)
    pictures: dict[str, np.ndarray] = field(default_factory=dict)


def _breaks_off(tracer: Tracer, control: Control, trial: Trial, label: str) -> bool:
    """After a true ending the pad stops working for a while, or the picture changes at a stroke."""
    film, idle, is_ignored = [tracer.small_screen()], holding(tracer.console, [], 1), False
    for number, samples in enumerate(_LOOKS_AFTER):
        for _ in range(samples):
            tracer.play(idle, None if number else lambda: film.append(tracer.small_screen()))
            film.append(tracer.small_screen())
        if number <= _PICTURED_LOOK:
            trial.pictures[f"soon after {label}"] = tracer.emulator.screen()
        is_ignored = is_ignored or bool(
            control.axes and not control.holds(tracer, tracer.snapshot())
        )
        if number >= _PICTURED_LOOK and (is_ignored or screens.has_cut(film)):
            return True
    return False


def _has_more_lives(
    tracer: Tracer, control: Control, inputs: np.ndarray, score: ScoreWatch
) -> bool:
    """With buttons pressed, the pad works again in what is still the same game."""
    answers = 0
    score.mark()
    for number, part in enumerate(np.array_split(inputs, _CHECKS_AFTER)):
        tracer.play(part)
        if score.was_cleared():
            return False
        answers += number > 0 and control.holds(tracer, tracer.snapshot())
        if answers >= 2:
            return True
    return False


def play_by(
    tracer: Tracer, rules: Rules, inputs: np.ndarray, control: Control, place: Place | None = None
) -> Trial:
    """`inputs` are uint8 [frame, button]. With a score's `place`, a loss must end the game."""
    emulator, trial, unanswered, cleared_checks = tracer.emulator, Trial(), 0, 0
    tracer.begin()
    emulator.define({name: Variable(**entry) for name, entry in rules.variables.items()})
    scorer, start = LiveScorer(emulator, Scenario(**rules.scenario)), emulator.read_all()
    trial.start_values = {name: start[name] for name in rules.variables}
    score = ScoreWatch(tracer, place)
    for buttons in inputs:
        emulator.press(buttons)
        emulator.run_frame()
        trial.frames += 1
        tracer.frames += 1
        reward, is_done = scorer.score_frame()
        trial.raw_return += reward
        if reward > 0 and rules.reward:
            trial.payments += 1
            if trial.payments <= 3:
                trial.pictures["a reward"] = tracer.emulator.screen()
        if is_done:
            trial.won = bool(
                rules.win and holds(Condition(**rules.win), emulator.read_all(), start)
            )
            label = "a win" if trial.won else "a loss"
            trial.pictures[label] = tracer.emulator.screen()
            snapshot = tracer.snapshot()
            trial.broke_off = _breaks_off(tracer, control, trial, label)
            if place and control.axes:
                tracer.restore(snapshot)
                tape = inputs[::FRAMES_PER_SAMPLE][:_SAMPLES_AFTER]
                trial.had_more_lives = _has_more_lives(tracer, control, tape, score)
            break
        if trial.frames % _SCORE_FRAMES == 0:
            # Some games clear the score a moment before they show that they are over.
            cleared_checks = cleared_checks + 1 if score.was_cleared() else 0
            if cleared_checks > _LATE_CHECKS and rules.losses:
                trial.began_again = True
                break
        if control.axes and trial.frames % _CHECK_FRAMES == 0:
            unanswered = 0 if control.holds(tracer, tracer.snapshot()) else unanswered + 1
            if unanswered >= _LONGEST_PAUSE_CHECKS and stays_stopped(tracer, control):
                trial.is_stuck = True
                break
    return trial


@dataclass(frozen=True)
class Proof:
    trials: list[Trial]
    rules: Rules
    # With nothing pressed, where time is paid for.
    idle: Trial | None = None

    @property
    def losses(self) -> list[Trial]:
        return [trial for trial in self.trials if trial.won is False]

    @property
    def true_losses(self) -> int:
        return sum(trial.broke_off for trial in self.losses)

    @property
    def ends_at_once(self) -> bool:
        return any(t.won is not None and t.frames < _SHORTEST_GAME_FRAMES for t in self.trials)

    @property
    def ends_only_some(self) -> bool:
        """Every loss that it saw was true."""
        is_true = [
            t.broke_off and not t.had_more_lives and t.frames >= _SHORTEST_GAME_FRAMES
            for t in self.losses
        ]
        return bool(is_true) and all(is_true)

    @property
    def is_untested(self) -> bool:
        """Every game outlasted its trial, as it would under any other ending."""
        return not any(t.won is not None or t.is_stuck or t.began_again for t in self.trials)

    @property
    def ending_doubt(self) -> str | None:
        if not self.rules.losses:
            return NO_ENDING
        if self.ends_at_once:
            return "an episode ended as soon as it began"
        if any(trial.is_stuck for trial in self.trials):
            return "in a trial the pad stopped working for good, and the episode went on"
        if any(trial.began_again for trial in self.trials):
            return "in a trial the score was cleared, as for a new game, and the episode went on"
        if not self.losses:
            return NO_LOSS
        if 2 * self.true_losses <= len(self.losses):
            return "the game seemed to go on after what counts as a loss"
        if 2 * sum(trial.had_more_lives for trial in self.losses) >= len(self.losses):
            return "play came back after what counts as a loss, so that may be one life of several"
        return None

    @property
    def _doubt_of_time(self) -> str | None:
        if self.idle and self.idle.won is None:
            return "doing nothing is never punished, so a reward for time may teach only that"
        if len({trial.frames for trial in self.trials}) == 1:
            return "every trial was lost at the same moment, whatever was pressed"
        return None

    @property
    def doubts(self) -> list[str]:
        doubts = [self.ending_doubt]
        if self.rules.reward and not any(trial.payments for trial in self.trials):
            doubts.append("nothing was paid in fresh trials")
        if not self.rules.reward and self.losses:
            doubts.append(self._doubt_of_time)
        wins = [trial for trial in self.trials if trial.won]
        if self.rules.victory and not wins:
            doubts.append(NO_WIN)
        if not all(trial.broke_off for trial in wins):
            doubts.append("the fight seemed to go on after what counts as a win")
        return [doubt for doubt in doubts if doubt]

    @property
    def pictures(self) -> dict[str, np.ndarray]:
        return {k: screen for trial in self.trials[::-1] for k, screen in trial.pictures.items()}


def prove(
    pool: TracerPool, rules: Rules, control: Control, buttons: Sequence[str], score: Place | None
) -> Proof:
    samples = LONGEST_GAME_SAMPLES if rules.losses else LONGEST_GAME_SAMPLES // 5
    tapes = [active_inputs(pool.console, samples, seed, buttons) for seed in _SEEDS]
    if rules.losses and not rules.reward:
        tapes.append(holding(pool.console, [], samples // 2))
    jobs = [(rules, tape.repeat(FRAMES_PER_SAMPLE, axis=0), control, score) for tape in tapes]
    trials = pool.map(play_by, jobs)
    return Proof(trials[: len(_SEEDS)], rules, *trials[len(_SEEDS) :])
