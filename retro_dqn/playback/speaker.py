"""Play a game's sound as its frames are shown."""

import logging
from collections.abc import Sequence

import numpy as np

from retro_dqn.playback.sdl import pygame

log = logging.getLogger("retro_dqn")

_LEAD_SECONDS, _MOST_BEHIND_SECONDS = 0.06, 0.25


class Speaker:
    """Silent where the machine has no sound device."""

    def __init__(self, rate: float) -> None:
        self._rate, self._waiting = round(rate), np.zeros((0, 2), np.int16)
        self._channel: pygame.mixer.Channel | None = None
        try:
            pygame.mixer.init(self._rate, -16, 2, 512, allowedchanges=0)
            self._channel = pygame.mixer.Channel(0)
        except pygame.error:
            log.info("There is no sound device, so the game is silent.")

    def play(self, sounds: Sequence[np.ndarray]) -> None:
        """A channel queues one sound, so the rest wait here."""
        if not self._channel:
            return
        waiting = np.concatenate([self._waiting, *sounds])
        self._waiting = waiting[-round(_MOST_BEHIND_SECONDS * self._rate) - sum(map(len, sounds)) :]
        if not len(self._waiting) or self._channel.get_queue():
            return
        # After a gap it starts a little late, so that the next step's sound comes in time.
        lead = 0 if self._channel.get_busy() else round(_LEAD_SECONDS * self._rate)
        samples = np.pad(self._waiting, ((lead, 0), (0, 0)))
        self._channel.queue(pygame.mixer.Sound(buffer=samples.tobytes()))
        self._waiting = self._waiting[:0]

    def close(self) -> None:
        pygame.mixer.quit()
