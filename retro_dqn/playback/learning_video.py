"""A captioned video of a run, from random play to its best weights."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from retro_dqn.agents.players import Player, simple_player
from retro_dqn.envs.spec import Spec
from retro_dqn.envs.vector.vector_env import VectorEnv
from retro_dqn.errors import FileError
from retro_dqn.playback.video import VideoRecorder, recording_video
from retro_dqn.records.steps import StepView
from retro_dqn.runs.evaluations import KeptEvaluation, read_evaluations
from retro_dqn.runs.folder import RunFolder, find_weights
from retro_dqn.runs.video import require_video_name
from retro_dqn.runs.weights import load_weights
from retro_dqn.setup.models import open_player
from retro_dqn.setup.request import Request
from retro_dqn.training.evaluation import Games, play_episodes
from retro_dqn.training.filming import Camera

_MOST_BETWEEN = 5  # chapters between random play and the best
_CHAPTER_SECONDS = 15
_LAST_CHAPTER_SECONDS = 120
_ANY_GAME = Games(seed=0, count=1)


@dataclass(frozen=True)
class _Chapter:
    caption: str
    player: Player
    game: Games = _ANY_GAME
    steps: float = np.inf


def _replayed(kept: KeptEvaluation, spec: Spec, run: RunFolder, title: str = "") -> _Chapter:
    space = spec.action_space
    actions = np.array(kept.actions, space.dtype.base)
    is_known = space.bounds or 0 <= actions.min() <= actions.max() < len(space.names)
    if actions.shape[1:] != space.dtype.shape or not is_known:
        raise FileError(
            run.evaluations,
            f"the actions of step {kept.step} do not fit this run. Delete that file.",
        )
    left, values = iter(actions), np.zeros((1, len(space.names)))
    wins = "" if kept.win_rate is None else f", {kept.win_rate:.0%} won"
    when = f"{kept.step:,} steps, {kept.seconds / 60:.1f} min"
    return _Chapter(
        f"{title}{when}: mean {kept.mean_return:.1f}{wins}",
        Player(lambda _: (next(left)[None], values), epsilon=0),
        Games(kept.seed, 1, kept.number, takes_states_in_turn=kept.takes_states_in_turn),
        len(actions),
    )


def _record(envs: VectorEnv, video: VideoRecorder, chapter: _Chapter, is_last: bool) -> None:
    seconds = _LAST_CHAPTER_SECONDS if is_last else _CHAPTER_SECONDS
    video.caption, steps, frames, is_cut = chapter.caption, 0, 0, False

    def count(view: StepView) -> None:
        nonlocal steps, frames, is_cut
        steps, frames = steps + 1, frames + len(view.screens)
        is_over = steps >= chapter.steps or frames > seconds * envs.spec.frames_per_second
        is_cut = is_over and not view.episode

    def should_stop() -> bool:
        return is_cut

    run_on_seconds = 3 if is_last else 1
    camera = Camera(envs, [video, count], chapter.player.value_kind, should_stop, run_on_seconds)
    play_episodes(envs, chapter.player, replace(chapter.game, films=True), [camera], should_stop)


def write_learning_video(run_dir: Path, path: Path, request: Request) -> list[str]:
    """Returns its captions.

    With no stored evaluations, or on other rules than theirs, it has only random play and the best.
    """
    require_video_name(path)
    run, opened = RunFolder(run_dir), open_player(run_dir, request)
    spec, best_step = opened.spec, load_weights(find_weights(run_dir, None)).steps
    evaluations = read_evaluations(run) if opened.is_as_trained else []
    kept = {evaluation.step: evaluation for evaluation in evaluations}
    earlier = [step for step in kept if step < best_step]
    chosen = np.linspace(0, len(earlier) - 1, min(len(earlier), _MOST_BETWEEN)).round()
    chapters = [_Chapter("Random play", simple_player("random", spec.env))]
    chapters += [_replayed(kept[earlier[int(index)]], spec, run) for index in chosen]
    if best_step in kept:
        chapters.append(_replayed(kept[best_step], spec, run, "Best, at "))
    else:
        chapters.append(_Chapter(f"Best, at {best_step:,} steps", opened.player))
    with VectorEnv(spec, 1) as envs, recording_video(path, spec) as video:
        for chapter in chapters:
            _record(envs, video, chapter, is_last=chapter is chapters[-1])
    return [chapter.caption for chapter in chapters]
