"""A score or a distance that a scenario rewards in parts, such as one variable for each digit."""

import math
import re
from collections.abc import Callable, Mapping

from retro_dqn.integration.schema import Reward, RewardTerm, Variable

_PART_SUFFIX = re.compile(r"[ _-]?(\d+|lo|low|hi|high|mid)$", re.IGNORECASE)
_SMALLEST_BASE = 8  # terms that are nearer in worth count different things


def _worth(term: RewardTerm) -> float:
    """Of one point. A part's penalty takes back what a carry has paid, so the two are equal."""
    return term.penalty if term.penalty / term.reward > 1 else term.reward


def _is_next_part(low: str, high: str, reward: Reward, variables: Mapping[str, Variable]) -> bool:
    base = _worth(reward.terms[high]) / _worth(reward.terms[low])
    if base < _SMALLEST_BASE or not math.isclose(base, round(base)):
        return False
    if _PART_SUFFIX.sub("", low) == _PART_SUFFIX.sub("", high):
        return True
    least, most = variables[low].bounds
    takes_back = reward.terms[low].penalty == reward.terms[low].reward
    return takes_back and round(base) == most - least + 1


class WholeNumbers:
    """A reward's variables, with the parts of each number joined under the name of its lowest.

    `parts` has, for each such number, the worth of every part in points of the lowest.
    """

    def __init__(self, reward: Reward, variables: Mapping[str, Variable]) -> None:
        self._variables, terms = variables, reward.terms
        by_the_point = [
            name
            for name, term in terms.items()
            if term.measurement == "delta" and term.op is None and term.reward
        ]
        numbers: list[list[str]] = []
        for name in sorted(by_the_point, key=lambda name: abs(_worth(terms[name]))):
            lower = (n for n in numbers if _is_next_part(n[-1], name, reward, variables))
            if number := next(lower, None):
                number.append(name)
            else:
                numbers.append([name])
        self.parts = {
            lowest: {n: round(_worth(terms[n]) / _worth(terms[lowest])) for n in (lowest, *higher)}
            for lowest, *higher in numbers
            if higher
        }
        joined = dict(reward.variables)
        for lowest, *higher in self.parts.values():
            point, top = _worth(terms[lowest]), terms[higher[-1]]
            # The top part never carries, so its penalty alone says whether a fall costs.
            penalty = point if top.penalty / top.reward > 0 else 0.0
            joined[lowest] = RewardTerm(reward=point, penalty=penalty)
            for name in higher:
                del joined[name]
        self.reward = reward.but(variables=joined)

    def bounds(self, name: str) -> tuple[int, int]:
        top, worth = [*self.parts.get(name, {name: 1}).items()][-1]
        least, most = self._variables[top].bounds
        return least * worth, (most + 1) * worth - 1

    def reader(self, read: Callable[[str], int]) -> Callable[[str], int]:
        """From a function that reads a variable, one that reads its whole number."""

        def read_whole(name: str) -> int:
            parts = self.parts.get(name)
            return sum(read(n) * worth for n, worth in parts.items()) if parts else read(name)

        return read_whole if self.parts else read
