"""OpenCV, with the one-line fix for the system libraries that its wheel leaves out."""

from typing import Any

from retro_dqn.errors import UserError

try:
    import cv2
except ImportError as error:
    if ".so" not in str(error):
        raise
    raise UserError(
        f"OpenCV needs libGL and GLib ({str(error).partition(':')[0]} is missing). "
        "On Debian or Ubuntu: sudo apt-get install libgl1 libglib2.0-0"
    ) from None

__all__ = ["cv2"]


def enlarged(screen: Any, size: tuple[int, int]) -> Any:
    """To (width, height) as uint8, with sharp pixels."""
    return cv2.resize(screen, size, interpolation=cv2.INTER_NEAREST).astype("uint8", copy=False)


def png_bytes(picture: Any) -> bytes:
    """Of uint8 RGB."""
    return cv2.imencode(".png", cv2.cvtColor(picture, cv2.COLOR_RGB2BGR))[1].tobytes()
