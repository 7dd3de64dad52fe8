"""Scenarios that are well formed, and do not do what their author meant."""

import re
from collections.abc import Iterable
from pathlib import Path

from retro_dqn.config.documents import read_limited
from retro_dqn.config.schema import MOST_SCRIPTS
from retro_dqn.errors import FileError, command, suggestion
from retro_dqn.integration.consoles import Console
from retro_dqn.integration.problems import Problems
from retro_dqn.integration.rules import term_reward
from retro_dqn.integration.schema import Done, Reward, RewardTerm, Scenario, Settings

MAX_SCRIPT_BYTES = 1 << 20

_LIFE_NAME = re.compile(r"lives|life|((player|hero|my)[ _-]?)(lives|life|health|hp)", re.IGNORECASE)


def guess_life(variables: Iterable[str]) -> str | None:
    """For folders with no retro-dqn.yaml, as stable-retro's are."""
    return next(filter(_LIFE_NAME.fullmatch, sorted(variables)), None)


def _never_negative(payment: RewardTerm) -> bool:
    return payment.op not in (None, "sign")


def _lint_reward(reward: Reward, path: Path, life: str | None, problems: Problems) -> bool:
    """Says whether anything can be paid."""
    if reward.script:
        if reward.variables or reward.time:
            problems.warning(
                path, "reward: the script replaces 'variables' and 'time'. Move them into it."
            )
        return True
    pays = bool(reward.time and term_reward(reward.time, 1))
    if reward.time and reward.time.penalty:
        problems.warning(
            path,
            f"reward.time.penalty: has no effect. To charge for each frame, write "
            f'"time": {{"reward": {-abs(reward.time.penalty):g}}}.',
        )
    for name, payment in reward.variables.items():
        key = f"reward.variables.{name}"
        pays = pays or bool(payment.reward or (payment.penalty and not _never_negative(payment)))
        if not payment.reward and not payment.penalty:
            problems.warning(path, f"{key}: pays nothing. Give it a 'reward' or a 'penalty'.")
        if payment.penalty and _never_negative(payment):
            problems.warning(
                path,
                f"{key}.penalty: has no effect, as the op '{payment.op}' gives only 0 or 1. "
                f'Write "reward": {-abs(payment.penalty):g}.',
            )
        is_life = name == life or _LIFE_NAME.fullmatch(name)
        if is_life and payment.measurement == "delta" and term_reward(payment, -1) > 0:
            problems.warning(
                path,
                f"{key}: pays the agent for losing '{name}'. A penalty multiplies the fall, "
                "which is negative already: change its sign.",
            )
    return pays


def _lint_done(done: Done, path: Path, problems: Problems) -> None:
    if done.script:
        if done.variables or done.nodes:
            problems.warning(
                path, "done: the script replaces 'variables' and 'nodes'. Move them into it."
            )
        return
    for key, group in done.groups("done"):
        empty = not group.variables and not group.nodes
        if empty and group.condition == "all":
            problems.error(path, f"{key}: 'all' of no tests always holds. Add its 'variables'.")
        elif empty:
            problems.warning(
                path,
                f"{key}: has no tests, so it never ends an episode. Add one, as in "
                '"variables": {"lives": {"op": "zero"}}.',
            )
        for name, test in group.variables.items():
            if test.op is None:
                problems.warning(
                    path,
                    f"{key}.variables.{name}: has no 'op', so it holds whenever the value is "
                    'above 0. Add one, such as "op": "zero".',
                )


def _lint_actions(scenario: Scenario, path: Path, console: Console, problems: Problems) -> None:
    buttons = [button for button in console.buttons if button]
    for button in {b for group in scenario.actions for combo in group for b in combo} - {*buttons}:
        problems.warning(
            path, f"actions: '{button}' is not a button. {suggestion(button, buttons)}"
        )


def lint_scenario(
    scenario: Scenario,
    path: Path,
    console: Console | None,
    settings: Settings,
    problems: Problems,
    needs_reward: bool,
) -> None:
    if not _lint_reward(scenario.player_reward, path, settings.life, problems) and needs_reward:
        problems.error(
            path,
            "reward: nothing is ever paid, so there is nothing to learn. Add one, as in "
            '"reward": {"variables": {"score": {"reward": 1}}}, or give --config curiosity '
            "or a reward hook.",
        )
    _lint_done(scenario.done, path, problems)
    if scenario.player_reward.time and not scenario.variable_names and not scenario.uses_lua:
        problems.warning(
            path,
            "reward: is the same whatever the agent does. Write a real one. To find a score's "
            f"address: {command('ram', path.parent, '--moves', 'up')}",
        )
    if console:
        _lint_actions(scenario, path, console, problems)


def read_scripts(scenario: Scenario, path: Path, folder: Path) -> dict[Path, bytes]:
    if scenario.uses_lua and not scenario.scripts:
        raise FileError(
            path, 'scripts: is missing, and a hook needs it. Add "scripts": ["script.lua"].'
        )
    if len(scenario.scripts) > MOST_SCRIPTS:
        raise FileError(path, f"scripts: lists more than the limit of {MOST_SCRIPTS}. Join some.")
    beside = {
        file.name.lower(): file for file in path.parent.iterdir() if file.suffix.lower() == ".lua"
    }
    scripts = {}
    for name in scenario.scripts:
        script = path.parent / name
        script = script if script.is_file() else beside.get(name.lower(), script)
        if not any(script.resolve().is_relative_to(own.resolve()) for own in (path.parent, folder)):
            raise FileError(
                path, f"scripts: '{name:.100}' lies outside the game's folder. Copy it in."
            )
        if script.suffix != ".lua" or not script.is_file():
            fix = suggestion(name, [file.name for file in beside.values()])
            fix = fix or "Put it beside this file."
            raise FileError(path, f"scripts: there is no '{name}' ending in .lua. {fix}")
        scripts[script.resolve()] = read_limited(script, MAX_SCRIPT_BYTES)
    return scripts
