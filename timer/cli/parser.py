"""argparse for the one operation being run, built from its declaration."""

from __future__ import annotations

import argparse

from timer.commands.declare import OPTION, POSITIONAL, REPEATED, TRAILING, Arg
from timer.core.errors import did_you_mean, invalid, quoted
from timer.core.kinds import FLAG, TEXT

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import Any, NoReturn

    from timer.commands.declare import Operation

# Where a prefix fits one of 0.8.0's flags and a newer one, it keeps its old meaning.
_FLAGS_OF_0_8 = (
    "--all --any --consumer --delivery-lease --dry-run --event --follow --force --hint-if-empty"
    " --hook --hook-timeout --id --interval --json --key --key-prefix --label --lease --lease-id"
    " --max-hook-failures --max-unacked --message --mine --namespace --new-label --once --owner"
    " --payload --payload-file --poll-interval --ref --until --wake-dir"
)
_WAIT = Arg("wait", FLAG, "Then wait for it, as `timer wait` does.")
_FORMAT = Arg(
    "format",
    TEXT,
    "A line for each, written like '{label} {remaining}'. Also: clock, seconds, percent, end,"
    " due_at, status, kind, key, id, message, ref, owner, namespace.",
)
_OWN_FLAGS = {"list": (_FORMAT,), **dict.fromkeys(("start", "at", "when", "extend"), (_WAIT,))}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise invalid(message)


def wants_json(argv: list[str]) -> bool:
    """Known before parsing, so that a usage error can be JSON too."""
    return any(len(word) > 2 and "--json".startswith(word) for word in before_dashes(argv))


def before_dashes(argv: list[str]) -> list[str]:
    return argv[: argv.index("--")] if "--" in argv else argv


def own_flags(operation: Operation) -> Sequence[Arg]:
    """The flags that the command line adds to an operation. The other doors do not have them."""
    return _OWN_FLAGS.get(operation.name, ())


def parse(operation: Operation, argv: list[str], extra: Sequence[Arg] = ()) -> dict[str, Any]:
    """The arguments as typed, by name. `extra` are those that only the CLI has."""
    options = [arg for arg in (*operation.args, *extra) if arg.form in (OPTION, REPEATED)]
    head = before_dashes(argv)
    given: dict[str, Any] = {}
    words = head
    if any(word.startswith("--") for word in head):
        given, words = _parse_options(options, head)
    for word in words:
        if word.startswith("-") and word[1:2] not in "0123456789." and " " not in word:
            hint = did_you_mean(word.partition("=")[0], [arg.spelling for arg in options])
            hint = hint or f"see `timer {operation.name} --help`"
            raise invalid(f"unrecognized arguments: {word}", hint)
    return given | _place_words(operation, words, argv[len(head) + 1 :])


def _parse_options(options: list[Arg], argv: list[str]) -> tuple[dict[str, Any], list[str]]:
    flags = ["--json", *(arg.spelling for arg in options)]
    argv = [_expand(word, flags) for word in argv]
    typed = {word.partition("=")[0] for word in argv}
    parser = _Parser("timer", add_help=False, allow_abbrev=False)
    # A parser, unlike a group, builds a help formatter for each argument, and that imports much.
    group = parser.add_argument_group()
    group.add_argument("--json", action="store_true")
    for arg in options:
        if arg.spelling in typed:  # Declaring the others would only cost time.
            action = (
                "store_true" if arg.kind is FLAG else "append" if arg.form == REPEATED else "store"
            )
            group.add_argument(arg.spelling, dest=arg.name, action=action, default=None)
    found, words = parser.parse_known_args(argv)
    del found.json
    return vars(found), words


def _expand(word: str, flags: list[str]) -> str:
    """A flag in full, where `word` is a prefix that can mean only one."""
    prefix, equals, value = word.partition("=")
    if not prefix.startswith("--") or prefix in flags or " " in prefix:
        return word
    fitting = [flag for flag in flags if flag.startswith(prefix)]
    preferred = [flag for flag in fitting if flag in _FLAGS_OF_0_8.split()] or fitting
    if len(preferred) > 1:
        raise invalid(f"{prefix} could be {' or '.join(preferred)}")
    return preferred[0] + equals + value if preferred else word


def _place_words(operation: Operation, words: list[str], trailing: list[str]) -> dict[str, Any]:
    if operation.name == "at" and len(words) > 1:  # A clock time may take several words.
        from timer.core.clock_phrases import split_label

        words = split_label(words)
    names = [arg.name for arg in operation.args if arg.form == POSITIONAL]
    placed: dict[str, Any] = {}
    takers = [arg.name for arg in operation.args if arg.form == TRAILING]
    if takers:
        placed[takers[0]] = trailing or None
    else:
        words = words + trailing
    if len(words) > len(names):
        hint = "put the command after --" if takers else "quote a value that has spaces"
        raise invalid(f"unrecognized arguments: {quoted(' '.join(words[len(names) :]))}", hint)
    return placed | dict(zip(names, words, strict=False))
