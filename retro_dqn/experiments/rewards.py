"""The reward that each term of a scenario gives in play, frame by frame."""

import statistics
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import NamedTuple

from retro_dqn.emulation.scoring import Scorer
from retro_dqn.envs.env import Env
from retro_dqn.envs.spec import GameSpec
from retro_dqn.integration.rules import term_reward
from retro_dqn.integration.schema import Reward

_FEWEST_MOVES_BACK = 10  # fewer may be resets
_SLACK = 0.01  # of a point's reward, for rounding


class Term(NamedTuple):
    """One side of a variable's entry in the reward."""

    name: str
    side: str  # "reward" or "penalty"
    unit: float  # its reward for one point


def terms_of(reward: Reward) -> list[Term]:
    """A script has none that we can see."""
    terms = []
    for name, entry in reward.terms.items():
        terms += [Term(name, "reward", entry.reward)] if entry.reward else []
        if entry.penalty and not entry.is_yes_or_no:
            terms.append(Term(name, "penalty", -entry.penalty))
    return terms


@dataclass
class RewardCounts:
    """How often each reward came on a frame, and each move (from, to) was made."""

    totals: Counter[float] = field(default_factory=Counter)
    by_term: defaultdict[Term, Counter[float]] = field(default_factory=lambda: defaultdict(Counter))
    moves: defaultdict[str, Counter[tuple[int, int]]] = field(
        default_factory=lambda: defaultdict(Counter)
    )
    # In all, on a frame of each (variable, from, to).
    reward_at_move: dict[tuple[str, int, int], float] = field(default_factory=dict)

    def typical(self, term: Term) -> float:
        """Of a term that never gave any, one point's worth."""
        amounts = self.by_term.get(term)
        return statistics.median_low(amounts.elements()) if amounts else term.unit

    def add(self, other: "RewardCounts") -> None:
        self.totals += other.totals
        self.reward_at_move |= other.reward_at_move
        for term, amounts in other.by_term.items():
            self.by_term[term] += amounts
        for name, moves in other.moves.items():
            self.moves[name] += moves


class _CountingScorer:
    """Takes the place of an env's scorer, and notes what that one scores."""

    def __init__(self, env: Env, counts: RewardCounts) -> None:
        game = env.retro_game
        self._scorer: Scorer = game.scorer
        numbers = game.integration.whole_numbers
        self._read, self._reward = numbers.reader(game.emulator.read), numbers.reward
        self._terms = terms_of(self._reward)
        self._names = {term.name for term in self._terms}
        if self._reward.script:
            sources = b" ".join(game.integration.scripts.values())
            self._names = {name for name in game.integration.variables if name.encode() in sources}
        self._counts = counts

    def save(self) -> str | None:
        return self._scorer.save()

    def restart(self, saved: str | None = None) -> None:
        self._scorer.restart(saved)
        self._before = {name: self._read(name) for name in self._names}

    def score_frame(self) -> tuple[float, bool]:
        total, done = self._scorer.score_frame()
        before, now = self._before, {name: self._read(name) for name in self._names}
        self._before = now
        self._counts.totals[total] += 1
        for term in self._terms:
            entry = self._reward.variables[term.name]
            measured = now[term.name] - before[term.name] * (entry.measurement == "delta")
            is_penalty = measured < 0 and not entry.is_yes_or_no
            if is_penalty == (term.side == "penalty") and (amount := term_reward(entry, measured)):
                self._counts.by_term[term][amount] += 1
        for name, value in now.items() - before.items():
            self._counts.moves[name][before[name], value] += 1
            self._counts.reward_at_move[name, before[name], value] = total
        return total, done


@contextmanager
def counting_rewards(env: Env, counts: RewardCounts) -> Iterator[None]:
    """Only a console's game has terms to count."""
    if not isinstance(env.spec, GameSpec):
        yield
        return
    game = env.retro_game
    scorer, game.scorer = game.scorer, _CountingScorer(env, counts)
    yield
    game.scorer = scorer


def farmed_rewards(reward: Reward, counts: RewardCounts) -> Iterator[str]:
    """A warning for each variable that moves to and fro, and earns by it."""
    for name, moves in sorted(counts.moves.items()):
        term = reward.terms.get(name)
        if term and term.measurement != "delta":
            continue
        earned = {
            m: term_reward(term, m[1] - m[0]) if term else counts.reward_at_move[name, m[0], m[1]]
            for m in moves
        }
        # A count that is reset goes back in a few leaps, and a position in many small steps.
        gains = [b - a for a, b in moves.elements() if earned[a, b] > 0]
        usual = statistics.median_low(gains) if gains else 0
        rate = (
            statistics.median_low(earned[m] / abs(m[1] - m[0]) for m in moves if earned[m] > 0)
            if gains
            else 0
        )
        backs = [
            (a, b)
            for a, b in moves.elements()
            if (b - a) * usual < 0 and abs(b - a) <= 2 * abs(usual)
        ]
        free = [
            (a, b)
            for a, b in backs
            if earned[a, b] + rate * abs(b - a) > _SLACK * rate and earned.get((b, a), 0) > 0
        ]
        if len(free) >= max(_FEWEST_MOVES_BACK, len(backs) / 2, len(gains) / 4):
            key, fix = "script", "Charge for going back, or reward only a new best."
            if term:
                side, other = ("penalty", term.reward) if usual > 0 else ("reward", term.penalty)
                key, fix = (
                    f"variables.{name}",
                    f'To charge for going back, write "{side}": {other:g}.',
                )
            yield (
                f"reward.{key}: '{name}' goes back and forth in play, and going back costs less "
                f"than going on earns. An agent can earn without end that way. {fix}"
            )
