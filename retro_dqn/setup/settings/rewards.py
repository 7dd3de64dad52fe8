"""Measure each "auto" of the learning reward, and say what is learned from."""

import math
import statistics
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import replace
from functools import cache
from typing import Any

from retro_dqn.algorithms import algorithm_of
from retro_dqn.config.schema import Config, RewardConfig
from retro_dqn.envs.spec import GameSpec, Spec
from retro_dqn.experiments.life_delay import life_delay_steps
from retro_dqn.experiments.rewards import RewardCounts, Term, terms_of
from retro_dqn.experiments.rollouts import begun_once, run_once
from retro_dqn.experiments.trials import RewardSample, sample_rewards
from retro_dqn.integration.problems import reporting
from retro_dqn.setup.settings.challenges import describe_challenge
from retro_dqn.starts.training_starts import why_no_rewinding
from retro_dqn.workers.process import WorkerLost

_RANDOM_STEPS = 1_000
# In learning reward. A few of the largest rewards in a row still fit C51's default range.
_LARGEST_REWARD = 10
_SMALLEST_TYPICAL_GAIN = 0.1  # which a reward that was never earned may bring it down to


def _random_play(spec: Spec) -> RewardSample:
    raw = spec.reward.but(scale=1.0, clip=None, life_loss_penalty=0.0, win_bonus=0.0)
    try:
        return run_once(replace(spec, reward=raw), sample_rewards, _RANDOM_STEPS)
    except WorkerLost:
        return RewardSample([], [])  # training outlives a crash


def _terms(spec: Spec) -> list[Term]:
    return terms_of(spec.integration.whole_numbers.reward) if isinstance(spec, GameSpec) else []


def _scale(spec: Spec, played: RewardSample) -> float:
    """A typical gain becomes 1, or less where some reward is far larger."""
    units = [] if spec.wrapping else [term.unit for term in _terms(spec)]
    per_frame = 0 if spec.wrapping else spec.reward_per_frame
    earned = [round(reward - per_frame * frames, 9) for reward, frames, _ in played.steps]
    gains = [amount for amount in earned if amount > 0] or [unit for unit in units if unit > 0]
    typical = statistics.median_low(gains or [0])
    most_unseen = typical / _SMALLEST_TYPICAL_GAIN * _LARGEST_REWARD or math.inf
    largest = max([0, *map(abs, earned), *(min(abs(unit), most_unseen) for unit in units)]) or 1
    sizes = [largest / _LARGEST_REWARD, min(largest, 1), abs(per_frame) * spec.env.frame_skip]
    return float(f"{1 / max(*sizes, typical):.4g}")


def _is_life_loss_terminal(config: Config, spec: Spec, play: Callable[[], RewardSample]) -> bool:
    """Only where play is worth more than nothing, or losing a life would escape its costs."""
    has_own_reward = {"reward", "wrappers"} & {*config.hooks}
    if has_own_reward or not (isinstance(spec, GameSpec) and spec.life_name):
        return False
    game, terms = spec.integration, _terms(spec)
    gaining = {term.name for term in terms if term.unit > 0}
    life = game.variables[spec.life_name].address
    costs = [t for t in terms if t.name not in gaining and game.variables[t.name].address != life]
    if game.scenario.player_reward.script or costs or spec.reward_per_frame < 0:
        return False
    if not (gaining or spec.reward_per_frame):
        return False
    if all(term.unit > 0 or term.name == spec.life_name for term in terms):
        return True
    played = play()  # a variable that both earns and costs may do either
    return sum(reward for reward, _, life_lost in played.steps if not life_lost) >= 0


def _from_random_play(config: Config, spec: Spec, warns: bool) -> dict[str, Any]:
    chosen: dict[str, Any] = {}
    play = cache(lambda: _random_play(spec))
    if config.reward.clip == "auto":
        chosen["clip"] = None  # it would make many small rewards worth more than one large one
        if config.reward.scale == 1 and "reward" not in config.hooks:
            chosen["scale"] = _scale(spec, play())
            with reporting() as problems:
                problems.warning(spec.reward_source, *(play().farmed if warns else ()))
    if config.reward.life_loss_ends_return == "auto":
        chosen["life_loss_ends_return"] = _is_life_loss_terminal(config, spec, play)
    return chosen


def settle_reward(config: Config, spec: Spec, warns: bool = True) -> tuple[Config, Spec]:
    """With each "auto" as a value, so that a resume and a model keep it."""
    needs_delay = config.reward.life_loss_delay == "auto"
    has_delay = needs_delay and isinstance(spec, GameSpec) and spec.life_name
    # Both experiments take seconds, so they run side by side.
    with begun_once(spec.bare, life_delay_steps) if has_delay else nullcontext() as delay:
        chosen = _from_random_play(config, spec, warns)
        if needs_delay:
            ends_return = chosen.get("life_loss_ends_return", config.reward.ends_return)
            is_used = ends_return or (spec.env.rewind_share and not why_no_rewinding(spec))
            chosen["life_loss_delay"] = delay() if delay and is_used else 0
    if chosen:
        chosen["measured"] = (config.reward.measured or {}) | chosen
    reward = config.reward.but(**chosen)
    return config.but(reward=reward), replace(spec, reward=reward)


def describe_reward(config: Config, spec: Spec) -> str:
    reward = config.reward
    if "reward" in config.hooks:
        bonus = f"; and {reward.win_bonus:g} for a win" * bool(reward.win_bonus)
        return f"your reward hook's result, as it stands{bonus}"
    text = "each step's reward" + f" times {reward.scale:g}" * (reward.scale != 1)
    if reward.limit:
        text += f", clipped to +-{reward.limit:g}, so all from {reward.limit / reward.scale:g} up"
        text += " count alike"
    if spec.life_name and reward.life_loss_penalty:
        text += f"; and {-reward.life_loss_penalty:g} when `{spec.life_name}` falls"
    if spec.life_name and reward.ends_return:
        text += f"; a fall of `{spec.life_name}` is terminal for learning"
        if reward.delay_steps and algorithm_of(config).moves_deaths_back:
            text += f", {reward.delay_steps} steps earlier, where the player loses control"
    if reward.win_bonus:
        text += f"; and {reward.win_bonus:g} for a win"
    if spec.challenge:
        text += f"; {describe_challenge(spec.challenge, spec.life_name)}"
    return text


def _learned(reward: RewardConfig, amount: float) -> float:
    limit = reward.limit or float("inf")
    return min(max(amount * reward.scale, -limit), limit)


def describe_terms(spec: GameSpec, counts: RewardCounts) -> list[str]:
    """Each term's typical reward, beside what the agent learns from it."""
    numbers = spec.integration.whole_numbers
    scenario, reward = numbers.reward, spec.reward

    def line(term: Term) -> str:
        amount, rule = counts.typical(term), scenario.variables[term.name]
        is_change = rule.measurement == "delta" and not rule.is_yes_or_no
        event = {"reward": "rises", "penalty": "falls"}[term.side] if is_change else "is rewarded"
        learned = _learned(reward, amount)
        learned -= reward.life_loss_penalty * ((term.name, event) == (spec.life_name, "falls"))
        size = "typically" if counts.by_term.get(term) else "at least"
        name = " with ".join(f"`{part}`" for part in numbers.parts.get(term.name, [term.name]))
        return f"{name} {event}: {size} {amount:+g}, learned as {learned:+.3g}"

    lines = [line(term) for term in terms_of(scenario)]
    if time := spec.reward_per_frame * spec.env.frame_skip:
        lines.append(f"each step: {time:+g}, learned as {_learned(reward, time):+.3g}")
    return lines
