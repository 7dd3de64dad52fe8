"""What `new` found, in words and as JSON."""

import shlex
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from retro_dqn.finder.evidence.suspect import Suspect
from retro_dqn.finder.found import Found
from retro_dqn.finder.scorer import Ranking
from retro_dqn.integration.schema import Condition, Scenario
from retro_dqn.integration.written import failed_proof, offer_of_a_recording
from retro_dqn.tools.explain import explain_scenario
from retro_dqn.tools.new.create import MOMENTS_PICTURE, NewGame

_RUNNERS_UP = 5
_TITLES = {
    "boss": "The boss's health",
    "clear": "The count that runs out",
    "count": "The count that leads to the win",
    "win": "The sign of the win",
    "score": "The score",
    "progress": "Progress",
    "player": "The player's lives or health",
}


def as_argument(folder: Path) -> str:
    is_a_path = folder.is_absolute() or ".." in folder.parts
    return shlex.quote(str(folder) if is_a_path else f"./{folder}")


def _place(suspect: Suspect) -> str:
    entry = suspect.entry
    is_named = suspect.place.type.is_named
    return f"0x{entry['address']:X}:{entry['type']}" if is_named else str(suspect.place)


def _evidence_on(suspect: Suspect) -> list[str]:
    return [f"is named '{suspect.hint}' in --cheats"] * bool(suspect.hint) + suspect.describe()


def _others(ranking: Ranking[Suspect]) -> list[Suspect]:
    return ranking.all[bool(ranking.best) :][:_RUNNERS_UP]


def verdict(game: NewGame, found: Found) -> str:
    """For a folder that can be trained on."""
    if found.findings:
        warnings = "; ".join(map(str, found.findings))
        return f"Wrote {game.folder}. It can be trained on, but is not proven: {warnings}."
    proof = found.proof
    plays = f"{len(proof.losses)} lost" + f", {len(proof.wins)} won" * bool(proof.wins)
    if found.goal == "bundled" and not found.demo:
        return f"Wrote {game.folder}. The recording shows no win, so it has none."
    fresh = len(proof.trials) - bool(found.demo)
    where = ["the recording"] if found.demo else []
    where += [f"{fresh} fresh plays"] if fresh else []
    return f"Wrote {game.folder}. Proven in {' and '.join(where)}: {plays}."


def rules(game: NewGame, found: Found) -> list[str]:
    chosen = found.proof.rules
    win = Condition(**chosen.win) if chosen.win else None
    explained = explain_scenario(Scenario(**chosen.scenario), win)
    if not (found.is_usable or chosen.reward):
        explained[0] = "has no reward"
    if chosen.places:
        explained[0] = f"+1 for each new place, by {', '.join(f'`{n}`' for n in chosen.places)}"
    return [
        f"Goal: {found.goal}, {found.reason}.",
        *(f"  {line}" for line in explained),
        f"Actions: {', '.join(found.actions)}",
        f"See that {game.folder / MOMENTS_PICTURE} shows what its labels say.",
    ]


def evidence(game: NewGame, found: Found) -> Iterator[str]:
    yield f"Files: {', '.join(game.files)}"
    yield from [f"Start: {game.script}"] * bool(game.script)
    if earnings := found.proof.earnings:
        name, most = max(earnings.unskilled.items(), key=lambda item: item[1])
        yield f"A search earned {earnings.searched:g}, and {name} {most:g}."
    for role, ranking in found.suspects.items():
        best = ranking.best
        yield f"\n{_TITLES[role]}: " + (
            f"{_place(best)}, starting at {best.start:,}" if best else "unsure"
        )
        yield from (f"  - {line}" for line in (_evidence_on(best) if best else []))
        for other in _others(ranking):
            label = f"{'Runner-up' if best else 'Suspect'} {_place(other)}"
            yield f"  {label}, starting at {other.start:,}: {other.describe()[-1]}"


def what_to_do(game: NewGame, found: Found) -> str:
    """For a folder that has no usable reward, or that failed its proof."""
    if found.is_usable:
        return str(failed_proof(found.verdict, game.folder))
    if found.goal == "places":
        return f"Found no position of the player, so no places. The rest is in {game.folder}."
    role = "player" if found.goal == "survive" else found.goal
    place = next(
        (_place(s) for s in found.suspects[role].all if s.place.type.is_named), "ADDRESS:TYPE"
    )
    return (
        f"Found no {'ending' if role == 'player' else 'reward'} to be sure of. The rest is in "
        f"{game.folder}. {offer_of_a_recording(game.folder)}\n"
        f"Or start nearer to the action with --state, or accept a suspect, or an address from "
        "'retro-dqn ram':\n"
        f"  retro-dqn new {as_argument(game.folder)} --goal {found.goal} "
        f"--var {shlex.quote(f'{role}={place}')}"
    )


def _suspect_json(suspect: Suspect) -> dict[str, Any]:
    return suspect.entry | {"start": suspect.start, "evidence": _evidence_on(suspect)}


def as_json(game: NewGame) -> dict[str, Any]:
    report: dict[str, Any] = {"folder": str(game.folder), "files": game.files, "state": game.state}
    if not (found := game.found):
        return report | {"goal": None, "variables": {}, "proven": False}
    earnings = found.proof.earnings
    report |= {
        "goal": found.goal,
        "variables": found.proof.trials[-1].start_values,
        "proven": not found.findings,
        "doubts": [*map(str, found.findings)],
        "findings": [finding.as_json() for finding in found.findings],
        "failures": found.verdict.failures,
        "actions": found.actions,
        "win": found.proof.rules.win,
        "earnings": earnings and {"search": earnings.searched, **earnings.unskilled},
        "cheats": game.cheats.as_json(),
    }
    for role, ranking in found.suspects.items():
        report[role] = ranking.best and _suspect_json(ranking.best)
        report[f"{role}_runners_up"] = [*map(_suspect_json, _others(ranking))]
    return report
