"""What trial play shows to be wrong with a scenario."""

import statistics
from collections.abc import Sequence
from pathlib import Path

from retro_dqn.errors import command
from retro_dqn.experiments.rewards import RewardCounts, farmed_rewards, terms_of
from retro_dqn.experiments.trials import Trial
from retro_dqn.integration.folders import unused_name
from retro_dqn.integration.loader import Integration
from retro_dqn.integration.problems import Problems
from retro_dqn.integration.rules import term_reward
from retro_dqn.integration.written import offer_of_a_recording

# How many times its usual move a variable must leap, to be odd.
_LEAP_BACK = 20  # or to 0
_LEAP_ON = 200  # as bonuses are common
_FEWEST_MOVES = 5  # fewer show no usual size
_LARGEST_MOVES = 20  # only these can be leaps


def all_rewards(trials: Sequence[Trial]) -> RewardCounts:
    counts = RewardCounts()
    for trial in trials:
        counts.add(trial.rewards)
    return counts


def _dead_reward(game: Integration, counts: RewardCounts, steps: int) -> str | None:
    """A cost for time is the same for every action, so it does not count as a reward."""
    reward = game.whole_numbers.reward
    terms = terms_of(reward)
    wanted = [term for term in terms if term.unit > 0] or terms
    usual = counts.totals.most_common(1)[0][0] if counts.totals else 0
    if wanted:
        is_dead = not any(counts.by_term.get(term) for term in wanted)
    else:
        is_dead = usual <= 0 and all(total <= usual for total in counts.totals)
    if not is_dead:
        return None
    message = (
        f"reward: none in {steps:,} steps of random and single-action play"
        + f", beyond {usual:g} on every frame" * bool(usual)
        + ", which is fine only if it is hard to earn."
    )
    if still := sorted({term.name for term in wanted if not counts.moves.get(term.name)}):
        find = command("ram", game.folder.as_game, "--moves", "up")
        show = offer_of_a_recording(Path(unused_name("mine")), game.rom.path)
        names = ", ".join(map(repr, still))
        return f"{message} {names} never moved. {show}\nOr find an address: {find}"
    names = ", ".join(sorted({repr(term.name) for term in wanted}))
    return message + f" {names} moved, but never in the direction that is rewarded." * bool(names)


def _rewards_nothing(game: Integration, counts: RewardCounts) -> str | None:
    """A scenario's own terms are judged without play."""
    usual, frames = counts.totals.most_common(1)[0]
    if not (game.whole_numbers.reward.script and usual > 0 and 2 * frames > counts.totals.total()):
        return None
    return (
        f"reward: the script gave {usual:g} on most frames, whatever was pressed. That is right "
        "only if staying alive is the goal; otherwise reward a change."
    )


def _reward_for_move(
    game: Integration, counts: RewardCounts, name: str, before: int, after: int
) -> float:
    """Of a script, only an amount that stands out, since it may be for something else."""
    reward = game.whole_numbers.reward
    if not reward.script:
        return term_reward(reward.variables[name], after - before)
    earned = counts.reward_at_move[name, before, after]
    usual = statistics.median_low(
        abs(counts.reward_at_move[name, a, b]) for a, b in counts.moves[name]
    )
    return earned if usual and abs(earned) >= _LEAP_BACK * usual else 0


def _odd_move(game: Integration, counts: RewardCounts, name: str) -> str | None:
    variable, moves = game.variables[name], counts.moves[name]
    low, high = game.whole_numbers.bounds(name)
    changes = [after - before for before, after in moves.elements()]
    usual = statistics.median_low(changes)
    for before, after in sorted(moves, key=lambda move: -abs(move[1] - move[0]))[:_LARGEST_MOVES]:
        change, earned = after - before, _reward_for_move(game, counts, name, before, after)
        effect = f"which gave a reward of {earned:g} in one frame"
        has_wrapped = high - low >= 99 and abs(change) > 0.75 * (high - low) and change * usual < 0
        is_allowed_for = not game.whole_numbers.reward.script
        # A count that loops upward at no cost, as a scroll's low byte does, loses next to nothing.
        if has_wrapped and (earned or (is_allowed_for and usual < 0)):
            return (
                f"'{name}' wrapped from {before} to {after}, {effect}. "
                + "Learning counts the small change, but reported returns do not. " * is_allowed_for
                + f"If its type '{variable.type}' is too narrow or lacks a sign, correct the type."
            )
        if change * usual <= 0:
            times = _LEAP_BACK
            fix = "If the game resets it, reward one direction alone; or correct its type."
        elif after == 0:
            times = _LEAP_BACK
            fix = (
                "If the game empties it between rounds, end the episode with the round. Or name "
                "the player's bar as 'life' in retro-dqn.yaml, so that learning leaves this out."
            )
        else:
            times, fix = _LEAP_ON, "Unless that is a bonus, correct its type."
        if earned and len(changes) >= _FEWEST_MOVES and abs(change) >= times * abs(usual):
            leap = f"'{name}' leapt from {before} to {after}, {effect}"
            return f"{leap}, where it mostly moves by {usual}. {fix}"
    return None


def review_trials(game: Integration, trials: Sequence[Trial], findings: Problems) -> None:
    counts, steps = all_rewards(trials), sum(len(trial.steps) for trial in trials)
    if problem := _dead_reward(game, counts, steps) or _rewards_nothing(game, counts):
        findings.warning(game.scenario_path, problem)
    reward = game.whole_numbers.reward
    for problem in farmed_rewards(reward, trials[0].rewards):  # of random play
        findings.warning(game.scenario_path, problem)
    for name in sorted(counts.moves):
        term = reward.terms.get(name)
        is_by_the_point = not term or (term.measurement == "delta" and term.op is None)
        if is_by_the_point and (problem := _odd_move(game, counts, name)):
            key = f"variables.{name}" if term else "script"
            findings.warning(game.scenario_path, f"reward.{key}: {problem}")
