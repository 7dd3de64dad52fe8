"""Find a game's rules from recordings that show how it is played and won."""

import logging
from collections.abc import Sequence
from dataclasses import replace

from retro_dqn.experiments.control import Control
from retro_dqn.experiments.inputs import FRAMES_PER_SAMPLE
from retro_dqn.experiments.plays import RANDOM_PLAYS
from retro_dqn.experiments.pool import TracerPool
from retro_dqn.experiments.tracer import Moment, Tracer
from retro_dqn.finder.evidence.levels import next_level
from retro_dqn.finder.evidence.wins import SAMPLES_PER_SECOND, Flag, find_win
from retro_dqn.finder.findings import WRONG_ENDINGS, Code, Finding
from retro_dqn.finder.found import Found
from retro_dqn.finder.goals import Finder, Search
from retro_dqn.finder.losses import LossFinder
from retro_dqn.finder.proof import End, Proof, breaks_off, prove
from retro_dqn.finder.replay import Replay, replay
from retro_dqn.finder.rules import Rule, Rules
from retro_dqn.finder.suspects import Hints, Suspects, play_at_random
from retro_dqn.finder.traces.recordings import Recording, recorded_pad, trace_recording
from retro_dqn.finder.won import ShownGoal, WonRecording, count_rule

log = logging.getLogger("retro_dqn")

_GOALS_WITH_A_WIN = ("auto", "boss", "clear", "progress")
_EARLY_FRAMES = 8  # a win that holds longer than this before it was decided is none
_FARMED = 1.5  # times the recording's return, by random play that did not win
_AS_BUNDLED = "as the ROM has a bundled folder, whose reward and ending it keeps"


def _breaks_off_after(tracer: Tracer, moment: Moment, control: Control) -> bool:
    tracer.seek(moment)
    return breaks_off(tracer, control)[0]


