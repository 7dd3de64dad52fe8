"""Where the player is on the screen, as a function of RAM.

From snapshots along random play, opposite inputs are held for a moment. The two screens then differ
where the player is, and that place is fitted to the numbers in RAM.
"""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np

from retro_dqn.config.schema import Coordinate, PlayerPosition
from retro_dqn.envs.env import Env
from retro_dqn.envs.games.retro_game import RetroGame
from retro_dqn.experiments import screens
from retro_dqn.experiments.control import axis_of, direction_axes, outcomes
from retro_dqn.experiments.inputs import action_buttons, random_inputs
from retro_dqn.experiments.tracer import Tracer
from retro_dqn.system.opencv import cv2

# A play ends after a few samples, so that few run into a game over. It waits out an opening scene.
_SAMPLES_PER_PLAY, _TRIES_PER_PLAY, _FRAMES_BETWEEN_TRIES = 12, 36, 40
_TOWARDS = ("RIGHT", "LEFT", "UP")  # one play for each
_FEWEST_SAMPLES = 10
_HELD_FRAMES = 7
_JOINED_PIXELS = 25  # the player of one screen and that of the other make one patch
_LARGEST_PLAYER_PIXELS = 112
_MOST_SCROLL_PIXELS = 40

# Fixed point has up to 8 bits below the pixel, and a grid has cells of up to 16 pixels.
_SCALES = [sign * 2.0**power for sign in (1, -1) for power in range(-8, 5)]
_MOST_NUMBERS, _MOST_STEERED = 4096, 48
_FAR_PIXELS = 12  # a larger error counts as this much, since some samples show something else
_NEAR_PIXELS, _LEAST_SHARE_NEAR = 8, 0.6
# Of many thousand numbers, one always fits a little better than a simpler rule.
_SHARE_OF_ERROR_TO_BEAT, _PIXELS_TO_BEAT = 0.8, 0.3


class Sample(NamedTuple):
    centre: tuple[float, float]
    rams: np.ndarray  # uint8 [2, byte], after each of the two inputs


def _unexplained_by_scrolling(first: np.ndarray, second: np.ndarray, axis: int) -> np.ndarray:
    """Where two grey screens differ, both as they stand and once the scenery is lined up."""
    differs = first != second
    rows = np.s_[::3, :] if axis else np.s_[:, ::3]
    shift = min(
        range(-_MOST_SCROLL_PIXELS, _MOST_SCROLL_PIXELS + 1),
        key=lambda s: np.count_nonzero(first[rows] != np.roll(second[rows], s, axis)),
    )
    differs &= (first != np.roll(second, shift, axis)) & (second != np.roll(first, -shift, axis))
    edges = np.moveaxis(differs, axis, 0)
    edges[: abs(shift)] = edges[len(edges) - abs(shift) :] = False
    return differs.view(np.uint8)


def centre_of_change(
    first: np.ndarray, second: np.ndarray, axis: int
) -> tuple[float, float] | None:
    """The (x, y) of the largest patch that differs. The view may have scrolled along `axis`."""
    mask = screens.changed(first, second)
    if max(screens.box_around(mask)[2:]) > _LARGEST_PLAYER_PIXELS:
        mask = _unexplained_by_scrolling(screens.grey(first), screens.grey(second), axis)
    if not mask.any():
        return None
    patches = cv2.connectedComponents(cv2.dilate(mask, np.ones((_JOINED_PIXELS,) * 2)))[1]
    largest = np.bincount(patches[mask > 0]).argmax()
    box = screens.box_around(mask * (patches == largest))
    if max(box.width, box.height) > _LARGEST_PLAYER_PIXELS:
        return None
    return box.x + box.width / 2, box.y + box.height / 2


def _samples(tracer: Tracer, game: RetroGame, play: int) -> Iterator[Sample]:
    console, screen, states = tracer.console, game.seen_screen, game.integration.states
    buttons, (across, down) = action_buttons(console), direction_axes(console)
    # Some players only jump.
    axes = [(across, 1), (down, 0), (axis_of(console, "NOOP", "+".join(buttons)), 0)]
    tracer.begin(states[play % len(states)])
    frames = _TRIES_PER_PLAY * _FRAMES_BETWEEN_TRIES
    inputs = random_inputs(console, frames, play, buttons, _TOWARDS[play])
    for stretch in np.split(inputs, _TRIES_PER_PLAY):
        tracer.play(stretch)
        snapshot = tracer.snapshot()
        for actions, axis in axes:
            ((first, first_ram),), ((second, second_ram),) = outcomes(
                tracer, snapshot, actions, lambda: (screen(), tracer.ram()), [_HELD_FRAMES]
            )
            if centre := centre_of_change(first, second, axis):
                yield Sample(centre, np.stack([first_ram, second_ram]))
                break
        tracer.restore(snapshot)


