"""Keep a walk in its game's folder, and take it up again from there."""

import base64
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from retro_dqn.emulation.emulator import Emulator, read_movie_buttons
from retro_dqn.emulation.movie_log import MovieRecorder, Recorded
from retro_dqn.emulation.probe import seconds_for
from retro_dqn.errors import FileError
from retro_dqn.experiments.numbers import BYTE, Place
from retro_dqn.experiments.pool import TracerPool
from retro_dqn.experiments.tracer import Tracer
from retro_dqn.integration.movie import Marks, Movie, check_movie_fits, read_movie
from retro_dqn.integration.rom import Rom
from retro_dqn.integration.stages import StageEntry, StageFiles, StageRecord
from retro_dqn.integration.state import pack_state
from retro_dqn.integration.written import json_bytes
from retro_dqn.playback.pictures import contact_sheet, side_by_side
from retro_dqn.stages import routes
from retro_dqn.stages.walk import Passage, Walk, unpacked
from retro_dqn.system.atomic import replace_together
from retro_dqn.system.opencv import png_bytes
from retro_dqn.workers.pool import run_in_worker

_MOST_TRIES_BYTES = 500_000  # the record is to stay within the limit on JSON
_PICTURED_STAGES = 23  # the latest, beside the farthest place


def _record(
    emulator: Emulator, game: str, state: bytes, inputs: np.ndarray, marks: Marks
) -> Recorded:
    recorder = MovieRecorder(emulator, state, game, ())
    emulator.play(inputs)
    return recorder.finish(marks)


def record_movie(rom: Rom, game: str, state: bytes, inputs: np.ndarray, marks: Marks) -> Recorded:
    seconds = seconds_for(len(inputs))
    return run_in_worker(Emulator, rom, _record, game, state, inputs, marks, seconds=seconds)


def _screen_at(tracer: Tracer, snapshot: bytes) -> np.ndarray:
    tracer.restore(snapshot)
    tracer.play(tracer.idle(1))
    return tracer.emulator.screen()


def _buttons(tracer: Tracer, movie: Movie) -> np.ndarray:
    return read_movie_buttons(movie, len(tracer.console.buttons))


class Saver:
    def __init__(
        self, files: StageFiles, rom: Rom, game: str, pool: TracerPool, walk: Walk
    ) -> None:
        self._files, self._rom, self._game, self._pool, self._walk = files, rom, game, pool, walk
        self.farthest_state = files.path / "Farthest.state"
        self.picture = files.path / "progress.png"
        self._written: dict[Path, object] = {}  # what each file holds
        self._screens: dict[int, np.ndarray] = {}

    def _read(self, path: Path) -> tuple[Movie, np.ndarray]:
        movie = read_movie(path)
        movie.require_one_player()
        check_movie_fits(movie, self._rom, self._game)
        return movie, self._pool.call(_buttons, movie)

    def _read_passage(self, path: Path) -> Passage:
        movie, inputs = self._read(path)
        self._written[path] = passage = Passage(routes.pack(inputs), movie.marks.won or 0)
        return passage

    def load(self, record: StageRecord) -> None:
        walk, files = self._walk, self._files
        for number, entry in enumerate(record.stages):
            stage = walk.stages[-1]
            stage.frames = entry.frames_searched
            if number < len(record.stages) - 1:
                paths = [files.movie(number, route) for route in range(max(entry.routes, 1))]
                stage.passages = [*map(self._read_passage, paths)]
                walk.stages.append(walk.after(number, stage.passages[0]))
        walk.stages[-1].tries = [route for route in record.tries if routes.is_sound(route)]
        walk.stages[-1].was_given_tries = bool(walk.stages[-1].tries)
        is_in_ram = record.level in self._pool.addresses  # or it is looked for again
        walk.level = Place(record.level, BYTE) if record.level is not None and is_in_ram else None

    def take_recording(self, path: Path) -> None:
        """One that begins at the last stage's start, or at the farthest place."""
        walk, stage = self._walk, self._walk.stages[-1]
        movie, inputs = self._read(path)
        for way in (b"", *stage.tries[:1]):
            if walk.is_at(way, movie.state.data):
                stage.tries = [way + routes.pack(inputs), *stage.tries]
                stage.was_given_tries = True
                return
        name = f"{self._files.path.name}/{self.farthest_state.stem}"
        raise FileError(
            path, f"does not begin where the search stands. Record it from --state {name}."
        )

    def _state_files(self, path: Path, snapshot: bytes) -> tuple[dict[Path, bytes], np.ndarray]:
        screen = self._pool.call(_screen_at, snapshot)
        return {path: pack_state(snapshot), path.with_suffix(".png"): side_by_side(screen)}, screen

    def _stage_files(self) -> dict[Path, bytes]:
        """Those that are new."""
        changed: dict[Path, bytes] = {}
        for number, stage in enumerate(self._walk.stages):
            if self._written.get(path := self._files.state(number)) is not stage:
                files, self._screens[number] = self._state_files(path, stage.snapshot)
                changed, self._written[path] = changed | files, stage
            for route, passage in enumerate(stage.passages):
                if self._written.get(path := self._files.movie(number, route)) is not passage:
                    about = self._game, stage.snapshot, self._walk.inputs(passage.route)
                    marks = Marks(start=0, won=passage.left_at)
                    changed[path] = record_movie(self._rom, *about, marks).content
                    self._written[path] = passage
        return changed

    def _record_bytes(self, tries: Sequence[bytes]) -> bytes:
        walk, sizes = self._walk, np.cumsum([*map(len, tries)])
        fitting = tries[: int(sizes.searchsorted(_MOST_TRIES_BYTES))]
        stages = [StageEntry(routes=len(s.passages), frames_searched=s.frames) for s in walk.stages]
        record = StageRecord(
            rom_sha1=self._rom.sha1,
            level=walk.level.address if walk.level else None,
            stages=stages,
            tries=[*map(base64.urlsafe_b64encode, fitting)],
        )
        return json_bytes(record.model_dump(mode="json"))

    def save(self) -> None:
        walk, files = self._walk, self._stage_files()
        walk.keep_tries()
        latest = sorted(self._screens)[-_PICTURED_STAGES:]
        screens = {f"stage {number + 1}": self._screens[number] for number in latest}
        farthest = walk.farthest()[0] if walk.search else walk.stages[-1].start.cell
        if walk.search or not walk.stages[-1].tries:
            snapshot = self._pool.call(unpacked, farthest.snapshot)
            more, screens["the farthest place"] = self._state_files(self.farthest_state, snapshot)
            files |= more
        files[self.picture] = png_bytes(contact_sheet(screens))
        # The record comes last, so that it never names a file that is not there.
        files[self._files.record_path] = self._record_bytes(walk.stages[-1].tries)
        replace_together(files)
