"""What was found, in the terms of data.json, scenario.json and retro-dqn.yaml."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from retro_dqn.emulation.scoring import LiveScorer
from retro_dqn.experiments.tracer import Tracer
from retro_dqn.integration.schema import Scenario, Variable

Entries = dict[str, dict[str, Any]]
PLACES_SCRIPT = "places.lua"
_PLACES_LUA = """-- 1 for each place that is new in this episode.
local seen, is_first = {{}}, true

function new_place()
  local place = table.concat({{{}}}, " ")
  local reward = (seen[place] or is_first) and 0 or 1
  seen[place], is_first = true, false
  return reward
end
"""


@dataclass(frozen=True)
class Rule:
    """Variables, each with a reward, or with a test where all the tests must hold."""

    variables: Entries = field(default_factory=dict)
    terms: Entries = field(default_factory=dict)

    def __or__(self, other: "Rule") -> "Rule":
        return Rule(self.variables | other.variables, self.terms | other.terms)


_OPPOSITES = {"zero": "positive", "less-or-equal": "greater-than", "negative": "greater-or-equal"}


def _any_of(rules: dict[str, Rule]) -> dict[str, Any]:
    tests: Entries = {}
    nodes = {}
    for name, rule in rules.items():
        if len(rule.terms) == 1 and tests.keys().isdisjoint(rule.terms):
            tests |= rule.terms
        else:
            nodes[name] = {"condition": "all", "variables": rule.terms}
    return {"variables": tests} | ({"nodes": nodes} if nodes else {})


def _unless(loss: Rule) -> Entries:
    """For a loss of one plain test. Others are told from a win by its own tests alone."""
    (name, test), *more = loss.terms.items()
    if test.get("op") in _OPPOSITES and not more and "measurement" not in test:
        return {name: test | {"op": _OPPOSITES[test["op"]]}}
    return {}


@dataclass(frozen=True)
class Rules:
    """A `reward` of None rewards time. `watched` are variables that no rule uses.

    With `places`, which are variables and the size of a place in each, it rewards new places.
    `inherited` has the parts of another folder's scenario that no rule stands for, such as a crop.
    """

    reward: Rule | None
    losses: Sequence[Rule] = ()
    victory: Rule | None = None
    life: str | None = None
    watched: Entries = field(default_factory=dict)
    places: Mapping[str, int] = field(default_factory=dict)
    inherited: Mapping[str, Any] = field(default_factory=dict)

    @property
    def variables(self) -> Entries:
        rules = filter(None, [self.reward, self.victory, *self.losses])
        return {k: entry for rule in rules for k, entry in rule.variables.items()} | self.watched

    @property
    def scenario(self) -> dict[str, Any]:
        endings = {"won": self.victory} if self.victory else {}
        endings |= {f"lost{n or ''}": loss for n, loss in enumerate(self.losses)}
        # A point for each second, so that returns are easy to read.
        time = {"time": {"reward": round(1 / 60, 5)}}
        reward = {"variables": self.reward.terms} if self.reward else time
        script = {"reward": {"script": "lua:new_place"}, "scripts": [PLACES_SCRIPT]}
        scenario = {"reward": reward, "done": _any_of(endings), **self.inherited}
        return scenario | script if self.places else scenario

    @property
    def script(self) -> str:
        parts = (f"math.floor(data.{name} / {size})" for name, size in self.places.items())
        return _PLACES_LUA.format(", ".join(parts))

    def scorer(self, tracer: Tracer) -> Callable[[], tuple[float, bool]]:
        """From where the tracer stands. It does what the script does, as an emulator holds one."""
        emulator = tracer.emulator
        emulator.define({name: Variable(**entry) for name, entry in self.variables.items()})
        scorer, seen = LiveScorer(emulator, Scenario(**self.scenario)), set[tuple[int, ...]]()

        def new_place() -> tuple[float, bool]:
            count = len(seen)
            seen.add(tuple(emulator.read(name) // size for name, size in self.places.items()))
            return len(seen) - count, scorer.score_frame()[1]

        new_place()
        return new_place if self.places else scorer.score_frame

    @property
    def win(self) -> dict[str, Any] | None:
        if not self.victory:
            return None
        alive = {name: test for loss in self.losses for name, test in _unless(loss).items()}
        return {"condition": "all", "variables": self.victory.terms | alive}
