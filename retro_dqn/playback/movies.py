"""Show, film and score a movie."""

from collections import Counter
from contextlib import ExitStack

import numpy as np

from retro_dqn.envs.env import Env
from retro_dqn.envs.movie_player import MoviePlayer
from retro_dqn.playback.show import Outputs, open_viewers
from retro_dqn.records.scores import Score
from retro_dqn.records.steps import Episode, StepView


def _has_won(env: Env) -> bool | None:
    return env.game.finish()


def show_movie(player: MoviePlayer, outputs: Outputs) -> Score:
    """The actions are those nearest to its buttons."""
    names, counts = player.spec.action_names, Counter[int]()
    with ExitStack() as opened:
        viewers, has_quit = open_viewers(player.spec, outputs, opened)
        for steps, _ in player.play(film=bool(viewers)):
            action, so_far = int(steps.actions[0]), float(steps.results["return_so_far"][0])
            counts[action] += 1
            episode = steps.episodes.get(0)
            for viewer in viewers:
                pressed = np.eye(len(names))[action]
                viewer(StepView(player.screens(), action, pressed, so_far, episode, "Pressed"))
            if has_quit():
                break
    episode = episode or Episode(so_far, counts.total(), "movie_end", player.call(0, _has_won))
    return Score([episode], {name: counts[action] for action, name in enumerate(names)})
