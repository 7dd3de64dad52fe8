"""The one module that touches stable-retro. A process can hold one core."""

import _ctypes
import ctypes
import json
import math
import os
import tempfile
import zipfile
import zlib
from collections import deque
from collections.abc import Callable, Container, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import stable_retro

from retro_dqn.emulation.picture import CHANGE_SIZE, AvInfo, LastPicture, stretched, unstretched
from retro_dqn.errors import FileError, command
from retro_dqn.integration.consoles import ATARI, GBA, Console
from retro_dqn.integration.movie import Movie
from retro_dqn.integration.rom import Rom, why_refused
from retro_dqn.integration.saves import split_save, with_save
from retro_dqn.integration.schema import Variable
from retro_dqn.integration.state import GBA_SPRITE_TABLE, GBA_WORK_RAM, Snapshot, State
from retro_dqn.system.atomic import writing

_GBA_WORK_RAM_ADDRESS = 0x02000000
_GBA_WORK_RAM_END = 0x04000000
_GBA_SPRITE_TABLE_ADDRESS = 0x07000000
_M_PERTURB = -6  # glibc then fills new memory with the complement of the given byte
_SAVE_RAM = 0  # libretro's number for it
# These cores leave save memory out of a state. They report only the part of it that is in use.
_SAVE_BYTES_OUTSIDE_STATES = {"mgba": 128 << 10, "genesis_plus_gx": 64 << 10}
# libretro's numbers for the pad that a core chooses, and Genesis Plus GX's for one of six buttons.
_USUAL_PAD, _SIX_BUTTON_PAD = 1, 0x201
SAVE_FLAG = "retro-dqn saves"  # a variable of the engine's, by which guard.lua is asked to save
_picture = LastPicture()  # of the one core


@contextmanager
def _temporary_file(content: bytes, suffix: str) -> Iterator[str]:
    with ExitStack() as opened:
        with writing(Path(tempfile.gettempdir())):
            file = opened.enter_context(
                tempfile.NamedTemporaryFile(buffering=0, prefix="retro-dqn-", suffix=suffix)
            )
            Path(file.name).write_bytes(content)
        yield file.name


@contextmanager
def _on_disk_again(path: Path, content: bytes) -> Iterator[None]:
    """Only while it is read, so that a killed worker leaves no file."""
    with path.open("xb") as file:
        file.write(content)
    try:
        yield
    finally:
        path.unlink()


@contextmanager
def _zeroed_allocations() -> Iterator[None]:
    """FCEUmm takes a cartridge's RAM as malloc gives it, with whatever this process had there."""
    mallopt = getattr(ctypes.CDLL(None), "mallopt", lambda *_: None)  # macOS has none
    mallopt(_M_PERTURB, 0xFF)
    try:
        yield
    finally:
        mallopt(_M_PERTURB, 0)


def _load_core(rom: Rom) -> tuple[Any, Path]:
    # stable-retro takes only a path, and picks the core by its exact extension.
    with _temporary_file(rom.data, rom.console.extensions[0]) as path, _zeroed_allocations():
        try:
            return stable_retro.RetroEmulator(path), Path(path)
        except RuntimeError:
            raise FileError(rom.path, why_refused(rom)) from None


def _load(engine: Any, data: object = None, scenario: object = None) -> None:
    """One of the two documents."""
    with _temporary_file(json.dumps(data or scenario).encode(), ".json") as path:
        if not engine.load(data and path, scenario and path):
            raise RuntimeError("stable-retro refused a validated file")


@contextmanager
def _libretro(console: Console) -> Iterator[ctypes.CDLL]:
    """The core that stable-retro has loaded."""
    core = ctypes.CDLL(str(console.core_library), os.RTLD_NOLOAD)
    core.retro_serialize.restype = core.retro_unserialize.restype = ctypes.c_bool
    core.retro_serialize_size.restype = core.retro_get_memory_size.restype = ctypes.c_size_t
    core.retro_get_memory_data.restype = ctypes.c_void_p
    try:
        yield core
    finally:
        _ctypes.dlclose(core._handle)  # or stable-retro could not reload it


