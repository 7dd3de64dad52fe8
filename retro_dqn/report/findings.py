"""All that a report knows of one run."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from retro_dqn.envs.env import Env
from retro_dqn.envs.games.game import Start
from retro_dqn.envs.spec import Spec
from retro_dqn.records.scores import Score, rank
from retro_dqn.report import replays
from retro_dqn.report.baselines import Baseline, play_baselines
from retro_dqn.report.failures import Place, find_failures, group_failures
from retro_dqn.runs.history import History
from retro_dqn.runs.recording import RecordedGame, Recording
from retro_dqn.runs.stored_scores import StoredScores
from retro_dqn.setup.models import OpenPlayer
from retro_dqn.training.comparison import Standing, standing
from retro_dqn.training.evaluation import Games
from retro_dqn.workers.pool import WorkerPool

_MOST_PLACES = 4
# For the videos, and again for the clips. Each is played from its start, while the user waits.
_MOST_REPLAYED_STEPS = 6_000


@dataclass(frozen=True)
class Findings:
    """With no `spec`, the game was not opened, and the scores are those that the run stored."""

    history: History
    score: Score | None
    baselines: Sequence[Baseline]  # random play comes first
    spec: Spec | None = None
    is_as_trained: bool = True  # or the score is of other files than the history
    value_kind: str = ""
    games: Sequence[RecordedGame] = ()
    places: Sequence[Place] = ()
    clips: Sequence[tuple[Place, replays.Clip]] = ()  # of the first places
    videos: dict[str, tuple[RecordedGame, bytes]] = field(default_factory=dict)

    @property
    def against_random_play(self) -> Standing | None:
        if not (self.score and self.baselines and self.baselines[0].score.episodes):
            return None
        return standing(self.score, self.baselines[0].score)


def stored_findings(history: History) -> Findings:
    random_play = history.scores.random_play
    baselines = [Baseline("random play", random_play)] if random_play else []
    return Findings(history, history.scores.model, baselines)


def _to_show(recording: Recording, challenge: str | None) -> dict[str, RecordedGame]:
    ranks = [rank(episode, challenge) for episode in recording.score.episodes]
    order = sorted(range(len(ranks)), key=ranks.__getitem__)
    worst, typical, best = order[0], order[len(order) // 2], order[-1]
    if ranks[worst] == ranks[best]:
        chosen = {"A typical game": typical}
    elif len(order) == 2:
        chosen = {"The best game": best, "The worst game": worst}
    else:
        chosen = {"The best game": best, "A typical game": typical, "The worst game": worst}
    shown = {title: recording.games[number] for title, number in chosen.items()}
    if sum(map(replays.steps_shown, shown.values())) > _MOST_REPLAYED_STEPS:
        return {"A typical game": recording.games[typical]}
    return shown


def _to_clip(places: Sequence[Place]) -> Sequence[Place]:
    """The first, and as many more as are quick to reach."""
    steps = np.cumsum([place.failures[0].step for place in places[:_MOST_PLACES]])
    return places[: max(int(np.sum(steps <= _MOST_REPLAYED_STEPS)), 1)]


def recorded_findings(history: History, opened: OpenPlayer, recording: Recording) -> Findings:
    spec, games = opened.spec, recording.games
    stored = history.scores if opened.is_as_trained else StoredScores()
    places = group_failures(find_failures(games, spec.reward.delay_steps), games)
    shown = _to_show(recording, spec.challenge) if spec.screen_shape else {}
    clipped = _to_clip(places) if shown else []

    def start_of(game: RecordedGame) -> Start:
        return Games(recording.seed, len(games)).start_of(spec, game.number)

    with WorkerPool(2, Env, spec) as pool:
        filming = [pool.submit(replays.video_job(g, start_of(g))) for g in shown.values()]
        baselines = play_baselines(pool, spec, stored.random_play)
        failures = [place.failures[0] for place in clipped]
        clips = pool.results(replays.clip_job(f, start_of(f.game)) for f in failures)
        films = zip(shown.values(), map(pool.result, filming), strict=True)
        videos = dict(zip(shown, films, strict=True))
    return Findings(
        history,
        recording.score,
        baselines,
        spec,
        opened.is_as_trained,
        opened.player.value_kind,
        games,
        places,
        [(place, clip) for place, clip in zip(clipped, clips, strict=True) if clip],
        videos,
    )
