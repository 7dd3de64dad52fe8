"""Read a ROM, zipped or not, and tell its console."""

import hashlib
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path, PurePath

from retro_dqn.config.documents import read_limited
from retro_dqn.errors import FileError
from retro_dqn.integration.archive import read_zip
from retro_dqn.integration.consoles import GBA, GENESIS, Console, consoles

MAX_ROM_BYTES = 128 << 20

# Markdown files, zips and raw dumps share these with ROMs, so they prove nothing.
_AMBIGUOUS = {".md", ".bin", ".zip"}
_OTHER_EXTENSIONS = {".gen": "Genesis", ".smd": "Genesis", ".agb": GBA}
_OTHER_EXTENSIONS |= dict.fromkeys((".smc", ".fig", ".swc"), "Snes")
_ATARI_SIZES = {2 << 10, 4 << 10, 8 << 10, 12 << 10, 16 << 10, 32 << 10}
_HEAD_BYTES = 0x400
_PACKINGS = {
    b"7z\xbc\xaf\x27\x1c": "7z",
    b"Rar!\x1a\x07": "RAR",
    b"\x1f\x8b\x08": "gzip",
    b"\xfd7zXZ\0": "xz",
    b"BZh9": "bzip2",
    b"\x28\xb5\x2f\xfd": "Zstandard",
}
ARCHIVES = (".7z", ".rar", ".gz", ".xz", ".bz2", ".zst", ".tar", ".tgz")
_NEEDS_A_CORE = {".gb": "Game Boy", ".gbc": "Game Boy Color"}
_TEXT = re.compile(rb"[\t\r\n -~]*")
_UNSUPPORTED = {
    "NintendoDs": "Nintendo DS, which is not supported: its core accepts any file as a state",
    "N64": "Nintendo 64, which is not supported: its core can run without giving a picture",
}

# Consoles by the SHA-1 of their ROMs.
KnownRoms = Mapping[str, Console]
_NONE_KNOWN: KnownRoms = {}


@dataclass(frozen=True)
class Rom:
    path: Path
    console: Console
    data: bytes = field(repr=False)

    @property
    def sha1(self) -> str:
        """As stable-retro hashes it: without an NES file's header."""
        return hashlib.sha1(self.data[16:] if self.console.name == "Nes" else self.data).hexdigest()

    @property
    def gets_three_buttons(self) -> bool:
        """The Genesis's core plugs in six only if the header's list of devices has a "6"."""
        return self.console.name == GENESIS and b"6" not in self.data[0x190:0x19E]


def _console_by_header(head: bytes) -> str | None:
    if head[:4] == b"NES\x1a":
        return "Nes"
    if head[3:4] == b"\xea" and head[0xB2:0xB3] == b"\x96":
        return GBA
    if head[0x100:0x108] == b"SEGA 32X":
        return "32x"
    if b"SEGA" in head[0x100:0x105] or head[0x300:0x304] == b"SEGA":
        return "Genesis"
    if head[:4] in (b"\x80\x37\x12\x40", b"\x37\x80\x40\x12"):
        return "N64"
    return None


def _extensions() -> dict[str, str]:
    by_core = {ext: name for name, console in consoles().items() for ext in console.extensions}
    return by_core | _OTHER_EXTENSIONS


def _is_binary(head: bytes) -> bool:
    """Markdown has no three zero bytes in a row, even as UTF-16."""
    return bytes(3) in head


def console_of(name: str, head: bytes, size: int) -> Console | None:
    """The extension decides where it can, as in stable-retro; otherwise the header does."""
    suffix = PurePath(name).suffix.lower()
    console = _extensions().get(suffix) if suffix not in _AMBIGUOUS else None
    console = console or _console_by_header(head)
    is_a_rom = PurePath(name).name.lower() == "rom.md" or _is_binary(head)
    if not console and suffix == ".md" and is_a_rom:
        console = "Genesis"
    if not console and suffix == ".bin" and size in _ATARI_SIZES:
        console = "Atari2600"
    return consoles().get(console or "")


def _without_copier_header(data: bytes, console: Console) -> bytes:
    if console.name not in ("Snes", "Genesis") or len(data) % 1024 != 512:
        return data
    if console.name == "Snes" or data[0x300:0x304] == b"SEGA":
        return data[512:]
    if len(data) % 0x4000 != 512 or b"SEGA" in data[0x100:0x105]:
        return data
    # The Super Magic Drive stores the odd bytes of each 16 KiB, then the even ones.
    plain = bytearray(len(data) - 512)
    for start in range(0, len(plain), 0x4000):
        block = data[512 + start : 512 + start + 0x4000]
        plain[start + 1 : start + 0x4000 : 2] = block[:0x2000]
        plain[start : start + 0x4000 : 2] = block[0x2000:]
    return bytes(plain)