class Emulator:
    def __init__(self, rom: Rom) -> None:
        self.console, self.rom = rom.console, rom
        self.named_as: Sequence[object] = [rom.path]  # in a command that is advised
        self._data = stable_retro.data.GameData()
        self._memory = self._data.memory
        self.after_frame: Callable[[], None] | None = None
        self.buttons = self.no_buttons = np.zeros(len(rom.console.buttons), np.uint8)
        self.second_buttons = self.no_buttons  # of pad 2
        self._has_six_buttons = False
        self._attach_core()
        self._core.step()
        self._screen_shape = (*self._core.get_resolution()[::-1], 3)
        self.frames_per_second: float = self._core.get_screen_rate()
        self.sound_rate: float = self._core.get_audio_rate()
        self.read: Callable[[str], int] = self._data.lookup_value

    def read_all(self) -> dict[str, int]:
        values: dict[str, int] = self._data.lookup_all()
        values.pop(SAVE_FLAG, None)
        return values

    def _attach_core(self) -> None:
        self._core, self._rom_path = _load_core(self.rom)
        self._core.configure_data(self._data)
        _picture.drawn = None
        with _libretro(self.console) as core:
            if self.console.name in CHANGE_SIZE:
                core.retro_set_video_refresh(_picture.callback)
            address = core.retro_get_memory_data(_SAVE_RAM)
            size = _SAVE_BYTES_OUTSIDE_STATES.get(self.console.core)
            size = (size or core.retro_get_memory_size(_SAVE_RAM)) if address else 0
        self._save: Any = (ctypes.c_char * size).from_address(address or 0)
        self._blank_save = (
            self._save.raw if self.console.core in _SAVE_BYTES_OUTSIDE_STATES else b""
        )

    def plug_pad(self, has_six_buttons: bool) -> None:
        """For a Genesis game whose header does not ask for the larger pad. No state holds this."""
        if self.rom.gets_three_buttons:
            self._has_six_buttons = has_six_buttons
            with _libretro(self.console) as core:
                pad = _SIX_BUTTON_PAD if has_six_buttons else _USUAL_PAD
                core.retro_set_controller_port_device(0, pad)

    def _true_screen(self) -> np.ndarray:
        if self.console.name not in CHANGE_SIZE:
            return self._core.get_screen()
        return _picture.read() if _picture.drawn else np.zeros(self._screen_shape, np.uint8)

    def screen(self) -> np.ndarray:
        """The whole picture, at one size however the game changes its resolution."""
        return stretched(self._true_screen(), self._screen_shape)

    def unstretched_screen(self) -> np.ndarray:
        """Of the same size, with the pixels where a crop expects them."""
        return unstretched(self._true_screen(), self._screen_shape)

    def aspect_ratio(self) -> float:
        """The picture's width over its height, on the console's own screen."""
        with _libretro(self.console) as core:
            core.retro_get_system_av_info(ctypes.byref(info := AvInfo()))
        return max(info.aspect_ratio, 0)

    def sound(self) -> np.ndarray:
        """Of the last frame: int16 [sample, 2]. Some cores give it in bursts."""
        return self._core.get_audio()

    def save_memory(self) -> bytes:
        """Empty for a game that has none."""
        return self._save.raw

    def boot_with(self, save: bytes) -> None:
        """Reset the console, with this at the start of its save memory."""
        self._save.raw = save.ljust(len(self._save), b"\xff")
        with _libretro(self.console) as core:
            core.retro_reset()

    def _with_save(self, state: bytes) -> bytes:
        is_blank = not self._blank_save or self._blank_save.startswith(self._save)  # with no copy
        return state if is_blank else with_save(state, self._save.raw)

    def core_state(self) -> bytes:
        return self._core.get_state()

    def snapshot(self) -> bytes:
        return self._with_save(self.core_state())

    def zeroed_snapshot(self) -> bytes:
        """stable-retro's leaves whatever was in memory in the part that a core does not fill."""
        with _libretro(self.console) as core:
            data = ctypes.create_string_buffer(core.retro_serialize_size())
            core.retro_serialize(data, ctypes.c_size_t(len(data)))
        return self._with_save(data.raw)

    def press(self, buttons: np.ndarray) -> None:
        """Unfiltered, so that START and SELECT arrive. A row for two players has both pads."""
        if len(buttons) > len(self.no_buttons):
            buttons, second = np.split(buttons, 2)
            self.press_second(second)
        self.buttons = buttons
        self._core.set_button_mask(buttons, 0)

    def press_second(self, buttons: np.ndarray) -> None:
        self.second_buttons = buttons
        self._core.set_button_mask(buttons, 1)

    def run_frame(self) -> None:
        self._core.step()
        if self.after_frame:
            self.after_frame()

    def frames(self, inputs: Iterable[np.ndarray]) -> Iterator[int]:
        """Run a frame for each row of buttons, and after each give how many have run."""
        for count, buttons in enumerate(inputs, 1):
            self.press(buttons)
            self.run_frame()
            yield count

    def play(self, inputs: Iterable[np.ndarray]) -> None:
        deque(self.frames(inputs), maxlen=0)

    def restore(self, state: State) -> None:
        """Load a state with no buttons down. The screen is stale until the next frame."""
        data, save = split_save(state.data)
        if self._blank_save:  # or what one episode saved would be there in the next
            size = len(self._save)
            self._save.raw = save[:size].ljust(size, b"\xff") if save else self._blank_save
        if self.console.name == GBA:
            # mGBA draws no sprites after a load that left their table unchanged.
            unlike_saved = data[GBA_SPRITE_TABLE] ^ 0xFF
            self.poke(_GBA_SPRITE_TABLE_ADDRESS, "|u1", unlike_saved)
        if self.console.name != ATARI:
            is_loaded = self._core.set_state(data)
        elif isinstance(state, Snapshot):
            # stable-retro reloads this core, which takes 13 ms, leaks and changes the play.
            with _libretro(self.console) as core:
                is_loaded = core.retro_unserialize(data, ctypes.c_size_t(len(data)))
        else:
            # This core reads its ROM again at each load, and crashes if the file is gone.
            with _on_disk_again(self._rom_path, self.rom.data):
                is_loaded = self._core.set_state(data)
        if not is_loaded:
            raise self._not_loaded(state)
        self.let_go()

    def let_go(self) -> None:
        self.press(self.no_buttons)
        if self.second_buttons is not self.no_buttons:
            self.press_second(self.no_buttons)

    def restore_verified(self, state: State) -> None:
        """Also catch mGBA refusing the state, which it reports as success."""
        if self.console.name != GBA:
            return self.restore(state)
        work_ram = state.data[GBA_WORK_RAM]
        self.poke(_GBA_WORK_RAM_ADDRESS, "|u1", work_ram[0] ^ 0xFF)
        self.restore(state)
        if self.ram()[_GBA_WORK_RAM_ADDRESS] != work_ram:
            raise self._not_loaded(state)

    def begin(self, state: State) -> None:
        """As an episode does: a checked load, and a frame to draw the screen."""
        self.restore_verified(state)
        self.run_frame()

    def _not_loaded(self, state: State) -> FileError:
        make_one = command(
            "state", self.named_as[0], "New", *self.named_as[1:], "--inputs", "wait 120"
        )
        return FileError(
            state.path,
            f"did not load: it is cut, or from another console or emulator than stable-retro's "
            f"{self.console.name}. Make a new one for --state New, as with: {make_one}",
        )

    def ram(self) -> dict[int, bytes]:
        """A copy of every block, by its first address."""
        return self._memory.blocks

    def ram_array(self) -> np.ndarray:
        """As stable-retro's `get_ram`."""
        return np.concatenate([np.frombuffer(b, np.uint8) for _, b in sorted(self.ram().items())])

    def work_ram(self, without: Container[int] = ()) -> dict[int, bytes]:
        """Not the GBA's video memory and registers, nor the blocks that start at `without`."""
        end = _GBA_WORK_RAM_END if self.console.name == GBA else math.inf
        blocks = sorted(self.ram().items())
        return {start: data for start, data in blocks if start < end and start not in without}

    def work_bytes(self, without: Container[int] = ()) -> np.ndarray:
        """Work RAM as one array, in the order of `work_addresses`."""
        data = np.frombuffer(b"".join(self.work_ram(without).values()), np.uint8)
        return data.view(np.uint16).byteswap().view(np.uint8) if self.console.swaps_bytes else data

    def work_addresses(self, without: Container[int] = ()) -> np.ndarray:
        blocks = self.work_ram(without).items()
        return np.concatenate([start + np.arange(len(data)) for start, data in blocks])

    def ram_checksum(self) -> int:
        return zlib.crc32(b"".join(self.work_ram().values()))

    def peek(self, address: int, type_: str) -> int:
        return self._memory.extract(address, type_)

    def byte(self, address: int) -> int:
        return self._memory.extract(address, "|u1")

    def poke(self, address: int, type_: str, value: int) -> None:
        self._memory.assign(address, type_, value)

    def define(self, variables: Mapping[str, Variable]) -> None:
        """Hand stable-retro a tidy copy of the file, as it reads fewer forms than we do."""
        info = {name: item.model_dump(exclude_none=True) for name, item in variables.items()}
        _load(self._data, data={"info": info})

    def define_script(self, script: bytes, calls: Mapping[str, Any]) -> None:
        """After `define`. `calls` is a scenario that names nothing but the script's functions.

        An engine copies all of its RAM before it calls them, which can cost several frames. Lua
        belongs to the whole process, so a second engine with no RAM makes the calls.
        """
        self._caller = stable_retro.data.GameData()
        _load(self._caller, scenario=calls)  # first, as each load begins Lua anew
        with _temporary_file(script, ".lua") as path:
            self._script_path = Path(path)
            _load(self._data, scenario={"scripts": [self._script_path.name]})

    def restart_script(self, script: bytes) -> None:
        """The engine reads its script again, from where it first found it."""
        with _on_disk_again(self._script_path, script):
            self._data.reset()

    def call_script(self) -> tuple[float, bool]:
        """The reward and done that its functions give."""
        self._caller.update_ram()
        return self._caller.current_reward(), self._caller.is_done()

    def raise_save_flag(self) -> None:
        self._data.set_value(SAVE_FLAG, 1)

    def movie_bytes(self, game: str, state: bytes, frames: Iterable[bytes], players: int) -> bytes:
        """A .bk2 of these buttons. stable-retro says nothing where it cannot write one."""
        with tempfile.TemporaryDirectory(prefix="retro-dqn-") as folder:
            movie = stable_retro.Movie(str(path := Path(folder, "movie.bk2")), True, players)
            movie.configure(game, self._core)
            movie.set_state(state)
            for buttons in frames:
                for index, down in enumerate(buttons):
                    player, slot = divmod(index, len(self.no_buttons))
                    movie.set_key(slot, bool(down), player)
                movie.step()
            movie.close()
            if not zipfile.is_zipfile(path):
                raise FileError(Path(folder).parent, "has no room for a movie. Free some space.")
            return path.read_bytes()


