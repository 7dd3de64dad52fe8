"""After a win, go on through the tally and the story to the next moment of control."""

from pathlib import Path

from retro_dqn.emulation.scoring import make_scorer
from retro_dqn.emulation.state_maker import make_state
from retro_dqn.envs.spec import GameSpec, Spec
from retro_dqn.errors import UserError, command
from retro_dqn.experiments.breaks import break_inputs
from retro_dqn.experiments.control import Control, direction_axes
from retro_dqn.experiments.pool import TracerPool
from retro_dqn.experiments.tracer import Tracer
from retro_dqn.finder.traces.actions import find_control
from retro_dqn.integration.inputs import parse_inputs
from retro_dqn.integration.loader import Integration
from retro_dqn.integration.movie import Movie
from retro_dqn.integration.state import Snapshot
from retro_dqn.tools.states.from_movie import state_in_movie
from retro_dqn.tools.states.saving import free_state_path, save_state

_LOOK_FRAMES = 16
_MOST_LOOKS = 675
# The player may keep control for a while after a win, as a boss blows up or a door opens.
_LOOKS_OF_CONTROL, _MOST_LOOKS_WHILE_WON = 8, 60


def _ends_at_once(tracer: Tracer, game: Integration) -> bool:
    snapshot, scorer = tracer.snapshot(), make_scorer(tracer.emulator, game)
    scorer.restart()
    tracer.emulator.run_frame()
    is_done = scorer.score_frame()[1]
    tracer.restore(snapshot)
    return is_done


def _go_on(
    tracer: Tracer, won: bytes, game: Integration, control: Control
) -> tuple[bytes, bool] | None:
    """The state, and whether the game's rules can begin an episode there."""
    tracer.restore(won)
    stretches, in_control = break_inputs(tracer), list[tuple[bytes, bool]]()
    inputs, has_lost_control = tracer.idle(_LOOK_FRAMES), False
    for _ in range(_MOST_LOOKS):
        tracer.play(inputs)
        inputs = tracer.idle(_LOOK_FRAMES)
        if control.responds(tracer):
            in_control.append((tracer.snapshot(), not _ends_at_once(tracer, game)))
            playable = [moment for moment in in_control if moment[1]]
            if len(playable) >= (2 if has_lost_control else _LOOKS_OF_CONTROL):
                return playable[0]
            if len(in_control) >= _MOST_LOOKS_WHILE_WON:
                return in_control[0]
            continue
        if has_lost_control and len(in_control) >= _LOOKS_OF_CONTROL:  # and idling has lost it
            return in_control[0]
        in_control, has_lost_control = [], True
        if not len(inputs := next(stretches, tracer.idle(0))):
            break
    return None


def stage_path(spec: Spec, name: str) -> Path:
    """Where the state after a win will go."""
    if not (isinstance(spec, GameSpec) and spec.integration.settings.win):
        raise UserError(
            f"--save-state goes on after a win, and {spec.name} defines none. Add 'win' to its "
            "retro-dqn.yaml. Or write a movie, and then: retro-dqn state G NAME --from FILE.bk2"
        )
    return free_state_path(spec.integration.folder, name)


def save_next_stage(game: Integration, win: Movie, path: Path) -> list[str]:
    """Write the state, and give what there is to say of it."""
    won = state_in_movie(game.rom, win)
    with TracerPool(game.rom, win.state) as pool:
        control = find_control(pool)
        control = control if control.axes else Control(direction_axes(pool.console))
        found = pool.call(_go_on, won.data, game, control)
    data, is_playable = found or (won.data, False)
    save_state(path, make_state(game.rom, Snapshot(path, data), parse_inputs("", pool.console)))
    if not found:
        return ["Control did not come back, so the state is that of the win."]
    new = command("new", "FOLDER", "--rom", game.rom.path, "--state", path, "--goal", "auto")
    return [f"This folder's rules end an episode there at once. Find its own: {new}"] * (
        not is_playable
    )
