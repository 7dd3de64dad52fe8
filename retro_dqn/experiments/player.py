"""Where the player is on the screen, as a function of RAM.

The places where it is seen are fitted to the numbers in RAM. A fit must hold from each start
state, far from the start, and where the view scrolls.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from retro_dqn.config.schema import Coordinate, PlayerPosition
from retro_dqn.experiments.pool import TracerPool
from retro_dqn.experiments.sightings import MOST_SCROLL_PIXELS, Sighting, sightings
from retro_dqn.integration.loader import Integration

_EXPLORING_PLAYS = 4
_MOST_STATES = 24  # of more, this many are spread evenly
_FEWEST_SIGHTINGS = 10
_FEWEST_IN_A_GROUP = 5

# Fixed point has up to 8 bits below the pixel, and a grid has cells of up to 16 pixels.
_SCALES = [sign * 2.0**power for sign in (1, -1) for power in range(-8, 5)]
_MOST_NUMBERS = 4096
_MOST_STEERED = 48
_MOST_CAMERAS = 400
_FAR_PIXELS = 12  # a larger error counts as this much, since some samples show something else
_NEAR_PIXELS = 8
_LEAST_SHARE_NEAR = 0.6  # of all
_LEAST_SHARE_OF_A_GROUP = 0.4
# Of many thousand numbers, one always fits a little better than a simpler rule.
_SHARE_OF_ERROR_TO_BEAT, _PIXELS_TO_BEAT = 0.8, 0.5
_FEWEST_MISSES_TO_MEND = 4


class _Numbers(NamedTuple):
    """Candidates of one type: `values` [sample, 2, number] are those at `addresses`."""

    type: str
    addresses: np.ndarray
    values: np.ndarray
    cameras: np.ndarray | None = None  # the addresses of what was subtracted


def _value_counts(values: np.ndarray) -> np.ndarray:
    return np.count_nonzero(np.diff(np.sort(values[:, 0], axis=0), axis=0), axis=0)


def _numbers(rams: np.ndarray, addresses: np.ndarray, type_: str) -> _Numbers:
    """Those that vary. Of too many, those with the most values."""
    starts = np.flatnonzero((rams != rams[0, 0]).any(axis=(0, 1)))
    if type_ == "|u1":
        values = rams[..., starts].astype(np.float32)
    else:
        starts = np.union1d(starts - 1, starts)
        starts = starts[(starts >= 0) & (starts < len(addresses) - 1)]
        starts = starts[addresses[starts + 1] == addresses[starts] + 1]
        pairs = np.stack([rams[..., starts], rams[..., starts + 1]], axis=-1)
        values = np.ascontiguousarray(pairs).view(type_)[..., 0].astype(np.float32)
    kept = np.sort(np.argsort(-_value_counts(values), kind="stable")[:_MOST_NUMBERS])
    return _Numbers(type_, addresses[starts[kept]], values[..., kept])


def _less_a_camera(numbers: _Numbers) -> _Numbers:
    """The numbers that input most often moves, and only by a little, less each other number."""
    span = 256 ** int(numbers.type[-1])
    moves = (numbers.values[:, 1] - numbers.values[:, 0] + MOST_SCROLL_PIXELS) % span
    is_steered = (moves != MOST_SCROLL_PIXELS) & (moves <= 2 * MOST_SCROLL_PIXELS)
    steered = np.argsort(-is_steered.sum(axis=0), kind="stable")[:_MOST_STEERED]
    # Of cameras, those that take the most values.
    cameras = np.argsort(-_value_counts(numbers.values), kind="stable")[:_MOST_CAMERAS]
    cameras = np.union1d(cameras, steered)
    own, camera = (grid.ravel() for grid in np.meshgrid(steered, cameras))
    values = (numbers.values[..., own] - numbers.values[..., camera]) % span
    return _Numbers(numbers.type, numbers.addresses[own], values, numbers.addresses[camera])


class _Fit(NamedTuple):
    coordinate: Coordinate
    errors: np.ndarray  # [sample], in pixels


def _mean_error(errors: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Of [sample, ...]. Each group counts alike, however few of the samples it has."""
    weights = (groups / groups.sum(axis=1, keepdims=True)).mean(axis=0, dtype=np.float32)
    return np.einsum("s,s...", weights, errors.clip(max=_FAR_PIXELS))


