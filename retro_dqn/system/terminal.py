"""Names come from other people's files, and a terminal obeys the control characters in them."""

import re
from typing import Any, TextIO

# With the marks that reverse a line, and the stand-ins for a file name's bytes that are not UTF-8.
_UNPRINTABLE = re.compile("[\0-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    return _UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], text)


class PrintableStream:
    """Spells control characters out, but for the return that begins a line of progress."""

    def __init__(self, stream: TextIO) -> None:
        self.rich_proxied_file = stream  # where rich writes its own bars and colours

    def write(self, text: str) -> int:
        rest = text.removeprefix("\r")
        self.rich_proxied_file.write("\r" * (rest != text) + printable(rest))
        return len(text)

    def __getattr__(self, name: str) -> Any:
        return getattr(self.rich_proxied_file, name)
