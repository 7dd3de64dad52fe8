"""What `new` last wrote in a folder, and how its proof went."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from pydantic import BaseModel

from retro_dqn.config.documents import read_json, validate
from retro_dqn.errors import FileError, command
from retro_dqn.runs import migrations

RECORD_FILE, _RECORD_VERSION = ".retro-dqn-new.json", 1


def json_bytes(document: object) -> bytes:
    return (json.dumps(document, indent=2) + "\n").encode()


class Verdict(NamedTuple):
    """Trials spoke against the rules in each of the `failures`, and left the `doubts` open."""

    failures: Sequence[str] = ()
    doubts: Sequence[str] = ()


NO_VERDICT = Verdict()


class Written(BaseModel):
    """By the hashes, `new` tells its own files from a user's."""

    version: int = _RECORD_VERSION
    sha1: dict[str, str] = {}
    is_usable: bool = True
    is_proven: bool = True
    failures: list[str] = []
    doubts: list[str] = []

    @staticmethod
    def read(folder: Path) -> "Written":
        path = folder / RECORD_FILE
        document = migrations.proof_record(read_json(path)) if path.is_file() else {}
        return validate(Written, document, path)

    @staticmethod
    def of(files: Mapping[str, bytes], is_usable: bool, verdict: Verdict) -> "Written":
        return Written(
            sha1={name: hashlib.sha1(content).hexdigest() for name, content in files.items()},
            is_usable=is_usable,
            is_proven=not any(verdict),
            failures=[*verdict.failures],
            doubts=[*verdict.doubts],
        )

    def is_untouched(self, path: Path) -> bool:
        is_there = path.is_file()
        return is_there and hashlib.sha1(path.read_bytes()).hexdigest() == self.sha1.get(path.name)

    def verdict_on(self, data: Path, scenario: Path) -> Verdict:
        """It holds until one of the two says something else, however it is saved."""
        with suppress(FileError):
            now = [hashlib.sha1(json_bytes(read_json(p))).hexdigest() for p in (data, scenario)]
            if not self.is_proven and now == [*map(self.sha1.get, ("data.json", "scenario.json"))]:
                return Verdict(self.failures, self.doubts)
        return NO_VERDICT


def offer_of_a_recording(folder: Path, rom: Path | None = None) -> str:
    """For a folder that has its ROM, unless that is given."""
    game, with_rom = (rom, ["--rom", rom]) if rom else (folder.absolute(), [])
    record = command("record", game, "--out", "me.bk2")
    new = command("new", folder.absolute(), *with_rom, "--play", "me.bk2")
    return f"Show it a win, with F5 at the start and F6 at the win:\n  {record}\n  {new}"


def failed_proof(verdict: Verdict, folder: Path) -> FileError:
    again = command("new", folder.absolute(), "--var", "score=ADDRESS:TYPE")
    return FileError(
        folder,
        f"failed its proof: {'; '.join(verdict.failures)}. {offer_of_a_recording(folder)}\n"
        f"Or fix data.json or scenario.json, or name the right score, boss, progress or "
        f"player, as in: {again}\n"
        f"If you have seen that its rules are right, delete {folder / RECORD_FILE}",
    )


def require_proof(verdict: Verdict, folder: Path) -> None:
    if verdict.failures:
        raise failed_proof(verdict, folder)
