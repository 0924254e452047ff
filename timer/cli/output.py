"""Writing to stdout and stderr. Text that came from outside never reaches a terminal raw."""

from __future__ import annotations

import json
import sys

# Besides the C0 and C1 controls: line separators, and marks that reorder the text around them.
_UNSAFE = (
    *range(0x20),
    *range(0x7F, 0xA0),
    0x2028,
    0x2029,
    *range(0x202A, 0x202F),
    *range(0x2066, 0x206A),
)
_encode = json.JSONEncoder(separators=(",", ":"), allow_nan=False, check_circular=False).encode


def escape(text: str) -> str:
    """One line of plain text, whatever `text` holds."""
    if text.isprintable():
        return text
    return text.translate({code: ascii(chr(code))[1:-1] for code in _UNSAFE})


def write(text: str, *, stderr: bool = False) -> None:
    """Write text that is already safe, in a form that the stream can encode."""
    stream = sys.stderr if stderr else sys.stdout
    if not text.isascii():
        encoding = stream.encoding or "utf-8"
        text = text.encode(encoding, "backslashreplace").decode(encoding)
    stream.write(text)
    stream.flush()


def lines(texts: list[str]) -> None:
    write("".join([escape(text) + "\n" for text in texts]))


def remark(message: str) -> None:
    write(escape(message) + "\n", stderr=True)


def json_line(value: object) -> None:
    write(_encode(value) + "\n")
