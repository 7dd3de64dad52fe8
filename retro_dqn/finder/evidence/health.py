"""Test health and lives, the player's or a boss's, by writing to them just before a hit.

True health keeps a written value through the hit, unlike a copy or a bar. Any amount of it gives
the same game, unlike a position. Running out of it does not, unlike ammunition.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import IntEnum
from typing import Any

import numpy as np

from retro_dqn.experiments import screens
from retro_dqn.experiments.control import Control
from retro_dqn.experiments.numbers import BYTE, Place
from retro_dqn.experiments.plays import Plays
from retro_dqn.experiments.pool import TracerPool
from retro_dqn.experiments.tracer import Moment, Tracer
from retro_dqn.finder.evidence.counters import Counter, find_counters
from retro_dqn.finder.evidence.hits import Aftermath, Hit
from retro_dqn.finder.evidence.suspect import IS_A_COPY, Suspect
from retro_dqn.finder.evidence.width import true_place
from retro_dqn.finder.traces.whole_games import AFTERMATH_LOOKS

_WRITTEN = 36  # falling counters, as each costs 200 frames
_RUN_OUT = 10  # of those that keep a written value, as each costs 2,000
_MOST_LIVES = 9  # games draw one digit
_MOST_BOSS_HITS = 50  # more make a boss no likelier
_OTHER_STAGE_SHARE = 0.15  # of the pixels; stages often share their frame and their tiles


class Ending(IntEnum):
    """What followed when a value ran out, from the weakest sign of a death to the strongest."""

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
    Ending.STOPPED: "when it ran out, the game stopped responding to input",
}


@dataclass(frozen=True, eq=False)
class Health(Suspect):
    keeps_writes: bool | None = None  # None where that was not tried
    is_drawn: bool = False
    step: int = 0  # what a hit takes; 0 where it was not run out
    ending: Ending = Ending.NONE
    # The value from which a hit ended it, and the next value that it took.
    last: int = 0
    after_last: int | None = None
    goes_negative: bool = False
    leads_on: bool = False  # when it ran out, play began again in a place that was new
    hinted_start: int | None = None  # the user's

    @property
    def can_be_a_boss(self) -> bool:
        return bool(self.ending and not self.counter.idle_share)

    @property
    def features(self) -> dict[str, float]:
        counter, breaks_off = self.counter, self.ending >= Ending.NEW_SCENE
        # The last enemy of a wave also breaks play off, and so does a count of a level's phases.
        ends_play = breaks_off and bool(self.ending == Ending.STOPPED or counter.idle_share)
        # Harm may need a serve, or lie past a jump.
        is_drawn_as_lives = breaks_off and self.is_drawn and self.start <= _MOST_LIVES * self.step
        # A boss takes more hits than its minions, and does not come back.
        hits = self.start / max(self.step, 1) / (1 + counter.resets / len(counter.runs))
        fits_the_hint = 1 if self.start == self.hinted_start and self.keeps_writes else -1
        return {
            "fits_the_hint": 0 if self.hinted_start is None else fits_the_hint,
            "ending": self.ending,
            "breaks_play_off": breaks_off,
            "ends_play": ends_play,
            # Beside health, lives may have had no time to fall.
            "ends_play_as_lives_do": ends_play
            and bool(counter.idle_share or self.start <= _MOST_LIVES),
            "is_only_drawn_as_lives": is_drawn_as_lives and not ends_play,
            "cannot_be_a_boss": not self.can_be_a_boss,
            "leads_on": self.leads_on,
            "keeps_writes": bool(self.keeps_writes),
            "is_drawn": self.is_drawn,
            "harm_in_peace": counter.idle_share / (1 + counter.idle_share),
            "falls_by_itself": bool(counter.gains[0]),
            "falls_by_one": self.step == 1,
            "log_hits": math.log2(min(hits, _MOST_BOSS_HITS) or 1),
        }

    @property
    def entry(self) -> dict[str, Any]:
        signed = {"type": str(self.place.type).replace("u", "i")} if self.goes_negative else {}
        return self.given or self.place.entry | signed

    def describe(self) -> list[str]:
        counter, lines = self.counter, super().describe()
        if self.keeps_writes is None:
            return lines or ["ticks down evenly whatever is pressed: a timer"]
        how = "also with no attack made" if counter.idle_share else "only when buttons were pressed"
        kept = "kept a written value, and the next hit was taken from that"
        lines += [f"fell in {np.count_nonzero(counter.moves)} of {len(counter.runs)} plays, {how}"]
        lines += [kept if self.keeps_writes else IS_A_COPY]
        if self.leads_on:
            return [*lines, "when it ran out, play went on in another place"]
        return [*lines, _WORDS[self.ending]] if self.step else lines


def _try_writing(tracer: Tracer, moment: Moment, suspect: Health) -> Health | None:
    hit, type_ = Hit(tracer, moment, suspect.place), suspect.place.type
    proven = true_place(tracer, hit.snapshot, hit.inputs, suspect.place)
    before, *_, after = hit.take()
    if type_.width > 1 and not (proven and proven.type.width > 1 and (before - after) % type_.base):
        return None  # it does not carry: two variables side by side
    if proven and proven.type.width >= type_.width:  # a cap defeats the wider trials
        hit.place = proven
    looks = [hit.aftermath(value, (12, 48), is_kept=True).screens for value in hit.safe_values()]
    is_drawn = bool(looks) and any(map(screens.display_box, *looks))
    return replace(suspect, place=hit.place, keeps_writes=bool(looks), is_drawn=is_drawn)


def _differing(tracer: Tracer, place: Place, first: Aftermath, second: Aftermath) -> int:
    """The most bytes at any look, apart from the place's own neighbours."""
    is_far = np.abs(tracer.addresses - place.address) > 4
    return max(int(((a != b) & is_far).sum()) for a, b in zip(first.ram, second.ram, strict=True))


