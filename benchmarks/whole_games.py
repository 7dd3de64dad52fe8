"""`solve --stages` from bare ROMs of retrobrews, which lie in the folder GAMES."""

import os
import shutil
import tempfile
from pathlib import Path
from typing import NamedTuple
from unittest.mock import patch

import retro_dqn
from benchmarks.common import Result
from retro_dqn.integration.folders import SEARCH_VARIABLE


class Task(NamedTuple):
    rom: str
    stages: int
    minutes: float
    seed: int = 1


# The search was developed on the first three games. The others were drawn at random afterwards,
# from those whose descriptions speak of levels.
TASKS = {
    "nova": Task("novathesquirrel.nes", 14, 7),
    "nova-first-2": Task("novathesquirrel.nes", 1, 3, seed=2),
    "nova-first-3": Task("novathesquirrel.nes", 1, 3, seed=3),
    "baraburu": Task("baraburu.sms", 10, 5),
    "driar": Task("driar.nes", 10, 5),
    "old-towers": Task("oldtowers.bin", 3, 2.5),
    "gravity-pig": Task("gravitypig.bin", 3, 2.5),
    "miniplanets": Task("miniplanets.bin", 3, 2.5),
    "twin-dragons": Task("twindragons.nes", 3, 2.5),
}


def run(name: str) -> Result:
    """Its picture is left in runs/, since each stage that is counted must be looked at."""
    task, picture = TASKS[name], Path("runs", f"stages-{name}.png").absolute()
    rom = Path(os.environ[SEARCH_VARIABLE], task.rom).absolute()
    picture.parent.mkdir(exist_ok=True)
    # The rules are found after the search, and are not measured here.
    with (
        tempfile.TemporaryDirectory() as folder,
        patch("retro_dqn.tools.stages.solving.write_rules"),
    ):
        os.chdir(folder)  # or it would go on with an earlier search
        found = retro_dqn.solve_stages(rom, task.stages, minutes=task.minutes, seed=task.seed)
        shutil.copy(found.picture, picture)
    frames = [stage.frames_searched for stage in found.stages]
    return {"stage_frames": frames, "frames": found.frames_searched, "seconds": found.seconds}
