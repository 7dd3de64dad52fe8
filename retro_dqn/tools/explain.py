"""A scenario in plain words."""

from retro_dqn.integration.rules import term_reward
from retro_dqn.integration.schema import Condition, RewardTerm, Scenario, Test

_PHRASES = {
    None: "above 0",
    "equal": "{}",
    "not-equal": "not {}",
    "less-than": "below {}",
    "greater-than": "above {}",
    "less-or-equal": "{} or less",
    "greater-or-equal": "{} or more",
    "zero": "0",
    "nonzero": "not 0",
    "positive": "above 0",
    "negative": "below 0",
    "sign": "above 0",
}


def _test(name: str, test: Test) -> str:
    subject = f"the change in `{name}`" if test.measurement == "delta" else f"`{name}`"
    if test.op == "negative-equal":
        return f"{subject} is {-test.reference}"
    return f"{subject} is {_PHRASES[test.op].format(test.reference)}"


def explain_condition(group: Condition) -> str:
    parts = [_test(name, test) for name, test in group.variables.items()]
    parts += [f"({explain_condition(node)})" for node in group.nodes.values()]
    every = group.condition == "all"
    return (" and " if every else " or ").join(parts) or ("always" if every else "never")


def _term(name: str, term: RewardTerm) -> list[str]:
    if term.is_yes_or_no:
        return [f"{term.reward:+g} on each frame that {_test(name, term)}"]
    if term.measurement == "delta":
        when = "each time that" if term.op else "for each point that"
        cases = (f"{when} `{name}` gains", f"{when} `{name}` loses")
    else:
        when = "on each frame that" if term.op else "on each frame, for each point that"
        cases = (f"{when} `{name}` is above 0", f"{when} `{name}` is below 0")
    amounts = (term_reward(term, 1), term_reward(term, -1))
    return [f"{amount:+g} {case}" for amount, case in zip(amounts, cases, strict=True) if amount]


def explain_scenario(scenario: Scenario, win: Condition | None) -> list[str]:
    reward, done = scenario.player_reward, scenario.done
    if reward.script:
        lines = [f"the reward is what the Lua function {reward.script[4:]}() returns"]
    else:
        lines = [line for name, rule in reward.variables.items() for line in _term(name, rule)]
        if reward.time and term_reward(reward.time, 1):
            lines.append(f"{term_reward(reward.time, 1):+g} on every frame")
    if done.script:
        lines.append(f"ends when the Lua function {done.script[4:]}() says so")
    elif done.variables or done.nodes:
        lines.append(f"ends when {explain_condition(done)}")
    else:
        lines.append("never ends by itself")
    return [*lines, f"is won if {explain_condition(win)}"] if win else lines
