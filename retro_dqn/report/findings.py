"""All that a report knows of one run."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from retro_dqn.envs.env import Env
from retro_dqn.envs.spec import Spec
from retro_dqn.records.scores import Score, rank
from retro_dqn.report import replays
from retro_dqn.report.baselines import Baseline, play_baselines
from retro_dqn.report.failures import Place, find_failures, group_failures
from retro_dqn.runs.history import History
from retro_dqn.runs.stored_scores import StoredScores
from retro_dqn.setup.models import OpenPlayer
from retro_dqn.training.comparison import Standing, standing
from retro_dqn.training.recording import RecordedGame, Recording
from retro_dqn.workers.pool import WorkerPool

_MOST_PLACES = 4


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
    """Games of the score. An unfinished one is shown only where there are none."""
    if not recording.scored_games:
        return {"An unfinished game": recording.games[0]}
    ranks = [rank(episode, challenge) for episode in recording.score.episodes]
    order = sorted(range(len(ranks)), key=ranks.__getitem__)
    worst, typical, best = order[0], order[len(order) // 2], order[-1]
    if ranks[worst] == ranks[best]:
        chosen = {"A typical game": typical}
    elif len(order) == 2:
        chosen = {"The best game": best, "The worst game": worst}
    else:
        chosen = {"The best game": best, "A typical game": typical, "The worst game": worst}
    return {title: recording.games[number] for title, number in chosen.items()}


def _score(recording: Recording, stored: Score | None) -> Score | None:
    """A stored score stands in where the recorded games were not played to their ends."""
    played = recording.score if recording.score.episodes else None
    if played and "no_progress" not in played.endings:
        return played
    return stored or played


def recorded_findings(
    history: History, opened: OpenPlayer, recording: Recording, baseline_seconds: float
) -> Findings:
    spec, games = opened.spec, recording.games
    stored = history.scores if opened.is_as_trained else StoredScores()
    places = group_failures(find_failures(games, spec.reward.delay_steps), games)
    shown = _to_show(recording, spec.challenge) if spec.screen_shape else {}
    clipped = places[:_MOST_PLACES] if shown else []
    with WorkerPool(2, Env, spec) as pool:
        baselines = play_baselines(pool, spec, stored.random_play, baseline_seconds)
        filming = [pool.submit(replays.video_job(game)) for game in shown.values()]
        clips = pool.results(replays.clip_job(place.failures[0]) for place in clipped)
        films = zip(shown.values(), map(pool.result, filming), strict=True)
        videos = dict(zip(shown, films, strict=True))
    return Findings(
        history,
        _score(recording, stored.model),
        baselines,
        spec,
        opened.is_as_trained,
        opened.player.value_kind,
        games,
        places,
        [(place, clip) for place, clip in zip(clipped, clips, strict=True) if clip],
        videos,
    )
