"""A console's RAM as an observation."""

from collections.abc import Mapping, Sequence

import numpy as np

from retro_dqn.emulation.emulator import Emulator
from retro_dqn.errors import UserError


class RamReader:
    def __init__(self, emulator: Emulator, addresses: Sequence[int]) -> None:
        self._emulator, wanted = emulator, np.array(addresses, np.int64)
        self._count, found = len(wanted), np.zeros(len(wanted), bool)
        self._parts: list[tuple[int, np.ndarray, np.ndarray]] = []
        for start, data in emulator.ram().items():
            inside = np.flatnonzero((wanted >= start) & (wanted < start + len(data)))
            found[inside] = True
            if len(inside):
                offsets = (wanted[inside] - start) ^ emulator.console.swaps_bytes
                self._parts.append((start, inside, offsets))
        if not found.all():
            raise UserError(f"env.ram_addresses: 0x{wanted[~found][0]:X} is not in RAM. Remove it.")

    def __call__(self) -> np.ndarray:
        blocks: Mapping[int, bytes] = self._emulator.ram()
        values = np.empty(self._count, np.uint8)
        for start, inside, offsets in self._parts:
            values[inside] = np.frombuffer(blocks[start], np.uint8)[offsets]
        return values


def work_ram_addresses(emulator: Emulator) -> np.ndarray:
    blocks = emulator.work_ram().items()
    return np.concatenate([start + np.arange(len(data)) for start, data in blocks])
