"""Take a GBA state out of another emulator's BIOS, whose code lies at other addresses than ours.

Most games wait for the next frame inside the BIOS, so that is where most states are saved. Such a
state is put back to just before the call, which our own BIOS then serves. The stack frames are
those of mGBA 0.10's built-in BIOS.
"""

import numpy as np

# Word positions in an mGBA state.
_R2, _R11, _R12, _SP, _LR, _PC, _CPSR, _SPSR = (8 + n for n in (2, *range(11, 18)))
_USER_SP, _USER_LR = 0x70 // 4, 0x74 // 4
_INTERRUPT_SP, _SUPERVISOR_SP = 0xA8 // 4, 0xC4 // 4
_CHECKSUM, _NEXT_INSTRUCTION, _FLAGS = 1, 0x2F8 // 4, 0x31C // 4
_FAST_RAM, _FAST_RAM_WORDS = 0x19000 // 4, 0x8000 // 4

_BIOS_END, _AT_INTERRUPT_VECTOR = 0x4000, 0x1C
_OUR_CHECKSUM = 0x590E6155
_MODE, _INTERRUPT_MODE, _SUPERVISOR_STATUS, _THUMB, _HALTED = 0x1F, 0x12, 0x93, 0x20, 1
_RETURN_FROM_CALL, _RETURN_FROM_INTERRUPT = 0xE1B0F00E, 0xE25EF004


def _stack(words: np.ndarray, pointer: int) -> list[int]:
    return words[_FAST_RAM + (pointer // 4 + np.arange(6)) % _FAST_RAM_WORDS].tolist()


def _back_to_the_call(words: np.ndarray) -> None:
    """The BIOS keeps the caller's registers on two stacks: the supervisor's and the caller's."""
    sp, lr = words[[_SP, _LR]].tolist()
    if words[_CPSR] & _MODE == _INTERRUPT_MODE:
        words[_INTERRUPT_SP] = sp
        sp, lr = words[[_USER_SP, _USER_LR]].tolist()
    stack = _stack(words, sp)
    # IntrWait has a frame of its own, which ends with its return address. Halt has none.
    depth = 3 if stack[2] == lr else 0
    words[_R2], words[_USER_LR] = stack[depth : depth + 2]
    words[_USER_SP] = (sp + 4 * (depth + 2)) % 2**32

    supervisor_sp = int(words[_SUPERVISOR_SP])
    status, words[_R11], words[_R12], after_call = _stack(words, supervisor_sp)[:4]
    words[_SP] = (supervisor_sp + 16) % 2**32
    words[_LR] = (after_call - (2 if status & _THUMB else 4)) % 2**32
    words[_CPSR], words[_SPSR] = _SUPERVISOR_STATUS, status
    words[_NEXT_INSTRUCTION] = _RETURN_FROM_CALL
    words[_FLAGS] &= ~np.uint32(_HALTED)


def for_our_bios(state: bytes) -> bytes:
    words = np.frombuffer(state, "<u4").copy()
    if words[_CHECKSUM] != _OUR_CHECKSUM and words[_PC] < _BIOS_END:
        if words[_PC] == _AT_INTERRUPT_VECTOR and words[_LR] >= _BIOS_END:
            words[_NEXT_INSTRUCTION] = _RETURN_FROM_INTERRUPT  # it is still due, and comes again
        else:
            _back_to_the_call(words)
    words[_CHECKSUM] = _OUR_CHECKSUM
    return words.tobytes()
