"""One seed, split into streams that do not overlap."""

import hashlib
import secrets


def fresh_seed() -> int:
    return secrets.randbelow(2**31)


def derive_seed(seed: int, *purpose: object) -> int:
    digest = hashlib.sha256(repr((seed, *purpose)).encode()).digest()
    return int.from_bytes(digest[:8], "little") >> 1
