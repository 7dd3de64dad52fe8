"""The cartridge's fields in a later FCEUmm's state, which have changed mapper by mapper."""

from retro_dqn.integration.rom import Rom
from retro_dqn.tools.states.cores.refusal import Unconvertible

Fields = dict[bytes, bytes]

# The mappers whose fields keep their meaning, or are rewritten here, up to July 2026. Equal names
# do not prove that: mapper 82 has kept its own, and counts its banks in another way.
_CHECKED_MAPPERS = {
    *(0, 1, 2, 3, 4, 5, 7, 9, 10, 11, 13, 16, 18, 19, 21, 22, 23, 24, 25, 26, 32, 33, 34, 48),
    *(65, 66, 67, 68, 69, 70, 71, 72, 73, 75, 76, 78, 80, 85, 86, 87, 88, 89, 92, 93, 94, 95, 97),
    *(118, 119, 140, 152, 153, 154, 155, 159, 180, 184, 185, 206, 207, 228, 232),
}
_MMC5 = 5
_KONAMI_VRC2_AND_4 = (21, 22, 23, 25)


def _numbered(stem: bytes, digits: str) -> list[bytes]:
    return [stem + digit.encode() for digit in digits]


# Our arrays, each with the fields that later versions split it into.
_SPLIT = {
    # MMC5
    b"PRGB": _numbered(b"PRG", "1234"),
    b"CHRA": _numbered(b"CRA", "12345678"),
    b"CHRB": _numbered(b"CRB", "1234"),
    b"WRME": _numbered(b"WRM", "12"),
    b"MUL2": _numbered(b"MUL", "12"),
    b"WRPR": _numbered(b"WRP", "1234"),
    b"MEMI": _numbered(b"MMI", "12345"),
    b"SDEV": _numbered(b"SEV", "12"),
    # Namco's 163
    b"PRG": _numbered(b"PRG", "123"),
    b"CHR": _numbered(b"CHR", "12345678"),
    b"NTA": _numbered(b"NTA", "1234"),
    # Bandai's FCG
    b"REGS": _numbered(b"REG", "0123456789ABCDEF"),
    # VRC2 and VRC4
    b"CRGH": _numbered(b"CRH", "01234567"),
}

# Fields that our build has no place for, so that its own states do without them too.
_TURBO_BUTTONS = b"TBTG"
_NAMCO_REGISTERS = [b"IRQC", b"IRQA", b"GORF", b"DOPO", b"GORK"]
_NAMCO_SOUND = [*_numbered(b"IDX", "01234567"), *_numbered(b"VCT", "01234567"), b"BC00"]
_SQUARE_WAVES = [*_numbered(b"DCT", "012"), *_numbered(b"VCT", "012"), *_numbered(b"BC0", "0123")]
_VRC7_SOUND = (
    b"ADDR OUT0 RTIM TIME STEP PREV NEXT LFQ0 HFQ0 VOLI CUSI FLAG PMPH PLFO AMPH ALFO PNUM KET "
    b"MASK SLOT"
).split()
_ADDED = {
    19: _NAMCO_REGISTERS + _NAMCO_SOUND,
    24: [*_SQUARE_WAVES, b"ACCU"],
    26: [*_SQUARE_WAVES, b"ACCU"],
    69: _SQUARE_WAVES,
    85: _VRC7_SOUND,
}

# Our fields that later versions do without, and that may stay as they are at power-on.
_DROPPED = (
    b"KTEX",  # a bank of one unlicensed board, which our MMC3 serves too
    b"OE",  # whether Bandai's EEPROM may be read, which a game sets with each bit
    b"WRAM",  # RAM that a NES 2.0 header says the cartridge lacks
)

_MEMORIES = (b"WRAM", b"CHRR")
_MMC5_BANK_BYTES = 8 << 10
# For each count of RAM banks, the number by which a game selects each of them.
_MMC5_BANK_NUMBERS = {0: [], 1: [0], 2: [0, 4], 4: [0, 1, 2, 3], 8: [*range(8)]}