def _best_fit(places: np.ndarray, groups: np.ndarray, numbers: _Numbers, scale: float) -> _Fit:
    residuals = places[:, None] - scale * numbers.values.mean(axis=1)
    offsets = np.sort(residuals, axis=0)[len(places) // 2]
    errors = np.abs(residuals - offsets)
    best = _mean_error(errors, groups).argmin()
    coordinate = Coordinate(
        address=int(numbers.addresses[best]),
        type=numbers.type,  # type: ignore[arg-type]
        camera=None if numbers.cameras is None else int(numbers.cameras[best]),
        scale=scale,
        offset=round(float(offsets[best])),
    )
    return _Fit(coordinate, errors[:, best])


def _is_clearly_better(fit: _Fit, simpler: _Fit, groups: np.ndarray) -> bool:
    """On average, or where the other is far off: a player may seldom be seen off the floor."""
    error, to_beat = (float(_mean_error(one.errors, groups)) for one in (fit, simpler))
    misses, before = (int((one.errors > _FAR_PIXELS).sum()) for one in (fit, simpler))
    mends_misses = before - misses >= max(_FEWEST_MISSES_TO_MEND, misses)
    mark = to_beat if mends_misses else _SHARE_OF_ERROR_TO_BEAT * to_beat - _PIXELS_TO_BEAT
    return error < mark


def fit_coordinate(
    places: np.ndarray, groups: np.ndarray, kinds: Sequence[_Numbers]
) -> Coordinate | None:
    """The simplest rule that fits: a constant, a number, a scaled one, or one less the camera's.

    It must hold in each of the `groups`, bool [group, sample].
    """

    def error(fit: _Fit) -> float:
        return float(_mean_error(fit.errors, groups))

    middle = round(float(np.median(places)))
    best = _Fit(Coordinate(offset=middle), np.abs(places - middle))
    kinds = [numbers for numbers in kinds if len(numbers.addresses)]
    for scales, tried in (([1.0], kinds), (_SCALES, kinds), ([1.0], map(_less_a_camera, kinds))):
        for numbers in tried:
            fit = min((_best_fit(places, groups, numbers, scale) for scale in scales), key=error)
            if _is_clearly_better(fit, best, groups):
                best = fit
    is_near = best.errors <= _NEAR_PIXELS
    holds_in_each = all(is_near[group].mean() >= _LEAST_SHARE_OF_A_GROUP for group in groups)
    return best.coordinate if is_near.mean() >= _LEAST_SHARE_NEAR and holds_in_each else None


def _groups(seen: Sequence[Sighting], states: np.ndarray) -> np.ndarray:
    """bool [group, sample]: those of each start state, the far ones, and those that scrolled."""
    groups = [states == state for state in np.unique(states)]
    groups += [np.array([s.is_far for s in seen]), np.array([s.has_scrolled for s in seen])]
    large = [group for group in groups if group.sum() >= _FEWEST_IN_A_GROUP]
    return np.array(large or [np.ones(len(seen), bool)])


def find_player(pool: TracerPool, game: Integration, is_stretched: bool) -> PlayerPosition | None:
    """It goes by the game's files alone, so a game always gets the same answer."""
    count = min(len(game.states), _MOST_STATES)
    states = [n % count * len(game.states) // count for n in range(max(count, _EXPLORING_PLAYS))]
    jobs = [(state, n, n < _EXPLORING_PLAYS, is_stretched) for n, state in enumerate(states)]
    plays = pool.map(sightings, jobs)
    seen = [sighting for play in plays for sighting in play]
    if len(seen) < _FEWEST_SIGHTINGS:
        return None
    groups = _groups(seen, np.repeat(states, [*map(len, plays)]))
    centres = np.array([sighting.centre for sighting in seen], np.float32)
    rams = np.stack([sighting.rams for sighting in seen])
    # On a screen wider than a byte, a word's low byte fits until the player crosses it.
    types = [">u2", "|u1"] if pool.console.swaps_bytes else ["|u1", "<u2"]
    kinds = [_numbers(rams, pool.addresses, type_) for type_ in types]
    x, y = (fit_coordinate(places, groups, kinds) for places in centres.T)
    return PlayerPosition(x=x, y=y) if x and y else None