def read_movie_buttons(movie: Movie, slots: int) -> np.ndarray:
    """Every frame from the movie's state on: uint8 [frame, button], with pad 2 after pad 1."""
    keys = [(slot, player) for player in range(movie.players) for slot in range(slots)]
    frames = [[False] * len(keys)] if movie.lacks_reset_frame else []
    try:
        with _temporary_file(movie.content, ".bk2") as path:
            reader = stable_retro.Movie(path)
            while reader.step():
                frames.append([reader.get_key(*key) for key in keys])
    except (RuntimeError, ValueError, IndexError):
        raise FileError(movie.path, "is no movie that stable-retro reads. Get it again.") from None
    return np.array(frames, np.uint8).reshape(-1, len(keys))


class SharedEmulator(Emulator):
    """One of several in a process. Each swaps its state into the one core before it is used."""

    _active: "SharedEmulator | None" = None
    _paused: tuple[State, np.ndarray] | None = None

    def _attach_core(self) -> None:
        other, SharedEmulator._active = SharedEmulator._active, None
        if other:
            other._paused = Snapshot(other.rom.path, other.snapshot()), other._true_screen()
            self._core, self._rom_path, other._core = other._core, other._rom_path, None
            self._save, self._blank_save = other._save, other._blank_save
        if other and other.rom.data == self.rom.data:
            self._core.configure_data(self._data)
        else:
            self._core = None  # frees the old core
            super()._attach_core()
        if self._has_six_buttons or (other and other._has_six_buttons):
            self.plug_pad(self._has_six_buttons)
        SharedEmulator._active = self

    def activate(self) -> None:
        if SharedEmulator._active is not self:
            assert self._paused
            buttons = self.buttons
            self._attach_core()
            self.restore(self._paused[0])
            self.press(buttons)

    def run_frame(self) -> None:
        self._paused = None
        super().run_frame()

    def _true_screen(self) -> np.ndarray:
        return self._paused[1] if self._paused else super()._true_screen()
