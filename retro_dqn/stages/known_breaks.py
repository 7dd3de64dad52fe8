"""Tell a break that is like earlier ones, as another death is, without going through it."""

from collections.abc import Hashable

import numpy as np


class KnownBreaks:
    """For each outcome, the bytes of RAM that were the same at every break that had it."""

    def __init__(self) -> None:
        self._firsts: dict[Hashable, np.ndarray] = {}
        self._is_same: dict[Hashable, np.ndarray] = {}

    def note(self, outcome: Hashable, ram: np.ndarray) -> None:
        is_same = ram == self._firsts.setdefault(outcome, ram)
        self._is_same[outcome] = is_same & self._is_same.get(outcome, True)

    def is_familiar(self, ram: np.ndarray) -> bool:
        return any((ram == first)[self._is_same[key]].all() for key, first in self._firsts.items())

    def for_another_stage(self) -> "KnownBreaks":
        """The bytes that vary are the same there, and the values of the others are not."""
        known = KnownBreaks()
        known._is_same = dict(self._is_same)
        return known
