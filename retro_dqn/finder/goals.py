"""Choose a goal, and put its reward and ending together from the suspects."""

import logging
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TypeVar

import numpy as np

from retro_dqn.experiments.inputs import active_inputs
from retro_dqn.experiments.numbers import Place
from retro_dqn.experiments.plays import Plays, record_plays
from retro_dqn.experiments.pool import TracerPool
from retro_dqn.finder import rank
from retro_dqn.finder.evidence import endings
from retro_dqn.finder.evidence.counters import Counter
from retro_dqn.finder.evidence.health import Ending, Health, falling_counters, health_evidence
from retro_dqn.finder.evidence.progress import Progress, Scrolling, scrolling_evidence
from retro_dqn.finder.evidence.rooms import room_evidence
from retro_dqn.finder.evidence.score import Flaw, Score, score_evidence
from retro_dqn.finder.evidence.suspect import Suspect
from retro_dqn.finder.losses import LossFinder
from retro_dqn.finder.proof import NO_ENDING, NO_LOSS, NO_WIN, Proof, play_by
from retro_dqn.finder.rank import Ranking
from retro_dqn.finder.rules import Entries, Rule, Rules
from retro_dqn.finder.traces.actions import Pad
from retro_dqn.integration.written import Verdict

log = logging.getLogger("retro_dqn")
S = TypeVar("S", bound=Suspect)

PLAY_FRAMES = 2400  # of each recorded play: long enough to score and to be hit in most games
_FEW_HITS = 5  # a boss that takes no more gives too sparse a reward by itself


@dataclass(frozen=True)
class Hints:
    """`variables` are entries of data.json. Those named after a goal, or "player", are used."""

    goal: str = "auto"
    boss_health: int | None = None
    player_health: int | None = None
    variables: Entries = field(default_factory=dict)


@dataclass(frozen=True)
class Found:
    """`suspects` are by role. With no sure one for the goal, the rules reward time."""

    goal: str
    reason: str
    suspects: Mapping[str, Ranking[Suspect]]
    proof: Proof
    warnings: Sequence[str]

    @property
    def verdict(self) -> Verdict:
        """What the trials never came to see is no failure."""
        unseen = {NO_ENDING, NO_LOSS, NO_WIN}
        # An unusable folder is written with no reward, so only its ending can be wrong.
        warnings = self.proof.warnings if self.is_usable else [self.proof.ending_warning]
        failures = [warning for warning in warnings if warning and warning not in unseen]
        return Verdict(failures, [warning for warning in self.warnings if warning not in failures])

    @property
    def is_usable(self) -> bool:
        rules = self.proof.rules
        return bool(rules.losses if self.goal == "survive" else rules.reward)


