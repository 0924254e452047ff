"""The command line's entry point: parse, run one operation, print, and choose an exit status."""

from __future__ import annotations

import os
import sys

from timer import commands
from timer.cli import flags, output, parser, short_forms
from timer.commands.context import Context
from timer.commands.operation import failure
from timer.core.errors import TimerError
from timer.store.locks import defer_ctrl_z

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import Any, NoReturn

    from timer.commands.operation import Operation

FAILURE, INTERRUPTED, CLOSED_PIPE = 2, 130, 141


def run() -> NoReturn:
    defer_ctrl_z()
    status = main(sys.argv[1:], Context(os.environ))
    # All output is flushed and every file closed; tearing down the interpreter only takes time.
    os._exit(status)


def main(argv: list[str], ctx: Context) -> int:
    as_json = parser.wants_json(argv)
    try:
        try:
            return _dispatch(argv, ctx, as_json)
        except TimerError as error:
            return _fail(short_forms.with_suggestion(error, argv), as_json, ctx.env)
        except BrokenPipeError:
            raise
        except OSError as error:
            from timer.store.failures import from_os_error

            return _fail(from_os_error(error, ctx.store.paths.state_folder), as_json, ctx.env)
        except Exception as error:
            if ctx.env.get("TIMER_DEBUG"):
                raise
            hint = "this is a bug; TIMER_DEBUG=1 shows where"
            return _fail(TimerError("internal", repr(error), hint), as_json, ctx.env)
    except KeyboardInterrupt:
        return 0 if _runs_until_stopped(argv) else INTERRUPTED
    except OSError as error:  # The output itself cannot be written.
        return CLOSED_PIPE if isinstance(error, BrokenPipeError) else FAILURE


def _runs_until_stopped(argv: list[str]) -> bool:
    return any(found.runs_until_stopped for found in commands.family("".join(argv[:1])))


def _dispatch(argv: list[str], ctx: Context, as_json: bool) -> int:
    if argv[:1] == ["__complete"]:
        from timer.cli import tab

        return tab.respond(ctx, argv[1:])
    if parser.wants_help(argv):
        from timer.cli import help

        return help.respond(parser.before_dashes(argv))
    operation, words = short_forms.resolve(short_forms.with_aliases_resolved(ctx, argv))
    ctx.say, ctx.owns_process = output.remark, True
    given, note = _parse(operation, words, ctx)
    own = [(arg, given.pop(arg.name)) for arg in flags.own_flags(operation) if arg.name in given]
    _read_stdin_arguments(operation, given)
    args = operation.bind(given, as_flags=True)
    if note:
        output.remark(f"timer: {note}")
    if own:
        return flags.run_with(*own[0], operation, ctx, args, as_json=as_json)
    if not as_json:
        from timer.cli import render

        status = render.run(operation, ctx, args)
        says_it_itself = operation.is_diagnosis or operation.runs_until_stopped
        if ctx.store.config.has_fallen_back and not says_it_itself:
            _warn_of_config(ctx)
        return status
    ctx.stream = output.json_line
    result = operation.handler(ctx, args)
    if result is not None:
        output.json_line(result)
    return int(operation.is_diagnosis and isinstance(result, dict) and not result["ok"])


def _parse(
    operation: Operation, words: list[str], ctx: Context
) -> tuple[dict[str, Any], str | None]:
    """The arguments, and a note if a command to run seems to be among them."""
    may_hold_command = operation.name in ("at", "every", "cron") or (
        operation.name == "start" and any(word == "--" or "/" in word for word in words)
    )
    if not may_hold_command:
        return parser.parse(operation, words), None
    from timer.cli import run_lines

    return run_lines.parse(operation, words, ctx.env)


def _warn_of_config(ctx: Context) -> None:
    if warning := ctx.store.config.warning():
        output.remark(f"timer: {warning}")


def _read_stdin_arguments(operation: Operation, given: dict[str, Any]) -> None:
    """Read a `-` value from stdin, keeping only the end of a flood."""
    for arg in operation.args:
        if arg.stdin and given.get(arg.name) == "-":
            kept = b""
            while chunk := os.read(0, 1 << 20):
                kept = (kept + chunk)[-(1 << 20) :]
            given[arg.name] = kept.decode(errors="replace")


def _fail(error: TimerError, as_json: bool, env: Mapping[str, str]) -> int:
    if not as_json:
        output.remark(f"timer: {error}")
        return FAILURE
    output.json_line(failure(error))
    return FAILURE if env.get("TIMER_STRICT_EXIT", "0") not in ("", "0") else 0
