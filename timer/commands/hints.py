"""The command lines that hints offer. Each must work when it is typed."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import Any


def shell_word(text: str) -> str:
    """As `shlex.quote`, which `timer 10m rice` would have to import for its hint."""
    is_plain = text and text.isascii() and all(c.isalnum() or c in "-_.:/@+,=" for c in text)
    return text if is_plain else "'" + text.replace("'", "'\\''") + "'"


def line(*words: str) -> str:
    return " ".join(["timer", *map(shell_word, words)])


def typed(*words: str) -> str:
    """The line as a sentence shows it."""
    return f"`{line(*words)}`"


def flag(name: str, value: str) -> list[str]:
    return [f"--{name}={value}"] if value.startswith("-") else [f"--{name}", value]


def scope(namespace: str, usual: str | None = "default") -> list[str]:
    """`usual` is the namespace of the shell in which the line will be typed, if that is known."""
    return [] if namespace == usual else flag("namespace", namespace)


def naming(name: str, *flags: str) -> list[str]:
    """The words after a command, with the name where it cannot be taken for a flag."""
    return [*flags, "--", name] if name.startswith("-") else [name, *flags]


def for_record(
    verb: str, record: Mapping[str, Any], usual: str | None = "default", *, by: str = "label"
) -> str:
    """The line that does this to a record or its view. An id stands in for an awkward name."""
    name = record[by]
    if name.startswith("-") or not name.isprintable():
        name = record["id"][:8]
    where = scope(record["namespace"], usual) if "namespace" in record else []
    return typed(*verb.split(), name, *where)


def to_approve(key: str, namespace: str) -> str:
    """`trust` looks in every namespace, whatever the shell's is."""
    return typed("trust", *naming(key, *scope(namespace)))
