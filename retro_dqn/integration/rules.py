"""What a scenario's tests and reward terms mean, exactly as stable-retro's engine has it."""

from collections.abc import Callable, Mapping

from retro_dqn.integration.schema import Condition, Reward, RewardTerm, Test

Values = Mapping[str, int]

_OPS: dict[str | None, Callable[[int, int], int]] = {
    None: lambda value, reference: value,
    "equal": lambda value, reference: value == reference,
    "not-equal": lambda value, reference: value != reference,
    "negative-equal": lambda value, reference: value == -reference,
    "less-than": lambda value, reference: value < reference,
    "greater-than": lambda value, reference: value > reference,
    "less-or-equal": lambda value, reference: value <= reference,
    "greater-or-equal": lambda value, reference: value >= reference,
    "zero": lambda value, reference: value == 0,
    "nonzero": lambda value, reference: value != 0,
    "positive": lambda value, reference: value > 0,
    "negative": lambda value, reference: value < 0,
    "sign": lambda value, reference: (value > 0) - (value < 0),
}


def _measure(test: Test, name: str, now: Values, before: Values) -> int:
    return now[name] - before[name] if test.measurement == "delta" else now[name]


def term_reward(term: RewardTerm, measured: int) -> float:
    result = _OPS[term.op](measured, term.reference)
    return result * (term.reward if result > 0 else term.penalty)


def reward_for(reward: Reward, now: Values, before: Values) -> float:
    total = term_reward(reward.time, 1) if reward.time else 0.0
    for name, term in reward.variables.items():
        total += term_reward(term, _measure(term, name, now, before))
    return total


def passes(test: Test, name: str, now: Values, before: Values) -> bool:
    return _OPS[test.op](_measure(test, name, now, before), test.reference) > 0


def holds(group: Condition, now: Values, before: Values) -> bool:
    results = [passes(test, name, now, before) for name, test in group.variables.items()]
    results += [holds(node, now, before) for node in group.nodes.values()]
    return all(results) if group.condition == "all" else any(results)
