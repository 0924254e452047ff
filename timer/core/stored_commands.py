"""Commands that one process stores and another runs later."""

from __future__ import annotations

import shlex

from timer.core.errors import invalid
from timer.core.inputs import check_message
from timer.core.names import key_of
from timer.core.record_kinds import is_timer
from timer.core.wording import quoted

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import Any, Literal

    from timer.core.command_records import StoredCommand
    from timer.core.records import Json, Schedule, Timer

    PoolCommand = Literal["quality_gate", "setup"]

POOL_COMMANDS: tuple[PoolCommand, ...] = ("quality_gate", "setup")  # They are its settings.


class OwnedCommand:
    """A stored command with the record that it belongs to, which is what gets approved.

    `timer trust` names it by `key`.
    """

    def __init__(
        self,
        kind: Literal["when", "gate", "quality_gate", "setup", "run", "job"],
        key: str,
        namespace: str,
        record_id: str,
        command: StoredCommand,
    ) -> None:
        self.kind = kind
        self.key = key
        self.namespace = namespace
        self.record_id = record_id
        self.command = command

    @property
    def agent(self) -> str | None:
        """The host, if this is a prompt for a fresh agent and no command."""
        host = self.command.get("agent")
        return None if host is None else str(host)

    @property
    def hosts(self) -> list[str]:
        """Those whose fresh agents it starts: as a prompt, or as a model's `task run`."""
        named: Any = self.command.get("delegates", [])
        return [self.agent] if self.agent else list(named)

    def view(self) -> Json:
        return {"kind": self.kind, "key": self.key, "namespace": self.namespace, **self.command}


def check_of(timer: Timer) -> OwnedCommand:
    command = timer["condition"]["command"]
    return OwnedCommand("when", key_of(timer), timer["namespace"], timer["id"], command)


def gate_of(schedule: Schedule) -> OwnedCommand:
    return OwnedCommand(
        "gate", key_of(schedule), schedule["namespace"], schedule["id"], schedule["gate"]
    )


def action_of(record: Timer | Schedule) -> OwnedCommand:
    """A timer's and a schedule's differ in kind, so that approving one run approves no series."""
    kind: Literal["run", "job"] = "run" if is_timer(record) else "job"
    return OwnedCommand(kind, key_of(record), record["namespace"], record["id"], record["action"])


def of_pool(
    kind: PoolCommand, pool_id: str, namespace: str, command: StoredCommand
) -> OwnedCommand:
    key = pool_id if kind == "quality_gate" else f"{pool_id}-{kind}"
    return OwnedCommand(kind, key, namespace, pool_id, command)


def to_argv(what: str, command: str | Sequence[object]) -> list[str]:
    """An argv as it is; a string split like shell words, or left to `sh` if it has operators."""
    argv = _split(what, command) if isinstance(command, str) else list(command)
    words = [str(word) for word in argv if _is_word(word)]
    if not words or not words[0].strip() or len(words) != len(argv):
        raise invalid(f"{what} must be a command line, or a list of its words")
    check_message(what, " ".join(words))
    return words


def to_words(what: str, flags: object) -> list[str]:
    """Arguments for a program: a list as it is, or a string split like shell words."""
    words = _shell_words(what, flags) if isinstance(flags, str) else flags
    if not isinstance(words, list | tuple) or not all(map(_is_word, words)):
        raise invalid(f"{what} must be a line of flags, or a list of their words")
    check_message(what, " ".join(words))
    return list(words)


def _is_word(word: object) -> bool:
    return isinstance(word, str) and "\0" not in word


def _split(what: str, line: str) -> list[str]:
    check_message(what, line)
    name, sets_variable, _ = line.strip().partition("=")
    is_negated = line.split()[:1] == ["!"]
    if _has_operators(line.strip()) or (sets_variable and name.isidentifier()) or is_negated:
        return ["sh", "-c", line]
    return _shell_words(what, line)


def _shell_words(what: str, line: str) -> list[str]:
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
        elif character in {"": "&|;<>()`$*?[\n", '"': "`$", "'": ""}[quote]:
            return True
    return False


def starts_with_any(argv: list[str], prefixes: list[list[str]]) -> bool:
    return any(argv[: len(prefix)] == prefix for prefix in prefixes)
