"""Commands that one process stores and another runs later."""

from __future__ import annotations

import shlex

from timer.core.errors import invalid, quoted
from timer.core.inputs import check_message

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence


def to_argv(what: str, command: str | Sequence[object]) -> list[str]:
    """An argv as it is; a string split like shell words, or left to `sh` if it has operators."""
    argv = _split(what, command) if isinstance(command, str) else list(command)
    words = [word for word in argv if isinstance(word, str) and "\0" not in word]
    if not words or not words[0].strip() or len(words) != len(argv):
        raise invalid(f"{what} must be a command line, or a list of its words")
    check_message(what, " ".join(words))
    return words


def _split(what: str, line: str) -> list[str]:
    check_message(what, line)
    name, sets_variable, _ = line.strip().partition("=")
    if _has_operators(line.strip()) or (sets_variable and name.isidentifier()):
        return ["sh", "-c", line]
    try:
        return shlex.split(line)
    except ValueError as error:
        raise invalid(f"{what} {quoted(line)} cannot be split into words: {error}") from None


def _has_operators(line: str) -> bool:
    quote = ""
    characters = iter(line)
    for character in characters:
        if character == "\\" and quote != "'":
            next(characters, None)
        elif character == quote:
            quote = ""
        elif not quote and character in "'\"":
            quote = character
        elif character in {"": "&|;<>()`$\n", '"': "`$", "'": ""}[quote]:
            return True
    return False


def starts_with_any(argv: list[str], prefixes: list[list[str]]) -> bool:
    return any(argv[: len(prefix)] == prefix for prefix in prefixes)
