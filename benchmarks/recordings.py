"""How often `new --play` is right, on model-made recordings. Folders and movies are left in OUT.

python -m benchmarks.recordings OUT dev|unseen CLONES [NAME...]

CLONES has the clones of retrobrews, and RETRO_DQN_INTEGRATIONS the suite's homebrew games. Each
file in plays/ has an input script with its marks, and the truth: the addresses that may be
rewarded, and the frame of the win.
"""

import sys
import time
from pathlib import Path
from typing import Any
from unittest.mock import patch

import yaml

from benchmarks.clones import copy_rom
from benchmarks.common import Result
from benchmarks.scripted_movies import LATE_FRAMES, won_at, write_movie
from benchmarks.verdicts import print_verdicts
from retro_dqn.errors import UserError
from retro_dqn.finder.suspects import Hints
from retro_dqn.integration.rom import Rom, read_rom
from retro_dqn.integration.state import State
from retro_dqn.setup.request import Request
from retro_dqn.tools.game_files import GameFiles
from retro_dqn.tools.new import found_report
from retro_dqn.tools.new.create import create_game
from retro_dqn.tools.new.movies import Movies

RECORDINGS = Path(__file__).with_name("plays")
_ROOT = RECORDINGS.parent.parent
_EARLY_FRAMES = 60  # before the true win, as a blow may be under way


def _rom_and_state(case: dict[str, Any], clones: Path, out: Path) -> tuple[Rom, State | None]:
    if "game" in case:
        files = GameFiles.open(Request(case["game"]))
        return files.rom, files.states()[0]
    if "source" not in case:
        return read_rom(_ROOT / case["path"]), None
    return read_rom(copy_rom(case, clones, out)), None


def judge(name: str, case: dict[str, Any], clones: Path, out: Path) -> Result:
    rom, state = _rom_and_state(case, clones, out)
    movie = write_movie(out / f"{name}.bk2", rom, state, case["inputs"], **case["marks"])
    began = time.monotonic()
    try:
        with patch("retro_dqn.tools.new.create.bundled_rules", lambda rom: None):
            game = create_game(out / name, str(rom.path), (), Hints(), movies=Movies([movie]))
    except UserError as error:
        return {"right": False, "proven": False, "doubts": [str(error)]}
    seconds, found = round(time.monotonic() - began), game.found
    assert found
    report = [*found_report.rules(game, found), *found_report.evidence(game, found)]
    (out / f"{name}.txt").write_text("\n".join(report))
    rules = found.proof.rules
    rewarded = {
        rules.variables[variable]["address"]
        for variable in (rules.reward.terms if rules.reward else ())
        if not variable.startswith("won_")
    }
    pays = bool(rewarded) and rewarded <= {int(address, 16) for address in case["reward"]}
    frame = None
    if found.is_usable and (made := GameFiles.open(Request(str(game.folder))).integration()):
        frame = won_at(made, case["inputs"], case["marks"].get("start", 0))
    wins = frame is not None and -_EARLY_FRAMES <= frame - case["won_at"] <= LATE_FRAMES
    return {
        "console": rom.console.name,
        "goal": found.goal,
        "right": pays and wins,
        "pays": pays,
        "wins": wins,
        "proven": not found.findings,
        "seconds": seconds,
        "doubts": [finding.code.name.lower() for finding in found.findings],
    }


def main(out: str, split: str, clones: str, *names: str) -> None:
    Path(out).mkdir(parents=True, exist_ok=True)
    cases = {path.stem: yaml.safe_load(path.read_text()) for path in RECORDINGS.glob("*.yaml")}
    chosen = [name for name in names or sorted(cases) if cases[name]["split"] == split]
    print_verdicts((name, judge(name, cases[name], Path(clones), Path(out))) for name in chosen)


if __name__ == "__main__":
    main(*sys.argv[1:])
