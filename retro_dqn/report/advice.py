"""What to try, only where a run's own numbers show the cause."""

import shlex
from collections import Counter
from typing import NamedTuple

import numpy as np

from retro_dqn.records.scores import interval_95
from retro_dqn.report.findings import Findings
from retro_dqn.report.games import Game
from retro_dqn.report.verdict import trend

_FEWEST_EPISODES, _FEWEST_FAILURES, _RECENT_EPISODES = 3, 5, 30
_DOMINANT_SHARE, _ONE_PLACE_SHARE = 0.85, 0.6
_FARMED_TIMES = 4  # what the same values of its variables would pay once


class Advice(NamedTuple):
    title: str
    evidence: str
    command: str


def _game(findings: Findings) -> str:
    return shlex.quote(findings.history.config.played)


def _again(findings: Findings, flags: str) -> str:
    kind = "env" if findings.history.config.env_id else "game"
    return f"retro-dqn train --{kind} {_game(findings)} {flags}"


def _check(findings: Findings) -> str:
    return f"retro-dqn check {_game(findings)} --verbose"


def _no_reward(findings: Findings) -> Advice | None:
    history = findings.history
    if len(history.returns) < _FEWEST_EPISODES or history.returns.max() > 0:
        return None
    per_step = history.returns / history.lengths.clip(1)
    has_gained = any(game.rollout.last_gain_step for game in findings.games)
    if has_gained or np.ptp(per_step) > 0.01 * np.abs(per_step).max():
        return None
    is_gym = history.config.env_id
    return Advice(
        "No reward was ever seen",
        f"None came in {len(per_step):,} training episodes"
        + ", which had only a cost for time" * bool(per_step.any())
        + (". Reward novelty." if is_gym else ". See whether the rules can give one at all."),
        _again(findings, "--config curiosity") if is_gym else _check(findings),
    )


def _one_action(findings: Findings) -> Advice | None:
    score = findings.score
    if not (score and score.ci95 and len(score.action_counts) > 1) or (score.win_rate or 0) >= 0.5:
        return None
    counts = Counter(score.action_counts)
    name, count = counts.most_common(1)[0]
    is_better = findings.baselines and all(
        score.ci95[0] > baseline.mean_return for baseline in findings.baselines
    )
    if is_better or not count or count < _DOMINANT_SHARE * counts.total():
        return None
    return Advice(
        "One action dominates",
        f"It chooses {name} in {count / counts.total():.0%} of its steps, and is no better than "
        "play that needs no learning. Explore for longer.",
        _again(findings, "--set 'agent.epsilon=[[0, 1], [50000, 0.1], [200000, 0.01]]'"),
    )


def _first_time_return(game: Game, per_step: float) -> tuple[float, float]:
    """Its return without that for time, and what it earned at values that were new."""
    rewards, seen = np.diff(game.returns, prepend=0) - per_step, set[tuple[int, ...]]()
    fresh = 0.0
    for reward, values in zip(rewards, game.rewarded_variables, strict=True):
        if reward > 0 and values not in seen:
            fresh += reward
            seen.add(values)
    return float(rewards.sum()), fresh


def _farmed(findings: Findings) -> Advice | None:
    spec = findings.spec
    games = [g for g in findings.games if not (g.rollout.episode and g.rollout.episode.won)]
    if not (spec and 2 * len(games) > len(findings.games) and games[0].rewarded_variables[0]):
        return None
    per_step = spec.reward_per_frame * spec.env.frame_skip
    earned, fresh = np.sum([_first_time_return(game, per_step) for game in games], axis=0)
    if not fresh or earned < _FARMED_TIMES * fresh:
        return None
    return Advice(
        "The reward is being farmed",
        f"{1 - fresh / earned:.0%} of its return comes from reaching the same values of the "
        "rewarded variables again and again. Give the term in scenario.json a 'penalty' as large "
        "as its 'reward', and check it.",
        _check(findings),
    )


def _one_place(findings: Findings) -> Advice | None:
    score, places = findings.score, findings.places
    if not (score and places and findings.games[0].thumbnails) or (score.win_rate or 0) >= 0.5:
        return None
    place, count = places[0], len(places[0].failures)
    is_telling = count >= _FEWEST_FAILURES and place.share >= _ONE_PLACE_SHARE
    # Every game ends somehow, and its last screen is always the same.
    if not is_telling or trend(findings.history) == "rising" or findings.history.config.env_id:
        return None
    if place.kind == "ending" and score.win_rate is None:
        return None
    return Advice(
        f"Most {'stalls' if place.kind == 'stall' else 'deaths'} are at one place",
        f"{count} of its {round(count / place.share)} failures look like the first one above. If "
        "the agent's view does not show the danger, raise env.size. If it does, let a search "
        "show the way past.",
        f"retro-dqn solve {_game(findings)} --out way.bk2 && " + _again(findings, "--demo way.bk2"),
    )


def _below_training(findings: Findings) -> Advice | None:
    score, recent = findings.score, findings.history.returns[-_RECENT_EPISODES:]
    if not (score and score.ci95) or len(recent) < _FEWEST_FAILURES:
        return None
    low, trained = (interval_95(recent.tolist()) or (0, 0))[0], float(recent.mean())
    floor = min([score.mean_return or 0, *(b.mean_return for b in findings.baselines[:1])])
    floor = floor if findings.baselines else min(floor, 0)
    random_high = [b.score.ci95[1] for b in findings.baselines[:1] if b.score.ci95]
    has_learned = all(low > high for high in random_high)
    if not has_learned or score.ci95[1] >= min(low, (floor + trained) / 2):
        return None
    return Advice(
        "The evaluation lies far below training",
        f"The model scores {score.mean_return:,.1f}, and the last {len(recent)} training episodes "
        f"{trained:,.1f}. Training takes some random actions, which the model may depend on, and "
        "has later weights. See which of the two it is.",
        "retro-dqn eval RUN --epsilon 0.05 && retro-dqn eval RUN/weights/last.safetensors",
    )


def advise(findings: Findings) -> list[Advice]:
    """With no reward, the other signs say nothing."""
    if advice := _no_reward(findings):
        return [advice]
    rules = _farmed, _one_action, _one_place, _below_training
    return [advice for rule in rules if (advice := rule(findings))]
