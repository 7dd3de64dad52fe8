"""Choose a goal, and put its reward and ending together from the suspects."""

import logging
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from retro_dqn.finder import endings, health
from retro_dqn.finder.buttons import Pad
from retro_dqn.finder.counters import Counter, Suspect
from retro_dqn.finder.health import Ending, Health
from retro_dqn.finder.losses import LossFinder
from retro_dqn.finder.numbers import Place
from retro_dqn.finder.pages import page_suspects
from retro_dqn.finder.plays import Plays, record_active, record_plays
from retro_dqn.finder.pool import TracerPool
from retro_dqn.finder.progress import Progress, progress_suspects
from retro_dqn.finder.proof import NO_ENDING, NO_LOSS, NO_WIN, Proof, play_by
from retro_dqn.finder.rules import Entries, Rule, Rules
from retro_dqn.finder.score import Score, opponent_of, score_suspects
from retro_dqn.integration.written import Verdict

log = logging.getLogger("retro_dqn")

PLAY_SAMPLES = 600
GOALS = ("boss", "score", "progress", "survive")

_FEW_HITS = 5
_MORE_SEEDS = range(7, 13)


@dataclass(frozen=True)
class Hints:
    """`variables` are entries of data.json. Those named after a goal, or "player", are used."""

    goal: str = "auto"
    boss_health: int | None = None
    player_health: int | None = None
    variables: Entries = field(default_factory=dict)


@dataclass(frozen=True)
class Findings:
    """`suspects` are by role, the best first. `rules.reward` pays for time if none was sure."""

    goal: str
    reason: str
    suspects: Mapping[str, Sequence[Suspect]]
    proof: Proof
    doubts: list[str]

    @property
    def verdict(self) -> Verdict:
        """What the trials never came to see is no failure."""
        unseen = {NO_ENDING, NO_LOSS, NO_WIN}
        # An unusable folder is written with no reward, so only its ending can be wrong.
        doubts = self.proof.doubts if self.is_usable else [self.proof.ending_doubt]
        failures = [doubt for doubt in doubts if doubt and doubt not in unseen]
        return Verdict(failures, [doubt for doubt in self.doubts if doubt not in failures])

    @property
    def is_usable(self) -> bool:
        rules = self.proof.rules
        return bool(rules.losses if self.goal == "survive" else rules.reward)


def sure_one(suspects: Sequence[Suspect]) -> Suspect | None:
    return suspects[0] if suspects and suspects[0].is_sure else None


def _accepted(suspect: Suspect, entry: dict) -> None:
    suspect.is_sure, suspect.given = True, entry
    suspect.evidence.insert(0, "given with --var")


