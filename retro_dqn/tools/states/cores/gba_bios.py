"""Move a GBA state into our core's BIOS, whose code lies at other addresses than a later mGBA's.

Most games wait for the next frame inside the BIOS, so that is where most states are saved. The code
that waits and the code that calls an interrupt handler are the same in both, so a state in either
needs only its addresses changed. One that is anywhere else in a BIOS is refused.
"""

import numpy as np

from retro_dqn.tools.states.cores.refusal import Unconvertible

# Word positions in an mGBA state.
_CHECKSUM = 0x04 // 4
_SP = 0x54 // 4
_LR = 0x58 // 4
_PC = 0x5C // 4
_CPSR = 0x60 // 4
_SPSR = 0x64 // 4
_USER_SP = 0x70 // 4
_USER_LR = 0x74 // 4
_INTERRUPT_SP = 0xA8 // 4
_INTERRUPT_LR = 0xAC // 4
_PREFETCH = slice(0x2F8 // 4, 0x300 // 4)
_FAST_RAM = 0x19000 // 4
_FAST_RAM_WORDS = 0x8000 // 4

_MODE_BITS = 0x1F
_THUMB = 0x20
_INTERRUPTS_OFF = 0x80
_INTERRUPT_MODE = 0x12
_USER_MODES = (0x10, 0x1F)  # they share one stack
_USUAL_INTERRUPT_STACK = range(0x03007F00, 0x03007FA0)  # from the user's stack up to its top
_INTERRUPT_FRAME_WORDS = 6  # the BIOS pushes five registers, and then where to resume
_SEARCHED_WORDS = 64  # of a stack: more than a handler's first frames

_OUR_CHECKSUM = 0x590E6155
# The built-in BIOS of mGBA 0.8 and its drafts has our addresses, up to the end of IntrWait.
_CHECKSUMS_LIKE_OURS = {0x5D0D5FFF, 0x04603EA7, 0xE9600F45}
# Each built-in BIOS from mGBA 0.9.0 to August 2026. All have the addresses below.
_LATER_CHECKSUMS = {
    *(0x96BCA155, 0x96B4B160, 0xC6B85156, 0xC6B85486, 0xB67853A5, 0x59F982D9),
    *(0x5A262303, 0x59FE2303, 0xF1615C4F, 0x03015E18, 0x9A1C4180, 0xB6FA50C5),
}

# As a PC or an interrupt's return address, which is 4 more than that of the next instruction.
_BIOS_END = 0x4000
_AT_INTERRUPT_VECTOR = 0x1C
_AROUND_A_HANDLER = range(0x188, 0x1A0)
_WITH_A_HANDLERS_FRAME = range(0x18C, 0x19C)  # it is pushed, and not yet popped
_IN_INTR_WAIT = range(0x1D4, 0x218)  # likewise
_IN_HALT = 0x1C4
_END_OF_OUR_INTR_WAIT = 0x144
_HANDLER_CODE_MOVED = 0xB4  # bytes by which ours lies lower
_INTR_WAIT_MOVED = 0xD4

# As a function's return address.
_AFTER_HANDLER = 0x194
_AFTER_HANDLER_IN_NINTENDOS = 0x138
_AFTER_CALL = 0xA4
_AFTER_OUR_CALL = 0x7C
_OUR_POP_PC = 0x1C4  # an instruction that returns to the address on the stack


def _busy() -> Unconvertible:
    return Unconvertible(
        "it was saved while the GBA's BIOS was at work. One that is saved a moment later may load"
    )


def _stack(pointer: int) -> list[int]:
    """The positions in the state of the words from `pointer` upwards."""
    first = pointer // 4 % _FAST_RAM_WORDS
    return [_FAST_RAM + at for at in range(first, min(first + _SEARCHED_WORDS, _FAST_RAM_WORDS))]


def _mode(words: np.ndarray) -> int:
    return int(words[_CPSR]) & _MODE_BITS


def _user_stack(words: np.ndarray) -> list[int]:
    return _stack(int(words[_SP if _mode(words) in _USER_MODES else _USER_SP]))


def _interrupt_registers(words: np.ndarray) -> tuple[int, int]:
    """The positions of the interrupt mode's stack pointer and link register."""
    return (_SP, _LR) if _mode(words) == _INTERRUPT_MODE else (_INTERRUPT_SP, _INTERRUPT_LR)


def _handler_returns(words: np.ndarray, address: int) -> list[int]:
    """The positions at which a running interrupt handler keeps this return address."""
    sp, lr = _interrupt_registers(words)
    live = _stack(int(words[sp]))
    if int(words[sp]) <= _USUAL_INTERRUPT_STACK.stop:
        live = live[: (_USUAL_INTERRUPT_STACK.stop - int(words[sp])) // 4]
    return [at for at in (lr, *live) if words[at] == address]


def _resume_positions(words: np.ndarray) -> list[int]:
    """The positions of the addresses at which interrupted code will go on, innermost first."""
    sp, lr = _interrupt_registers(words)
    returns = _handler_returns(words, _AFTER_HANDLER)
    # A handler pushes its return address first, so that lies just below the BIOS's frame.
    positions = [at + _INTERRUPT_FRAME_WORDS for at in returns if at != lr]
    if int(words[_PC]) in _WITH_A_HANDLERS_FRAME:
        return [_stack(int(words[sp]))[0] + _INTERRUPT_FRAME_WORDS - 1, *positions]
    if words[_PC] == _AT_INTERRUPT_VECTOR or int(words[_PC]) in _AROUND_A_HANDLER:
        return [lr, *positions]
    if returns and not positions:
        if int(words[sp]) not in _USUAL_INTERRUPT_STACK[1:]:
            raise _busy()
        return _stack(_USUAL_INTERRUPT_STACK.stop - 4)[:1]
    return positions


def _resume_in_our_bios(words: np.ndarray, position: int) -> None:
    """Change the address at `position`, and the frames that a wait has on the user's stack.

    A later BIOS saves r2 around a call, and ours does not. So that word becomes one more return
    address, and nothing on the stack has to move.
    """
    address, stack = int(words[position]), _user_stack(words)
    if address in _IN_INTR_WAIT:
        # IntrWait's frame is r2, r3 and its return address. The caller's r2 follows it.
        returns = [at for at in stack[2:-1] if words[at] == _AFTER_CALL]
        frames = [at for at in returns if words[at - 2] == words[at + 1]]
        if not frames:
            raise _busy()
        words[frames[0] : frames[0] + 2] = _OUR_POP_PC, _AFTER_OUR_CALL
        words[position] = address - _INTR_WAIT_MOVED
    elif address == _IN_HALT and position in (_PC, _LR):  # no handler has used the stack yet
        words[stack[0]] = _AFTER_OUR_CALL
        words[position] = _OUR_POP_PC + 4
    elif address < _BIOS_END:
        raise _busy()


def _from_a_later_bios(words: np.ndarray) -> None:
    positions, returns = _resume_positions(words), _handler_returns(words, _AFTER_HANDLER)
    if int(words[_PC]) in _AROUND_A_HANDLER:
        words[_PC] -= _HANDLER_CODE_MOVED
    elif words[_PC] != _AT_INTERRUPT_VECTOR:
        _resume_in_our_bios(words, _PC)
    for position in positions:
        _resume_in_our_bios(words, position)
    words[returns] = _AFTER_HANDLER - _HANDLER_CODE_MOVED


def _needs_its_bios(words: np.ndarray) -> bool:
    is_entering_a_handler = words[_PC] == _AT_INTERRUPT_VECTOR
    if words[_LR if is_entering_a_handler else _PC] < _BIOS_END:
        return True
    if _mode(words) == _INTERRUPT_MODE and not is_entering_a_handler:
        return True
    return any(_handler_returns(words, at) for at in (_AFTER_HANDLER, _AFTER_HANDLER_IN_NINTENDOS))


def with_interrupt_taken(state: bytes) -> bytes:
    """The state with its CPU at the BIOS's interrupt vector, if the CPU lets an interrupt in."""
    words = np.frombuffer(state, "<u4").copy()
    status = int(words[_CPSR])
    if status & _INTERRUPTS_OFF or _mode(words) not in _USER_MODES:
        return state  # the core looks again when the game changes either
    words[[_USER_SP, _USER_LR]] = words[[_SP, _LR]]
    words[_SP] = words[_INTERRUPT_SP]
    words[_LR] = (int(words[_PC]) + (2 if status & _THUMB else 0)) % 2**32
    words[_PC] = _AT_INTERRUPT_VECTOR
    words[_SPSR] = status
    words[_CPSR] = status & ~(_MODE_BITS | _THUMB) | _INTERRUPTS_OFF | _INTERRUPT_MODE
    words[_PREFETCH] = 0
    return words.tobytes()


def for_our_bios(state: bytes) -> bytes:
    words = np.frombuffer(state, "<u4").copy()
    checksum = int(words[_CHECKSUM])
    if checksum == _OUR_CHECKSUM:
        return state
    if checksum in _LATER_CHECKSUMS:
        _from_a_later_bios(words)
    elif checksum in _CHECKSUMS_LIKE_OURS:
        if _END_OF_OUR_INTR_WAIT <= words[_PC] < _BIOS_END:
            raise _busy()
    elif _needs_its_bios(words):
        raise Unconvertible(
            "it was saved inside a BIOS file, or the BIOS of an mGBA that we do not know. One that "
            "is saved with no BIOS file may load"
        )
    if words[_PC] < _BIOS_END:
        words[_PREFETCH] = 0  # the core then fetches from its own BIOS
    words[_CHECKSUM] = _OUR_CHECKSUM
    return words.tobytes()
