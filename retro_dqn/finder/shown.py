"""Find a game's rules from recordings that show how it is played and won."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from retro_dqn.experiments.control import Control
from retro_dqn.experiments.inputs import FRAMES_PER_SAMPLE
from retro_dqn.experiments.plays import RANDOM_PLAYS, Plays
from retro_dqn.experiments.pool import TracerPool
from retro_dqn.experiments.tracer import Moment, Tracer
from retro_dqn.finder import scorer
from retro_dqn.finder.evidence.counts import Count, count_evidence, other_parts
from retro_dqn.finder.evidence.health import Health
from retro_dqn.finder.evidence.progress import Progress, Scrolling
from retro_dqn.finder.evidence.suspect import Suspect
from retro_dqn.finder.evidence.wins import SAMPLES_PER_SECOND, Flag, Win, find_win, flags_of
from retro_dqn.finder.findings import WRONG_ENDINGS, Code, Finding
from retro_dqn.finder.found import Found
from retro_dqn.finder.goals import Finder, Search
from retro_dqn.finder.losses import LossFinder
from retro_dqn.finder.proof import End, Proof, breaks_off, prove
from retro_dqn.finder.replay import Replay, replay
from retro_dqn.finder.rewards import FEW_HITS, damage, part_name
from retro_dqn.finder.rules import Rule, Rules
from retro_dqn.finder.scorer import Ranking
from retro_dqn.finder.suspects import Hints, Suspects, play_at_random
from retro_dqn.finder.traces.recordings import Recording, recorded_pad, trace_recording

log = logging.getLogger("retro_dqn")

_GOALS_WITH_A_WIN = ("auto", "boss", "clear", "progress")
_LEAST_PIXELS = 128  # that a recording scrolled on, for a level
_LEAST_ROOMS = 2
_WIN_IN_MOVES = 10  # of progress, which is what the end of a level earns
_EARLY_FRAMES = 8  # a win that holds longer than this before it was decided is none
_FARMED = 1.5  # times the recording's return, by random play that did not win
_AS_BUNDLED = "as the ROM has a bundled folder, whose reward and ending it keeps"


@dataclass(frozen=True)
class _Goal:
    """`for_the_win` is what the win earns, where the last move of the reward does not come then."""

    name: str
    reason: str
    reward: Rule = field(default_factory=Rule)
    for_the_win: float = 0
    counts: Sequence[Count] = ()
    findings: Sequence[Finding] = ()


def _count_rule(name: str, counts: Sequence[Count], term: dict[str, object]) -> Rule:
    names = [part_name(name, number) for number in range(1, len(counts) + 1)]
    entries = {name: count.entry for name, count in zip(names, counts, strict=True)}
    return Rule(entries, dict.fromkeys(names, term))


def _breaks_off_after(tracer: Tracer, moment: Moment, control: Control) -> bool:
    tracer.seek(moment)
    return breaks_off(tracer, control)[0]


class _WonRecording:
    """The first recording, with its win. `others` are the random plays and other recordings."""

    def __init__(self, suspects: Suspects, others: Plays, recording: Recording, win: Win) -> None:
        self._pool, self._pad, self._hints = suspects.pool, suspects.pad, suspects.hints
        self._others, self._recording, self._win = others, recording, win
        self._plays = replace(others, traces=[*others.traces, win.trace.cut(win.decided)])
        self._flags = scorer.rank("win", flags_of(win, others))
        log.info("Looking for what led to the win.")
        shown_by = int(np.median(win.signs.samples)) + 1
        counts = count_evidence(self._pool, win, shown_by, others, self._pad.control)
        self._counts = scorer.rank("count", counts)
        about = self._pool, self._pad, self._hints, self._plays
        self._suspects = Suspects(*about, explores=False, is_the_goal=self._is_the_goal)
        self._rankings: dict[str, Ranking[Suspect]] = {"win": self._flags, "count": self._counts}

    def _parts(self, count: Count | None) -> list[Count]:
        return [count, *other_parts(count, self._counts.all)] if count else []

    def _is_the_goal(self, suspect: Health) -> bool:
        """With no mark, a recording may end as the player's own lives run out."""
        taken = {
            address for count in self._parts(self._counts.best) for address in count.place.span
        }
        may_be_lives = suspect.counter.idle_share and not suspect.leads_on
        if self._recording.won_at is None and may_be_lives:
            return False
        return not taken.isdisjoint(suspect.place.span)

    def _needs_attacks(self, count: Count) -> bool:
        """A button that is held is more likely a jump. A leap is no hit, but cleared RAM."""
        peaceful = self._others.series(count.place)[: self._others.peaceful]
        falls = -np.concatenate([np.diff(values) for values in peaceful])
        has_an_attack = any(action.startswith(("tap", "turbo")) for action in self._pad.actions)
        return has_an_attack and not ((falls > 0) & (falls <= count.counter.steps.max())).any()

    def _count_goal(self, count: Count, reason: str) -> _Goal:
        parts = self._parts(count)
        name = "boss" if count.direction < 0 and self._needs_attacks(count) else "clear"
        name = self._hints.goal if self._hints.goal in ("boss", "clear") else name
        reward = _count_rule(name, parts, {"penalty": -1} if count.direction < 0 else {"reward": 1})
        if name == "boss" and not parts[1:] and len(count.move_samples) <= FEW_HITS:
            reward |= damage(self._pool, self._plays, count.place, count.step)
        has_the_last_move = count.moves_at_the_win and (count.runs_out or count.direction > 0)
        return _Goal(name, reason, reward, 0 if has_the_last_move else count.step, parts)

    def _travelled(self, progress: Progress) -> float:
        """In the recording, as a share of what makes a level. A leap back is a new attempt."""
        steps = np.diff(self._plays.series(progress.place)[-1].astype(np.uint8)).view(np.int8)
        if not isinstance(progress, Scrolling):
            return abs(np.sign(steps).sum()) / _LEAST_ROOMS
        steps = steps.astype(int) * progress.direction
        way = np.cumsum(steps[np.abs(steps) * progress.pixels < _LEAST_PIXELS / 2])
        return way[-1] * progress.pixels / _LEAST_PIXELS if len(way) else 0

    def _progress(self) -> Progress | None:
        """Along the axis that the recording went farther on."""
        ranking = self._rankings["progress"] = self._suspects.progress
        best_by_axis = {getattr(s, "is_sideways", None): s for s in reversed(ranking.sure)}
        best = max(best_by_axis.values(), key=self._travelled, default=None)
        if not best or self._travelled(best) < 1:
            return None
        self._rankings["progress"] = Ranking([best], [s for s in ranking.all if s is not best])
        return best

    def _likely_count(self) -> _Goal | None:
        """One that the game counts anew on each frame, or that only opens the way to the win."""
        for count in self._counts.others:
            is_counted_anew = count.keeps_writes is False and count.moves_at_the_win
            runs_out_to_win = is_counted_anew and count.runs_out
            opens_the_way = count.holds_the_win_back and not count.moves_at_the_win
            is_steady = count.steadiness >= 0.5 and not count.share_when_idle
            if is_steady and (runs_out_to_win or opens_the_way):
                goal = self._count_goal(count, "as a count moved until the win")
                return replace(goal, findings=[Finding(Code.COUNT_IS_A_GUESS)])
        return None

    def _score_goal(self) -> _Goal | None:
        """The win earns as much again as the recording scored on its way."""
        score, self._rankings["score"] = self._suspects.true_score, self._suspects.scores
        if not score or score.flaw:
            return None
        (values,) = replace(self._others, traces=[self._win.trace]).series(score.place)
        if (gain := int(values.max() - values[0])) <= 0:
            return None
        reason = "as a number on the screen rose on the way to the win"
        return _Goal("score", reason, score.reward("score", 1), gain)

    def _goal(self) -> _Goal:
        """What is known to lead to the win comes first. A position may do so too."""
        asked, count = self._hints.goal, self._counts.best
        decides = "as a count moved until the win, and decides it"
        if count and asked != "progress" and not count.counter.is_restless:
            return self._count_goal(count, decides)
        if asked in ("auto", "progress") and (progress := self._progress()):
            reason = "as the recording went through a level to its win"
            return _Goal("progress", reason, progress.reward("progress"), _WIN_IN_MOVES)
        if count:
            return self._count_goal(count, decides)
        only_the_win = _Goal("win", "as nothing moved steadily until the win", for_the_win=1)
        return self._likely_count() or self._score_goal() or only_the_win

    def _runs_out_only_in_wins(self, counts: Sequence[Count]) -> bool:
        """A death may clear it too."""
        if not counts or not all(count.runs_out for count in counts):
            return False
        is_out = zip(*([v == 0 for v in self._plays.series(c.place)] for c in counts), strict=True)
        are_out = [np.all(parts, axis=0).any() for parts in is_out]
        return not any(out for n, out in enumerate(are_out) if n not in self._win.lucky_plays)

    def _with_each_victory(self, goal: _Goal, name: str) -> Iterator[tuple[Rule, Rule]]:
        """Tests of the win, the likeliest first, each with what it earns."""
        if self._counts.best and self._runs_out_only_in_wins(goal.counts):
            yield _count_rule(name, goal.counts, {"op": "less-or-equal", "reference": 0}), Rule()
        flags: list[Flag] = [
            *self._flags.sure[:1],
            *sorted(self._flags.sure, key=lambda f: f.sample),
        ]
        for test in (flag.test() for flag in [*dict.fromkeys(flags)][:3]):
            pays = {"measurement": "absolute", "reward": goal.for_the_win}
            earned = Rule(test.variables, {key: term | pays for key, term in test.terms.items()})
            yield test, earned if goal.for_the_win else Rule()

    def _breaks_off(self, played: Replay) -> bool:
        """A sign may come before the break, or after it."""
        moment = self._win.trace.moment(self._win.decided)
        return played.trial.broke_off or self._pool.call(
            _breaks_off_after, moment, self._pad.control
        )

    def _won_by(self, choices: Sequence[Rules]) -> tuple[Rules, Replay] | None:
        """The first by which the recording is won, and no sooner than it truly was.

        With no mark, something has to show that its end is more than any other moment.
        """
        is_shown = self._recording.won_at is not None or self._counts.best
        decided_at = self._win.decided * FRAMES_PER_SAMPLE
        for rules in choices:
            played = self._pool.call(replay, rules, self._recording, self._pad.control)
            if played.trial.end is End.WON and played.last_frame >= decided_at - _EARLY_FRAMES:
                return (rules, played) if is_shown or self._breaks_off(played) else None
        return None

    def _with_an_ending(self, goal: _Goal, rules: Rules) -> Proof:
        """A wrong ending is left out, since the recording has shown the rest to be right."""
        players, setback = self._suspects.players, None
        if goal.counts and all(count.is_reset_midway for count in goal.counts):
            back = "positive" if goal.counts[0].direction < 0 else "negative"
            setback = _count_rule(goal.name, goal.counts[:1], {"measurement": "delta", "op": back})
        losses = LossFinder(
            self._pool, self._pad, self._plays, goal.name, players, score=None, setback=setback
        )
        proof, player = losses.find(rules)
        sure = sorted(players.sure, key=lambda suspect: suspect is not player)
        self._rankings["player"] = replace(players, sure=sure)
        if proof.ending_fault in WRONG_ENDINGS:
            return prove(self._pool, replace(proof.rules, losses=()), self._pad, None)
        return proof

    def _doubts_on_the_win(self, played: Replay) -> list[Finding]:
        if not self._breaks_off(played):
            reason = "the game went on after the recording's win"
        elif self._counts.best:  # which has brought it at another time
            return []
        elif any(number < RANDOM_PLAYS for number in self._win.lucky_plays):
            reason = "random play came to it too"
        elif not len(self._win.wins):
            reason = "no other try from just before the recording's win came to it"
        else:
            return []
        return [Finding(Code.WIN_IS_A_GUESS, (reason,))]

    def added_to(self, known: Rules) -> Found | None:
        """With another folder's reward and ending, if the recording is won by those."""
        goal = _Goal("", "", counts=self._parts(self._counts.best))
        tests = [test for test, _ in self._with_each_victory(goal, "left_to_win")]
        if not (won := self._won_by([replace(known, victory=test) for test in tests])):
            return None
        rules, played = won
        proof, doubts = Proof([played.trial], rules), self._doubts_on_the_win(played)
        about = self._rankings, proof, doubts, self._pad.actions, played.episode
        return Found("bundled", _AS_BUNDLED, *about)

    def found(self) -> Found | None:
        goal = self._goal()
        choices = [
            Rules(goal.reward | earned, victory=test, watched=self._hints.variables)
            for test, earned in self._with_each_victory(goal, goal.name)
        ]
        if not choices:
            return None
        proof = self._with_an_ending(goal, choices[0])
        with_losses = [replace(proof.rules, reward=c.reward, victory=c.victory) for c in choices]
        if not (won := self._won_by(with_losses)):
            return None
        rules, played = won
        findings = [*goal.findings, *self._doubts_on_the_win(played)]
        if fault := proof.ending_fault:
            findings.append(Finding(fault))
        most = max((t.earned for t in proof.trials if t.end is not End.WON), default=0)
        if most > _FARMED * played.trial.earned:
            details = "the recording", played.trial.earned, "random play", most
            findings.append(Finding(Code.NO_SKILL, details))
        proof = Proof([played.trial, *proof.trials], rules)
        about = self._rankings, proof, findings, self._pad.actions, played.episode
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
    suspects = Suspects(pool, pad, hints, replace(others, traces=[*others.traces, first]))
    may_be_won = hints.goal in _GOALS_WITH_A_WIN and not hints.given_goal
    log.info("Looking for the win, and for near misses.")
    if may_be_won and (win := find_win(pool, pad, first, others)):
        won = _WonRecording(suspects, others, recordings[0], win)
        if found := (known and won.added_to(known)) or won.found():
            return found
    if known:
        played = pool.call(replay, known, recordings[0], pad.control)
        found = Found("bundled", _AS_BUNDLED, {}, Proof([played.trial], known), [], pad.actions)
    else:
        found = Finder(suspects, search).find()
    if (frame := recordings[0].won_at) is None or not may_be_won or found.proof.rules.victory:
        return found
    second = recordings[0].first_second + frame / FRAMES_PER_SAMPLE / SAMPLES_PER_SECOND
    return replace(found, findings=[Finding(Code.NO_WIN_AT_THE_MARK, (second,)), *found.findings])
