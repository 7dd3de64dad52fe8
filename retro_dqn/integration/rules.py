"""What a scenario's tests and payments mean, exactly as stable-retro's engine has it."""

from collections.abc import Callable, Mapping

from retro_dqn.integration.schema import Condition, Payment, Reward, Test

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


def pay(payment: Payment, measured: int) -> float:
    result = _OPS[payment.op](measured, payment.reference)
    return result * (payment.reward if result > 0 else payment.penalty)


def reward_for(reward: Reward, now: Values, before: Values) -> float:
    total = pay(reward.time, 1) if reward.time else 0.0
    for name, payment in reward.variables.items():
        total += pay(payment, _measure(payment, name, now, before))
    return total


def passes(test: Test, name: str, now: Values, before: Values) -> bool:
    return _OPS[test.op](_measure(test, name, now, before), test.reference) > 0


def holds(group: Condition, now: Values, before: Values) -> bool:
    results = [passes(test, name, now, before) for name, test in group.variables.items()]
    results += [holds(node, now, before) for node in group.nodes.values()]
    return all(results) if group.condition == "all" else any(results)
