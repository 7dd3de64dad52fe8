"""Settle the reward that is learned from, and say what it is. Imports no torch."""

from dataclasses import replace
from typing import Any

from retro_dqn.config.schema import Config, RewardConfig
from retro_dqn.envs.life_delay import LifeDelayProbe
from retro_dqn.envs.payments import Payments, RandomPlay, Term, terms_of
from retro_dqn.envs.process import WorkerProcess
from retro_dqn.envs.rewinding import why_no_rewinding
from retro_dqn.envs.spec import GameSpec, Spec
from retro_dqn.integration.rules import pay
from retro_dqn.setup.challenges import describe_challenge

_RANDOM_STEPS = 1_000
# In learning reward. A few of the largest payments in a row still fit C51's default range.
_LARGEST_PAYMENT = 10


def _time_per_step(spec: GameSpec) -> float:
    reward = spec.integration.scenario.payment
    return pay(reward.time, 1) * spec.env.frame_skip if reward.time and not reward.script else 0


def has_several_terms(spec: GameSpec) -> bool:
    """A variable that pays and costs at one rate is one term."""
    rates = {(term.name, abs(term.unit)) for term in terms_of(spec.integration.scenario.payment)}
    return len(rates) + bool(_time_per_step(spec)) > 1


def _in_proportion(spec: GameSpec) -> dict[str, float]:
    """The commonest gain becomes 1, as under the clip, unless another term is far larger."""
    with WorkerProcess(RandomPlay, spec) as worker:
        payments: Payments = worker.call("payments", _RANDOM_STEPS, seconds=300)
    terms = terms_of(spec.integration.scenario.payment)
    largest = max(abs(_time_per_step(spec)), *(abs(payments.typical(term)) for term in terms))
    if largest <= 1:
        return {}
    gains = [term for term in terms if term.unit > 0] or terms
    commonest = max(gains, key=lambda term: (payments.by_term[term].total(), -abs(term.unit)))
    scale = min(1, 1 / abs(payments.typical(commonest)), _LARGEST_PAYMENT / largest)
    # The clip stays, for a counter that wraps, with room for payments above the typical.
    return {"scale": float(f"{scale:.4g}"), "clip": float(f"{2 * largest * scale:.4g}")}


def _is_the_scenarios(config: Config) -> bool:
    return not {"reward", "wrappers"} & set(config.hooks)


def _clip(config: Config, spec: Spec) -> dict[str, float]:
    is_ours_to_scale = config.reward.scale == 1 and _is_the_scenarios(config)
    if isinstance(spec, GameSpec) and is_ours_to_scale and has_several_terms(spec):
        return {"clip": 1.0} | _in_proportion(spec)
    return {"clip": 1.0}


def _may_end_return(config: Config, spec: Spec) -> bool:
    """Not where time might cost, since a hit would then be a way to stop paying."""
    if not (isinstance(spec, GameSpec) and spec.life_name and _is_the_scenarios(config)):
        return False
    return not spec.integration.scenario.payment.script and _time_per_step(spec) >= 0


def _life_loss_delay(spec: Spec) -> int:
    if not (isinstance(spec, GameSpec) and spec.life_name):
        return 0
    with WorkerProcess(LifeDelayProbe, spec.bare) as worker:
        return worker.call("delay_steps", seconds=300)


def settle_reward(config: Config, spec: Spec) -> tuple[Config, Spec]:
    """With each "auto" as a value, so that a resume and a model keep it."""
    chosen: dict[str, Any] = {}
    if config.reward.clip == "auto":
        chosen |= _clip(config, spec)
    if config.reward.life_loss_ends_return == "auto":
        chosen["life_loss_ends_return"] = _may_end_return(config, spec)
    if config.reward.life_loss_delay == "auto":
        ends_return = chosen.get("life_loss_ends_return", config.reward.ends_return)
        is_used = ends_return or (spec.env.rewind_share and not why_no_rewinding(spec))
        chosen["life_loss_delay"] = _life_loss_delay(spec) if is_used else 0
    reward = config.reward.model_copy(update=chosen)
    return config.model_copy(update={"reward": reward}), replace(spec, reward=reward)


def describe_reward(config: Config, spec: Spec) -> str:
    if "reward" in config.hooks:
        return "your reward hook's result, as it stands"
    reward = config.reward
    text = "each step's reward" + f" times {reward.scale:g}" * (reward.scale != 1)
    if reward.limit:
        text += f", clipped to +-{reward.limit:g}, so all from {reward.limit / reward.scale:g} up"
        text += " count alike"
    if spec.life_name and reward.life_loss_penalty:
        text += f"; and {-reward.life_loss_penalty:g} when `{spec.life_name}` falls"
    if spec.life_name and reward.ends_return:
        text += f"; a fall of `{spec.life_name}` ends the return"
        if reward.delay_steps and config.agent.algorithm == "dqn":
            text += f" {reward.delay_steps} steps earlier, where the player loses control"
    if reward.win_bonus:
        text += f"; and {reward.win_bonus:g} for a win"
    if spec.challenge:
        text += f"; {describe_challenge(spec.challenge, spec.life_name)}"
    return text


def _learned(reward: RewardConfig, amount: float) -> float:
    limit = reward.limit or float("inf")
    return min(max(amount * reward.scale, -limit), limit)


def describe_terms(spec: GameSpec, payments: Payments) -> list[str]:
    """Each term's typical payment, beside what the agent learns from it."""
    scenario, reward = spec.integration.scenario.payment, spec.reward

    def line(term: Term) -> str:
        amount, payment = payments.typical(term), scenario.variables[term.name]
        is_change = payment.measurement == "delta" and payment.op in (None, "sign")
        event = {"reward": "rises", "penalty": "falls"}[term.side] if is_change else "pays"
        learned = _learned(reward, amount)
        learned -= reward.life_loss_penalty * ((term.name, event) == (spec.life_name, "falls"))
        size = "typically" if payments.by_term.get(term) else "at least"
        return f"`{term.name}` {event}: {size} {amount:+g}, learned as {learned:+.3g}"

    lines = [line(term) for term in terms_of(scenario)]
    if time := _time_per_step(spec):
        lines.append(f"each step: {time:+g}, learned as {_learned(reward, time):+.3g}")
    return lines
