"""Find health and lives, the player's or a boss's, by writing to them just before a hit.

True health keeps a written value through the hit, unlike a copy or a bar. Any amount of it gives
the same game, unlike a position. Running out of it does not, unlike ammunition.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from typing import Any

import numpy as np

from retro_dqn.finder import screens
from retro_dqn.finder.control import Control
from retro_dqn.finder.counters import Counter, Suspect, find_counters, without_parts
from retro_dqn.finder.numbers import BYTE, Place
from retro_dqn.finder.plays import Plays, holding
from retro_dqn.finder.pool import TracerPool
from retro_dqn.finder.tracer import Moment, Tracer
from retro_dqn.finder.width import true_place

HIT_SAMPLES = 2

_SUSPECTS, _RUN_OUT = 36, 10
_CHECKS = (1, 11, 20, 30, 38, 40)  # the samples from each look at the game to the next
_NEW_SCENE_SHARE = 0.3
_MOST_LIVES, _LEAST_WRAP = 9, 160


class Ending(IntEnum):
    NONE = 0
    OTHER_COURSE = 1
    NEW_SCENE = 2
    BEGAN_AGAIN = 3
    STOPPED = 4


_WORDS = {
    Ending.NONE: "running out changed nothing: ammunition or a counter",
    Ending.OTHER_COURSE: "when it ran out, the game took another course",
    Ending.NEW_SCENE: "when it ran out, another scene followed",
    Ending.BEGAN_AGAIN: "when it ran out, play broke off and began again",
    Ending.STOPPED: "when it ran out, the pad stopped working",
}


@dataclass
class Health(Suspect):
    keeps_writes: bool = False
    is_shown: bool = False
    ending: Ending = Ending.NONE
    # The value from which a hit ended it, and the values that it then took, frame by frame.
    last: int = 0
    after_last: list[int] = field(default_factory=list)
    step: int = 0
    goes_negative: bool = False

    @property
    def entry(self) -> dict[str, Any]:
        type_ = str(self.place.type)
        type_ = type_.replace("u", "i") if self.goes_negative else type_
        return self.given or {"address": self.place.address, "type": type_}


@dataclass(frozen=True)
class _Aftermath:
    values: list[int]
    memories: list[np.ndarray]
    screens: list[np.ndarray]
    snapshots: list[bytes]
    # A small screen from every frame of the hit, and every sample after it.
    film: list[np.ndarray]


class Hit:
    """One hit, taken again and again from different values."""

    def __init__(self, tracer: Tracer, moment: Moment, place: Place) -> None:
        self._tracer, self.place = tracer, place
        self.snapshot, self.inputs = tracer.seek(moment), moment.inputs[:HIT_SAMPLES]
        self._held = {other: v for other, v in moment.held.items() if other != place}

    def take(self, value: int | None, film: list[np.ndarray] | None = None) -> list[int]:
        """The values on each frame, from the one before the hit on."""
        tracer = self._tracer
        tracer.restore(self.snapshot)
        tracer.held = self._held
        if value is not None:
            tracer.write(self.place, value)
        values = [tracer.read(self.place)]

        def note() -> None:
            values.append(tracer.read(self.place))
            if film is not None:
                film.append(tracer.small_screen())

        tracer.play(self.inputs, note)
        return values

    def aftermath(self, value: int, checks: Sequence[int], is_kept: bool) -> _Aftermath:
        """With nothing pressed. `is_kept` undoes later hits."""
        tracer, film = self._tracer, list[np.ndarray]()
        seen = _Aftermath(self.take(value, film), [], [], [], film)
        idle = holding(tracer.console, [], 1)
        if is_kept:
            tracer.held = {**self._held, self.place: seen.values[-1]}
        for samples in checks:
            for _ in range(samples):
                tracer.play(idle, lambda: seen.values.append(tracer.read(self.place)))
                seen.film.append(tracer.small_screen())
            seen.memories.append(tracer.memory())
            seen.screens.append(tracer.screen())
            seen.snapshots.append(tracer.snapshot())
        return seen

    def two_safe_values(self) -> tuple[int, int] | None:
        """Values that the game keeps. Higher ones where it can, but most cap health."""
        before, *_, after = self.take(None)
        step = before - after
        for safe in ((before + step, before + 2 * step), (before, before - max(after // 4, 1))):
            is_possible = 0 < step < min(safe) and max(safe) < self.place.type.capacity
            if is_possible and all(self.take(value)[-1] == value - step for value in safe):
                return safe
        return None


def _try_writing(tracer: Tracer, moment: Moment, counter: Counter) -> Health | None:
    hit, suspect = Hit(tracer, moment, counter.place), Health(counter.place, counter.start)
    proven = true_place(tracer, hit.snapshot, hit.inputs, counter.place)
    before, *_, after = hit.take(None)
    carries = proven and proven.type.width > 1 and (before - after) % counter.place.type.base
    if counter.place.type.width > 1 and not carries:
        return None  # two variables side by side
    if proven and proven.type.width >= counter.place.type.width:  # a cap defeats the wider trials
        hit.place = suspect.place = proven
    if not (safe := hit.two_safe_values()):
        suspect.evidence.append("the game undid a written value: a copy or a display value")
        return suspect
    suspect.keeps_writes = True
    suspect.evidence.append("kept a written value, and the next hit was taken from that")
    first, second = (hit.aftermath(value, (3, 9), True) for value in safe)
    suspect.is_shown = any(map(screens.display_box, first.screens, second.screens))
    return suspect


def _differing(tracer: Tracer, place: Place, first: _Aftermath, second: _Aftermath) -> int:
    """The most bytes at any check, apart from the place's own neighbours."""
    is_far = np.abs(tracer.addresses - place.address) > 4
    pairs = zip(first.memories, second.memories, strict=True)
    return max(int(((a != b) & is_far).sum()) for a, b in pairs)


