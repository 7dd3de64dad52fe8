"""Choose what counts as a lost episode: try each sign of one, until fresh play bears it out."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice

from retro_dqn.experiments.plays import Plays
from retro_dqn.experiments.pool import TracerPool
from retro_dqn.finder.evidence import endings
from retro_dqn.finder.evidence.flags import game_over_tests
from retro_dqn.finder.evidence.health import Ending, Health
from retro_dqn.finder.evidence.score import Score
from retro_dqn.finder.proof import Proof, prove
from retro_dqn.finder.rules import Rule, Rules
from retro_dqn.finder.scorer import Ranking
from retro_dqn.finder.traces.actions import Pad
from retro_dqn.finder.traces.whole_games import ended_games

log = logging.getLogger("retro_dqn")

_MOST_TRIED = 4  # endings; each proof plays four whole games


@dataclass(frozen=True)
class LossFinder:
    """`players` are the suspects for lives or health. `score` is surely the game's own.

    `setback` is the goal's count going back to its start, which shows a death where no life does.
    """

    pool: TracerPool
    pad: Pad
    plays: Plays
    goal: str
    players: Ranking[Health]
    score: Score | None
    opponent: Score | None = None
    setback: Rule | None = None

    def _candidates(self) -> Iterator[tuple[Health | None, list[Rule]]]:
        """The likeliest first. A fight or a level ends with a life, and a score with the game."""
        pool, plays, score, sure = self.pool, self.plays, self.score, self.players.sure
        lives = next((s for s in sure if s.ending != Ending.BEGAN_AGAIN), None)
        bar = next((s for s in sure if s.ending == Ending.BEGAN_AGAIN), None)
        is_whole_game = self.goal in ("score", "survive")
        for player in filter(None, (lives, bar) if is_whole_game else (bar, lives)):
            if loss := endings.running_out(pool, plays, "player", player):
                more = [endings.first_fall("lives", lives.entry)] if lives and player is bar else []
                yield player, [loss, *more]
        if self.setback:
            yield None, [self.setback]
        log.info("Playing whole games, to see how they end.")
        ending_at_a_value = filter(None, [*self.players.all, self.opponent])
        kept = [s.place.lowest_address for s in ending_at_a_value if s.keeps_writes]
        # Where no game was seen to end, a life may.
        for place in [score.place, *[None] * (not sure)] if score else [None]:
            for over in game_over_tests(ended_games(pool, self.pad, place), pool.addresses, kept):
                yield lives, [over]
        if score and (cleared := endings.score_cleared(plays, score)):
            yield lives, [cleared]
        if lives:
            yield lives, [endings.at_its_last("player", lives)]

    def _prove(self, rules: Rules, player: Health | None, losses: Sequence[Rule]) -> Proof:
        rules = replace(rules, losses=losses)
        if player:
            is_fuel = self.goal != "boss" and player.counter.is_even
            watched = {"player": player.entry} | rules.watched
            rules = replace(rules, life=None if is_fuel else "player", watched=watched)
        log.info("Playing fresh games by these rules.")
        return prove(self.pool, rules, self.pad, self.score.place if self.score else None)

    def find(self, rules: Rules) -> tuple[Proof, Health | None]:
        """By the first ending that holds, or else by the one that saw the most true losses."""
        unproven, partial_losses = [], list[Rule]()
        for player, losses in islice(self._candidates(), _MOST_TRIED):
            proof = self._prove(rules, player, [*partial_losses, *losses])
            if not proof.ending_fault or proof.is_untested:
                return proof, player
            unproven += [] if proof.ends_at_once else [(proof, player)]
            if proof.has_only_true_losses:  # as each way of dying may have its own sign
                partial_losses = list(proof.rules.losses)
        if not unproven:
            return self._prove(rules, None, ()), None
        proof, player = max(unproven, key=lambda pair: pair[0].true_losses)
        # An unproven ending may miss a game's end, and then this stops a second game from counting.
        cleared = endings.score_cleared(self.plays, self.score) if self.score else None
        if cleared and cleared not in proof.rules.losses:
            proof = replace(
                proof, rules=replace(proof.rules, losses=[*proof.rules.losses, cleared])
            )
        return proof, player
