"""ROMs of other authors, from clones of their collections, which need no work tree."""

import hashlib
import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path


def copy_rom(entry: Mapping[str, str], clones: Path, out: Path) -> Path:
    """`entry` has the collection's `source` on GitHub, and the ROM's `path` and `sha1`."""
    clone = clones / entry["source"].partition("/")[2]
    git = ["git", "-C", clone, "show", f"HEAD:{entry['path']}"]
    data = subprocess.run(git, stdout=subprocess.PIPE, check=True).stdout
    if hashlib.sha1(data).hexdigest() != entry["sha1"]:
        sys.exit(f"{entry['path']} in {clone} is not the ROM that was labelled.")
    copy = out / Path(entry["path"]).name
    copy.write_bytes(data)
    return copy