def _ending(tracer: Tracer, control: Control, safe: _Aftermath, out: _Aftermath) -> Ending | None:
    """None where the player went on with nothing left, as on a last life that is numbered 0."""
    obeyed, obeys = ([control.holds(tracer, s) for s in seen.snapshots] for seen in (safe, out))
    values = np.array(out.values)
    lowest = int(values.argmin())
    is_refilled = bool((values[lowest:] > values[0]).any()) and values[-1] <= 2 * safe.values[0]
    if any(obeyed[2:]) and not any(obeys[3:]):
        frames_left = len(values) - 4 * sum(_CHECKS[:3])
        lived_on = obeys[2] and values[-frames_left] != values[-1] and not is_refilled
        return None if lived_on else Ending.STOPPED
    shares = map(screens.changed_share, safe.screens, out.screens)
    broke_off = any(np.greater(obeyed, obeys)) or max(shares) > _NEW_SCENE_SHARE
    is_cut = screens.has_cut(out.film) and not screens.has_cut(safe.film)
    if is_refilled and (broke_off or is_cut):
        return Ending.BEGAN_AGAIN
    if any(obeyed[-2:]) and not any(obeys[-2:]):
        return Ending.STOPPED
    return Ending.NEW_SCENE if is_cut else Ending.OTHER_COURSE


def _try_running_out(tracer: Tracer, moment: Moment, suspect: Health, control: Control) -> Health:
    hit = Hit(tracer, moment, suspect.place)
    safe_values, (before, *_, after) = hit.two_safe_values(), hit.take(None)
    if safe_values is None:
        return suspect
    step = suspect.step = before - after
    safe, other, noise = hit.aftermath(safe_values[0], _CHECKS, True), None, 0
    for last in (before % step + step, before % step or int(step > 1)):
        out = hit.aftermath(last, _CHECKS, False)
        disturbed = _differing(tracer, suspect.place, safe, out)
        if disturbed > 1 and other is None:
            other = hit.aftermath(safe_values[1], _CHECKS, True)
            noise = _differing(tracer, suspect.place, safe, other)
            suspect.is_shown |= any(map(screens.display_box, safe.screens, other.screens))
        is_alive = 0 < out.values[1 + 4 * len(hit.inputs) - 1] < last and last > step > 1
        if disturbed < 2 * noise + 2 or (is_alive and step > before % step > 0):
            continue
        ending = _ending(tracer, control, safe, out)
        if ending is not None and ending > suspect.ending:
            suspect.ending = ending
            suspect.last, suspect.after_last = last, list(dict.fromkeys(out.values))[1:]
            if ending > Ending.OTHER_COURSE:
                break
    half = suspect.place.type.capacity // 2
    below_zero = [*suspect.after_last[:1], *(hit.take(1) if step > 1 else [])]
    wraps = max(below_zero, default=0) >= half > before
    suspect.goes_negative = wraps and suspect.place.type.format == "u"
    suspect.evidence.append(_WORDS[suspect.ending])
    return suspect


def _lends(plays: Plays, place: Place) -> bool:
    """A byte that falls as its neighbour wraps is the top of a wider number, such as a position."""
    falls = np.concatenate([np.diff(values) == -1 for values in plays.series(place)])
    for address in (place.span[0] - 1, place.span[-1] + 1):
        steps = np.concatenate([np.diff(values) for values in plays.series(Place(address, BYTE))])
        if falls.any() and np.mean(steps[falls] > _LEAST_WRAP) > 0.8:
            return True
    return False