class _Prover:
    """Tries tests of the win and endings, until the recording is won by them."""

    def __init__(self, won: WonRecording) -> None:
        self._won = won

    def _with_each_victory(self, goal: ShownGoal, name: str) -> list[tuple[Rule, Rule]]:
        """Tests of the win, the likeliest first, each with what it earns."""
        flags: list[Flag] = [
            *self._won.flags.sure[:1],
            *sorted(self._won.flags.sure, key=lambda f: f.sample),
        ]
        choices = []
        for test in (flag.test() for flag in [*dict.fromkeys(flags)][:3]):
            pays = {"measurement": "absolute", "reward": goal.for_the_win}
            earned = Rule(test.variables, {key: term | pays for key, term in test.terms.items()})
            choices.append((test, earned if goal.for_the_win else Rule()))
        if level := self._won.hints.variables.get("level"):  # which wins every stage
            test = next_level(level)
            rises = {name: term | {"reward": goal.for_the_win} for name, term in test.terms.items()}
            choices.insert(0, (test, Rule(test.variables, rises) if goal.for_the_win else Rule()))
        if not (self._won.counts.best and goal.counts and goal.counts[0].runs_out):
            return choices
        runs_out = count_rule(name, goal.counts, {"op": "less-or-equal", "reference": 0}), Rule()
        if any(count.ends_only_in_wins for count in goal.counts):
            return [runs_out, *choices]
        return [*choices, runs_out]  # a death may clear it too

    def _breaks_off(self, played: Replay) -> bool:
        """A sign may come before the break, or after it."""
        moment = self._won.win.trace.moment(self._won.win.decided)
        return played.trial.broke_off or self._won.pool.call(
            _breaks_off_after, moment, self._won.pad.control
        )

    @property
    def _comes_at_random(self) -> bool:
        return any(number < RANDOM_PLAYS for number in self._won.win.lucky_plays)

    def _stands_out(self, played: Replay) -> bool:
        return not self._comes_at_random and self._breaks_off(played)

    def _won_by(self, choices: Sequence[Rules]) -> tuple[Rules, Replay] | None:
        """The first by which the recording is won, and no sooner than it truly was.

        With no mark, its end may be any moment, or a death such as random play comes to.
        """
        is_shown = self._won.recording.won_at is not None or self._won.counts.best
        decided_at = self._won.win.decided * FRAMES_PER_SAMPLE
        for rules in choices:
            played = self._won.pool.call(replay, rules, self._won.recording, self._won.pad.control)
            if played.trial.end is End.WON and played.last_frame >= decided_at - _EARLY_FRAMES:
                return (rules, played) if is_shown or self._stands_out(played) else None
        return None

    def _with_an_ending(self, goal: ShownGoal, rules: Rules) -> Proof:
        """A wrong ending is left out, since the recording has shown the rest to be right."""
        players, setback = self._won.suspects.players, None
        if goal.counts and all(count.is_reset_midway for count in goal.counts):
            back = "positive" if goal.counts[0].direction < 0 else "negative"
            setback = count_rule(goal.name, goal.counts[:1], {"measurement": "delta", "op": back})
        losses = LossFinder(
            self._won.pool,
            self._won.pad,
            self._won.plays,
            goal.name,
            players,
            score=None,
            setback=setback,
        )
        proof, player = losses.find(rules)
        sure = sorted(players.sure, key=lambda suspect: suspect is not player)
        self._won.rankings["player"] = replace(players, sure=sure)
        if proof.ending_fault in WRONG_ENDINGS:
            return prove(self._won.pool, replace(proof.rules, losses=()), self._won.pad, None)
        return proof

    def _doubts_on_the_win(self, played: Replay) -> list[Finding]:
        if not self._breaks_off(played):
            reason = "the game went on after the recording's win"
        elif self._won.counts.best:  # which has brought it at another time
            return []
        elif self._comes_at_random:
            reason = "random play came to it too"
        elif not len(self._won.win.wins):
            reason = "no other try from just before the recording's win came to it"
        else:
            return []
        return [Finding(Code.WIN_IS_A_GUESS, (reason,))]

    def added_to(self, known: Rules) -> Found | None:
        """With another folder's reward and ending, if the recording is won by those."""
        goal = ShownGoal("", "", counts=self._won.parts(self._won.counts.best))
        tests = [test for test, _ in self._with_each_victory(goal, "left_to_win")]
        if not (replayed := self._won_by([replace(known, victory=test) for test in tests])):
            return None
        rules, played = replayed
        proof, doubts = Proof([played.trial], rules), self._doubts_on_the_win(played)
        about = self._won.rankings, proof, doubts, self._won.pad.actions, played.episode
        return Found("bundled", _AS_BUNDLED, *about)

    def found(self) -> Found | None:
        goal = self._won.goal()
        choices = [
            Rules(goal.reward | earned, victory=test, watched=self._won.hints.variables)
            for test, earned in self._with_each_victory(goal, goal.name)
        ]
        if not choices:
            return None
        proof = self._with_an_ending(goal, choices[0])
        with_losses = [replace(proof.rules, reward=c.reward, victory=c.victory) for c in choices]
        if not (replayed := self._won_by(with_losses)):
            return None
        rules, played = replayed
        findings = [*goal.findings, *self._doubts_on_the_win(played)]
        if fault := proof.ending_fault:
            findings.append(Finding(fault))
        most = max((t.earned for t in proof.trials if t.end is not End.WON), default=0)
        if most > _FARMED * played.trial.earned:
            details = "the recording", played.trial.earned, "random play", most
            findings.append(Finding(Code.NO_SKILL, details))
        proof = Proof([played.trial, *proof.trials], rules)
        about = self._won.rankings, proof, findings, self._won.pad.actions, played.episode
        return Found(goal.name, goal.reason, *about)


def find_shown(
    pool: TracerPool,
    recordings: Sequence[Recording],
    hints: Hints,
    known: Rules | None,
    search: Search,
) -> Found:
    """The win is the first recording's. `known` are the rules of the ROM's bundled folder.

    With no win, the rules are found as for a bare ROM, and the recordings are more evidence.
    """
    log.info("Playing the recording, and trying its buttons.")
    first, *more = pool.map(trace_recording, [(recording,) for recording in recordings])
    pad = recorded_pad(pool, [first, *more])
    at_random = play_at_random(pool, pad)
    others = replace(at_random, traces=[*at_random.traces, *more])
    may_be_won = hints.goal in _GOALS_WITH_A_WIN and not hints.given_goal
    is_marked = recordings[0].won_at is not None
    log.info("Looking for the win, and for near misses.")
    if may_be_won and (win := find_win(pool, pad, first, others, is_marked)):
        prover = _Prover(WonRecording(pool, pad, hints, others, recordings[0], win))
        if found := (known and prover.added_to(known)) or prover.found():
            return found
    if known:
        played = pool.call(replay, known, recordings[0], pad.control)
        found = Found("bundled", _AS_BUNDLED, {}, Proof([played.trial], known), [], pad.actions)
    else:
        suspects = Suspects(pool, pad, hints, replace(others, traces=[*others.traces, first]))
        found = Finder(suspects, search).find()
    if (frame := recordings[0].won_at) is None or not may_be_won or found.proof.rules.victory:
        return found
    second = recordings[0].first_second + frame / FRAMES_PER_SAMPLE / SAMPLES_PER_SECOND
    return replace(found, findings=[Finding(Code.NO_WIN_AT_THE_MARK, (second,)), *found.findings])
