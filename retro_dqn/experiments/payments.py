"""What each term of a scenario pays in play, frame by frame."""

import random
import statistics
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from typing import NamedTuple

from retro_dqn.emulation.scoring import Scorer
from retro_dqn.envs.env import Env
from retro_dqn.envs.games.game import Start
from retro_dqn.envs.spec import GameSpec
from retro_dqn.errors import UserError
from retro_dqn.integration.rules import term_reward
from retro_dqn.integration.schema import Reward

_FEWEST_RETURNS, _SLACK = 10, 0.01


class Term(NamedTuple):
    """One side of a variable's entry in the reward."""

    name: str
    side: str  # "reward" or "penalty"
    unit: float  # what it pays for one point


def terms_of(reward: Reward) -> list[Term]:
    """A script has none that we can see."""
    terms = []
    for name, payment in () if reward.script else reward.variables.items():
        terms += [Term(name, "reward", payment.reward)] if payment.reward else []
        if payment.penalty and payment.op in (None, "sign"):
            terms.append(Term(name, "penalty", -payment.penalty))
    return terms


@dataclass
class Payments:
    """How often each amount was paid on a frame, and each move (from, to) was made."""

    totals: Counter[float] = field(default_factory=Counter)
    by_term: defaultdict[Term, Counter[float]] = field(default_factory=lambda: defaultdict(Counter))
    moves: defaultdict[str, Counter[tuple[int, int]]] = field(
        default_factory=lambda: defaultdict(Counter)
    )
    # In all, on a frame of each (variable, from, to).
    paid_beside: dict[tuple[str, int, int], float] = field(default_factory=dict)

    def typical(self, term: Term) -> float:
        """Of a term that never paid, one point's worth."""
        amounts = self.by_term.get(term)
        return statistics.median_low(amounts.elements()) if amounts else term.unit

    def add(self, other: "Payments") -> None:
        self.totals += other.totals
        self.paid_beside |= other.paid_beside
        for term, amounts in other.by_term.items():
            self.by_term[term] += amounts
        for name, moves in other.moves.items():
            self.moves[name] += moves


class PaymentLog:
    """Takes the place of an env's scorer, and notes what that one scores."""

    def __init__(self, env: Env) -> None:
        game = env.retro_game
        self._scorer: Scorer = game.scorer
        self._read, self._reward = game.emulator.read, game.integration.scenario.player_reward
        self._terms = terms_of(self._reward)
        self._names = {term.name for term in self._terms}
        if self._reward.script:
            sources = b" ".join(game.integration.scripts.values())
            self._names = {name for name in game.integration.variables if name.encode() in sources}
        self.payments = Payments()
        game.scorer = self

    def restart(self) -> None:
        self._scorer.restart()
        self._before = {name: self._read(name) for name in self._names}

    def score_frame(self) -> tuple[float, bool]:
        total, done = self._scorer.score_frame()
        before, now = self._before, {name: self._read(name) for name in self._names}
        self._before = now
        self.payments.totals[total] += 1
        for term in self._terms:
            payment = self._reward.variables[term.name]
            measured = now[term.name] - before[term.name] * (payment.measurement == "delta")
            is_penalty = measured < 0 and payment.op in (None, "sign")
            if is_penalty == (term.side == "penalty") and (
                amount := term_reward(payment, measured)
            ):
                self.payments.by_term[term][amount] += 1
        for name, value in now.items() - before.items():
            self.payments.moves[name][before[name], value] += 1
            self.payments.paid_beside[name, before[name], value] = total
        return total, done


class Played(NamedTuple):
    """`rewards` are each step's, as the env would learn from it. `hurt` says which lost a life."""

    rewards: list[float]
    frames: list[int]
    hurt: list[bool]
    payments: Payments


class RandomPlay(Env):
    """Runs in a worker process."""

    def play(self, steps: int) -> Played:
        """With fixed seeds, so that a game always gets the same answer."""
        payments = PaymentLog(self).payments if isinstance(self.spec, GameSpec) else Payments()
        played, rng = Played([], [], [], payments), random.Random(0)
        with suppress(UserError):  # training and `check` meet it too, and say more
            self.reset(Start(0))
            for _ in range(steps):
                step = self.step(self.spec.action_space.sample(rng))[1]
                played.rewards.append(step.learning_reward)
                played.frames.append(step.frame_count)
                played.hurt.append(step.life_lost)
                if step.episode:
                    self.reset(Start())
        return played


def farmed_rewards(reward: Reward, payments: Payments) -> Iterator[str]:
    """A warning for each variable that moves to and fro, and earns by it."""
    for name, moves in sorted(payments.moves.items()):
        term = None if reward.script else reward.variables[name]
        if term and term.measurement != "delta":
            continue
        paid = {
            m: term_reward(term, m[1] - m[0]) if term else payments.paid_beside[name, m[0], m[1]]
            for m in moves
        }
        # A count that is reset goes back in a few leaps, and a position in many small steps.
        gains = [b - a for a, b in moves.elements() if paid[a, b] > 0]
        usual = statistics.median_low(gains) if gains else 0
        rate = (
            statistics.median_low(paid[m] / abs(m[1] - m[0]) for m in moves if paid[m] > 0)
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
            if paid[a, b] + rate * abs(b - a) > _SLACK * rate and paid.get((b, a), 0) > 0
        ]
        if len(free) >= max(_FEWEST_RETURNS, len(backs) / 2, len(gains) / 4):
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