def _identified(name: str, data: bytes, known: KnownRoms) -> Console | None:
    """A known hash says more than a name, and not every ROM has a header."""
    by_hash = known.get(hashlib.sha1(data).hexdigest()) if known else None
    return by_hash or console_of(name, data[:_HEAD_BYTES], len(data))


def rom_from_bytes(path: Path, name: str, data: bytes, known: KnownRoms = _NONE_KNOWN) -> Rom:
    console = _identified(name, data, known)
    if data[:4] == b"PK\x03\x04":
        raise FileError(path, "is a zip under a ROM's name. Unpack it, or name it .zip.")
    packings = [name for magic, name in _PACKINGS.items() if data.startswith(magic)]
    if packing := next(iter(packings), "tar" if data[257:262] == b"ustar" else None):
        raise FileError(path, f"is a {packing} archive. Unpack it, and give the ROM that it holds.")
    if len(data) < 512 or _TEXT.fullmatch(data[:4096]):
        raise FileError(path, "is empty, cut short or text, and no ROM. Copy the ROM again.")
    if console is None and (absent := _NEEDS_A_CORE.get(PurePath(name).suffix.lower())):
        raise FileError(
            path,
            f"is for the {absent}, and this stable-retro has no emulator for that, as its Mac "
            "wheel has none. Use it on Linux.",
        )
    if console is None:
        raise FileError(
            path,
            "is no ROM of a known console. Give it its console's extension, such as "
            ".gba, .md, .sfc, .nes, .gb or .a26.",
        )
    by_header = _console_by_header(data[:_HEAD_BYTES])
    if by_header and by_header != console.name and {by_header, console.name} != {"32x", "Genesis"}:
        extension = consoles()[by_header].extensions[0]
        raise FileError(path, f"is a {by_header} ROM under another extension. Name it {extension}.")
    if console.name in _UNSUPPORTED:
        raise FileError(path, f"is for the {_UNSUPPORTED[console.name]}. Use another console's.")
    if console.name == "Nes" and hashlib.sha1(data).hexdigest() in known and not by_header:
        raise FileError(
            path, "lacks its 16-byte iNES header, which names its mapper. Use a copy with one."
        )
    return Rom(path, console, _without_copier_header(data, console))


def why_refused(rom: Rom) -> str:
    """For a ROM that was read whole, so that copying it again would change nothing."""
    console, start = rom.console.name, f"the {rom.console.name} emulator cannot load it"
    if console == "Nes" and rom.data[:4] != b"NES\x1a":
        if len(rom.data) % 1024 == 16:
            return f"{start}, as its iNES header is damaged. Make its first bytes 4E 45 53 1A."
        return f"{start}, as it lacks the iNES header that names its mapper. Use a copy with one."
    if console == "Nes":
        mapper = rom.data[6] >> 4 | rom.data[7] & 0xF0
        return f"{start}: its header names mapper {mapper}. Fix the header, or use another version."
    return (
        f"{start}: its header is wrong, or names a cartridge that the emulator lacks. Use another "
        "dump or version of the game."
    )


def rom_suffixes() -> set[str]:
    return set(_extensions()) - {".zip"}


def read_roms(path: Path, known: KnownRoms = _NONE_KNOWN) -> list[Rom]:
    """The ROM in a file, or all those in a zip."""
    if path.suffix.lower() != ".zip":
        return [rom_from_bytes(path, path.name, read_limited(path, MAX_ROM_BYTES), known)]
    return [
        rom_from_bytes(path, name, data, known)
        for name, data in read_zip(path, rom_suffixes())
        if _identified(name, data, known)
    ]


def read_rom(path: Path, known: KnownRoms = _NONE_KNOWN) -> Rom:
    roms = read_roms(path, known)
    if len(roms) != 1:
        raise FileError(path, f"holds {len(roms)} ROMs. Unpack the one to use, and give that.")
    return roms[0]


def looks_like_rom(path: Path, known: KnownRoms = _NONE_KNOWN) -> bool:
    suffix = path.suffix.lower()
    if suffix not in _extensions() or not path.is_file() or path.name.startswith("."):
        return False
    if suffix == ".zip":
        return True
    if known and path.stat().st_size <= MAX_ROM_BYTES:
        return _identified(path.name, path.read_bytes(), known) is not None
    with path.open("rb") as file:
        return console_of(path.name, file.read(_HEAD_BYTES), path.stat().st_size) is not None
