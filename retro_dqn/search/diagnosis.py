"""What may be wrong when a search finds no win."""

import numpy as np

from retro_dqn.archive.screens import coarse_screen
from retro_dqn.envs.env import Env
from retro_dqn.envs.games.game import Start
from retro_dqn.envs.spec import GameSpec
from retro_dqn.experiments.rollouts import run_on_env
from retro_dqn.search.search import SearchState

_WATCHED_FRAMES = 1_200
_NEW_SCENE_SHARE, _CHANGED_SHADE = 0.5, 16


def _moves_on(env: Env, actions: bytes) -> tuple[bool, dict[str, int]]:
    """Whether a scene that these actions never showed follows them, with no life lost."""
    game, seen = env.retro_game, []
    env.reset(Start(0))
    for action in actions:
        game.advance(action)
        seen.append(coarse_screen(game.screen()).astype(int))
    variables, known = game.variables(), np.array(seen)
    game.script.extend([game.emulator.no_buttons] * _WATCHED_FRAMES)
    while game.script and not game.advance(0).life_lost:
        changed = np.abs(known - coarse_screen(game.screen())).max(axis=3) > _CHANGED_SHADE
        if changed.mean(axis=(1, 2)).min() > _NEW_SCENE_SHARE:
            return True, variables
    return False, variables


def why_no_win(spec: GameSpec, state: SearchState, win: str) -> list[str]:
    """`win` is the condition in words."""
    best = state.best
    has_moved_on, variables = run_on_env(spec, _moves_on, best.actions, steps=best.steps)
    values = ", ".join(f"{name} = {value}" for name, value in sorted(variables.items())[:12])
    lines = [f"At its best: {values}. A win needs: {win}."]
    fix = "Compare 'win' in retro-dqn.yaml with those values."
    if state.unexplained_endings and spec.life_name:  # with no life, a loss looks the same
        count = f"{state.unexplained_endings:,}"
        lines.append(f"The game moved on while 'win' never held: {count} tries ended unhurt. {fix}")
    elif has_moved_on and not best.ended:
        lines.append(f"The game moved on to another scene while 'win' never held. {fix}")
    elif best.progress <= 0:
        lines.append(
            "No reward ever came. See with 'retro-dqn check' that the reward's variable moves, "
            "and that an action can earn it."
        )
    else:
        lines.append(
            "It may need more --minutes, or a move that the actions lack. --video shows where it "
            "stops."
        )
    return lines
