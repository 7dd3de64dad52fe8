"""Where the player is, read from RAM by `env.player`."""

from collections.abc import Callable
from typing import NamedTuple

from retro_dqn.config.schema import Coordinate, PlayerPosition
from retro_dqn.errors import UserError

SQUARE_PIXELS = 24  # about a ledge
_SPRITE_PIXELS = 16  # a player that leaves the screen goes about this far past its edge

ReadByte = Callable[[int], int]


class Position(NamedTuple):
    """In pixels. The two agree where no camera is known, but the screen's stops at its edge."""

    on_screen: tuple[int, int]
    in_level: tuple[int, int]

    @property
    def square(self) -> tuple[int, int]:
        """Positions in one square of the level count as one place."""
        x, y = self.in_level
        return x // SQUARE_PIXELS, y // SQUARE_PIXELS


def _number(read_byte: ReadByte, address: int | None, type_: str) -> int:
    if address is None:
        return 0
    try:
        if type_ == "|u1":
            return read_byte(address)
        first, second = read_byte(address), read_byte(address + 1)
    except LookupError:
        raise UserError(
            f"env.player: 0x{address:X} is not in RAM. Correct it, or remove env.player."
        ) from None
    return 256 * first + second if type_ == ">u2" else first + 256 * second


def _read(coordinate: Coordinate, read_byte: ReadByte, side: int) -> tuple[int, int]:
    """One coordinate on the screen, and in the level."""
    scale, offset, values = coordinate.scale, coordinate.offset, 256 ** int(coordinate.type[-1])
    own = _number(read_byte, coordinate.address, coordinate.type)
    camera = _number(read_byte, coordinate.camera, coordinate.type)
    pixels, span = round(scale * ((own - camera) % values) + offset), abs(scale) * values
    # The number wraps when the player jumps out at the top, and would put it below the bottom.
    if pixels - side > max(_SPRITE_PIXELS, span - pixels) and span >= side:
        pixels = round(pixels - span)
    return min(max(pixels, 0), side), round(scale * own + offset)


def read_position(
    player: PlayerPosition, read_byte: ReadByte, screen_shape: tuple[int, ...]
) -> Position:
    height, width = screen_shape[:2]
    screen_x, level_x = _read(player.x, read_byte, width)
    screen_y, level_y = _read(player.y, read_byte, height)
    return Position((screen_x, screen_y), (level_x, level_y))
