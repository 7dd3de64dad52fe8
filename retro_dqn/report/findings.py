"""All that a report knows of one run."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from retro_dqn.envs.env import Env
from retro_dqn.envs.spec import Spec
from retro_dqn.records.scores import Score, rank
from retro_dqn.report import replays
from retro_dqn.report.baselines import Baseline, play_baselines
from retro_dqn.report.failures import Place, find_failures, group_failures
from retro_dqn.report.games import Game, play_games
from retro_dqn.runs.history import History
from retro_dqn.setup.models import OpenPlayer
from retro_dqn.workers.pool import WorkerPool

_MODEL_SHARE, _BASELINES_SHARE = 0.5, 0.25  # of the time; replays take the rest
_MOST_PLACES, _VIDEO_BYTES = 4, 1_400_000


@dataclass(frozen=True)
class Findings:
    """With no `spec`, the game was not played, and the scores are those that the run stored."""

    history: History
    score: Score | None
    baselines: Sequence[Baseline]
    spec: Spec | None = None
    value_kind: str = ""
    games: Sequence[Game] = ()
    places: Sequence[Place] = ()
    last_seconds: Sequence[list[bytes]] = ()  # of the first places
    videos: dict[str, tuple[Game, bytes]] = field(default_factory=dict)


def stored_findings(history: History) -> Findings:
    random_play = history.scores.random_play
    baselines = [Baseline("random play", random_play)] if random_play else []
    return Findings(history, history.scores.model, baselines)


def _to_show(games: Sequence[Game], challenge: str | None) -> dict[str, Game]:
    whole = {rank(episode, challenge): g for g in games if (episode := g.rollout.episode)}
    ranked = [whole[key] for key in sorted(whole)] or sorted(games, key=lambda g: g.returns[-1])
    shown = {"The best game": ranked[-1]}
    shown |= {"A typical game": ranked[len(ranked) // 2]} if len(ranked) > 2 else {}
    return shown | ({"The worst game": ranked[0]} if len(ranked) > 1 else {})


def played_findings(history: History, opened: OpenPlayer, seconds: float) -> Findings:
    spec, stored = opened.spec, history.scores
    score, games = play_games(spec, opened.player, _MODEL_SHARE * seconds)
    is_cut = "no_progress" in score.endings
    enough = len(stored.model.episodes) if stored.model and stored.is_fresh else 2
    if stored.model and (is_cut or len(score.episodes) < enough):
        score = stored.model
    places = group_failures(find_failures(games, spec.reward.delay_steps), games)
    shown = _to_show(games, spec.challenge) if spec.screen_shape and games else {}
    rate = spec.steps_per_second
    with WorkerPool(2, Env, spec) as pool:
        baselines = play_baselines(pool, spec, stored.random_play, _BASELINES_SHARE * seconds)
        filming = [pool.submit(replays.video_job(g, _VIDEO_BYTES)) for g in shown.values()]
        pictured = places[:_MOST_PLACES] if shown else []
        pictures = pool.results(replays.last_second_job(p.failures[0], rate) for p in pictured)
        films = zip(shown.values(), map(pool.result, filming), strict=True)
        videos = dict(zip(shown, films, strict=True))
    return Findings(
        history,
        score if score.episodes else None,
        baselines,
        spec,
        value_kind=opened.player.value_kind,
        games=games,
        places=places,
        last_seconds=pictures,
        videos=videos,
    )
