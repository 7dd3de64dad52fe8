"""What to try, only where a run's own numbers show the cause."""

from collections import Counter
from typing import NamedTuple

import numpy as np

from retro_dqn.records.scores import interval_95
from retro_dqn.report.commands import Commands
from retro_dqn.report.failures import STALL_STEPS, Place
from retro_dqn.report.findings import Findings
from retro_dqn.report.verdict import trend
from retro_dqn.runs.recording import RecordedGame
from retro_dqn.training.comparison import STANDING_WORDS

_FEWEST_EPISODES = 3
_FEWEST_FAILURES = 5
_RECENT_EPISODES = 30
_DOMINANT_SHARE = 0.85
_ONE_PLACE_SHARE = 0.6
_MASTERED_WIN_RATE = 0.9
_FARMED_TIMES = 4  # what the same values of its variables would pay once


class Advice(NamedTuple):
    title: str
    evidence: str
    command: str
    place: Place | None = None  # whose clip shows it


def _mostly_wins(findings: Findings) -> bool:
    return bool(findings.score and (findings.score.win_rate or 0) >= 0.5)


def _no_reward(findings: Findings, commands: Commands) -> Advice | None:
    history = findings.history
    if len(history.returns) < _FEWEST_EPISODES or history.returns.max() > 0:
        return None
    per_step = history.returns / history.lengths.clip(1)
    has_gained = any(game.gains.any() for game in findings.games)
    if has_gained or np.ptp(per_step) > 0.01 * np.abs(per_step).max():
        return None
    is_gym = history.config.env_id
    return Advice(
        "No reward was ever seen",
        f"None came in {len(per_step):,} training episodes"
        + ", which had only a cost for time" * bool(per_step.any())
        + (". Reward novelty." if is_gym else ". See whether the rules can give one at all."),
        commands.train_again("--config curiosity") if is_gym else commands.check(),
    )


def _one_action(findings: Findings, commands: Commands) -> Advice | None:
    score = findings.score
    if not (score and score.ci95 and len(score.action_counts) > 1) or _mostly_wins(findings):
        return None
    counts = Counter(score.action_counts)
    name, count = counts.most_common(1)[0]
    low = score.ci95[0] + score.mean_correction
    is_better = findings.baselines and all(low > b.corrected_return for b in findings.baselines)
    if is_better or not count or count < _DOMINANT_SHARE * counts.total():
        return None
    return Advice(
        "One action dominates",
        f"It chooses {name} in {count / counts.total():.0%} of its steps, and is no better than "
        "play that needs no learning. Explore for longer.",
        commands.train_again("--set 'agent.epsilon=[[0, 1], [50000, 0.1], [200000, 0.01]]'"),
    )


def _first_time_return(game: RecordedGame, per_step: float) -> tuple[float, float]:
    """Its return without that for time, and what it earned at values that were new."""
    rewards, seen = np.diff(game.returns, prepend=0) - per_step, set[tuple[int, ...]]()
    fresh = 0.0
    for reward, values in zip(rewards, map(tuple, game.rewarded_variables), strict=True):
        if reward > 0 and values not in seen:
            fresh += reward
            seen.add(values)
    return float(rewards.sum()), fresh


def _farmed(findings: Findings, commands: Commands) -> Advice | None:
    spec = findings.spec
    games = [g for g in findings.games if not g.episode.won]
    if not (spec and 2 * len(games) > len(findings.games) and games[0].rewarded_variables.size):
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
        commands.check(),
    )


def _past_one_place(findings: Findings, commands: Commands) -> tuple[str, str]:
    """What to do about a place where games fail, and its command."""
    if findings.history.config.env_id:
        return "Train for longer.", commands.train_on()
    return (
        "If the agent's view does not show the obstacle, raise env.size. If it does, train for "
        "longer, or let a search show the way past.",
        commands.train_with_a_search(),
    )


