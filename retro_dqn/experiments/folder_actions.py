"""The actions of a folder that lists none, from random play by its own rules."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from retro_dqn.experiments.actions import find_actions
from retro_dqn.experiments.effects import Combination, Effects, needed_buttons, outcome
from retro_dqn.experiments.inputs import DIRECTIONS, action_buttons, favoured_way, random_inputs
from retro_dqn.experiments.paddles import with_paddle_ready
from retro_dqn.experiments.pool import TracerPool
from retro_dqn.experiments.tracer import GameTracer
from retro_dqn.integration.consoles import SIX_BUTTON_EXTRAS
from retro_dqn.integration.loader import Integration

_PLAYS = 4
_STRETCHES_IN_A_PLAY = 6
_STRETCH_FRAMES = 240
_SETTLING_FRAMES = 48  # to land and to stop, before every other moment
# From here to an episode's end, a button may already begin the next game.
_LAST_FRAMES = 48
_PAD_TEST_FRAMES = 1_200  # past a title card


class Stretch(NamedTuple):
    snapshot: bytes
    inputs: np.ndarray
    moment: bytes  # at its start, or soon after


def _stretches(tracer: GameTracer, seed: int, buttons: Sequence[str]) -> list[Stretch]:
    frames = _STRETCHES_IN_A_PLAY * _STRETCH_FRAMES
    play = random_inputs(tracer.console, frames, seed, buttons, favoured_way(seed))
    stretches, episode = [], seed
    tracer.begin_episode(episode)
    for number, inputs in enumerate(np.split(play, _STRETCHES_IN_A_PLAY)):
        settles = _SETTLING_FRAMES * ((number + seed) % 2)
        snapshot, inputs[:settles] = tracer.snapshot(), 0
        moment, played = snapshot, 0
        for played in tracer.frames_of_episode(inputs):
            if played == settles:
                moment = tracer.snapshot()
        if tracer.is_over:
            played -= _LAST_FRAMES
            episode += 1
            tracer.begin_episode(episode)
        if played > settles or not number:
            stretches.append(Stretch(snapshot, inputs[: max(played, 0)], moment))
    return stretches


def _with_pad(tracer: GameTracer, has_six: bool, dropped: Sequence[str]) -> int:
    inputs = random_inputs(tracer.console, _PAD_TEST_FRAMES, 0, action_buttons(tracer.console))
    inputs[:, [*map(tracer.console.buttons.index, dropped)]] = 0
    tracer.emulator.plug_pad(has_six)
    tracer.begin()
    return outcome(tracer, tracer.snapshot(), inputs, range(0, len(inputs), 25))


def _reads_six_buttons(pool: TracerPool) -> bool:
    """Some games for three buttons misread the larger pad, and so must play alike on both."""
    tries = [(False, SIX_BUTTON_EXTRAS), (True, SIX_BUTTON_EXTRAS), (True, ())]
    three, six, with_extras = pool.map(_with_pad, tries)
    return three == six != with_extras


def _plug_pad(tracer: GameTracer, has_six: bool) -> None:
    tracer.emulator.plug_pad(has_six)


def _allowed(pool: TracerPool, game: Integration, listed: Sequence[Combination]) -> list[str]:
    """Only a scenario's own list brings in START or SELECT."""
    usual = [*DIRECTIONS, *action_buttons(pool.console)]
    named = {button for combination in listed for button in combination}
    every = dict.fromkeys([*usual, *filter(None, pool.console.buttons)])
    allowed = [button for button in every if button in named] or usual
    if game.rom.gets_three_buttons and {*allowed} & {*SIX_BUTTON_EXTRAS}:
        has_six = _reads_six_buttons(pool)
        pool.on_each(_plug_pad, has_six)
        return [button for button in allowed if has_six or button not in SIX_BUTTON_EXTRAS]
    return allowed


def _listed(game: Integration) -> list[Combination]:
    """What the scenario's `actions` has, in the console's order with the directions first."""
    order = [*DIRECTIONS[2:], *DIRECTIONS[:2], *filter(None, game.rom.console.buttons)]
    return [
        tuple(button for button in dict.fromkeys(order) if button in combination)
        for group in game.scenario.actions
        for combination in group
    ]


def find_folder_actions(pool: TracerPool, game: Integration) -> list[str]:
    """Empty if nothing was seen to work."""
    listed = _listed(game)
    allowed = _allowed(pool, game, listed)
    pressed = [button for button in action_buttons(pool.console) if button in allowed]
    plays = pool.map(_stretches, [(seed, pressed) for seed in range(_PLAYS)])
    stretches = [stretch for play in plays for stretch in play]
    effects = Effects(pool, [stretch.moment for stretch in stretches])
    found = find_actions(effects, allowed, [c for c in listed if c[1:] and {*c} <= {*allowed}])

    # A ladder or a door may be met between those moments.
    unused = found.unused
    if found.has_chance:  # then every button changes a long stretch, so only directions are kept
        unused = [button for button in unused if button in DIRECTIONS]
    needed = set[str]().union(*pool.map(needed_buttons, [(*s[:2], unused) for s in stretches]))
    later = [b if b in DIRECTIONS else f"tap {b}" for b in unused if b in needed]
    actions = [*found.singles, *later, *found.combinations]
    return with_paddle_ready(effects, ["NOOP", *actions]) if actions else []
