"""Rules that are well formed, and do not do what their author meant. Each check yields messages."""

import re
from collections.abc import Iterator, Mapping

from retro_dqn.errors import command, suggestion
from retro_dqn.integration.consoles import Console
from retro_dqn.integration.rules import Values, holds, passes, term_reward
from retro_dqn.integration.schema import Condition, Done, Reward, Scenario, Test, Variable

_LIFE_NAME = re.compile(r"lives|life|((player|hero|my)[ _-]?)(lives|life|health|hp)", re.IGNORECASE)


def _gives_anything(reward: Reward) -> bool:
    terms = reward.variables.values()
    by_terms = any(term.reward or (term.penalty and not term.is_yes_or_no) for term in terms)
    return bool(by_terms or reward.script or (reward.time and term_reward(reward.time, 1)))


def scenario_errors(scenario: Scenario, needs_reward: bool) -> Iterator[str]:
    if needs_reward and not _gives_anything(scenario.player_reward):
        yield (
            "reward: is always 0, so there is nothing to learn. Add one, as in "
            '"reward": {"variables": {"score": {"reward": 1}}}, or give --config curiosity '
            "or a reward hook."
        )
    for key, group in () if scenario.done.script else scenario.done.groups("done"):
        if group.condition == "all" and not (group.variables or group.nodes):
            yield f"{key}: 'all' of no tests always holds. Add its 'variables'."


def _reward_warnings(reward: Reward, life: str | None) -> Iterator[str]:
    if reward.script and (reward.variables or reward.time):
        yield "reward: the script replaces 'variables' and 'time'. Move them into it."
    if not reward.script and reward.time and reward.time.penalty:
        yield (
            f"reward.time.penalty: has no effect. To charge for each frame, write "
            f'"time": {{"reward": {-abs(reward.time.penalty):g}}}.'
        )
    for name, term in reward.terms.items():
        key = f"reward.variables.{name}"
        if not term.reward and not term.penalty:
            yield f"{key}: gives no reward. Give it a 'reward' or a 'penalty'."
        if term.penalty and term.is_yes_or_no:
            yield (
                f"{key}.penalty: has no effect, as the op '{term.op}' gives only 0 or 1. "
                f'Write "reward": {-abs(term.penalty):g}.'
            )
        is_life = name == life or _LIFE_NAME.fullmatch(name)
        if is_life and term.measurement == "delta" and term_reward(term, -1) > 0:
            yield (
                f"{key}: rewards the agent for losing '{name}'. A penalty multiplies the fall, "
                "which is negative already: change its sign."
            )


def _done_warnings(done: Done) -> Iterator[str]:
    if done.script and (done.variables or done.nodes):
        yield "done: the script replaces 'variables' and 'nodes'. Move them into it."
    for key, group in () if done.script else done.groups("done"):
        if group.condition == "any" and not (group.variables or group.nodes):
            yield (
                f"{key}: has no tests, so it never ends an episode. Add one, as in "
                '"variables": {"lives": {"op": "zero"}}.'
            )
        for name, test in group.variables.items():
            if test.op is None:
                yield (
                    f"{key}.variables.{name}: has no 'op', so it holds whenever the value is "
                    'above 0. Add one, such as "op": "zero".'
                )


def scenario_warnings(
    scenario: Scenario, game: str, console: Console | None, life: str | None
) -> Iterator[str]:
    yield from _reward_warnings(scenario.player_reward, life)
    yield from _done_warnings(scenario.done)
    if scenario.player_reward.time and not scenario.variable_names and not scenario.uses_lua:
        yield (
            "reward: is the same whatever the agent does. Write a real one, or record a win for "
            f"'new --play' with: {command('record', game, '--out', 'me.bk2')}\n"
            f"To find a score's address: {command('ram', game, '--moves', 'up')}"
        )
    buttons = [*filter(None, console.buttons)] if console else []
    named = {button for group in scenario.actions for combo in group for button in combo}
    for button in named - {*buttons} if console else ():
        yield f"actions: '{button}' is not a button. {suggestion(button, buttons)}"


def _constant_test(test: Test, key: str, variable: Variable) -> Iterator[str]:
    """A test's result changes only around 0 and its reference, so a few values stand for all."""
    low, high = least, most = variable.bounds
    if test.measurement == "delta":
        low, high = low - high, high - low
    turns = (low, high, 0, test.reference, -test.reference)
    values = {turn + step for turn in turns for step in (-1, 0, 1) if low <= turn + step <= high}
    if variable.mask is not None and test.measurement == "absolute":
        values = {value & variable.mask if value > 0 else value for value in values}
    if len(outcomes := {passes(test, "", {"": value}, {"": 0}) for value in values}) == 1:
        masked = "" if variable.mask is None else f" with the mask {variable.mask}"
        yield (
            f"{key}: {'always holds' if outcomes.pop() else 'can never hold'}, as a "
            f"'{variable.type}'{masked} reads from {least:,} to {most:,}. Fix the op, the "
            "reference, or the variable's type."
        )


def constant_tests(root: Condition, key: str, variables: Mapping[str, Variable]) -> Iterator[str]:
    """Those that always or never hold, given what their variables can read as."""
    for place, group in root.groups(key):
        for name in sorted(group.variables.keys() & variables.keys()):
            test = group.variables[name]
            yield from _constant_test(test, f"{place}.variables.{name}", variables[name])


def value_warnings(scenario: Scenario, variables: Mapping[str, Variable]) -> Iterator[str]:
    if not scenario.done.script:
        yield from constant_tests(scenario.done, "done", variables)
    for name, term in scenario.player_reward.terms.items():
        key = f"reward.variables.{name}"
        if term.is_yes_or_no and name in variables:
            yield from _constant_test(term, key, variables[name])
        if term.measurement == "delta" and (amount := term_reward(term, 0)):
            yield (
                f"{key}: gives {amount:g} on every frame in which '{name}' does not change, as a "
                "reward's op tests the change. To reward once, for a value that ends the episode, "
                'add "measurement": "absolute".'
            )


def start_warnings(scenario: Scenario, start: Values) -> Iterator[str]:
    """`start` has the variables' values in the start state."""
    for name, term in scenario.player_reward.terms.items():
        if term.measurement == "delta" or name not in start:
            continue
        key = f"reward.variables.{name}"
        if amount := term_reward(term, start[name]):
            yield (
                f"{key}: gives {amount:g} on every frame from the start, where '{name}' is "
                f"{start[name]}, even if nothing happens. Fix the test, or reward a change "
                'with "measurement": "delta".'
            )
        elif not scenario.done.script and name not in scenario.done.variable_names:
            yield (
                f"{key}: is given again on every frame for as long as '{name}' keeps such a value. "
                "To reward once, end the episode on it in 'done', or reward a change with "
                '"measurement": "delta".'
            )


def won_at_start(win: Condition, start: Values) -> Iterator[str]:
    if win.variable_names <= start.keys() and holds(win, start, start):
        values = ", ".join(f"'{name}' is {start[name]}" for name in sorted(win.variable_names))
        yield (
            f"win: holds already at the start ({values or 'it has no tests'}), so an episode in "
            'which nothing happens counts as won. Fix the test, or add "condition: all".'
        )
