"""`timer when`: a timer that expires as soon as something has happened."""

from __future__ import annotations

import os

from timer.commands import approval, common
from timer.commands.operation import POSITIONAL, TRAILING, Arg, Operation
from timer.core import timers, value_types
from timer.core.errors import invalid
from timer.core.events import present
from timer.core.stored_commands import check_of
from timer.core.wording import quoted
from timer.store import presence

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from timer.commands.context import Context
    from timer.commands.operation import Args, Reply
    from timer.core.condition_records import Condition
    from timer.core.records import Json


_MAX_PATTERN_CHARACTERS = 1000


def _check_pattern(pattern: str) -> None:
    import re
    import warnings

    if named := re.search(r"\[:[a-z]+:\]", pattern):  # Python would read it as a set of letters.
        raise invalid(
            f"--match takes Python's regular expressions, which have no {named[0]}",
            r"write \d, \s, \w or a range such as [a-z]",
        )
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            re.compile(pattern)
    except (re.error, OverflowError, RecursionError, ValueError) as error:
        raise invalid(
            f"--match {quoted(pattern)} is not a regular expression: {error}",
            "put a backslash before each of ( ) [ ] { } * + ? that stands for itself",
        ) from None


def _pattern(what: str, pattern: str) -> str:
    if len(pattern) > _MAX_PATTERN_CHARACTERS:
        raise invalid(f"{what} has {len(pattern)} characters; the limit is 1000")
    return pattern


def _condition(ctx: Context, args: Args) -> Condition:
    if args.match is not None and (args.file is None or args.changed):
        raise invalid(
            "--match needs --file, and does not go with --changed",
            "for example: timer when errors --file app.log --match ERROR",
        )
    if [args.command, args.file, args.pid].count(None) != 2:
        raise invalid("when needs one of: a command after --, or --file PATH, or --pid PID")
    if args.changed and (args.pid or args.while_exit is not None):
        raise invalid("--changed does not go with --while-exit, or with --pid")
    if args.while_exit is not None and not args.command:
        raise invalid("--while-exit needs a command")
    if args.env and not args.command:
        raise invalid("--env needs a command")
    argv = args.command and approval.argv_of(args.command, ctx.path("."))
    fields: Any = present(
        command=argv and ctx.stored_command(argv, approval.variables_of(ctx, args.env)),
        file=args.file and ctx.path(args.file),
        match=args.match,
        pid=args.pid,
        while_exit=args.while_exit,
        changed=args.changed or None,
    )
    # Looking at a file or a process costs nothing, so it is done more often.
    condition: Condition = {"every_seconds": args.every or (30 if argv else 1)}
    condition.update(fields)
    if not argv:
        _note_starting_point(ctx, condition)
    return condition


def _note_starting_point(ctx: Context, condition: Condition) -> None:
    from timer.system import looks

    if "pid" in condition:
        started = looks.process_start(condition["pid"], None if ctx.holds_lock else ctx.runner())
        if started is None:
            raise invalid(
                f"there is no process {condition['pid']} in this PID namespace",
                "it has exited already, or it is outside this sandbox",
            )
        condition["pid_namespace"], condition["baseline"] = presence.pid_namespace(), started
        return
    if ctx.is_confined:
        condition["within"] = os.path.realpath(ctx.path("."))
    if condition.get("changed") and (fingerprint := looks.at_file(condition).fingerprint):
        condition["baseline"] = fingerprint
    if "match" in condition:
        _note_end_of_log(ctx, condition)


def _note_end_of_log(ctx: Context, condition: Condition) -> None:
    from timer.system import log_files, looks

    path = condition["file"]
    if ctx.holds_lock:
        raise invalid("match reads a file, which a batch cannot do", "call it outside the batch")
    if not condition["match"]:
        raise invalid("--match is empty", "is a shell variable unset? For any line, use --match ^")
    _check_pattern(condition["match"])
    # A file's times come from a coarser clock than ours.
    condition["since"] = max(0, ctx.store.clock.now() - 0.05)
    try:
        reader = looks.log_reader(condition)
        reader.skip_to_end()
    except log_files.OutsideWorkspace:
        raise invalid(f"{quoted(path)} is outside the workspace", "name a path inside it") from None
    except OSError as error:
        raise invalid(
            f"cannot read {path}: {error.strerror}",
            "--match needs a file, in a folder, that you may read; it need not exist yet",
        ) from None
    condition["bookmarks"] = reader.bookmarks


@Operation(
    "when",
    "Start a timer that expires as soon as a command succeeds, a file appears or gains a matching"
    " line, or a process ends.",
    [
        Arg("command", value_types.COMMAND, "The check to repeat.", TRAILING),
        Arg("name", value_types.NAME, "Its label, and its key if it has no --key.", POSITIONAL),
        common.KEY,
        Arg("every", value_types.DURATION, "Time between checks (30s; 1s for --file and --pid)."),
        Arg("timeout", value_types.DURATION, "Expire anyway after this long.", default="1h"),
        Arg("while_exit", value_types.number(0, 255, whole=True), "Wait while it exits with this."),
        Arg("changed", value_types.FLAG, "Wait until its output, or the file, changes."),
        Arg("file", value_types.PATH, "Wait for this file to exist."),
        Arg(
            "match",
            value_types.text("REGEX", _pattern),
            "Wait for a new line of the file that matches this regular expression.",
        ),
        Arg("pid", value_types.number(1, 2**31 - 1, whole=True), "Wait for this process to exit."),
        approval.ENV,
        common.LABEL,
        common.RESTART,
        *common.WAKE_UP,
        *common.SCOPE,
    ],
    example="timer when errors --ref auto --file app.log --match 'ERROR|FATAL'",
    events=("started", "existing", "restarted"),
    errors=("conflict", "owner_mismatch"),
    starts_timer=True,
)
def when(ctx: Context, args: Args) -> Reply:
    if not (common.label_of(args, "give one, and put a command after --") or args.key):
        raise invalid("when needs a label or --key", "for example: timer when built --file app.tar")
    address, condition = common.address(ctx, args, args.name), _condition(ctx, args)
    address["key"] = args.key or address["label"]
    with ctx.write() as tx:
        if args.pid:
            daemons = presence.daemons(tx.store, address["namespace"])
            if any(card.get("pid_namespace") != condition["pid_namespace"] for card in daemons):
                raise invalid(
                    f"process {args.pid} is in another PID namespace than the daemon",
                    "have it write a file and use --file, or end it with `timer fire`",
                )
        timer, happened = timers.start(
            tx, address, args.timeout, restart=args.restart, condition=condition
        )
        notes: Json = {}
        if "command" in condition:
            given, variables = condition["command"], approval.variables_of(ctx, args.env)
            notes = approval.approve_if_possible(
                ctx, tx, check_of(timer), given, variables, is_new=happened != "existing"
            )
        if needed := condition.get("file") or condition.get("command", {}).get("cwd"):
            notes |= common.privacy_warning(ctx, needed)
        return common.created(
            ctx, tx, {**timers.view(tx, timer, happened), **notes}, address["ref"]
        )
