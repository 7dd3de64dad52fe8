"""Set some of the training envs aside."""

from collections.abc import Iterable


def share_of(envs: Iterable[int], share: float) -> list[int]:
    """Spread evenly. A share below 1 never holds the first, which viewers show."""
    return [env for n, env in enumerate(envs) if int((n + 1) * share) > int(n * share)]
