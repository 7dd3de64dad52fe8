"""Play a recording by the rules that were found, and see that they count it as won."""

from dataclasses import dataclass, replace

import numpy as np

from retro_dqn.experiments.control import Control
from retro_dqn.experiments.tracer import Tracer
from retro_dqn.finder.proof import End, Trial, breaks_off
from retro_dqn.finder.rules import Rules
from retro_dqn.finder.traces.recordings import Recording
from retro_dqn.integration.rules import holds
from retro_dqn.integration.schema import Condition
from retro_dqn.integration.state import Snapshot

_CHECK_FRAMES = 16  # between two looks for control, after a lost life


@dataclass(frozen=True)
class Replay:
    """Of the recording's last episode, which `first_frame` begins."""

    trial: Trial
    episode: Recording
    first_frame: int = 0

    @property
    def last_frame(self) -> int:
        return self.first_frame + self.trial.frames


def _play_episode(tracer: Tracer, rules: Rules, inputs: np.ndarray) -> Trial:
    tracer.play(inputs[:1])
    emulator, score_frame = tracer.emulator, rules.scorer(tracer)
    start, pictures = emulator.read_all(), dict[str, np.ndarray]()
    end, frame, earned = End.OUTLASTED, 0, 0.0
    for frame in tracer.frames(inputs[1:]):  # noqa: B007
        reward, is_done = score_frame()
        earned += reward
        if reward > 0 and not pictures:
            pictures["a reward"] = emulator.screen()
        if is_done:
            has_won = rules.win and holds(Condition(**rules.win), emulator.read_all(), start)
            end = End.WON if has_won else End.LOST
            break
    values = {name: start[name] for name in rules.variables}
    return Trial(end, frame + 1, earned, bool(pictures), values, pictures)


def _frames_until_control(tracer: Tracer, control: Control, inputs: np.ndarray) -> int:
    for frame in tracer.frames(inputs):
        if frame % _CHECK_FRAMES == 0 and (not control.axes or control.responds(tracer)):
            return frame
    return len(inputs)


def replay(tracer: Tracer, rules: Rules, recording: Recording, control: Control) -> Replay:
    """After each loss another episode begins, where the recording gets control again."""
    inputs, state, first = recording.with_aftermath, recording.state, 0
    tracer.emulator.restore(state)
    while (trial := _play_episode(tracer, rules, inputs[first:])).end is End.LOST:
        lost_at = first + trial.frames
        resumed_at = lost_at + _frames_until_control(tracer, control, inputs[lost_at:])
        if resumed_at >= len(recording.inputs):
            break
        state, first = Snapshot(state.path, tracer.emulator.zeroed_snapshot()), resumed_at
    if trial.end is End.WON:
        pictures = {**trial.pictures, "a win": tracer.emulator.screen()}
        broke_off, pictures["soon after a win"] = breaks_off(tracer, control)
        trial = replace(trial, pictures=pictures, broke_off=broke_off)
    return Replay(trial, Recording(state, inputs[first : first + trial.frames]), first)