def _mapper_number(rom: Rom) -> int:
    header = rom.data[:16]
    if header[7] & 0x0C == 0x08:  # NES 2.0
        return header[6] >> 4 | header[7] & 0xF0 | (header[8] & 0x0F) << 8
    if any(header[12:]):  # an old tool's signature covers the upper half
        return header[6] >> 4
    return header[6] >> 4 | header[7] & 0xF0


def _check_unused(memory: bytes) -> None:
    if len(set(memory)) > 1:
        raise Unconvertible(
            "the game has written to cartridge RAM that our FCEUmm does not give it"
        )


def _resized(memory: bytes, size: int) -> bytes:
    """Later versions take a memory's size from the header. A small one repeats in its space."""
    _check_unused(memory[size:])
    return (memory * (size // len(memory) + 1))[:size]


def _resized_for_mmc5(memory: bytes, own: bytes) -> bytes:
    numbers, our_numbers = (
        _MMC5_BANK_NUMBERS.get(len(ram) // _MMC5_BANK_BYTES) for ram in (memory, own)
    )
    if numbers is None or our_numbers is None:
        return memory
    banks = {n: memory[i * _MMC5_BANK_BYTES :][:_MMC5_BANK_BYTES] for i, n in enumerate(numbers)}
    for number in banks.keys() - our_numbers:
        _check_unused(banks[number])
    return b"".join(banks.get(number, bytes(_MMC5_BANK_BYTES)) for number in our_numbers)


def _fit_memories(fields: Fields, own: Fields, mapper: int) -> None:
    for name in _MEMORIES:
        if name not in fields:
            continue
        if name not in own:
            _check_unused(fields.pop(name))
        elif name == b"WRAM" and mapper == _MMC5:
            fields[name] = _resized_for_mmc5(fields[name], own[name])
        elif fields[name]:
            fields[name] = _resized(fields[name], len(own[name]))


def _rewrite_vrc(fields: Fields, own: Fields) -> None:
    if b"MAK" in fields:  # from 2020, when the two fixed banks joined the two that switch
        del fields[b"MAK"]
        fields[b"PREG"] = fields[b"PREG"][:2]
    if b"VC2P" not in fields:
        return
    # From 2025, when the chip was written anew. A VRC2 has no interrupt, and so no V4 fields.
    pictures = [fields.pop(name) for name in _numbered(b"V2C", "01234567")]
    mirroring, interrupt = fields.pop(b"VC2N")[0], fields.pop(b"V4MO", b"\0")[0]
    is_vrc2 = fields.pop(b"VC2E", None) is not None
    fields.pop(b"V4CY", None)  # the cycles within a line
    fields |= {
        b"PREG": bytes(bank & 0x1F for bank in fields.pop(b"VC2P")),
        b"CREG": bytes(low for low, _ in pictures),
        b"CRGH": b"".join(bytes([0, high & 1]) for _, high in pictures),
        b"MIRR": bytes([mirroring & 1 if is_vrc2 else mirroring]),
        b"CMDR": fields.pop(b"VC4M"),
        b"BIGB": own[b"BIGB"],
        b"IRQA": bytes([interrupt & 2]),
        b"CMDI": bytes([interrupt & 1]),
        b"IRQL": fields.pop(b"V4LT", b"\0"),
        b"IRQC": fields.pop(b"V4CT", b"\0") + b"\0",
    }


def as_our_fields(given: Fields, own: Fields, rom: Rom) -> Fields:
    """The file's fields under our names. Any that is not known is left as it is."""
    mapper, fields = _mapper_number(rom), dict(given)
    if mapper not in _CHECKED_MAPPERS:
        raise Unconvertible(
            f"it is from a later FCEUmm, whose states of mapper {mapper} cannot be converted"
        )
    for name in (_TURBO_BUTTONS, *_ADDED.get(mapper, ())):
        if name not in own:
            fields.pop(name, None)
    for name, parts in _SPLIT.items():
        if name in own and all(part in fields for part in parts):
            fields[name] = b"".join([fields.pop(part) for part in parts])
    if mapper in _KONAMI_VRC2_AND_4:
        _rewrite_vrc(fields, own)
    _fit_memories(fields, own, mapper)
    for name in _DROPPED:
        if name in own:
            fields.setdefault(name, own[name])
    return fields