def try_health(
    pool: TracerPool, plays: Plays, control: Control, counters: Sequence[Counter]
) -> list[Health]:
    """In the order of the counters."""
    steered = set(pool.addresses[list(control.positions)].tolist())
    counters = [
        c for c in counters if steered.isdisjoint(c.place.span) and not _lends(plays, c.place)
    ]
    timers = [c for c in counters if c.is_even and not c.follows_play]
    jobs = [
        (moment, counter)
        for counter in counters
        if counter not in timers and not counter.is_restless
        for moment in plays.first_moves(counter.place, -1)[:1]
    ]
    suspects = list({s.place: s for s in pool.surviving(_try_writing, jobs)}.values())
    kept = [suspect for suspect in suspects if suspect.keeps_writes]
    chosen = sorted(enumerate(kept), key=lambda item: item[0] - _RUN_OUT * item[1].is_shown)
    jobs_to_end = [
        (moment, suspect, control)
        for _, suspect in chosen[:_RUN_OUT]
        for moment in plays.first_moves(suspect.place, -1)[:1]
    ]
    ended = {suspect.place: suspect for suspect in pool.surviving(_try_running_out, jobs_to_end)}
    suspects = [ended.get(suspect.place, suspect) for suspect in suspects]
    for suspect in suspects:
        counter = Counter.of(plays, suspect.place, -1)
        fell = f"fell in {np.count_nonzero(counter.moves)} of {len(counter.runs)} trial plays"
        is_peaceful = counter.moves[: plays.peaceful].any()
        how = "also with no attack made" if is_peaceful else "only when buttons were pressed"
        suspect.start, suspect.evidence = counter.start, [f"{fell}, {how}", *suspect.evidence]
    ticking = "ticks down evenly whatever is pressed: a timer"
    return suspects + [Health(timer.place, timer.start, [ticking]) for timer in timers]


def falling_counters(plays: Plays, start: int | None, quiet: int = 0) -> list[Counter]:
    """Those with the hinted `start` come first. It may be wider than the bytes that moved."""
    counters = find_counters(plays, -1, _SUSPECTS, quiet)
    return sorted(counters, key=lambda counter: start is not None and counter.start != start)


def _peaceful_loss(plays: Plays, place: Place) -> float:
    """As a share of its start."""
    counter = Counter.of(plays, place, -1)
    return counter.gains[: plays.peaceful].sum() / max(counter.start, 1)


def twin_of(player: Health, others: Sequence[Health], plays: Plays) -> Health | None:
    """An opponent who is built as the player is may come to harm by itself, but far less."""
    for other in others:
        is_alike = all(getattr(other, k) == getattr(player, k) for k in ("start", "step", "ending"))
        if is_alike and 2 * _peaceful_loss(plays, other.place) <= _peaceful_loss(
            plays, player.place
        ):
            other.evidence.append("is built like the player's, and falls far less when left alone")
            return other
    return None


def player_suspects(
    pool: TracerPool, plays: Plays, control: Control, start: int | None, is_fight: bool
) -> list[Health]:
    """The best first. In a fight, what falls only under attack is the boss's."""

    def falls_in_peace(place: Place) -> bool:
        return bool(_peaceful_loss(plays, place))

    counters = [
        c for c in falling_counters(plays, start) if not is_fight or falls_in_peace(c.place)
    ]
    suspects = try_health(pool, plays, control, counters)
    for suspect in suspects:
        # The last enemy of a wave also breaks play off, and so does a count of a level's phases.
        is_a_death = suspect.ending >= Ending.NEW_SCENE and falls_in_peace(suspect.place)
        is_hinted = suspect.start == start and suspect.keeps_writes
        suspect.is_sure = is_hinted or (
            start is None and (suspect.ending == Ending.STOPPED or is_a_death)
        )
    if start is None and not any(suspect.is_sure for suspect in suspects):
        for suspect in suspects:  # harm may need a serve, or lie past a jump
            is_few = suspect.start <= _MOST_LIVES * suspect.step
            suspect.is_sure = suspect.ending >= Ending.NEW_SCENE and suspect.is_shown and is_few
    if any(suspect.is_sure and falls_in_peace(suspect.place) for suspect in suspects):
        for suspect in suspects:  # beside health, lives may not have had time to fall
            suspect.is_sure &= falls_in_peace(suspect.place) or suspect.start <= _MOST_LIVES
    suspects.sort(
        key=lambda s: (
            s.is_sure,
            s.ending,
            s.keeps_writes,
            s.is_shown,
            _peaceful_loss(plays, s.place),
        ),
        reverse=True,
    )
    return without_parts(suspects)


def boss_suspects(
    pool: TracerPool, plays: Plays, control: Control, start: int | None
) -> list[Health]:
    """The best first. A boss takes more hits than its minions, and does not come back."""
    suspects = try_health(pool, plays, control, falling_counters(plays, start, plays.peaceful))

    def weight(suspect: Health) -> float:
        counter = Counter.of(plays, suspect.place, -1)
        if not suspect.ending or counter.moves[: plays.peaceful].any():
            return 0
        hits = suspect.start / suspect.step / (1 + counter.resets / len(counter.runs))
        return min(hits, 50) * 8 ** (suspect.ending > Ending.OTHER_COURSE) * (1 + suspect.is_shown)

    suspects.sort(key=lambda s: (s.start == start, weight(s), s.keeps_writes), reverse=True)
    for suspect in suspects:
        suspect.is_sure = weight(suspect) > 0
    suspects = without_parts(suspects)
    for rank, suspect in enumerate(suspects):
        rival = max(map(weight, suspects[1:]), default=0)
        stands_out = start is None and weight(suspect) >= max(2 * rival, 4)
        is_hinted = suspect.start == start and suspect.keeps_writes
        suspect.is_sure = rank == 0 and (stands_out or is_hinted)
    return suspects
