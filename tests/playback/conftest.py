import os
import shutil
import struct
import subprocess

import numpy as np
import pytest

from tests.support import wait_for

WIDTH, HEIGHT = 1280, 800


class Screen:
    """A real X server, and a keyboard for the one window on it."""

    def __init__(self, name, framebuffer):
        self.env = os.environ | {"DISPLAY": name, "SDL_VIDEODRIVER": "x11"}
        dump = np.memmap(framebuffer, np.uint8, "r")  # in xwd's format, with the pixels last
        assert struct.unpack_from(">2I", dump, 44) == (32, 4 * WIDTH)
        self._pixels = dump[-4 * WIDTH * HEIGHT :].view("<u4").reshape(HEIGHT, WIDTH)

    def xdotool(self, *args):
        done = subprocess.run(["xdotool", *args], env=self.env, capture_output=True, text=True)
        return done.stdout.strip()

    def focus_window(self):
        wait_for(lambda: self.picture().any())
        under_pointer = self.xdotool("mousemove", "640", "400", "getmouselocation")
        self.xdotool("windowfocus", "--sync", under_pointer.rpartition("window:")[2])

    def picture(self):
        """Each pixel as 0xRRGGBB."""
        return self._pixels & 0xFFFFFF

    def count(self, colour):
        return np.count_nonzero(self.picture() == int.from_bytes(bytes(colour), "big"))


@pytest.fixture
def screen(tmp_path):
    if not all(map(shutil.which, ("Xvfb", "xdotool"))):
        assert not os.environ.get("CI"), ".ci/run installs these"
        pytest.skip("needs Debian's xvfb and xdotool")
    # With -nocursor, the pointer is not drawn into the framebuffer.
    options = f"-displayfd 1 -nolisten tcp -noreset -br -nocursor -screen 0 {WIDTH}x{HEIGHT}x24"
    command = ["Xvfb", *options.split(), "-fbdir", tmp_path]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            yield Screen(f":{server.stdout.readline().strip()}", tmp_path / "Xvfb_screen0")
        finally:
            server.terminate()