class Finder:
    """Each kind of suspect is looked for once, and only if a goal needs it."""

    def __init__(self, pool: TracerPool, pad: Pad, hints: Hints) -> None:
        self._pool, self._pad, self._hints = pool, pad, hints

    @cached_property
    def _plays(self) -> Plays:
        log.info("Playing in several ways, and recording RAM.")
        return record_plays(self._pool, self._pad.buttons, PLAY_SAMPLES)

    def _more_plays(self, plays: Plays, player: Suspect | None, samples: int) -> Plays:
        held = {player.place: player.start} if player else {}
        return plays.with_more(
            record_active(self._pool, _MORE_SEEDS, self._pad.buttons, samples, held)
        )

    def _given(self, name: str, plays: Plays, direction: int) -> Counter | None:
        entry = self._hints.variables.get(name)
        return Counter.of(plays, Place.of(entry), direction) if entry else None

    def _given_health(self, name: str, plays: Plays) -> list[Health]:
        if not (counter := self._given(name, plays, -1)):
            return []
        tried = health.try_health(self._pool, plays, self._pad.control, [counter])
        suspect = tried[0] if tried else Health(counter.place, counter.start)
        _accepted(suspect, self._hints.variables[name])
        return [suspect]

    @cached_property
    def _players(self) -> list[Health]:
        log.info("Looking for the player's lives or health.")
        hints, plays = self._hints, self._plays
        return self._given_health("player", plays) or health.player_suspects(
            self._pool, plays, self._pad.control, hints.player_health, hints.goal == "boss"
        )

    @cached_property
    def _alive(self) -> Plays:
        """Up to the first death, after which RAM may be cleared or used for something else."""
        sure = [suspect for suspect in self._players if suspect.is_sure]
        if not sure:
            return self._plays
        runs = [Counter.of(self._plays, suspect.place, -1).runs for suspect in sure[:2]]
        lengths = [
            [np.count_nonzero(run > s.last - s.step) for run in its]
            for s, its in zip(sure, runs, strict=False)
        ]
        return self._plays.cut((np.min(lengths, axis=0) - 1).tolist())

    @cached_property
    def _bosses(self) -> tuple[list[Health], Plays]:
        plays, start = self._alive, self._hints.boss_health
        log.info("Looking for a boss's health.")

        def look() -> list[Health]:
            given = self._given_health("boss", plays)
            return given or health.boss_suspects(self._pool, plays, self._pad.control, start)

        suspects, sure = look(), [suspect for suspect in self._players if suspect.is_sure]
        if not sure_one(suspects) and start is None and sure[1:]:  # noqa: SIM102
            if twin := health.twin_of(sure[0], sure[1:], self._plays):
                self._players.remove(twin)
                return [twin, *suspects], self._plays
        if self._hints.goal == "boss" and not (sure_one(suspects) and suspects[0].ending):
            log.info("Playing on for longer, with the player kept alive.")
            plays = self._more_plays(plays, sure_one(self._players), 2 * PLAY_SAMPLES)
            suspects = look()
        return suspects, plays

    @cached_property
    def _scores(self) -> tuple[list[Score], Plays]:
        plays = self._plays
        if counter := self._given("score", plays, 1):
            _accepted(given := Score(counter.place, counter.start), self._hints.variables["score"])
            return [given], plays
        log.info("Looking for a score.")
        suspects = score_suspects(self._pool, plays)
        if suspects and suspects[0].is_passive and sure_one(self._players):
            suspects[0].is_sure = True  # a game with lives has no opponent who scores
        is_likely = self._hints.goal == "score" or any(suspect.is_number for suspect in suspects)
        if is_likely and not sure_one(suspects):
            log.info("Playing on for longer.")
            plays = self._more_plays(plays, sure_one(self._players), 2 * PLAY_SAMPLES)
            suspects = score_suspects(self._pool, plays)
        return suspects, plays

    @cached_property
    def _progress(self) -> list[Progress]:
        if counter := self._given("progress", self._plays, 1):
            given = Progress(counter.place, counter.start)
            _accepted(given, self._hints.variables["progress"])
            return [given]
        scrolls = progress_suspects(self._alive)
        if sure_one(scrolls):
            return scrolls
        return page_suspects(self._pool, self._alive, self._pad.control) + scrolls

    def _choose_goal(self) -> tuple[str, str]:
        if self._hints.goal != "auto":
            return self._hints.goal, "as asked"
        if given := [goal for goal in GOALS[:3] if goal in self._hints.variables]:
            return given[0], "as --var gives its variable"
        scroll = next((s for s in self._progress[:1] if s.is_sure and s.needs_play), None)
        if scroll and scroll.is_one_way:
            return "progress", "as the pad scrolls the picture, and only one way"
        if self._score_for("score"):
            return "score", "as a number on the screen rises with play"
        if scroll:
            return "progress", "as the pad leads on to other places, and no score was found"
        bosses = self._bosses[0]
        if sure_one(bosses) and bosses[0].ending > Ending.OTHER_COURSE:
            return "boss", "as something falls under attack, and play ends when it runs out"
        if sure_one(self._scores[0]):
            return "score", "as something on the screen counts up with play"
        return "survive", "as no score, scrolling or boss was found"

    def _score_rules(self) -> Rules:
        suspects, plays = self._scores
        if not sure_one(suspects):
            return Rules(None)
        reward = suspects[0].reward("score", 1)
        if opponent := opponent_of(suspects[0], suspects, plays):
            reward |= opponent.reward("opponent", -1)
        return Rules(reward)

    def _damage(self, boss: Health, plays: Plays) -> Rule:
        """A number on the screen that attacks raise, and that each fall of the boss clears."""
        falls = [
            np.flatnonzero(np.diff(values) < 0).tolist() for values in plays.series(boss.place)
        ]
        for suspect in score_suspects(self._pool, plays, plays.peaceful):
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

    def _boss_rules(self) -> Rules:
        suspects, plays = self._bosses
        if not sure_one(suspects):
            return Rules(None)
        boss = suspects[0]
        reward = Rule({"boss": boss.entry}, {"boss": {"penalty": -1}})
        if boss.start <= _FEW_HITS * boss.step:
            reward |= self._damage(boss, plays)
        victory = endings.running_out(self._pool, plays, "boss", boss)
        return Rules(reward, victory=victory or endings.at_its_last("boss", boss))

    def _score_for(self, goal: str) -> Score | None:
        """Only one that is surely the game's own."""
        best = self._scores[0][:1] if goal == "score" else []
        return next((s for s in best if s.is_sure and (s.is_number or s.given)), None)

    def find(self, search_for_win: Callable[[Rules], np.ndarray]) -> Findings:
        """`search_for_win` gives each frame's buttons in the best play that it finds."""
        goal, reason = self._choose_goal()
        suspects: dict[str, Sequence[Suspect]] = {}
        rules = Rules(None)
        if goal == "boss":
            rules, suspects[goal] = self._boss_rules(), self._bosses[0]
        elif goal == "score":
            rules, suspects[goal] = self._score_rules(), self._scores[0]
        elif goal == "progress":
            suspects[goal] = self._progress
            rules = Rules(self._progress[0].reward(goal) if sure_one(self._progress) else None)
        if self._hints.goal == "auto" and goal == "survive":
            suspects["score"] = self._scores[0]
        losses = LossFinder(
            self._pool, self._pad, self._plays, goal, self._players, self._score_for(goal)
        )
        proof, player = losses.find(replace(rules, watched=self._hints.variables))
        suspects["player"] = sorted(self._players, key=lambda suspect: suspect is not player)
        if rules.victory and not any(trial.won for trial in proof.trials):
            log.info("Searching for a win.")
            job = (proof.rules, search_for_win(proof.rules), self._pad.control)
            proof = replace(proof, trials=proof.trials + self._pool.map(play_by, [job]))
        unsure = (
            [f"no suspect for '{goal}' is sure"] if goal in suspects and not rules.reward else []
        )
        if goal == "score" and rules.reward and not self._score_for(goal):
            unsure.append("the score is not drawn as tens and units, so it may be something else")
        if goal == "progress" and rules.reward and self._progress[0].is_a_guess:
            unsure.append("the view moves every way, so which way is onward is a guess")
        return Findings(goal, reason, suspects, proof, unsure + proof.doubts)
