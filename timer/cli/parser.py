"""argparse for the one operation being run, built from its declaration."""

from __future__ import annotations

import argparse

from timer.cli.flags import own_flags
from timer.commands.operation import OPTION, POSITIONAL, REPEATED, TRAILING, Arg
from timer.core.errors import invalid
from timer.core.value_types import FLAG
from timer.core.wording import did_you_mean, quoted

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, NoReturn

    from timer.commands.operation import Operation

# Where a prefix fits one of 0.8.0's flags and a newer one, it keeps its old meaning.
_FLAGS_OF_0_8 = (
    "--all --any --consumer --delivery-lease --dry-run --event --follow --force --hint-if-empty"
    " --hook --hook-timeout --id --interval --json --key --key-prefix --label --lease --lease-id"
    " --max-hook-failures --max-unacked --message --mine --namespace --new-label --once --owner"
    " --payload --payload-file --poll-interval --ref --until --wake-dir"
)
# Likewise, these came after 0.9.0 and take no prefix from one of its flags.
_NEWER_FLAGS = ("every --tz", "when --env", "connect --ask")
# The rest of a flag's unquoted time must not become a label, or be refused.
_WITH_TIME_FLAGS = ("every", "cron", "run", "when", "report")
_GUARD = "\0"  # No word of a command line can hold it.
# We read argparse's messages, so they must stay English. Looking for others also takes 2 ms.
vars(argparse)["_"] = str


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        flag, _, problem = message.removeprefix("argument ").partition(": ")
        if problem == "expected one argument":
            raise invalid(message, f"write {flag} VALUE, or {flag}=VALUE if it starts with a dash")
        raise invalid(message)


def wants_json(argv: list[str]) -> bool:
    """Known before parsing, so that a usage error can be JSON too."""
    return any(len(word) > 2 and "--json".startswith(word) for word in before_dashes(argv))


def wants_help(argv: list[str]) -> bool:
    return argv[:1] in (["help"], ["--version"], ["-V"]) or any(
        word in ("-h", "--he", "--hel", "--help") for word in before_dashes(argv)
    )


def before_dashes(argv: list[str]) -> list[str]:
    return argv[: argv.index("--")] if "--" in argv else argv


def parse(operation: Operation, argv: list[str]) -> dict[str, Any]:
    """The arguments as typed, by name, with the flags that only the command line has."""
    args = (*operation.args, *own_flags(operation))
    options = [arg for arg in args if arg.form in (OPTION, REPEATED)]
    head = before_dashes(argv)
    trailing = argv[len(head) + 1 :]
    given: dict[str, Any] = {}
    words = head
    if any(word.startswith("--") for word in head):
        given, words = _parse_options(operation.name, options, head)
        if words and operation.name in (*_WITH_TIME_FLAGS, "task run"):
            from timer.cli import phrases

            is_timed = operation.name in _WITH_TIME_FLAGS
            head = phrases.with_whole_times(head) if is_timed else phrases.with_whole_hosts(head)
            given, words = _parse_options(operation.name, options, head)
    for word in words:
        if word.startswith("-") and word[1:2] not in "0123456789." and " " not in word:
            hint = did_you_mean(word.partition("=")[0], [arg.spelling for arg in options])
            hint = hint or f"see `timer {operation.name} --help`"
            raise invalid(f"unrecognized arguments: {word}", hint)
    if len(words) > 1:
        from timer.cli import phrases

        if values := phrases.read(operation, words, given, head):
            words = []
            given |= values
    return given | _place_words(operation, words, trailing, given)


def _parse_options(
    command: str, options: list[Arg], argv: list[str]
) -> tuple[dict[str, Any], list[str]]:
    flags = ["--json", *(arg.spelling for arg in options)]
    valued = {arg.spelling for arg in options if arg.type is not FLAG}
    argv = _guard_values([_expand(command, word, flags) for word in argv], valued)
    typed = {word.partition("=")[0] for word in argv}
    parser = _Parser("timer", add_help=False, allow_abbrev=False)
    # A parser, unlike a group, builds a help formatter for each argument, and that imports much.
    group = parser.add_argument_group()
    group.add_argument("--json", action="store_true")
    for arg in options:
        if arg.spelling in typed:  # Declaring the others would only cost time.
            action = "store_true" if arg.type is FLAG else "append" if arg.repeats else "store"
            group.add_argument(arg.spelling, dest=arg.name, action=action, default=None)
    found, words = parser.parse_known_args(argv)
    del found.json
    return {name: _unguarded(value) for name, value in vars(found).items()}, words


def _guard_values(argv: list[str], valued: set[str]) -> list[str]:
    """Hide the values that argparse reads differently from one Python to the next."""
    guarded: list[str] = []
    for word in argv:
        flag, equals, value = word.partition("=")
        is_negative = word.startswith("-") and word[1:].removeprefix(".")[:1].isdigit()
        if guarded and guarded[-1] in valued and is_negative:
            guarded[-1] += f"={_GUARD}{word}"
        else:
            guarded.append(f"{flag}={_GUARD}{value}" if equals and flag in valued else word)
    return guarded


def _unguarded(value: Any) -> Any:
    if isinstance(value, list):
        return list(map(_unguarded, value))
    return value.removeprefix(_GUARD) if isinstance(value, str) else value


def _expand(command: str, word: str, flags: list[str]) -> str:
    """A flag in full, where `word` is a prefix that can mean only one."""
    prefix, equals, value = word.partition("=")
    if not prefix.startswith("--") or prefix in flags or " " in prefix:
        return word
    fitting = [flag for flag in flags if flag.startswith(prefix)]
    older = [flag for flag in fitting if f"{command} {flag}" not in _NEWER_FLAGS]
    preferred = [flag for flag in older if flag in _FLAGS_OF_0_8.split()] or older or fitting
    if len(preferred) > 1:
        raise invalid(f"{prefix} could be {' or '.join(preferred)}")
    return preferred[0] + equals + value if preferred else word


def _place_words(
    operation: Operation, words: list[str], trailing: list[str], given: dict[str, Any]
) -> dict[str, Any]:
    names = [arg.name for arg in operation.args if arg.form == POSITIONAL and arg.name not in given]
    placed: dict[str, Any] = {}
    takers = [arg.name for arg in operation.args if arg.form == TRAILING]
    if takers:
        placed[takers[0]] = trailing or None
    else:
        words = words + trailing
    if len(words) > len(names):
        hint = "quote a value that has spaces, and put a label before the flags"
        if takers:
            hint = "put the command after --"
        elif any(arg.name in names[-1:] and "enum" in arg.type.schema for arg in operation.args):
            hint = f"give one {names[-1]} at a time"
        elif not any(arg.form == POSITIONAL for arg in operation.args):
            hint = f"flags go after the command; see `timer help {operation.name}`"
        raise invalid(f"unrecognized arguments: {quoted(' '.join(words[len(names) :]))}", hint)
    return placed | dict(zip(names, words, strict=False))
