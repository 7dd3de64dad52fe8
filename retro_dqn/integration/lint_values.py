"""Tests and payments that cannot mean what was intended, given what their variables can hold."""

from collections.abc import Mapping
from pathlib import Path

from retro_dqn.integration.folders import GameFolder
from retro_dqn.integration.problems import Problems
from retro_dqn.integration.rules import Values, holds, passes, term_reward
from retro_dqn.integration.schema import Condition, Scenario, Settings, Test, Variable


def _outcomes(test: Test, variable: Variable) -> set[bool]:
    """A test's result changes only around 0 and its reference, so a few values stand for all."""
    low, high = variable.bounds
    if test.measurement == "delta":
        low, high = low - high, high - low
    turns = (low, high, 0, test.reference, -test.reference)
    values = {turn + step for turn in turns for step in (-1, 0, 1) if low <= turn + step <= high}
    if variable.mask is not None and test.measurement == "absolute":
        values = {value & variable.mask if value > 0 else value for value in values}
    return {passes(test, "", {"": value}, {"": 0}) for value in values}


def _lint_test(test: Test, key: str, variable: Variable, path: Path, problems: Problems) -> None:
    if len(outcomes := _outcomes(test, variable)) == 1:
        low, high = variable.bounds
        masked = "" if variable.mask is None else f" with the mask {variable.mask}"
        problems.warning(
            path,
            f"{key}: {'always holds' if outcomes.pop() else 'can never hold'}, as a "
            f"'{variable.type}'{masked} reads from {low:,} to {high:,}. Mend the op, the "
            "reference, or the variable's type.",
        )


def _lint_tests(
    condition: Condition, key: str, variables: Mapping[str, Variable], path: Path, found: Problems
) -> None:
    for place, group in condition.groups(key):
        for name in sorted(group.variables.keys() & variables.keys()):
            test_key = f"{place}.variables.{name}"
            _lint_test(group.variables[name], test_key, variables[name], path, found)


def lint_values(
    scenario: Scenario,
    path: Path,
    settings: Settings,
    folder: GameFolder,
    variables: Mapping[str, Variable],
    problems: Problems,
) -> None:
    if not scenario.done.script:
        _lint_tests(scenario.done, "done", variables, path, problems)
    if settings.win:
        _lint_tests(settings.win, "win", variables, folder.settings_files()[0], problems)
    for name, payment in (
        () if scenario.player_reward.script else scenario.player_reward.variables.items()
    ):
        key = f"reward.variables.{name}"
        if payment.op not in (None, "sign") and name in variables:
            _lint_test(payment, key, variables[name], path, problems)
        if payment.measurement == "delta" and (amount := term_reward(payment, 0)):
            problems.warning(
                path,
                f"{key}: pays {amount:g} on every frame in which '{name}' does not change, as a "
                "reward's op tests the change. To pay once, for a value that ends the episode, "
                'add "measurement": "absolute".',
            )


def lint_start(
    scenario: Scenario,
    path: Path,
    settings: Settings,
    folder: GameFolder,
    start: Values,
    problems: Problems,
) -> None:
    """With the variables' values in the start state."""
    for name, payment in (
        () if scenario.player_reward.script else scenario.player_reward.variables.items()
    ):
        if payment.measurement == "delta" or name not in start:
            continue
        key = f"reward.variables.{name}"
        if amount := term_reward(payment, start[name]):
            problems.warning(
                path,
                f"{key}: pays {amount:g} on every frame from the start, where '{name}' is "
                f"{start[name]}, even if nothing happens. Mend the test, or pay for a change "
                'with "measurement": "delta".',
            )
        elif not scenario.done.script and name not in scenario.done.variable_names:
            problems.warning(
                path,
                f"{key}: pays again on every frame for as long as '{name}' keeps a paying value. "
                "To pay once, end the episode on it in 'done', or pay for a change with "
                '"measurement": "delta".',
            )
    win = settings.win
    if win and win.variable_names <= start.keys() and holds(win, start, start):
        values = ", ".join(f"'{name}' is {start[name]}" for name in sorted(win.variable_names))
        problems.warning(
            folder.settings_files()[0],
            f"win: holds already at the start ({values or 'it has no tests'}), so an episode in "
            'which nothing happens counts as won. Mend the test, or add "condition: all".',
        )
