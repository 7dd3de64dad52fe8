"""Record play, and look in it for each kind of suspect."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TypeVar

import numpy as np

from retro_dqn.experiments.inputs import active_inputs
from retro_dqn.experiments.numbers import Place
from retro_dqn.experiments.plays import Plays, record_plays
from retro_dqn.experiments.pool import TracerPool
from retro_dqn.experiments.trace import RamTrace
from retro_dqn.finder import Goal, rank, scorer
from retro_dqn.finder.evidence.counters import Counter
from retro_dqn.finder.evidence.health import Health, falling_counters, health_evidence
from retro_dqn.finder.evidence.progress import Progress, Scrolling, scrolling_evidence
from retro_dqn.finder.evidence.rooms import Room, room_evidence
from retro_dqn.finder.evidence.score import Flaw, Score, score_evidence
from retro_dqn.finder.evidence.suspect import Suspect
from retro_dqn.finder.rules import Entries
from retro_dqn.finder.scorer import Ranking
from retro_dqn.finder.traces.actions import Pad
from retro_dqn.integration.cheats.files import Cheat
from retro_dqn.search.novelty import explore, known_values, position_offsets

log = logging.getLogger("retro_dqn")
S = TypeVar("S", bound=Suspect)

GOALS = tuple(goal.value for goal in Goal)
PLAY_FRAMES = 2400  # of each recorded play: long enough to score and to be hit in most games
_EXPLORED_FRAMES = 28  # by each of two searches, for each frame of a recorded play
_SHARE_WITH_A_SCORE = 0.2  # of that, where random play has found the score
_SLOW_CONSOLES = ("GbAdvance", "Genesis", "Snes")  # get half as much


@dataclass(frozen=True)
class Hints:
    """`variables` are entries of data.json. Those named after a goal, or "player", are used."""

    goal: str = "auto"
    boss_health: int | None = None
    player_health: int | None = None
    variables: Entries = field(default_factory=dict)
    cheats: Sequence[Cheat] = ()

    def named(self, role: str) -> dict[int, str]:
        cheats = [cheat for cheat in self.cheats if cheat.role == role]
        return {c.address + byte: c.name for c in cheats[::-1] for byte in range(c.width)}

    @property
    def given_goal(self) -> str | None:
        """The first whose variable is given."""
        goals = ("boss", "clear", "score", "progress")
        return next((goal for goal in goals if goal in self.variables), None)


def play_at_random(pool: TracerPool, pad: Pad) -> Plays:
    log.info("Playing in several ways, and recording RAM.")
    return record_plays(pool, pad.buttons, PLAY_FRAMES)


class Suspects:
    """Each kind of suspect is looked for once, and only if a goal needs it.

    `plays` are random ones, and any recordings. With `explores`, search adds to them. What
    `is_the_goal` is not the player's.
    """

    def __init__(
        self,
        pool: TracerPool,
        pad: Pad,
        hints: Hints,
        plays: Plays,
        explores: bool = True,
        is_the_goal: Callable[[Health], bool] = lambda suspect: False,
    ) -> None:
        self.pool, self.pad, self.hints = pool, pad, hints
        hinted = [a for role in ("player", "boss", "score") for a in hints.named(role)]
        self.random_plays, self._is_the_goal = replace(plays, hinted=hinted), is_the_goal
        self.is_a_fight = hints.goal == "boss" or "boss" in hints.variables
        self._explores = explores and not self.is_a_fight  # a fight is near at hand
        self.frames = PLAY_FRAMES
        self.effort = self.frames // (1 + (pool.console.name in _SLOW_CONSOLES))

    @cached_property
    def positions(self) -> list[int]:
        return position_offsets(self.random_plays, self.pad.moved)

    @cached_property
    def _easy_scores(self) -> Ranking[Score] | None:
        """Where random play alone shows a number that often rises."""
        log.info("Looking for a score.")
        scores = scorer.rank("score", score_evidence(self.pool, self.random_plays))
        best = scores.best
        return scores if best and best.is_number and best.counter.moves.sum() > 2 else None

    @cached_property
    def paths(self) -> list[np.ndarray]:
        pad, lives = self.pad, [player.place for player in self.players.sure[:1]]
        share = _SHARE_WITH_A_SCORE if self._easy_scores else 1
        log.info("Searching for places and values that are new.")
        how = int(share * _EXPLORED_FRAMES * self.effort), (pad.buttons, pad.unused), pad.control
        known = [known_values(self.random_plays.traces, least) for least in (0, 0.7)]
        jobs = [(seed, *how, self.positions, known[seed], lives) for seed in (0, 1)]
        found = self.pool.map(explore, jobs)
        return [path for paths in zip(*found, strict=False) for path in paths]

    @cached_property
    def plays(self) -> Plays:
        return self.random_plays.with_more(self.pool, self.paths if self._explores else [], {})

    @property
    def furthest_plays(self) -> list[RamTrace]:
        """The best that were searched, and those in which RAM took the most values."""
        traces = self.plays.traces
        by_values = sorted(traces, key=lambda trace: -len(known_values([trace])))
        return [*traces[len(self.random_plays.traces) :][:2], *by_values[:2]]

    def _with_longer_plays(self, plays: Plays) -> Plays:
        log.info("Playing on for longer, with the player kept alive.")
        console, buttons, player = self.pool.console, self.pad.buttons, self.players.best
        inputs = [active_inputs(console, 2 * self.frames, seed, buttons) for seed in range(7, 13)]
        return plays.with_more(self.pool, inputs, {player.place: player.start} if player else {})

    def _given(self, kind: type[S], name: str, plays: Plays) -> Ranking[S] | None:
        if not (entry := self.hints.variables.get(name)):
            return None
        counter = Counter.of(plays, Place.of(entry), -1 if kind is Health else 1)
        tried: list = self._test_health(plays, [counter]) if kind is Health else []
        return Ranking([replace(tried[0] if tried else kind(counter.place, counter), given=entry)])

    def _test_health(self, plays: Plays, counters: Sequence[Counter]) -> list[Health]:
        return health_evidence(self.pool, plays, self.pad.control, counters)

    @cached_property
    def players(self) -> Ranking[Health]:
        plays, start = self.random_plays, self.hints.player_health
        log.info("Looking for the player's lives or health.")
        if given := self._given(Health, "player", plays):
            return given
        counters = falling_counters(plays, start)
        if self.hints.goal == "boss":  # what falls only under attack is the boss's
            counters = [counter for counter in counters if counter.idle_share]
        tried = [s for s in self._test_health(plays, counters) if not self._is_the_goal(s)]
        players = rank.rank_players(tried, start)
        return rank.with_hints(players, self.hints.named("player"), lambda s: s.ending)

    @cached_property
    def _alive(self) -> Plays:
        """Up to the first death, after which RAM may be cleared or used for something else."""
        lengths = [trace.length for trace in self.plays.traces]
        for player in self.players.sure[:2]:
            runs = Counter.of(self.plays, player.place, -1).runs
            lived = [np.count_nonzero(run > player.last - player.step) - 1 for run in runs]
            lengths = np.minimum(lengths, lived).tolist()
        return self.plays.cut(lengths)

    @cached_property
    def bosses(self) -> tuple[Ranking[Health], Plays]:
        plays, start, players = self._alive, self.hints.boss_health, self.players.sure
        log.info("Looking for a boss's health.")

        def look() -> Ranking[Health]:
            if given := self._given(Health, "boss", plays):
                return given
            tried = self._test_health(plays, falling_counters(plays, start, plays.peaceful))
            bosses = rank.rank_bosses(tried, start)
            if start is None and (parts := rank.parts_of_a_boss(bosses)):
                return Ranking(parts, [s for s in bosses.all if s not in parts])
            hinted = rank.with_hints(bosses, self.hints.named("boss"), lambda s: s.ending)
            return hinted.with_sure(1 if hinted.best else 0)

        bosses = look()
        twin = rank.twin_of(players[0], players[1:]) if players and start is None else None
        if twin and not bosses.best:
            return Ranking([twin], bosses.others), self.plays
        if self.hints.goal == "boss" and not (bosses.best and bosses.best.ending):
            plays = self._with_longer_plays(plays)
            bosses = look()
        return bosses, plays

    @cached_property
    def clear(self) -> Ranking[Health]:
        """Counts that the player runs out, such as of the stars that are left."""
        log.info("Looking for a count that runs out.")
        if given := self._given(Health, "clear", self.plays):
            return given
        counters = falling_counters(self.plays, None, quiet=1)
        by_ones = [counter for counter in counters if (counter.steps == 1).mean() > 0.5]
        ranking = scorer.rank("clear", self._test_health(self.plays, by_ones))
        return ranking.with_sure(1 if ranking.best else 0)

    @cached_property
    def scores(self) -> Ranking[Score]:
        if given := self._given(Score, "score", self.plays):
            return given
        scores = self._easy_scores or scorer.rank("score", score_evidence(self.pool, self.plays))
        is_passive = any(s.is_number and s.flaw is Flaw.PASSIVE for s in scores.all[:1])
        if is_passive and self.players.best:  # a game with lives has no opponent who scores
            return scores.with_sure(1)
        return rank.with_hints(
            scores, self.hints.named("score"), lambda s: s.keeps_writes and not s.flaw
        )

    @property
    def true_score(self) -> Score | None:
        """One that is surely the game's own."""
        best = self.scores.best
        return best if best and (best.is_number or best.given) else None

    @cached_property
    def scrolling(self) -> Ranking[Scrolling]:
        return scorer.rank("progress", scrolling_evidence(self.pool, self._alive, self.pad))

    @cached_property
    def rooms(self) -> list[Room]:
        return room_evidence(self.pool, self._alive, self.pad.control)

    @cached_property
    def progress(self) -> Ranking[Progress]:
        if given := self._given(Progress, "progress", self.plays):
            return given
        if self.scrolling.best:
            return self.scrolling
        return Ranking(self.rooms, self.scrolling.others)
