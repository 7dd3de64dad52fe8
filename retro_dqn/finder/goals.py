"""Choose a goal, and prove its reward and its ending."""

import logging
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from retro_dqn.finder import rank
from retro_dqn.finder.earnings import compare
from retro_dqn.finder.evidence.health import Ending
from retro_dqn.finder.evidence.levels import level_end, next_level
from retro_dqn.finder.evidence.suspect import Suspect
from retro_dqn.finder.findings import Code, Finding
from retro_dqn.finder.found import Found
from retro_dqn.finder.losses import LossFinder
from retro_dqn.finder.proof import End, Proof, play_by
from retro_dqn.finder.rewards import new_places, rules_for
from retro_dqn.finder.rules import Rules
from retro_dqn.finder.scorer import Ranking
from retro_dqn.finder.suspects import Suspects
from retro_dqn.finder.traces.actions import with_later_buttons

log = logging.getLogger("retro_dqn")
# From rules, actions and a number of steps, to the inputs of the best play that is found.
Search = Callable[[Rules, Sequence[str], int], np.ndarray]

# The steps of a search for reward, and for a boss that was asked for, for each frame of a play.
_SEARCHED_STEPS, _WIN_SEARCH_STEPS = 2.5, 25


def is_disproved(found: Found) -> bool:
    """Whether `auto` goes on to its next goal."""
    codes = {finding.code for finding in found.findings}
    if {Code.SCORE_IS_A_GUESS, Code.NO_SKILL} <= codes or codes & {Code.NO_REWARD, Code.PACING}:
        return True
    if found.goal == "clear":  # health runs out in random play too
        return Code.FALSE_WIN in codes or len(found.proof.wins) > 1
    return found.goal == "boss" and bool(codes & {Code.NO_WIN, Code.FALSE_WIN})


class Finder:
    def __init__(self, suspects: Suspects, search: Search) -> None:
        self._pool, self._pad, self._hints = suspects.pool, suspects.pad, suspects.hints
        self._suspects, self._search = suspects, search

    def _goals(self) -> Iterator[tuple[str, str]]:
        """The likeliest first, each with its reason."""
        progress = next((s for s in self._suspects.progress.sure[:1] if s.needs_play), None)
        if progress and progress.is_one_way:
            yield "progress", "as input scrolls the picture, and only one way"
        if self._suspects.true_score:
            yield "score", "as a number on the screen rises with play"
        if progress and not progress.is_one_way and not rank.roams(self._suspects.scrolling):
            yield "progress", "as play leads on to other places, and no score was found"
        # With no other health in sight, what falls far from the start may be the player's own.
        if (boss := self._suspects.players.best and self._suspects.bosses[0].best) and (
            boss.ending > Ending.OTHER_COURSE or self._suspects.bosses[0].sure[1:]
        ):
            yield "boss", "as something falls under attack, and play ends when it runs out"
        if self._suspects.clear.best:
            yield "clear", "as play brings a count down, and leads on when it runs out"
        if self._suspects.scores.best and not self._suspects.true_score:
            yield "score", "as something on the screen counts up with play"
        if progress and rank.roams(self._suspects.scrolling):
            yield "places", "as the view moves every way, and no score was found"
        yield "survive", "as no score, level or boss was found"

    def _searched(self, goal: str, proof: Proof, paces: bool) -> Proof:
        """With what a search finds: a win, and more reward than unskilled play does."""
        pool, pad, rules = self._pool, self._pad, proof.rules
        if goal == "boss" and proof.wins:
            return proof
        if (
            goal in ("score", "places") and self._suspects.paths and not rules.victory
        ):  # exploring may have shown enough
            earnings = compare(pool, rules, pad, self._suspects.paths, paces and goal == "score")
            if goal == "places" or (earnings.searched > 0 and not earnings.findings):
                return replace(proof, earnings=earnings)
        log.info("Searching for the best play by these rules.")
        steps = _SEARCHED_STEPS * self._suspects.effort * (1 + (goal != "score"))
        steps = _WIN_SEARCH_STEPS * self._suspects.frames if self._suspects.is_a_fight else steps
        best = self._search(rules, pad.actions, int(steps))
        if goal == "progress" and not rules.victory:
            plays = self._suspects.random_plays.with_more(pool, [best], {})
            rules = replace(rules, victory=level_end(pool, plays, pad.control))
        if rules.victory:
            won = pool.call(play_by, rules, best, pad.control)
            if proof.rules.victory or (won.end is End.WON and won.broke_off):
                return replace(proof, rules=rules, trials=[*proof.trials, won])
        return replace(
            proof, earnings=compare(pool, proof.rules, pad, [best, *self._suspects.paths], paces)
        )

    def _try(self, goal: str, reason: str) -> Found:
        rules, findings = rules_for(self._suspects, goal)
        suspects: dict[str, Ranking[Suspect]] = {}
        players = self._suspects.players.sure
        if goal in ("boss", "clear"):
            suspects[goal] = self._suspects.bosses[0] if goal == "boss" else self._suspects.clear
            taken = [suspect.place for suspect in suspects[goal].sure]
            players = [player for player in players if player.place not in taken]
        elif goal == "progress":
            suspects[goal] = self._suspects.progress
        elif goal == "score" or self._hints.goal == "auto":
            suspects["score"] = self._suspects.scores
        score = self._suspects.true_score if goal == "score" else None
        opponent = score and rank.opponent_of(score, self._suspects.scores.all)
        ranking = Ranking(players, self._suspects.players.others)
        losses = LossFinder(
            self._pool, self._pad, self._suspects.plays, goal, ranking, score, opponent
        )
        proof, player = losses.find(replace(rules, watched=self._hints.variables))
        suspects["player"] = replace(ranking, sure=sorted(players, key=lambda s: s is not player))
        is_auto = goal == "survive" and self._hints.goal == "auto"
        if is_auto and proof.is_idling_safe and (places := new_places(self._suspects)).reward:
            goal, reason = "places", f"{reason}, and doing nothing is safe"
            proof = replace(
                proof, rules=replace(proof.rules, reward=places.reward, places=places.places)
            )
        if goal == "places" or is_auto:
            findings.append(Finding(Code.NOT_THE_GAMES_OWN, (goal,)))
        if goal == "boss" and proof.rules.reward and not player:
            findings.append(Finding(Code.BOSS_MAY_BE_THE_PLAYER))
        if level := self._hints.variables.get("level"):
            proof = replace(proof, rules=replace(proof.rules, victory=next_level(level)))
        if proof.rules.reward:
            proof = self._searched(goal, proof, paces=not score)
        if proof.earnings and "a reward" not in proof.pictures:
            shown = self._pool.call(play_by, proof.rules, proof.earnings.inputs, self._pad.control)
            proof = replace(proof, trials=[*proof.trials, *[shown] * shown.is_rewarded])
        return Found(goal, reason, suspects, proof, findings + proof.findings, self._pad.actions)

    def find(self) -> Found:
        """`auto` goes on to its next goal where search cannot win by one, or pacing can."""
        self._pad = with_later_buttons(self._pool, self._pad, self._suspects.furthest_plays)
        if self._hints.goal != "auto":
            return self._try(self._hints.goal, "as asked")
        if given := self._hints.given_goal:
            return self._try(given, "as --var gives its variable")
        for goal, reason in self._goals():
            if not is_disproved(found := self._try(goal, reason)):
                break
        return found
