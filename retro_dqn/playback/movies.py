"""Play a .bk2 movie into a window or a video, and score it."""

from collections import Counter
from contextlib import ExitStack

import numpy as np

from retro_dqn.envs.env import Env
from retro_dqn.envs.movie_player import MoviePlayer
from retro_dqn.playback.show import RUN_ON_SECONDS, Outputs, open_viewers
from retro_dqn.records.scores import Score
from retro_dqn.records.steps import Episode, StepView
from retro_dqn.training.filming import Camera


def _unfinished(env: Env) -> Episode:
    return env.episode_so_far("movie_end", env.game.finish())


def show_movie(player: MoviePlayer, outputs: Outputs) -> Score:
    """The reported actions are those nearest to the movie's buttons."""
    names, counts = player.spec.action_names, Counter[int]()
    with ExitStack() as opened:
        viewers, has_quit = open_viewers(player.spec, outputs, opened)
        for steps, _ in player.play(film=bool(viewers)):
            action, so_far = int(steps.actions[0]), float(steps.results["return_so_far"][0])
            counts[action] += 1
            pressed = (np.arange(len(names)) == action).astype(float)
            view = StepView([], action, pressed, so_far, steps.episodes.get(0), "Pressed")
            if viewers:
                Camera(player, viewers, should_stop=has_quit).show(view)
            if has_quit():
                break
        episode = view.episode or player.call(0, _unfinished)
        for footage in player.run_on(RUN_ON_SECONDS * bool(viewers)):
            for viewer in [] if has_quit() else viewers:
                viewer(view.showing(footage))
    return Score([episode], {name: counts[action] for action, name in enumerate(names)})
