"""Choose a goal, and put its reward and ending together from the suspects."""

import logging
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TypeVar

import numpy as np

from retro_dqn.experiments.inputs import active_inputs
from retro_dqn.experiments.numbers import BYTE, Place
from retro_dqn.experiments.plays import Plays, record_plays
from retro_dqn.experiments.pool import TracerPool
from retro_dqn.finder import rank
from retro_dqn.finder.earnings import PACING, compare
from retro_dqn.finder.evidence import endings
from retro_dqn.finder.evidence.counters import Counter
from retro_dqn.finder.evidence.health import Ending, Health, falling_counters, health_evidence
from retro_dqn.finder.evidence.levels import level_end
from retro_dqn.finder.evidence.progress import Progress, Scrolling, scrolling_evidence
from retro_dqn.finder.evidence.rooms import Room, room_evidence
from retro_dqn.finder.evidence.score import Flaw, Score, score_evidence
from retro_dqn.finder.evidence.suspect import Suspect
from retro_dqn.finder.losses import LossFinder
from retro_dqn.finder.proof import (
    FALSE_WIN,
    NO_ENDING,
    NO_LOSS,
    NO_REWARD,
    NO_WIN,
    End,
    Proof,
    play_by,
)
from retro_dqn.finder.rank import Ranking
from retro_dqn.finder.rules import Entries, Rule, Rules
from retro_dqn.finder.traces.actions import Pad, with_later_buttons
from retro_dqn.integration.cheats.files import Cheat
from retro_dqn.integration.written import Verdict
from retro_dqn.search.novelty import PLACE_PIXELS, explore, known_values, position_offsets

log = logging.getLogger("retro_dqn")
# From rules, actions and a number of steps, to the inputs of the best play that is found.
Search = Callable[[Rules, Sequence[str], int], np.ndarray]
S = TypeVar("S", bound=Suspect)

PLAY_FRAMES = 2400  # of each recorded play: long enough to score and to be hit in most games
# For each of those frames: what each of two searches for novelty plays, and a search for reward.
_EXPLORED_FRAMES, _SEARCHED_STEPS, _WIN_SEARCH_STEPS = 28, 2.5, 25
_SHARE_WITH_A_SCORE = 0.2  # of that exploring, where random play has found the score
_SLOW_CONSOLES = ("GbAdvance", "Genesis", "Snes")  # get half as much
_A_GUESS = "the score is not drawn as tens and units, so it may be something else"
_FEW_HITS = 5  # a boss that takes no more gives too sparse a reward by itself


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


