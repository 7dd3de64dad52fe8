"""A place in RAM that may be one of a game's variables, with the evidence on it."""

from dataclasses import dataclass
from typing import Any

from retro_dqn.experiments.numbers import Place
from retro_dqn.finder.evidence.counters import Counter

IS_A_COPY = "the game undid a written value: a copy or a display value"


@dataclass(frozen=True, eq=False)
class Suspect:
    """Each kind adds its evidence as fields. `counter` is how it moved in recorded play."""

    place: Place
    counter: Counter
    # The user's own entry of data.json for it.
    given: dict[str, Any] | None = None
    hint: str = ""  # its name in a file of cheats

    @property
    def start(self) -> int:
        return self.counter.start

    @property
    def entry(self) -> dict[str, Any]:
        return self.given or self.place.entry

    @property
    def features(self) -> dict[str, float]:
        """The evidence as numbers, by the names that `scorer.ROLES` weighs."""
        return {}

    def describe(self) -> list[str]:
        """The evidence in words, with the most telling last."""
        return ["given with --var"] * bool(self.given)
