"""mGBA's states: one fixed table, in which later formats have moved and reused some fields."""

import struct

from retro_dqn.integration.state import GBA_STATE_BYTES, GBA_STATE_VERSION
from retro_dqn.tools.states.cores.gba_bios import for_our_bios, with_interrupt_taken
from retro_dqn.tools.states.cores.refusal import Unconvertible

_MAGIC = 0x01000000  # plus the format's number
_OUR_FORMAT = GBA_STATE_VERSION - _MAGIC  # mGBA 0.6 and 0.7
_FIFO_IN_WORDS = 4  # mGBA 0.9
_VIDEO_EVENT_MOVED = 7  # mGBA 0.10
_HAS_CARTRIDGE_TYPES = 8
_NEWEST_FORMAT = 11  # of April 2026

# Byte positions in a state.
_SOUND_CHANNEL_WAITS = (0x140, 0x150, 0x178, 0x188)
_FIFO_BYTES = 0x1D8
_FIFO_FLAGS = 0x1DA
_OUR_VIDEO_WAIT = 0x1E0
_LATER_VIDEO_WAIT = 0x1F4
_TIMERS = range(0x200, 0x250, 0x14)
_GPIO_HIGH_BYTES = (0x291, 0x293)
_CARTRIDGE_TYPE = 0x2C2
_SAVE_TYPE = 0x2E0
_CPU_FLAGS = 0x31C
_INTERRUPTS = 0x600  # the registers IE and IF
_INTERRUPTS_ON = 0x608  # IME

_TIMER_WAIT = 0x08  # within a timer
_TIMER_FLAGS = 0x10
_COUNTS_OVERFLOWS = 0x10
_LONGEST_WAIT = 0x7F000000  # cycles: two minutes, and short of overflowing
_HALTED = 1
_EEPROM = 4
_SMALL_EEPROM = 5  # our core has one type for both sizes
_UNDETECTED_SAVE = 0xFF


def _convert_clocks(state: bytearray, version: int) -> None:
    """Our core reads each of these as the cycles until an event."""
    if version >= _VIDEO_EVENT_MOVED:
        state[_OUR_VIDEO_WAIT : _OUR_VIDEO_WAIT + 4] = state[_LATER_VIDEO_WAIT:][:4]
    for at in _SOUND_CHANNEL_WAITS:  # later formats have the time of a wave's last step there
        struct.pack_into("<I", state, at, 0)
    for timer in _TIMERS[1:]:
        # A timer that counts another's overflows has no event, but our core would schedule one.
        if state[timer + _TIMER_FLAGS] & _COUNTS_OVERFLOWS:
            struct.pack_into("<I", state, timer + _TIMER_WAIT, _LONGEST_WAIT)


def _convert_cartridge(state: bytearray, version: int) -> None:
    if version >= _HAS_CARTRIDGE_TYPES and state[_CARTRIDGE_TYPE]:
        raise Unconvertible("it is of an unlicensed cartridge, whose banks our mGBA cannot load")
    if state[_SAVE_TYPE] == _SMALL_EEPROM:
        state[_SAVE_TYPE] = _EEPROM
    if _EEPROM < state[_SAVE_TYPE] < _UNDETECTED_SAVE:
        raise Unconvertible("its cartridge has a kind of save memory that our mGBA lacks")
    for at in _GPIO_HIGH_BYTES:  # these now hold a latch and a flag
        state[at] = 0


def _convert_interrupt(state: bytearray) -> None:
    """Later versions take an interrupt some cycles after it is due, by an event that ours lacks."""
    enabled, raised = struct.unpack_from("<HH", state, _INTERRUPTS)
    if not enabled & raised:
        return
    state[_CPU_FLAGS] &= ~_HALTED
    if state[_INTERRUPTS_ON] & 1:
        state[:] = with_interrupt_taken(bytes(state))


def convert(theirs: bytes) -> bytes:
    """`theirs` is at least as long as a state. What follows the state is dropped."""
    version = struct.unpack_from("<I", theirs)[0] - _MAGIC
    if version < 0:
        raise Unconvertible("it is mGBA's state of a Game Boy game")
    if not _OUR_FORMAT <= version <= _NEWEST_FORMAT:
        raise Unconvertible(
            f"it is in mGBA's format {version}, and only formats {_OUR_FORMAT} to "
            f"{_NEWEST_FORMAT} can be converted"
        )
    state = bytearray(theirs[:GBA_STATE_BYTES])
    if version > _OUR_FORMAT:
        struct.pack_into("<I", state, 0, GBA_STATE_VERSION)
        _convert_clocks(state, version)
        _convert_cartridge(state, version)
        _convert_interrupt(state)
    if version >= _FIFO_IN_WORDS:
        words = struct.unpack_from("<H", state, _FIFO_FLAGS)[0] >> 7 & 7
        struct.pack_into("<I", state, _FIFO_BYTES, 4 * words)
    return for_our_bios(bytes(state))