@dataclass(frozen=True)
class Found:
    """`suspects` are by role. With no sure one for the goal, the rules reward time."""

    goal: str
    reason: str
    suspects: Mapping[str, Ranking[Suspect]]
    proof: Proof
    warnings: Sequence[str]
    actions: Sequence[str]

    @property
    def verdict(self) -> Verdict:
        """What the trials never came to see is no failure."""
        earnings = self.proof.earnings
        unseen = {NO_ENDING, NO_LOSS, NO_WIN, *(earnings.warnings if earnings else ())} - {PACING}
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

    def __init__(self, pool: TracerPool, pad: Pad, hints: Hints, search: Search) -> None:
        self._pool, self._pad, self._hints, self._search = pool, pad, hints, search
        self._is_a_fight = hints.goal == "boss" or "boss" in hints.variables
        self._effort = PLAY_FRAMES // (1 + (pool.console.name in _SLOW_CONSOLES))

    @cached_property
    def _random_plays(self) -> Plays:
        log.info("Playing in several ways, and recording RAM.")
        hinted = [a for role in ("player", "boss", "score") for a in self._hints.named(role)]
        return replace(record_plays(self._pool, self._pad.buttons, PLAY_FRAMES), hinted=hinted)

    @cached_property
    def _positions(self) -> list[int]:
        return position_offsets(self._random_plays, self._pad.moved)

    @cached_property
    def _easy_scores(self) -> Ranking[Score] | None:
        """Where random play alone shows a number that often rises."""
        log.info("Looking for a score.")
        scores = rank.rank_scores(score_evidence(self._pool, self._random_plays))
        best = scores.best
        return scores if best and best.is_number and best.counter.moves.sum() > 2 else None

    @cached_property
    def _paths(self) -> list[np.ndarray]:
        pad, lives = self._pad, [player.place for player in self._players.sure[:1]]
        share = _SHARE_WITH_A_SCORE if self._easy_scores else 1
        log.info("Searching for places and values that are new.")
        how = int(share * _EXPLORED_FRAMES * self._effort), (pad.buttons, pad.unused), pad.control
        known = [known_values(self._random_plays.traces, share) for share in (0, 0.7)]
        jobs = [(seed, *how, self._positions, known[seed], lives) for seed in (0, 1)]
        found = self._pool.map(explore, jobs)
        return [path for paths in zip(*found, strict=False) for path in paths]

    @cached_property
    def _plays(self) -> Plays:
        """A fight is near at hand, and needs no exploring."""
        return self._random_plays.with_more(self._pool, [] if self._is_a_fight else self._paths, {})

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
        plays, start = self._random_plays, self._hints.player_health
        log.info("Looking for the player's lives or health.")
        if given := self._given(Health, "player", plays):
            return given
        counters = falling_counters(plays, start)
        if self._hints.goal == "boss":  # what falls only under attack is the boss's
            counters = [counter for counter in counters if counter.idle_share]
        players = rank.rank_players(self._test_health(plays, counters), start)
        return players.with_hints(self._hints.named("player"), lambda s: s.ending)

    @cached_property
    def _alive(self) -> Plays:
        """Up to the first death, after which RAM may be cleared or used for something else."""
        lengths = [trace.length for trace in self._plays.traces]
        for player in self._players.sure[:2]:
            runs = Counter.of(self._plays, player.place, -1).runs
            lived = [np.count_nonzero(run > player.last - player.step) - 1 for run in runs]
            lengths = np.minimum(lengths, lived).tolist()
        return self._plays.cut(lengths)

    @cached_property
    def _bosses(self) -> tuple[Ranking[Health], Plays]:
        plays, start, players = self._alive, self._hints.boss_health, self._players.sure
        log.info("Looking for a boss's health.")

        def look() -> Ranking[Health]:
            if given := self._given(Health, "boss", plays):
                return given
            tried = self._test_health(plays, falling_counters(plays, start, plays.peaceful))
            bosses = rank.rank_bosses(tried, start)
            if start is None and (parts := rank.parts_of_a_boss(bosses)):
                return Ranking(parts, [s for s in bosses.all if s not in parts])
            hinted = bosses.with_hints(self._hints.named("boss"), lambda s: s.ending)
            return hinted.with_first_sure(bool(hinted.best))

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
        scores = self._easy_scores or rank.rank_scores(score_evidence(self._pool, self._plays))
        is_passive = any(s.is_number and s.flaw is Flaw.PASSIVE for s in scores.all[:1])
        if is_passive and self._players.best:  # a game with lives has no opponent who scores
            return scores.with_first_sure()
        return scores.with_hints(
            self._hints.named("score"), lambda s: s.keeps_writes and not s.flaw
        )

    @property
    def _true_score(self) -> Score | None:
        """One that is surely the game's own."""
        best = self._scores.best
        return best if best and (best.is_number or best.given) else None

    @cached_property
    def _scrolling(self) -> Ranking[Scrolling]:
        return rank.rank_scrolling(scrolling_evidence(self._pool, self._alive, self._pad))

    @cached_property
    def _rooms(self) -> list[Room]:
        return room_evidence(self._pool, self._alive, self._pad.control)

    @cached_property
    def _progress(self) -> Ranking[Progress]:
        if given := self._given(Progress, "progress", self._plays):
            return given
        if self._scrolling.best:
            return self._scrolling
        return Ranking(self._rooms, self._scrolling.others)

    def _goals(self) -> Iterator[tuple[str, str]]:
        """The likeliest first, each with its reason."""
        progress = next((s for s in self._progress.sure[:1] if s.needs_play), None)
        if progress and progress.is_one_way:
            yield "progress", "as input scrolls the picture, and only one way"
        if self._true_score:
            yield "score", "as a number on the screen rises with play"
        if progress and not progress.is_one_way and not rank.roams(self._scrolling):
            yield "progress", "as play leads on to other places, and no score was found"
        if (boss := self._bosses[0].best) and (
            boss.ending > Ending.OTHER_COURSE or self._bosses[0].sure[1:]
        ):
            yield "boss", "as something falls under attack, and play ends when it runs out"
        if self._scores.best and not self._true_score:
            yield "score", "as something on the screen counts up with play"
        if progress and rank.roams(self._scrolling):
            yield "places", "as the view moves every way, and no score was found"
        yield "survive", "as no score, level or boss was found"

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

    def _boss_rules(self, parts: Sequence[Health], plays: Plays) -> Rules:
        reward, victory = Rule(), Rule()
        for number, part in enumerate(parts, 1):
            name = f"boss{number}".removesuffix("1")
            reward |= Rule({name: part.entry}, {name: {"penalty": -1}})
            victory |= endings.running_out(self._pool, plays, name, part) or endings.at_its_last(
                name, part
            )
        if not parts[1:] and parts[0].start <= _FEW_HITS * parts[0].step:
            reward |= self._damage(parts[0], plays)
        return Rules(reward, victory=victory)

    def _places(self) -> Rules:
        """A place is a square of the screen, in a room or a stretch of a level."""
        places = [Place(int(self._pool.addresses[offset]), BYTE) for offset in self._positions]
        sized = dict(zip("xy", [(place, PLACE_PIXELS) for place in places], strict=False))
        views = {f"view_{'yx'[s.is_sideways]}": s for s in self._scrolling.sure[::-1]}
        sized |= {name: (s.place, max(round(64 / s.pixels), 1)) for name, s in views.items()}
        sized |= {"room": (self._rooms[0].place, 1)} if self._rooms else {}
        entries = {name: place.entry for name, (place, _) in sized.items()}
        return Rules(Rule(entries) if sized else None, places={n: s for n, (_, s) in sized.items()})

    def _rules(self, goal: str) -> tuple[Rules, list[str]]:
        """Without an ending, and with the warnings on the reward."""
        if goal == "boss" and self._bosses[0].best:
            return self._boss_rules(self._bosses[0].sure, self._bosses[1]), []
        if goal == "places" and (places := self._places()).reward:
            return places, []
        if goal == "score" and (score := self._scores.best):
            opponent = rank.opponent_of(score, self._scores.all)
            reward = score.reward(goal, 1) | (
                opponent.reward("opponent", -1) if opponent else Rule()
            )
            return Rules(reward), [] if self._true_score else [_A_GUESS]
        if goal == "progress" and (progress := self._progress.best):
            is_a_guess = isinstance(progress, Scrolling) and rank.roams(self._scrolling)
            guess = "the view moves every way, so which way is onward is a guess"
            return Rules(progress.reward(goal)), [guess] * is_a_guess
        return Rules(None), [f"no suspect for '{goal}' is sure"] * (goal != "survive")

    def _searched(self, goal: str, proof: Proof, paces: bool) -> Proof:
        """With what a search finds: a win, and more reward than unskilled play does."""
        pool, pad, rules = self._pool, self._pad, proof.rules
        if goal == "boss" and proof.wins:
            return proof
        if goal in ("score", "places") and self._paths:  # exploring may have shown enough
            earnings = compare(pool, rules, pad, self._paths, paces and goal == "score")
            if goal == "places" or (earnings.searched > 0 and not earnings.warnings):
                return replace(proof, earnings=earnings)
        log.info("Searching for the best play by these rules.")
        steps = _SEARCHED_STEPS * self._effort * (1 + (goal != "score"))
        steps = _WIN_SEARCH_STEPS * PLAY_FRAMES if self._is_a_fight else steps
        best = self._search(rules, pad.actions, int(steps))
        if goal == "progress":
            plays = self._random_plays.with_more(pool, [best], {})
            rules = replace(rules, victory=level_end(pool, plays, pad.control))
        if rules.victory:
            won = pool.call(play_by, rules, best, pad.control)
            if goal == "boss" or (won.end is End.WON and won.broke_off):
                return replace(proof, rules=rules, trials=[*proof.trials, won])
        return replace(proof, earnings=compare(pool, proof.rules, pad, [best, *self._paths], paces))

    def _try(self, goal: str, reason: str) -> Found:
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
        opponent = score and rank.opponent_of(score, self._scores.all)
        ranking = Ranking(players, self._players.others)
        losses = LossFinder(self._pool, self._pad, self._plays, goal, ranking, score, opponent)
        proof, player = losses.find(replace(rules, watched=self._hints.variables))
        suspects["player"] = replace(ranking, sure=sorted(players, key=lambda s: s is not player))
        is_auto = goal == "survive" and self._hints.goal == "auto"
        if is_auto and proof.is_idling_safe and (places := self._places()).reward:
            goal, reason = "places", f"{reason}, and doing nothing is safe"
            proof = replace(
                proof, rules=replace(proof.rules, reward=places.reward, places=places.places)
            )
        warnings += ["new places are no reward of the game's own"] * bool(proof.rules.places)
        if proof.rules.reward:
            proof = self._searched(goal, proof, paces=not score)
        if proof.earnings and "a reward" not in proof.pictures:
            shown = self._pool.call(play_by, proof.rules, proof.earnings.inputs, self._pad.control)
            proof = replace(proof, trials=[*proof.trials, *[shown] * shown.is_rewarded])
        return Found(goal, reason, suspects, proof, warnings + proof.warnings, self._pad.actions)

    def find(self) -> Found:
        """`auto` goes on to its next goal where search cannot win by one, or pacing can."""
        furthest = sorted(self._plays.traces, key=lambda trace: -len(known_values([trace])))[:2]
        searched = self._plays.traces[len(self._random_plays.traces) :][:2]
        self._pad = with_later_buttons(self._pool, self._pad, [*searched, *furthest])
        if self._hints.goal != "auto":
            return self._try(self._hints.goal, "as asked")
        if given := [g for g in ("boss", "score", "progress") if g in self._hints.variables]:
            return self._try(given[0], "as --var gives its variable")
        for goal, reason in self._goals():
            found = self._try(goal, reason)
            is_weak = (
                _A_GUESS in found.warnings
                and found.proof.earnings
                and found.proof.earnings.warnings
            )
            if not is_weak and {NO_WIN, NO_REWARD, FALSE_WIN, PACING}.isdisjoint(found.warnings):
                break
        return found
