"""Find the boss's and the player's health in a fight that we know nothing about.

Recorded play gives the suspects. Each is then tried by writing to it: true health keeps a written
value through the next hit, unlike a copy or a bar, and a hit at 1 ends the fight, unlike
ammunition.
"""

import itertools
import time
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from retro_dqn.integration.rom import Rom
from retro_dqn.integration.state import State
from retro_dqn.workbench.ram_search.health import health_readings, is_timer, samples_alive
from retro_dqn.workbench.ram_search.numbers import Place
from retro_dqn.workbench.ram_search.scan import Reading, count_moves, depends_on_play
from retro_dqn.workbench.ram_search.tracer import RamTrace, RamTracer, action_buttons, random_inputs
from retro_dqn.workbench.ram_search.width import Change, true_place

_SIDES = ("RIGHT", "LEFT")
_TAPE_SAMPLES = 300
_SETTLE_SAMPLES = 15
_AFTERMATH_SAMPLES = 150
_MOST_FIGHTING_TAPES = 16
_MOST_SUSPECTS = 40
# A slow game gets fewer traces and trials, so that the whole search stays under a minute.
_RECORDING_SECONDS, _TRIAL_SECONDS = 22, 12
# The weakest sign of an ending: a clock or a position can give it too.
_OTHER_COURSE = "the game took another course"


@dataclass
class Suspect:
    place: Place
    start: int
    evidence: list[str] = field(default_factory=list)
    keeps_writes: bool = False
    ending: str | None = None
    follows_play: bool = True
    goes_negative: bool = False

    @property
    def type_name(self) -> str:
        name = str(self.place.type)
        return name.replace("u", "i") if self.goes_negative else name

    @property
    def rank(self) -> tuple[bool, ...]:
        plainly_ends = self.ending not in (None, _OTHER_COURSE)
        return bool(self.ending), self.keeps_writes, self.follows_play, plainly_ends


@dataclass(frozen=True)
class Verdict:
    """`found` is None when the evidence singles nobody out, and `doubt` then says why."""

    found: Suspect | None
    others: list[Suspect]
    doubt: str = ""


def _verdict(suspects: list[Suspect], hinted: bool, nothing_fell: str) -> Verdict:
    suspects = sorted(suspects, key=lambda suspect: suspect.rank, reverse=True)
    if not suspects:
        return Verdict(None, [], nothing_fell)
    best, *others = suspects
    if not best.ending and not (hinted and best.keeps_writes):
        return Verdict(None, suspects, "no suspect ended the fight when it ran out")
    if others and others[0].rank == best.rank:
        return Verdict(None, suspects, "several values behave alike")
    return Verdict(best, others)


