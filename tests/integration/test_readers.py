"""ROM, zip and state readers on cut, altered and oversized input."""

import functools
import gzip
import io
import random
import struct
import tracemalloc
import zipfile
import zlib
from pathlib import Path

import pytest

from retro_dqn.errors import FileError
from retro_dqn.integration.consoles import consoles
from retro_dqn.integration.rom import read_rom
from retro_dqn.integration.saves import split_save
from retro_dqn.integration.state import read_state
from retro_dqn.tools.states.foreign import read_foreign_state
from tests.integration.test_loading import ROM, STATE, zipped
from tests.support import AIRSTRIKER, FIXTURES, mutations, warden_state

MIB = bytes(1 << 20)
GENESIS_ROM = (AIRSTRIKER / "rom.md").read_bytes()


def read_foreign(path):
    return read_foreign_state(path, consoles()["GbAdvance"])[0]


def saved(name, content):
    Path(name).write_bytes(content)
    return Path(name)


@pytest.mark.parametrize(
    ("name", "content", "reader", "whole"),
    [
        ("a.zip", zipped({"a.gba": ROM}), read_rom, ROM),
        ("a.state", STATE, read_state, warden_state()),
    ],
    ids=["zip", "state"],
)
def test_a_damaged_file_is_refused_or_read_whole(name, content, reader, whole):
    refused = 0
    for damaged in mutations(content, random.Random(1), 600, within=90):
        try:
            data = reader(saved(name, damaged)).data
        except FileError:
            refused += 1
        else:  # without its first bytes, gzip passes for a bare state, which the emulator refuses
            assert data == whole or (data == damaged and damaged[:2] != b"\x1f\x8b")
    assert refused > 300


@pytest.mark.parametrize("path", sorted(FIXTURES.glob("foreign/*.s[st]*")), ids=lambda p: p.name)
def test_a_damaged_foreign_state_is_refused_or_has_the_right_size(path):
    refused = 0
    for damaged in mutations(path.read_bytes(), random.Random(2), 200, within=60):
        try:
            state = split_save(read_foreign(saved("a.ss1", damaged)).data)[0]
            assert len(state) == len(warden_state())
        except FileError:
            refused += 1
    assert refused > 40


def packed_zeros(wbits):
    """600 MiB. A block after a full flush can be repeated, which only the last checksum shows."""
    stream = zlib.compressobj(1, wbits=wbits)
    first, block = (stream.compress(MIB) + stream.flush(zlib.Z_FULL_FLUSH) for _ in range(2))
    return first + block * 599 + stream.flush()


@functools.cache
def zipped_zeros():
    content = io.BytesIO()
    with (
        zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
        archive.open("a.gba", "w") as member,
    ):
        for _ in range(600):
            member.write(MIB)
    return content.getvalue()


def zip_bomb(declared=600 << 20):
    return zipped_zeros().replace(struct.pack("<I", 600 << 20), struct.pack("<I", declared))


def png_bomb():
    packed = packed_zeros(15)
    return b"\x89PNG\r\n\x1a\n" + struct.pack(">I4s", len(packed), b"gbAs") + packed + bytes(4)


def rzip_bomb():
    packed = zlib.compress(MIB)
    return b"#RZIPv\x01#" + bytes(12) + (struct.pack("<I", len(packed)) + packed) * 600


BOMBS = {
    "gzip": ("a.state", lambda: packed_zeros(31), read_state, "limit of 64 MiB"),
    "gzip twice": (
        "a.state",
        lambda: gzip.compress(packed_zeros(31)),
        read_state,
        "limit of 64 MiB",
    ),
    "zip": ("a.zip", zip_bomb, read_rom, "limit of 128 MiB"),
    "zip that lies": ("a.zip", lambda: zip_bomb(4096), read_rom, "damaged"),
    "many members": (
        "a.zip",
        lambda: zipped(dict.fromkeys(map(str, range(11_000)), "")),
        read_rom,
        "10,000",
    ),
    "png": ("a.ss1", png_bomb, read_foreign, "limit of 64 MiB"),
    "rzip": ("a.state", rzip_bomb, read_foreign, "limit of 64 MiB"),
}


@pytest.mark.parametrize("case", BOMBS)
def test_a_bomb_is_refused_without_being_unpacked(case):
    name, make, reader, words = BOMBS[case]
    path = saved(name, make())
    tracemalloc.start()
    try:
        with pytest.raises(FileError, match=words):
            reader(path)
        assert tracemalloc.get_traced_memory()[1] < 200 << 20
    finally:
        tracemalloc.stop()


def test_an_oversized_rom_is_refused_unread():
    with Path("a.gba").open("wb") as file:
        file.truncate(8 << 30)
    with pytest.raises(FileError, match="limit of 128 MiB"):
        read_rom(Path("a.gba"))


def test_genesis_copier_formats_read_as_the_plain_rom():
    plain = GENESIS_ROM.ljust(-(-len(GENESIS_ROM) // 0x4000) * 0x4000, b"\0")
    blocks = [plain[start : start + 0x4000] for start in range(0, len(plain), 0x4000)]
    interleaved = b"".join(block[1::2] + block[::2] for block in blocks)
    assert read_rom(saved("a.smd", bytes(512) + interleaved)).data == plain
    assert read_rom(saved("a.bin", bytes(512) + plain)).data == plain
    assert read_rom(saved("a.gen", plain)).console.name == "Genesis"
