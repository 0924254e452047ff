"""Writing to stdout and stderr. Text that came from outside never reaches a terminal raw."""

from __future__ import annotations

import json
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping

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


def is_decorated(env: Mapping[str, str]) -> bool:
    """Whether stdout may have tables, bars and control sequences in place of the plain form."""
    return sys.stdout.isatty() and env.get("TERM") != "dumb"


def encodable(text: str) -> str:
    if text.isascii():
        return text
    encoding = getattr(sys.stdout, "encoding", None) or "utf-8"
    return text.encode(encoding, "backslashreplace").decode(encoding)


def write(text: str, *, stderr: bool = False) -> None:
    """Write text that is already safe."""
    stream = sys.stderr if stderr else sys.stdout
    if stream is not None:  # It was closed before we started.
        stream.write(encodable(text))
        stream.flush()


def lines(texts: list[str]) -> None:
    write("".join([escape(text) + "\n" for text in texts]))


def decorated(texts: list[str]) -> None:
    """Write lines whose text is already safe, with the control sequences that they hold."""
    write("".join([text + "\n" for text in texts]))


def bell() -> None:
    write("\a")


def remark(message: str) -> None:
    write(escape(message) + "\n", stderr=True)


def json_line(value: object) -> None:
    write(_encode(value) + "\n")