def _one_stall(findings: Findings, commands: Commands) -> Advice | None:
    place = next((place for place in findings.places if place.kind == "stall"), None)
    games = findings.games
    if not place or _mostly_wins(findings):
        return None
    if place.game_count < max(_FEWEST_EPISODES, _ONE_PLACE_SHARE * len(games)):
        return None
    # An environment that only ever costs has no gain to wait for.
    if findings.history.config.env_id and not any(g.gains.any() for g in games):
        return None
    usual = place.failures[0].raw_return
    fix, command = _past_one_place(findings, commands)
    if not findings.history.config.env_id and findings.against_random_play == "better":
        fix += " If the clip shows the stage's end, make the scenario's 'done' hold there."
    return Advice(
        "Most games stop at one place",
        f"{place.game_count} of {len(games)} games get to a return of about {usual:,.6g}, and then "
        f"no further, for {STALL_STEPS} steps or longer. {fix}",
        command,
        place,
    )


def _one_death(findings: Findings, commands: Commands) -> Advice | None:
    score, places = findings.score, [place for place in findings.places if place.kind != "stall"]
    if not (score and places and findings.games[0].thumbnails.size) or _mostly_wins(findings):
        return None
    place = max(places, key=lambda place: place.share)
    count, total = len(place.failures), sum(len(each.failures) for each in places)
    if count < max(_FEWEST_FAILURES, _ONE_PLACE_SHARE * total):
        return None
    if trend(findings.history) == "rising" or findings.history.config.env_id:
        return None
    # Every game ends somehow, and its last screen is always the same.
    if place.kind == "ending" and score.win_rate is None:
        return None
    fix, command = _past_one_place(findings, commands)
    evidence = f"{count} of its {total} lost lives and endings look alike. {fix}"
    return Advice("Most deaths are at one place", evidence, command, place)


def _below_training(findings: Findings, commands: Commands) -> Advice | None:
    score, recent = findings.score, findings.history.returns[-_RECENT_EPISODES:]
    if not (score and score.ci95) or len(recent) < _FEWEST_FAILURES:
        return None
    if not findings.is_as_trained or score.mean_correction:
        return None
    low, trained = (interval_95(recent.tolist()) or (0, 0))[0], float(recent.mean())
    floor = min([score.mean_return or 0, *(b.corrected_return for b in findings.baselines[:1])])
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
        f"{commands.evaluate('RUN --epsilon 0.05')} && "
        f"{commands.evaluate('RUN/weights/last.safetensors')}",
    )


def _not_above_random(findings: Findings, commands: Commands) -> Advice | None:
    standing, history = findings.against_random_play, findings.history
    if not standing or standing == "better":
        return None
    if history.saved.updates == 0:
        cause = "The run ended before its first update, so it has learned nothing."
    elif not findings.is_as_trained:
        cause = "It has not been trained on these files."
    else:
        cause = f"That is after {history.total_steps:,} steps."
    title = f"The model is {STANDING_WORDS[standing]} random play"
    return Advice(title, f"{cause} Train for longer.", commands.train_on())


def _not_judged(findings: Findings, commands: Commands) -> Advice | None:
    """The other rules need the model's games, and its score beside that of random play."""
    if not findings.games:
        evidence = "So this page cannot tell where the model fails. Write it again with the game."
        return Advice("No game was played for this page", evidence, commands.report())
    if not findings.against_random_play:
        who = "random play" if findings.score else "the model"
        evidence = "So this page cannot tell whether the model has learned. Score both in full."
        command = f"{commands.evaluate()} && {commands.evaluate('RUN --epsilon 1')}"
        return Advice(f"No whole game of {who} was played", evidence, command)
    return None


def _still_learning(findings: Findings, commands: Commands) -> Advice | None:
    """For a model with no other fault."""
    win_rate = findings.score.win_rate if findings.score else None
    if win_rate is not None and win_rate < _MASTERED_WIN_RATE:
        evidence = f"It beats random play, and wins {win_rate:.0%} of its games."
    elif win_rate is None and trend(findings.history) == "rising":
        evidence = "It beats random play, and its training return is still rising."
    else:
        return None
    return Advice("It has more to learn", f"{evidence} Train for longer.", commands.train_on())


def advise(findings: Findings, commands: Commands) -> list[Advice]:
    """There is none only for a model that was played, and beats random play."""
    if advice := _no_reward(findings, commands):  # the other signs then say nothing
        return [advice]
    faults = _farmed, _one_stall, _one_death, _one_action, _below_training
    rules = *faults, _not_above_random, _not_judged
    found = [advice for rule in rules if (advice := rule(findings, commands))]
    if not found and (advice := _still_learning(findings, commands)):
        return [advice]
    return found
