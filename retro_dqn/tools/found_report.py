"""What `new` found, in words and as JSON."""

import shlex
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from retro_dqn.finder.counters import Suspect
from retro_dqn.finder.goals import Findings, sure_one
from retro_dqn.integration.schema import Condition, Scenario
from retro_dqn.integration.written import failed_proof
from retro_dqn.tools.explain import explain_scenario
from retro_dqn.tools.new import MOMENTS_PICTURE, NewGame

_RUNNERS_UP = 5
_TITLES = {
    "boss": "The boss's health",
    "score": "The score",
    "progress": "Progress",
    "player": "The player's lives or health",
}


def as_argument(folder: Path) -> str:
    is_a_path = folder.is_absolute() or ".." in folder.parts
    return shlex.quote(str(folder) if is_a_path else f"./{folder}")


def _place(suspect: Suspect) -> str:
    entry, is_named = suspect.entry, suspect.place.type.is_named
    place = f"0x{entry['address']:X}:{entry['type']}" if is_named else suspect.place
    return f"{place}, starting at {suspect.start:,}"


def _others(suspects: Sequence[Suspect]) -> Sequence[Suspect]:
    return suspects[bool(sure_one(suspects)) :][:_RUNNERS_UP]


def _suspect_lines(role: str, suspects: Sequence[Suspect]) -> Iterator[str]:
    found = sure_one(suspects)
    yield f"\n{_TITLES[role]}: {_place(found) if found else 'unsure'}"
    yield from (f"  - {line}" for line in (found.evidence if found else []))
    for other in _others(suspects):
        yield f"  {'Runner-up' if found else 'Suspect'} {_place(other)}: {other.evidence[-1]}"


def describe(game: NewGame, findings: Findings) -> str:
    rules, trials = findings.proof.rules, findings.proof.trials
    lines = [f"\nGoal: {findings.goal}, {findings.reason}."]
    lines += [f"Start: {game.script}"] * bool(game.script)
    lines += [f"Actions: {', '.join(game.actions)}"]
    for role, suspects in findings.suspects.items():
        lines += _suspect_lines(role, suspects)
    explained = explain_scenario(
        Scenario(**rules.scenario), (rules.win and Condition(**rules.win)) or None
    )
    if not (findings.is_usable or rules.reward):
        explained[0] = "has no reward"
    lines += ["\nScenario", *(f"  {line}" for line in explained), ""]
    wins, losses = sum(bool(trial.won) for trial in trials), len(findings.proof.losses)
    verdict = f"Proven in {len(trials)} fresh plays: {losses} lost{f', {wins} won' * bool(wins)}."
    lines += [f"Not proven: {doubt}." for doubt in findings.doubts] or [verdict]
    lines += [f"See that {game.folder / MOMENTS_PICTURE} shows what its labels say."]
    return "\n".join(lines)


def what_to_do(game: NewGame, findings: Findings) -> str:
    """For a folder that has no usable reward, or that failed its proof."""
    if findings.is_usable:
        return str(failed_proof(findings.verdict, game.folder))
    role = "player" if findings.goal == "survive" else findings.goal
    suspects = [s for s in findings.suspects[role] if s.place.type.is_named]
    place = (
        f"0x{suspects[0].entry['address']:X}:{suspects[0].entry['type']}"
        if suspects
        else "ADDRESS:TYPE"
    )
    return (
        f"Found no {'ending' if role == 'player' else 'reward'} to be sure of. The rest is in "
        f"{game.folder}. Start nearer to the action with --state, or accept a suspect, or an "
        f"address from 'retro-dqn ram':\n"
        f"  retro-dqn new {as_argument(game.folder)} --goal {findings.goal} "
        f"--var {shlex.quote(f'{role}={place}')}"
    )


def _suspect_json(suspect: Suspect) -> dict[str, Any]:
    return suspect.entry | {"start": suspect.start, "evidence": suspect.evidence}


def as_json(game: NewGame) -> dict[str, Any]:
    report = {"folder": str(game.folder), "files": game.files, "state": game.state}
    if not (findings := game.findings):
        return report | {"goal": None, "variables": {}, "proven": False}
    found: dict[str, Any] = {
        "goal": findings.goal,
        "variables": findings.proof.trials[0].start_values,
        "proven": not findings.doubts,
        "doubts": findings.doubts,
        "failures": findings.verdict.failures,
        "actions": game.actions,
    }
    for role, suspects in findings.suspects.items():
        sure = sure_one(suspects)
        found[role] = sure and _suspect_json(sure)
        found[f"{role}_runners_up"] = [*map(_suspect_json, _others(suspects))]
    return report | found
