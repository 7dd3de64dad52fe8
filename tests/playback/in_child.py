"""What tests run in a child process, which would take seconds to import a test's module."""

import numpy as np

from tests.support import BOSS_ADDRESS


def _at_the_start(path, folder):
    """With stable-retro alone, as its docs do it."""
    import stable_retro as retro

    retro.data.Integrations.add_custom_path(str(folder.parent))
    movie = retro.Movie(str(path))
    movie.step()
    env = retro.make(
        movie.get_game(),
        retro.State.NONE,
        retro.data.Integrations.CUSTOM_ONLY,
        use_restricted_actions=retro.Actions.ALL,
        render_mode=None,
    )
    env.initial_state = movie.get_state()
    env.reset()
    return movie, env


def replay(path, folder):
    movie, env = _at_the_start(path, folder)
    total = frames = 0
    while movie.step():
        total += env.step([movie.get_key(slot, 0) for slot in range(env.num_buttons)])[1]
        frames += 1
    return total, frames


def record_with_stable_retro(folder):
    import stable_retro as retro

    retro.data.Integrations.add_custom_path(str(folder.parent))
    kind, actions = retro.data.Integrations.CUSTOM_ONLY, retro.Actions.ALL
    env = retro.make(
        folder.name, inttype=kind, use_restricted_actions=actions, record=".", render_mode=None
    )
    env.reset()
    throw = [button in ("UP", "B") for button in env.buttons]
    total = sum(env.step(np.array(throw) * (frame % 8 < 4))[1] for frame in range(201))
    env.stop_record()
    return total


def change_what_no_button_does(env):
    env.retro_game.emulator.poke(BOSS_ADDRESS, "<u2", 7)


def record_after_the_reset(folder, presses, from_here):
    """`presses` say whether A is down on each frame. `from_here` stores that moment's state."""
    import stable_retro as retro

    retro.data.Integrations.add_custom_path(str(folder.parent))
    kind, actions = retro.data.Integrations.CUSTOM_ONLY, retro.Actions.ALL
    env = retro.make(
        folder.name, "Beat", inttype=kind, use_restricted_actions=actions, render_mode=None
    )
    env.reset()
    if from_here:
        env.initial_state = env.em.get_state()
    env.record_movie("late.bk2")
    press_a = np.array([button == "A" for button in env.buttons])
    total = sum(env.step(press_a * is_down)[1] for is_down in presses)
    env.stop_record()
    return total


def last_values(path, folder):
    """Of the variables, once stable-retro alone has played a movie to its end."""
    movie, env = _at_the_start(path, folder)
    while movie.step():
        values = env.step([movie.get_key(slot, 0) for slot in range(env.num_buttons)])[4]
    return values


def variables(env):
    return env.game.variables()