class _Numbers(NamedTuple):
    """Candidates of one type: `values` [sample, 2, number] are those at `addresses`."""

    type: str
    addresses: np.ndarray
    values: np.ndarray
    cameras: np.ndarray | None = None  # the addresses of what was subtracted


def _numbers(rams: np.ndarray, addresses: np.ndarray, type_: str) -> _Numbers:
    """Those that vary. Of too many, those with the most values."""
    starts = np.flatnonzero((rams != rams[0, 0]).any(axis=(0, 1)))
    if type_ == "|u1":
        values = rams[..., starts].astype(np.float32)
    else:
        starts = np.union1d(starts - 1, starts)
        starts = starts[np.isin(addresses[starts] + 1, addresses) & (starts >= 0)]
        pairs = np.stack([rams[..., starts], rams[..., starts + 1]], axis=-1)
        values = np.ascontiguousarray(pairs).view(type_)[..., 0].astype(np.float32)
    counts = np.count_nonzero(np.diff(np.sort(values[:, 0], axis=0), axis=0), axis=0)
    kept = np.sort(np.argsort(-counts, kind="stable")[:_MOST_NUMBERS])
    return _Numbers(type_, addresses[starts[kept]], values[..., kept])


def _less_a_camera(numbers: _Numbers) -> _Numbers:
    """The differences of the numbers that input most often moves, and only by a little."""
    span = 256 ** int(numbers.type[-1])
    moves = (numbers.values[:, 1] - numbers.values[:, 0]) % span
    is_steered = (moves > 0) & (moves <= _MOST_SCROLL_PIXELS)
    steered = np.argsort(-is_steered.sum(axis=0), kind="stable")[:_MOST_STEERED]
    own, camera = (grid.ravel() for grid in np.meshgrid(steered, steered))
    values = (numbers.values[..., own] - numbers.values[..., camera]) % span
    return _Numbers(numbers.type, numbers.addresses[own], values, numbers.addresses[camera])


class _Fit(NamedTuple):
    coordinate: Coordinate
    errors: np.ndarray  # [sample], in pixels

    @property
    def error(self) -> float:
        return float(self.errors.clip(max=_FAR_PIXELS).mean())


def _best_fit(places: np.ndarray, numbers: _Numbers, scale: float) -> _Fit:
    residuals = places[:, None] - scale * numbers.values.mean(axis=1)
    offsets = np.sort(residuals, axis=0)[len(places) // 2]
    errors = np.abs(residuals - offsets)
    best = errors.clip(max=_FAR_PIXELS).mean(axis=0).argmin()
    coordinate = Coordinate(
        address=int(numbers.addresses[best]),
        type=numbers.type,  # type: ignore[arg-type]
        camera=None if numbers.cameras is None else int(numbers.cameras[best]),
        scale=scale,
        offset=round(float(offsets[best])),
    )
    return _Fit(coordinate, errors[:, best])


def fit_coordinate(places: np.ndarray, kinds: Sequence[_Numbers]) -> Coordinate | None:
    """The simplest rule that fits: a constant, a number, a scaled one, or one less the camera's."""
    middle = round(float(np.median(places)))
    best = _Fit(Coordinate(offset=middle), np.abs(places - middle))
    kinds = [numbers for numbers in kinds if len(numbers.addresses)]
    for scales, group in (([1.0], kinds), (_SCALES, kinds), ([1.0], map(_less_a_camera, kinds))):
        for numbers in group:
            fit = min((_best_fit(places, numbers, s) for s in scales), key=lambda fit: fit.error)
            if fit.error < _SHARE_OF_ERROR_TO_BEAT * best.error - _PIXELS_TO_BEAT:
                best = fit
    return best.coordinate if np.mean(best.errors <= _NEAR_PIXELS) >= _LEAST_SHARE_NEAR else None


def find_player(env: Env) -> PlayerPosition | None:
    """It goes by the ROM and the start states alone, so a game always gets the same answer."""
    game = env.retro_game
    tracer = Tracer(game.emulator)
    samples: list[Sample] = []
    for play in range(len(_TOWARDS)):
        samples += islice(_samples(tracer, game, play), _SAMPLES_PER_PLAY)
        if not samples:  # nothing responds, and further plays would only take time
            break
    if len(samples) < _FEWEST_SAMPLES:
        return None
    centres = np.array([sample.centre for sample in samples], np.float32)
    rams = np.stack([sample.rams for sample in samples])
    # On a screen wider than a byte, a word's low byte fits until the player crosses it.
    types = [">u2", "|u1"] if tracer.console.swaps_bytes else ["|u1", "<u2"]
    kinds = [_numbers(rams, tracer.addresses, type_) for type_ in types]
    x, y = (fit_coordinate(places, kinds) for places in centres.T)
    return PlayerPosition(x=x, y=y) if x and y else None
