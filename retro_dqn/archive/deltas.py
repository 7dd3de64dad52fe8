"""Pack a snapshot as the 8-byte words in which it differs from the start state. Most do not."""

import numpy as np

_WORD, _INDEX = np.dtype("<u8"), np.dtype("<u4")


class DeltaCoder:
    """A delta is the snapshot's size, the indices of the words that differ, and those words."""

    def __init__(self, base: bytes) -> None:
        self._base = base

    @staticmethod
    def _words(data: bytes, size: int) -> np.ndarray:
        size += -size % _WORD.itemsize
        return np.frombuffer(data[:size].ljust(size, b"\0"), _WORD)

    def encode(self, data: bytes) -> bytes:
        words = self._words(data, len(data))
        indices = np.flatnonzero(words != self._words(self._base, len(data)))
        return np.append(len(data), indices).astype(_INDEX).tobytes() + words[indices].tobytes()

    def decode(self, delta: bytes) -> bytes:
        count = len(delta) // (_INDEX.itemsize + _WORD.itemsize)
        header = np.frombuffer(delta, _INDEX, 1 + count)
        size, indices = int(header[0]), header[1:]
        words = self._words(self._base, size).copy()
        words[indices] = np.frombuffer(delta, _WORD, offset=header.nbytes)
        return words.view(np.uint8)[:size].tobytes()
