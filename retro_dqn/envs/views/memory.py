"""Views of a game's memory."""

from collections.abc import Sequence

import numpy as np

from retro_dqn.envs.views.view import Memory, Screens, View
from retro_dqn.errors import UserError
from retro_dqn.records.spaces import Action, pack, variable_rows


class RamView(View):
    def __init__(self, addresses: Sequence[int]) -> None:
        self.shape, self.screens_used = (len(addresses),), 0
        self._addresses = np.array(addresses, np.int64)
        # For each block that is read: its first address, places in the frame, and offsets in it.
        self._parts: list[tuple[int, np.ndarray, np.ndarray]] = []

    def _locate(self, memory: Memory) -> None:
        wanted, parts = self._addresses, []
        missing = np.ones(len(wanted), bool)
        for start, block in memory.ram().items():
            if len(places := np.flatnonzero((wanted >= start) & (wanted < start + len(block)))):
                parts.append((start, places, (wanted[places] - start) ^ memory.swaps_bytes))
                missing[places] = False
        if missing.any():
            raise UserError(
                f"env.ram_addresses: 0x{wanted[missing][0]:X} is not in RAM. Remove it."
            )
        self._parts = parts

    def __call__(self, screens: Screens, memory: Memory, action: Action | None) -> np.ndarray:
        if not self._parts:
            self._locate(memory)
        blocks, frame = memory.ram(), np.empty(self.shape, np.float32)
        for start, places, offsets in self._parts:
            frame[places] = np.frombuffer(blocks[start], np.uint8)[offsets]
        return frame


class VariablesView(View):
    def __init__(self, names: Sequence[str]) -> None:
        self.shape, self.screens_used, self._names = (len(names),), 0, names

    def __call__(self, screens: Screens, memory: Memory, action: Action | None) -> np.ndarray:
        return np.array([*map(memory.variable, self._names)], np.float32)


class PixelsAndVariablesView(View):
    def __init__(self, pixels: View, variables: View) -> None:
        self._parts, self.screens_used = (pixels, variables), pixels.screens_used
        channels, height, width = pixels.shape
        self.shape = channels, height + variable_rows(variables.shape[0], width), width

    def __call__(self, screens: Screens, memory: Memory, action: Action | None) -> np.ndarray:
        pixels, values = (view(screens, memory, action) for view in self._parts)
        return pack(pixels, values, len(values))
