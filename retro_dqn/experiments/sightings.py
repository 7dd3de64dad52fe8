"""Where the player is seen on the screen, along play that explores.

From a snapshot, opposite inputs are held for a moment. The two screens then differ where it is.
"""

from collections.abc import Callable, Iterator
from itertools import count, islice
from typing import NamedTuple

import numpy as np

from retro_dqn.experiments import screens
from retro_dqn.experiments.control import axis_of, direction_axes, outcomes
from retro_dqn.experiments.inputs import action_buttons, pressing, random_inputs
from retro_dqn.experiments.tracer import GameTracer
from retro_dqn.system.opencv import cv2

_NEAR_SIGHTINGS = 12
_NEAR_TRIES = 36  # which wait out an opening scene
# Between two tries. It is odd, since a number may hold the position only on every other frame.
_NEAR_FRAMES = 41
_FAR_TRIES = 8
_FAR_FRAMES = 160
_TOWARDS = ("RIGHT", "LEFT", "UP", "RIGHT")  # by play. Most levels lead to the right
_LOOKS = (3, 7)  # frames for which an input is held
_JOINED_PIXELS = 25  # the player of one screen and that of the other make one patch
_LARGEST_PLAYER_PIXELS = 112
MOST_SCROLL_PIXELS = 40
_SCROLLED_SHARE = 0.05  # of the pixels, which is more than a player covers


class Sighting(NamedTuple):
    centre: tuple[float, float]
    rams: np.ndarray  # uint8 [2, byte], after each of the two inputs
    has_scrolled: bool  # under any of the inputs
    is_far: bool  # from the start


def _unexplained_by_scrolling(first: np.ndarray, second: np.ndarray, axis: int) -> np.ndarray:
    """Where two grey screens differ, both as they stand and once the scenery is lined up."""
    differs = first != second
    rows = np.s_[::3, :] if axis else np.s_[:, ::3]
    shift = min(
        range(-MOST_SCROLL_PIXELS, MOST_SCROLL_PIXELS + 1),
        key=lambda s: np.count_nonzero(first[rows] != np.roll(second[rows], s, axis)),
    )
    differs &= (first != np.roll(second, shift, axis)) & (second != np.roll(first, -shift, axis))
    edges = np.moveaxis(differs, axis, 0)
    edges[: abs(shift)] = edges[len(edges) - abs(shift) :] = False
    return differs.view(np.uint8)


def centre_of_change(
    first: np.ndarray, second: np.ndarray, axis: int, earlier: np.ndarray | None = None
) -> tuple[float, float] | None:
    """The (x, y) of the largest patch that differs. The view may have scrolled along `axis`.

    A patch that has not grown since the `earlier` mask comes last: lives may turn round too.
    """
    mask = screens.changed(first, second)
    if max(screens.box_around(mask)[2:]) > _LARGEST_PLAYER_PIXELS:
        mask = _unexplained_by_scrolling(screens.grey(first), screens.grey(second), axis)
    if not mask.any():
        return None
    patches = cv2.connectedComponents(cv2.dilate(mask, np.ones((_JOINED_PIXELS,) * 2)))[1]
    sizes = np.bincount(patches[mask > 0])
    if earlier is not None:
        has_grown = np.bincount(patches[(mask > 0) & (earlier == 0)], minlength=len(sizes)) > 0
        sizes = sizes * has_grown if has_grown.any() else sizes
    largest = sizes.argmax()
    box = screens.box_around(mask * (patches == largest))
    if max(box.width, box.height) > _LARGEST_PLAYER_PIXELS:
        return None
    return box.x + box.width / 2, box.y + box.height / 2


def _sighting(
    tracer: GameTracer, snapshot: bytes, screen: Callable[[], np.ndarray], is_far: bool
) -> Sighting | None:
    console = tracer.console
    across, down = direction_axes(console)
    jumping = axis_of(console, "NOOP", "+".join(action_buttons(console)))  # all that some can do
    has_scrolled = False
    for actions, axis in ((across, 1), (down, 0), (jumping, 0)):
        ones, others = outcomes(tracer, snapshot, actions, lambda: (screen(), tracer.ram()), _LOOKS)
        (first, first_ram), (second, second_ram) = ones[-1], others[-1]
        scrolls = screens.changed_share(first, second) > _SCROLLED_SHARE
        earlier = None if scrolls else screens.changed(ones[0][0], others[0][0])
        has_scrolled |= scrolls
        if centre := centre_of_change(first, second, axis, earlier):
            return Sighting(centre, np.stack([first_ram, second_ram]), has_scrolled, is_far)
    return None


def _near_stretches(tracer: GameTracer, play: int) -> list[np.ndarray]:
    console, towards = tracer.console, _TOWARDS[play % len(_TOWARDS)]
    frames = _NEAR_TRIES * _NEAR_FRAMES
    inputs = random_inputs(console, frames, play, action_buttons(console), towards)
    return np.split(inputs, _NEAR_TRIES)


def _far_stretches(tracer: GameTracer, play: int) -> Iterator[np.ndarray]:
    """Every other one holds a button all the way, as a run, a charge or a heavy door needs."""
    console, towards = tracer.console, _TOWARDS[play % len(_TOWARDS)]
    buttons = action_buttons(console)
    for turn in count(play):
        yield pressing(console, f"{towards}+{buttons[turn % len(buttons)]}", _FAR_FRAMES)
        yield random_inputs(console, _FAR_FRAMES, 100 * play + turn, buttons, towards)


def sightings(
    tracer: GameTracer, state: int, play: int, explores: bool, is_stretched: bool
) -> list[Sighting]:
    """Near a start state, and further on if it `explores`. A stretch that loses is undone."""
    screen = tracer.emulator.screen if is_stretched else tracer.screen
    tracer.begin_episode(state)
    before = [tracer.snapshot()]

    def sight_after(stretch: np.ndarray, is_far: bool) -> Sighting | None:
        for _ in tracer.frames_of_episode(stretch):
            pass
        if tracer.is_over:  # the one before it may have been lost already
            del before[max(len(before) - 1, 1) :]
            tracer.resume(before[-1])
            return None
        before.append(tracer.snapshot())
        seen = _sighting(tracer, before[-1], screen, is_far)
        tracer.restore(before[-1])
        return seen

    near = (sight_after(stretch, False) for stretch in _near_stretches(tracer, play))
    found = [*islice(filter(None, near), _NEAR_SIGHTINGS)]
    far = islice(_far_stretches(tracer, play), _FAR_TRIES if found and explores else 0)
    return [*found, *filter(None, (sight_after(stretch, True) for stretch in far))]