def _ending(tracer: Tracer, control: Control, safe: Aftermath, out: Aftermath) -> Ending | None:
    """None where the player went on with nothing left, as on a last life that is numbered 0."""
    before, now = ([control.responds(tracer, s) for s in seen.snapshots] for seen in (safe, out))
    values = np.array(out.values)
    lowest = int(values.argmin())
    is_refilled = bool((values[lowest:] > values[0]).any()) and values[-1] <= 2 * safe.values[0]
    if any(before[2:]) and not any(now[3:]):
        lived_on = now[2] and values[AFTERMATH_LOOKS[2]] != values[-1] and not is_refilled
        return None if lived_on else Ending.STOPPED
    shares = map(screens.changed_share, safe.screens, out.screens)
    broke_off = any(np.greater(before, now)) or max(shares) > screens.NEW_SCENE_SHARE
    is_cut = screens.has_cut(out.film) and not screens.has_cut(safe.film)
    if is_refilled and (broke_off or is_cut):
        return Ending.BEGAN_AGAIN
    if any(before[-2:]) and not any(now[-2:]):
        return Ending.STOPPED
    return Ending.NEW_SCENE if is_cut else Ending.OTHER_COURSE


def _leads_on(tracer: Tracer, control: Control, safe: Aftermath, out: Aftermath) -> bool:
    """A death goes back to a place that has been seen, or to none that responds."""
    if not (out.values[-1] > min(out.values) and control.responds(tracer, out.snapshots[-1])):
        return False
    tracer.begin()
    seen = tracer.screen(), safe.screens[0], safe.screens[-1]
    return all(screens.changed_share(out.screens[-1], old) > _OTHER_STAGE_SHARE for old in seen)


def _try_running_out(tracer: Tracer, moment: Moment, suspect: Health, control: Control) -> Health:
    hit = Hit(tracer, moment, suspect.place)
    safe_values, (before, *_, after) = hit.safe_values(), hit.take()
    if not safe_values:
        return suspect
    step, is_drawn = before - after, suspect.is_drawn
    safe, other, noise = hit.aftermath(safe_values[0], AFTERMATH_LOOKS, is_kept=True), None, 0
    for last in (before % step + step, before % step or int(step > 1)):
        out = hit.aftermath(last, AFTERMATH_LOOKS)
        disturbed = _differing(tracer, suspect.place, safe, out)
        if disturbed > 1 and other is None:
            other = hit.aftermath(safe_values[1], AFTERMATH_LOOKS, is_kept=True)
            noise = _differing(tracer, suspect.place, safe, other)
            is_drawn |= any(map(screens.display_box, safe.screens, other.screens))
        is_alive = 0 < out.values[len(hit.inputs)] < last and last > step > 1
        if disturbed < 2 * noise + 2 or (is_alive and step > before % step > 0):
            continue
        ending = _ending(tracer, control, safe, out)
        if ending is not None and ending > suspect.ending:
            after_last = next((value for value in out.values if value != out.values[0]), None)
            suspect = replace(suspect, ending=ending, last=last, after_last=after_last)
            suspect = replace(suspect, leads_on=_leads_on(tracer, control, safe, out))
            if ending > Ending.OTHER_COURSE:
                break
    type_ = suspect.place.type
    lowest = [suspect.after_last or 0, *(hit.take(1) if step > 1 else [])]
    goes_negative = max(lowest) >= type_.capacity // 2 > before and type_.format == "u"
    return replace(suspect, step=step, is_drawn=is_drawn, goes_negative=goes_negative)


def _is_a_high_byte(plays: Plays, place: Place) -> bool:
    """A byte that falls as its neighbour wraps is the top of a wider number, such as a position."""
    falls = np.concatenate([np.diff(values) == -1 for values in plays.series(place)])
    for address in (place.span[0] - 1, place.span[-1] + 1):
        steps = np.concatenate([np.diff(values) for values in plays.series(Place(address, BYTE))])
        if falls.any() and np.mean(steps[falls] > 160) > 0.8:
            return True
    return False


def health_evidence(
    pool: TracerPool, plays: Plays, control: Control, counters: Sequence[Counter]
) -> list[Health]:
    """In the order of the counters, with timers last."""
    positions = set(pool.addresses[list(control.positions)].tolist())
    suspects = [
        Health(counter.place, counter)
        for counter in counters
        if positions.isdisjoint(counter.place.span) and not _is_a_high_byte(plays, counter.place)
    ]
    timers = [s for s in suspects if s.counter.is_even and not s.counter.follows_play]

    def jobs(chosen: Sequence[Health], *more: object) -> list[tuple]:
        return [(hit, s, *more) for s in chosen for hit in plays.first_moves(s.place, -1)[:1]]

    steady = [s for s in suspects if s not in timers and not s.counter.is_restless]
    tried = {s.place: s for s in pool.surviving(_try_writing, jobs(steady))}
    kept = [suspect for suspect in tried.values() if suspect.keeps_writes]
    chosen = sorted(kept, key=lambda s: kept.index(s) - _RUN_OUT * s.is_drawn)[:_RUN_OUT]
    tried |= {s.place: s for s in pool.surviving(_try_running_out, jobs(chosen, control))}
    return [replace(s, counter=Counter.of(plays, s.place, -1)) for s in tried.values()] + timers


def falling_counters(plays: Plays, start: int | None, quiet: int = 0) -> list[Counter]:
    """Those with the hinted `start` come first. It may be wider than the bytes that moved."""
    counters = find_counters(plays, -1, _WRITTEN, quiet)
    return sorted(counters, key=lambda counter: start is not None and counter.start != start)
