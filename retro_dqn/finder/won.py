"""The evidence on a recording that was won, and the goal that it shows."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from retro_dqn.experiments.plays import Plays
from retro_dqn.experiments.pool import TracerPool
from retro_dqn.finder import scorer
from retro_dqn.finder.evidence.counts import Count, count_evidence, other_parts
from retro_dqn.finder.evidence.health import Health
from retro_dqn.finder.evidence.progress import Progress, Scrolling
from retro_dqn.finder.evidence.suspect import Suspect
from retro_dqn.finder.evidence.wins import Win, flags_of
from retro_dqn.finder.findings import Code, Finding
from retro_dqn.finder.rewards import FEW_HITS, damage, part_name
from retro_dqn.finder.rules import Rule
from retro_dqn.finder.scorer import Ranking
from retro_dqn.finder.suspects import Hints, Suspects
from retro_dqn.finder.traces.actions import Pad
from retro_dqn.finder.traces.recordings import Recording

log = logging.getLogger("retro_dqn")

_LEAST_PIXELS = 128  # that a recording scrolled on, for a level
_LEAST_ROOMS = 2
_WIN_IN_MOVES = 10  # of progress, which is what the end of a level earns


@dataclass(frozen=True)
class ShownGoal:
    """`for_the_win` is what the win earns, where the last move of the reward does not come then."""

    name: str
    reason: str
    reward: Rule = field(default_factory=Rule)
    for_the_win: float = 0
    counts: Sequence[Count] = ()
    findings: Sequence[Finding] = ()


def count_rule(name: str, counts: Sequence[Count], term: dict[str, object]) -> Rule:
    names = [part_name(name, number) for number in range(1, len(counts) + 1)]
    entries = {name: count.entry for name, count in zip(names, counts, strict=True)}
    return Rule(entries, dict.fromkeys(names, term))


class WonRecording:
    """The first recording, with its win. `others` are the random plays and other recordings."""

    def __init__(
        self,
        pool: TracerPool,
        pad: Pad,
        hints: Hints,
        others: Plays,
        recording: Recording,
        win: Win,
    ) -> None:
        self.pool, self.pad, self.hints = pool, pad, hints
        self.others, self.recording, self.win = others, recording, win
        self.plays = replace(others, traces=[*others.traces, win.trace.cut(win.decided)])
        self.flags = scorer.rank("win", flags_of(win, others))
        log.info("Looking for what led to the win.")
        shown_by = int(np.median(win.signs.samples)) + 1
        counts = count_evidence(self.pool, win, shown_by, others, self.pad.control)
        self.counts = scorer.rank("count", counts)
        about = self.pool, self.pad, self.hints, self.plays
        self.suspects = Suspects(*about, explores=False, is_the_goal=self._is_the_goal)
        self.rankings: dict[str, Ranking[Suspect]] = {"win": self.flags, "count": self.counts}
        if not self.flags.all:  # the only sign was that play stopped
            del self.rankings["win"]

    def parts(self, count: Count | None) -> list[Count]:
        return [count, *other_parts(count, self.counts.all)] if count else []

    def _is_the_goal(self, suspect: Health) -> bool:
        """With no mark, a recording may end as the player's own lives run out."""
        taken = {address for count in self.parts(self.counts.best) for address in count.place.span}
        may_be_lives = suspect.counter.idle_share and not suspect.leads_on
        if self.recording.won_at is None and may_be_lives:
            return False
        return not taken.isdisjoint(suspect.place.span)

    def _needs_attacks(self, count: Count) -> bool:
        """A button that is held is more likely a jump. A leap is no hit, but cleared RAM."""
        peaceful = self.others.series(count.place)[: self.others.peaceful]
        falls = -np.concatenate([np.diff(values) for values in peaceful])
        has_an_attack = any(action.startswith(("tap", "turbo")) for action in self.pad.actions)
        return has_an_attack and not ((falls > 0) & (falls <= count.counter.steps.max())).any()

    def _count_goal(self, count: Count, reason: str) -> ShownGoal:
        parts = self.parts(count)
        name = "boss" if count.direction < 0 and self._needs_attacks(count) else "clear"
        name = self.hints.goal if self.hints.goal in ("boss", "clear") else name
        reward = count_rule(name, parts, {"penalty": -1} if count.direction < 0 else {"reward": 1})
        if name == "boss" and not parts[1:] and len(count.move_samples) <= FEW_HITS:
            reward |= damage(self.pool, self.plays, count.place, count.step)
        has_the_last_move = count.moves_at_the_win and (count.runs_out or count.direction > 0)
        return ShownGoal(name, reason, reward, 0 if has_the_last_move else count.step, parts)

    def _travelled(self, progress: Progress) -> float:
        """In the recording, as a share of what makes a level. A leap back is a new attempt."""
        steps = np.diff(self.plays.series(progress.place)[-1].astype(np.uint8)).view(np.int8)
        if not isinstance(progress, Scrolling):
            return abs(np.sign(steps).sum()) / _LEAST_ROOMS
        steps = steps.astype(int) * progress.direction
        way = np.cumsum(steps[np.abs(steps) * progress.pixels < _LEAST_PIXELS / 2])
        return way[-1] * progress.pixels / _LEAST_PIXELS if len(way) else 0

    def _progress(self) -> Progress | None:
        """Along the axis that the recording went farther on."""
        ranking = self.rankings["progress"] = self.suspects.progress
        best_by_axis = {getattr(s, "is_sideways", None): s for s in reversed(ranking.sure)}
        best = max(best_by_axis.values(), key=self._travelled, default=None)
        if not best or self._travelled(best) < 1:
            return None
        self.rankings["progress"] = Ranking([best], [s for s in ranking.all if s is not best])
        return best

    def _likely_count(self) -> ShownGoal | None:
        """One that the game counts anew on each frame, or that only opens the way to the win."""
        for count in self.counts.others:
            is_counted_anew = count.keeps_writes is False and count.moves_at_the_win
            runs_out_to_win = is_counted_anew and count.runs_out
            opens_the_way = count.holds_the_win_back and not count.moves_at_the_win
            is_steady = count.steadiness >= 0.5 and not count.share_when_idle
            if is_steady and (runs_out_to_win or opens_the_way):
                goal = self._count_goal(count, "as a count moved until the win")
                return replace(goal, findings=[Finding(Code.COUNT_IS_A_GUESS)])
        return None

    def _score_goal(self) -> ShownGoal | None:
        """The win earns as much again as the recording scored on its way."""
        score, self.rankings["score"] = self.suspects.true_score, self.suspects.scores
        if not score or score.flaw:
            return None
        (values,) = replace(self.others, traces=[self.win.trace]).series(score.place)
        if (gain := int(values.max() - values[0])) <= 0:
            return None
        reason = "as a number on the screen rose on the way to the win"
        return ShownGoal("score", reason, score.reward("score", 1), gain)

    def goal(self) -> ShownGoal:
        """What is known to lead to the win comes first. A position may do so too."""
        asked, count = self.hints.goal, self.counts.best
        decides = "as a count moved until the win, and decides it"
        if count and asked != "progress" and not count.counter.is_restless:
            return self._count_goal(count, decides)
        if asked in ("auto", "progress") and (progress := self._progress()):
            reason = "as the recording went through a level to its win"
            return ShownGoal("progress", reason, progress.reward("progress"), _WIN_IN_MOVES)
        if count:
            return self._count_goal(count, decides)
        reason, doubt = "as nothing moved steadily until the win", Finding(Code.ONLY_THE_WIN_EARNS)
        only_the_win = ShownGoal("win", reason, for_the_win=1, findings=[doubt])
        return self._likely_count() or self._score_goal() or only_the_win
