"""What the search must know of a game: what to press, where the player is, and what hurts it."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from retro_dqn.config.schema import PlayerPosition
from retro_dqn.experiments.control import Control
from retro_dqn.experiments.numbers import BYTE, Place
from retro_dqn.experiments.player import find_player
from retro_dqn.experiments.plays import Plays, record_plays
from retro_dqn.experiments.pool import TracerPool
from retro_dqn.experiments.trace import RamTrace
from retro_dqn.experiments.tracer import Tracer
from retro_dqn.finder.evidence.progress import Scrolling, scrolling_bytes
from retro_dqn.finder.suspects import Hints, Suspects
from retro_dqn.finder.traces.actions import find_pad
from retro_dqn.integration.folders import GameFolder
from retro_dqn.integration.loader import Integration
from retro_dqn.integration.rom import Rom
from retro_dqn.integration.schema import Scenario, Settings
from retro_dqn.integration.state import State
from retro_dqn.search.novelty import position_offsets
from retro_dqn.stages.odometer import Gauge

log = logging.getLogger("retro_dqn")

_PLAY_FRAMES = 1_600  # of each random play: long enough to be hit in most games
_LEAST_COLUMN_PIXELS = 4


@dataclass(frozen=True)
class Survey:
    """`rare_buttons` did nothing at the start. `life` is the folder's, where it names one."""

    buttons: Sequence[str]
    rare_buttons: Sequence[str]
    control: Control
    gauges: Sequence[Gauge]
    life: Place | None

    def responds(self, tracer: Tracer) -> bool:
        return not self.control.axes or self.control.responds(tracer)

    def read_life(self, tracer: Tracer) -> int:
        return tracer.read(self.life) if self.life else 0

    def with_cameras(self, traces: Sequence[RamTrace], addresses: np.ndarray) -> "Survey":
        """With what these plays show of the level's scrolling, where that is not known yet."""
        gauges = [*self.gauges]
        for axis in (0, 1):
            found = scrolling_bytes(Plays(traces, 0, addresses), axis)
            cameras = [
                _gauge_of(c, axis) for c in sorted(found, key=lambda c: -c.fit) if c.fits_well
            ]
            known = [gauge for gauge in gauges if gauge.axis == axis and gauge.wraps]
            if cameras and not known:
                # What moves as the picture does, and was taken for the screen's, is the level's.
                gauges = [g for g in gauges if cameras[0].place.address not in g.place.span]
                gauges.append(cameras[0])
                known = cameras[:1]
            coarse = [camera for camera in cameras if abs(camera.pixels) >= _LEAST_COLUMN_PIXELS]
            if coarse and all(_span(gauge) < _span(coarse[0]) for gauge in known):
                gauges.append(replace(coarse[0], is_a_witness=True))
        return replace(self, gauges=gauges)


def _span(gauge: Gauge) -> float:
    """In pixels, before it wraps."""
    return abs(gauge.pixels) * gauge.place.type.capacity


def _gauge_of(camera: Scrolling, axis: int) -> Gauge:
    sign = camera.direction * (1 if camera.onward in ("right", "down") else -1)
    return Gauge(camera.place, axis, sign * 2.0 ** round(np.log2(camera.pixels)), wraps=True)


def _gauges_of(player: PlayerPosition) -> list[Gauge]:
    return [
        Gauge(Place.of(dict(c)), axis, c.scale, wraps=c.camera is not None)
        for axis, c in enumerate((player.x, player.y))
        if c.address is not None
    ]


def _find_player(rom: Rom, state: State) -> PlayerPosition | None:
    """With no rules, so that no wrong ending gets in its way."""
    folder = GameFolder(rom.path.parent)
    game = Integration(folder, rom, (state,), {}, Scenario(), {}, Settings(), rom.path, rom.path)
    with TracerPool(rom, state, game) as pool:
        return find_player(pool, game, is_stretched=False)


def survey(pool: TracerPool, rom: Rom, state: State, life: Place | None) -> Survey:
    """It looks for the player's lives or health, unless `life` is known."""
    log.info("Trying the buttons, and looking for the player.")
    pad = find_pad(pool)
    plays = record_plays(pool, pad.buttons, _PLAY_FRAMES)
    if player := _find_player(rom, state):
        gauges = _gauges_of(player)
    else:
        places = [Place(int(pool.addresses[o]), BYTE) for o in position_offsets(plays, pad.moved)]
        gauges = [Gauge(place, axis, 1, wraps=False) for axis, place in enumerate(places)]
    if not life and (health := Suspects(pool, pad, Hints(), plays, explores=False).players.best):
        life = health.place
    # A menu's cursor moves the sprites' bytes too, and seldom the player's own.
    own = np.flatnonzero(np.isin(pool.addresses, [a for g in gauges for a in g.place.span]))
    is_moved = not set(own.tolist()).isdisjoint(pad.control.positions)
    control = replace(pad.control, positions=own.tolist()) if is_moved else pad.control
    found = Survey(pad.buttons, pad.unused, control, gauges, life)
    return found.with_cameras(plays.traces, pool.addresses)
