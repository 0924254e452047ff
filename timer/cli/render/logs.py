"""Output of `logs`: as it was printed, except that it cannot drive a terminal."""

from __future__ import annotations

import re
import sys
from typing import TYPE_CHECKING

from timer.cli import output

if TYPE_CHECKING:
    from timer.cli.render import Runner
    from timer.commands.context import Context
    from timer.commands.operation import Args, Operation
    from timer.core.records import Json

_COLOUR_OR_ERASE = re.compile(r"\x1b\[[0-9;]*[mK]")


def show(text: str) -> None:
    if sys.stdout.isatty():
        parts = re.split(r"([\t\r\n])", _COLOUR_OR_ERASE.sub("", text))
        text = "".join(
            part if place % 2 else output.escape(part) for place, part in enumerate(parts)
        )
    output.write(text)


def run_and_show(operation: Operation, ctx: Context, args: Args) -> Json:
    ctx.stream = lambda part: show(part["output"])
    result = operation.handler(ctx, args)
    assert isinstance(result, dict)
    show(result["output"])
    if "left_out_bytes" in result and getattr(args, "tail", None) is None:
        output.remark(
            f"timer: this is not whole: {result['left_out_bytes']:,} bytes did not fit the log."
            " For data, have the command write a file"
        )
    return result


def _logs(operation: Operation, ctx: Context, args: Args) -> int:
    result = run_and_show(operation, ctx, args)
    if not (result["output"] or args.follow or args.tail == 0) and sys.stderr.isatty():
        cause = "printed nothing, or its log has made way for newer ones"
        output.remark(f"timer: the run {cause if result['ended'] else 'has printed nothing yet'}")
    return 0


RUNNERS: dict[str, Runner] = {"logs": _logs}
