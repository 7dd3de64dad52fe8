"""Begin more training episodes at the start states that are still being lost."""

from collections import Counter
from collections.abc import Iterable

from retro_dqn.envs.spec import Spec
from retro_dqn.records.steps import Episode

_LEAST_WEIGHT = 0.2  # of a state that is always won, so that it is not forgotten


def state_weights(spec: Spec, recent: Iterable[Episode]) -> list[float]:
    """Each state's share of losses. They are equal where no win is defined."""
    played, won = Counter[str | None](), Counter[str | None]()
    for episode in recent:
        played[episode.state] += 1
        won[episode.state] += bool(episode.won)
    return [max(1 - won[name] / (played[name] + 1), _LEAST_WEIGHT) for name in spec.state_names]