class BossFinder:
    def __init__(self, rom: Rom, state: State) -> None:
        self._tracer = RamTracer(rom, state)

    def find(self, boss_hint: int | None, player_hint: int | None) -> tuple[Verdict, Verdict]:
        """The boss's health and the player's."""
        tracer = self._tracer
        peaceful, fighting = self._record()
        readings = health_readings(peaceful, fighting, tracer.addresses, False, player_hint)
        player = _verdict(
            self._try_all(readings, [*peaceful, *fighting], is_boss=False, player=None),
            player_hint is not None,
            "nothing fell while the player stood or walked",
        )
        player_place = player.found.place if player.found else None
        if player_place:  # a game-over screen may clear or reuse the boss's memory
            peaceful, fighting = (
                [trace.cut(samples_alive(tracer.series(trace, player_place))) for trace in traces]
                for traces in (peaceful, fighting)
            )
        readings = health_readings(peaceful, fighting, tracer.addresses, True, boss_hint)
        boss = _verdict(
            self._try_all(readings, [*peaceful, *fighting], is_boss=True, player=player_place),
            boss_hint is not None,
            "nothing fell only when the player attacked",
        )
        return boss, player

    def _record(self) -> tuple[list[RamTrace], list[RamTrace]]:
        tracer, console = self._tracer, self._tracer.console
        deadline = time.monotonic() + _RECORDING_SECONDS
        peaceful = [tracer.record(tracer.idle_inputs(_TAPE_SAMPLES))] + [
            tracer.record(random_inputs(console, _TAPE_SAMPLES, seed, [], side))
            for seed, side in enumerate(_SIDES)
        ]
        buttons = action_buttons(console)
        choices = [buttons, *([button] for button in buttons)]
        plans = itertools.cycle(itertools.product(choices, _SIDES))
        fighting: list[RamTrace] = []
        for seed, (pressed, side) in enumerate(itertools.islice(plans, _MOST_FIGHTING_TAPES)):
            if len(fighting) >= 2 and time.monotonic() > deadline:
                break
            fighting.append(
                tracer.record(random_inputs(console, _TAPE_SAMPLES, seed, pressed, side))
            )
        return peaceful, fighting

    def _try_all(
        self,
        readings: list[Reading],
        traces: Sequence[RamTrace],
        is_boss: bool,
        player: Place | None,
    ) -> list[Suspect]:
        deadline = time.monotonic() + _TRIAL_SECONDS
        suspects: list[Suspect] = []
        for reading in readings[:_MOST_SUSPECTS]:
            if time.monotonic() > deadline:
                break
            suspects.append(self._try(reading, traces, is_boss, player))
        # A wide value's upper byte falls too, and is no rival to it.
        return [
            suspect
            for suspect in {suspect.place: suspect for suspect in suspects}.values()
            if not any(
                suspect.rank <= other.rank and suspect.place.is_upper_part_of(other.place)
                for other in suspects
            )
        ]

    def _try(
        self, reading: Reading, traces: Sequence[RamTrace], is_boss: bool, player: Place | None
    ) -> Suspect:
        tracer = self._tracer
        suspect = Suspect(reading.place, reading.start)
        if not is_boss and is_timer(reading):
            suspect.evidence.append("ticks down evenly whatever is pressed: a timer")
            return suspect
        fell_in = sum(bool((np.diff(values) < 0).any()) for values in reading.series)
        how = "only when buttons were pressed" if is_boss else "also with no attack made"
        suspect.evidence.append(f"fell in {fell_in} of {len(traces)} trial fights, {how}")
        suspect.follows_play = bool(depends_on_play([v[:, None] for v in reading.series])[0])

        # A hit in peaceful play cannot be the boss's.
        moment = reading.first_change(-1, None if is_boss else 1 + len(_SIDES))
        assert moment, "only falling values are suspects"
        hit = Change.at(tracer, traces[moment[0]], moment[1])
        if proven := true_place(tracer, hit, reading.place):
            # A capped value defeats the wider trials, and its low byte alone would jump about.
            series = [tracer.series(trace, proven) for trace in traces]
            if count_moves(series, 1).sum() <= count_moves(reading.series, 1).sum():
                suspect.place, suspect.start = proven, int(series[0][0])
        suspect.keeps_writes = self._keeps_writes(hit, suspect.place)
        if not suspect.keeps_writes:
            suspect.evidence.append("the game undid a written value: a copy or a display value")
            return suspect
        suspect.evidence.append("kept a written value, and the next hit was taken from that")
        suspect.ending = self._ending(hit, suspect, is_boss, player)
        suspect.evidence.append(
            f"set to 1, the next hit ended the fight: {suspect.ending}"
            if suspect.ending
            else "running out did not end the fight: ammunition or a counter"
        )
        return suspect

    def _replay(self, hit: Change, place: Place, value: int | None, samples: int) -> None:
        """Take the hit, from a written value or the true one, and then stand still."""
        tracer = self._tracer
        tracer.restore(hit.snapshot)
        if value is not None:
            tracer.write(place, value)
        tracer.play(hit.inputs[:1])
        tracer.play(tracer.idle_inputs(samples))

    def _keeps_writes(self, hit: Change, place: Place) -> bool:
        tracer = self._tracer
        tracer.restore(hit.snapshot)
        before = tracer.read(place)
        self._replay(hit, place, None, _SETTLE_SAMPLES)
        after = tracer.read(place)
        if after == 0:  # the hit was fatal, so see whether more would survive it
            more = min(4 * before, place.type.base**place.type.width - 1)
            self._replay(hit, place, more, _SETTLE_SAMPLES)
            return 0 < tracer.read(place) < more
        # Downwards where there is room, since games cap health at its maximum.
        shift = -max(after // 4, 1) if 1 < after < before else 1
        self._replay(hit, place, before + shift, _SETTLE_SAMPLES)
        return tracer.read(place) == after + shift

    def _aftermath(
        self, hit: Change, place: Place, value: int | None, watched: Place
    ) -> np.ndarray:
        tracer = self._tracer
        self._replay(hit, place, value, 0)
        values = [tracer.read(watched)]
        for buttons in tracer.idle_inputs(_AFTERMATH_SAMPLES):
            tracer.play(buttons[None])
            values.append(tracer.read(watched))
        return np.array(values)

    def _obeys_buttons(self, hit: Change, place: Place, value: int | None) -> bool:
        tracer, screens = self._tracer, []
        for direction in ("LEFT", "RIGHT"):
            self._replay(hit, place, value, _SETTLE_SAMPLES)
            inputs = tracer.idle_inputs(8)
            inputs[:, tracer.console.buttons.index(direction)] = 1
            tracer.play(inputs)
            screens.append(tracer.emulator.screen())
        return not np.array_equal(screens[0], screens[1])

    def _bytes_disturbed(self, hit: Change, place: Place, value: int) -> set[int]:
        tracer = self._tracer
        self._replay(hit, place, None, _SETTLE_SAMPLES)
        undisturbed = tracer.memory()
        self._replay(hit, place, value, _SETTLE_SAMPLES)
        return set(tracer.addresses[tracer.memory() != undisturbed].tolist()) - set(place.span)

    def _ending(
        self, hit: Change, suspect: Suspect, is_boss: bool, player: Place | None
    ) -> str | None:
        """What showed that the fight was over after a hit at 1, if anything did."""
        tracer, place = self._tracer, suspect.place
        own = self._aftermath(hit, place, 1, place)
        half_range = place.type.base**place.type.width // 2
        suspect.goes_negative = place.type.format == "u" and suspect.start < half_range <= own[0]
        if not self._obeys_buttons(hit, place, 1) and self._obeys_buttons(hit, place, None):
            return "the buttons stopped working"
        if is_boss and player:
            at_one, as_it_was = (self._aftermath(hit, place, v, player) for v in (1, None))
            if np.any(np.diff(as_it_was) < 0) and not np.any(np.diff(at_one[_SETTLE_SAMPLES:]) < 0):
                return "the player was hurt no more"
            # Ammunition may refill too, but that does not restore the player.
            refills = np.flatnonzero((own[1:] == suspect.start) & (own[:-1] != suspect.start)) + 1
            if len(refills) and at_one[refills[0]] > as_it_was[refills[0]]:
                return "it began again"
        if not is_boss:
            tracer.restore(hit.snapshot)
            merely_lower = self._bytes_disturbed(hit, place, tracer.read(place) - 1)
            when_out = self._bytes_disturbed(hit, place, 1)
            # A copy or a bar follows the value in both trials, up to a wider byte or two.
            if any(merely_lower.isdisjoint(range(a - 3, a + 4)) for a in when_out):
                return _OTHER_COURSE
        return None