class Finder:
    """Each kind of suspect is looked for once, and only if a goal needs it."""

    def __init__(self, pool: TracerPool, pad: Pad, hints: Hints) -> None:
        self._pool, self._pad, self._hints = pool, pad, hints

    @cached_property
    def _plays(self) -> Plays:
        log.info("Playing in several ways, and recording RAM.")
        return record_plays(self._pool, self._pad.buttons, PLAY_FRAMES)

    def _with_longer_plays(self, plays: Plays) -> Plays:
        log.info("Playing on for longer, with the player kept alive.")
        console, buttons, player = self._pool.console, self._pad.buttons, self._players.best
        inputs = [active_inputs(console, 2 * PLAY_FRAMES, seed, buttons) for seed in range(7, 13)]
        return plays.with_more(self._pool, inputs, {player.place: player.start} if player else {})

    def _given(self, kind: type[S], name: str, plays: Plays) -> Ranking[S] | None:
        if not (entry := self._hints.variables.get(name)):
            return None
        counter = Counter.of(plays, Place.of(entry), -1 if kind is Health else 1)
        tried: list = self._test_health(plays, [counter]) if kind is Health else []
        return Ranking([replace(tried[0] if tried else kind(counter.place, counter), given=entry)])

    def _test_health(self, plays: Plays, counters: Sequence[Counter]) -> list[Health]:
        return health_evidence(self._pool, plays, self._pad.control, counters)

    @cached_property
    def _players(self) -> Ranking[Health]:
        plays, start = self._plays, self._hints.player_health
        log.info("Looking for the player's lives or health.")
        if given := self._given(Health, "player", plays):
            return given
        counters = falling_counters(plays, start)
        if self._hints.goal == "boss":  # what falls only under attack is the boss's
            counters = [counter for counter in counters if counter.idle_share]
        return rank.rank_players(self._test_health(plays, counters), start)

    @cached_property
    def _alive(self) -> Plays:
        """Up to the first death, after which RAM may be cleared or used for something else."""
        lengths = [
            [np.count_nonzero(run > player.last - player.step) for run in player.counter.runs]
            for player in self._players.sure[:2]
        ]
        return self._plays.cut((np.min(lengths, axis=0) - 1).tolist()) if lengths else self._plays

    @cached_property
    def _bosses(self) -> tuple[Ranking[Health], Plays]:
        plays, start, players = self._alive, self._hints.boss_health, self._players.sure
        log.info("Looking for a boss's health.")

        def look() -> Ranking[Health]:
            return self._given(Health, "boss", plays) or rank.rank_bosses(
                self._test_health(plays, falling_counters(plays, start, plays.peaceful)), start
            )

        bosses = look()
        twin = rank.twin_of(players[0], players[1:]) if players and start is None else None
        if twin and not bosses.best:
            return Ranking([twin], bosses.others), self._plays
        if self._hints.goal == "boss" and not (bosses.best and bosses.best.ending):
            plays = self._with_longer_plays(plays)
            bosses = look()
        return bosses, plays

    @cached_property
    def _scores(self) -> Ranking[Score]:
        if given := self._given(Score, "score", self._plays):
            return given
        log.info("Looking for a score.")
        scores = rank.rank_scores(score_evidence(self._pool, self._plays))
        is_passive = any(s.is_number and s.flaw is Flaw.PASSIVE for s in scores.all[:1])
        if is_passive and self._players.best:  # a game with lives has no opponent who scores
            return scores.with_first_sure()
        if not scores.best and (
            self._hints.goal == "score" or any(s.is_number for s in scores.all)
        ):
            return rank.rank_scores(
                score_evidence(self._pool, self._with_longer_plays(self._plays))
            )
        return scores

    @property
    def _true_score(self) -> Score | None:
        """One that is surely the game's own."""
        best = self._scores.best
        return best if best and (best.is_number or best.given) else None

    @cached_property
    def _scrolling(self) -> Ranking[Scrolling]:
        return rank.rank_scrolling(scrolling_evidence(self._alive))

    @cached_property
    def _progress(self) -> Ranking[Progress]:
        if given := self._given(Progress, "progress", self._plays):
            return given
        if self._scrolling.best:
            return self._scrolling
        rooms = room_evidence(self._pool, self._alive, self._pad.control)
        return Ranking(rooms, self._scrolling.others)

    def _choose_goal(self) -> tuple[str, str]:
        if self._hints.goal != "auto":
            return self._hints.goal, "as asked"
        if given := [g for g in ("boss", "score", "progress") if g in self._hints.variables]:
            return given[0], "as --var gives its variable"
        progress = next((s for s in self._progress.sure[:1] if s.needs_play), None)
        if progress and progress.is_one_way:
            return "progress", "as input scrolls the picture, and only one way"
        if self._true_score:
            return "score", "as a number on the screen rises with play"
        if progress:
            return "progress", "as play leads on to other places, and no score was found"
        if (boss := self._bosses[0].best) and boss.ending > Ending.OTHER_COURSE:
            return "boss", "as something falls under attack, and play ends when it runs out"
        if self._scores.best:
            return "score", "as something on the screen counts up with play"
        return "survive", "as no score, scrolling or boss was found"

    def _damage(self, boss: Health, plays: Plays) -> Rule:
        """A number on the screen that attacks raise, and that each fall of the boss clears."""
        falls = [
            np.flatnonzero(np.diff(values) < 0).tolist() for values in plays.series(boss.place)
        ]
        for suspect in rank.rank_scores(score_evidence(self._pool, plays, plays.peaceful)).all:
            series = plays.series(suspect.place)
            cleared = [
                (np.diff(values[max(sample - 2, 0) : sample + 8]) < 0).any()
                for values, samples in zip(series, falls, strict=True)
                for sample in samples
                if values[max(sample - 2, 0)]
            ]
            if suspect.box and suspect.place.type.is_named and cleared and all(cleared):
                most = max(int(values.max()) for values in series)
                return suspect.reward("damage", round(boss.step / most, 4))
        return Rule()

    def _boss_rules(self, boss: Health, plays: Plays) -> Rules:
        reward = Rule({"boss": boss.entry}, {"boss": {"penalty": -1}})
        if boss.start <= _FEW_HITS * boss.step:
            reward |= self._damage(boss, plays)
        victory = endings.running_out(self._pool, plays, "boss", boss)
        return Rules(reward, victory=victory or endings.at_its_last("boss", boss))

    def _rules(self, goal: str) -> tuple[Rules, list[str]]:
        """Without an ending, and with the warnings on the reward."""
        if goal == "boss" and (boss := self._bosses[0].best):
            return self._boss_rules(boss, self._bosses[1]), []
        if goal == "score" and (score := self._scores.best):
            opponent = rank.opponent_of(score, self._scores.all)
            reward = score.reward(goal, 1) | (
                opponent.reward("opponent", -1) if opponent else Rule()
            )
            guess = "the score is not drawn as tens and units, so it may be something else"
            return Rules(reward), [] if self._true_score else [guess]
        if goal == "progress" and (progress := self._progress.best):
            is_a_guess = isinstance(progress, Scrolling) and rank.roams(self._scrolling)
            guess = "the view moves every way, so which way is onward is a guess"
            return Rules(progress.reward(goal)), [guess] * is_a_guess
        return Rules(None), [f"no suspect for '{goal}' is sure"] * (goal != "survive")

    def find(self, search_for_win: Callable[[Rules], np.ndarray]) -> Found:
        """`search_for_win` gives the inputs of the best play that it finds."""
        goal, reason = self._choose_goal()
        rules, warnings = self._rules(goal)
        suspects: dict[str, Ranking[Suspect]] = {}
        players = self._players.sure
        if goal == "boss":
            suspects[goal] = self._bosses[0]
            players = [player for player in players if player is not suspects[goal].best]
        elif goal == "progress":
            suspects[goal] = self._progress
        elif goal == "score" or self._hints.goal == "auto":
            suspects["score"] = self._scores
        score = self._true_score if goal == "score" else None
        ranking = Ranking(players, self._players.others)
        losses = LossFinder(self._pool, self._pad, self._plays, goal, ranking, score)
        proof, player = losses.find(replace(rules, watched=self._hints.variables))
        suspects["player"] = replace(ranking, sure=sorted(players, key=lambda s: s is not player))
        if rules.victory and not proof.wins:
            log.info("Searching for a win.")
            won = self._pool.call(
                play_by, proof.rules, search_for_win(proof.rules), self._pad.control
            )
            proof = replace(proof, trials=[*proof.trials, won])
        return Found(goal, reason, suspects, proof, warnings + proof.warnings)
