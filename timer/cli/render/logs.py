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
    """The reply, with `is_empty` to say that nothing was shown, before its end or at it."""
    has_streamed = False

    def stream(part: Json) -> None:
        nonlocal has_streamed
        has_streamed = True
        show(part["output"])

    ctx.stream = stream
    result = operation.handler(ctx, args)
    assert isinstance(result, dict)
    show(result["output"])
    if "left_out_bytes" in result and getattr(args, "tail", None) is None:
        output.remark(
            f"timer: this is not whole: {result['left_out_bytes']:,} bytes did not fit the log."
            " For data, have the command write a file"
        )
    return {**result, "is_empty": not (has_streamed or result["output"])}


def _logs(operation: Operation, ctx: Context, args: Args) -> int:
    result = run_and_show(operation, ctx, args)
    if result["is_empty"] and args.tail != 0:
        cause = "printed nothing, or its log has made way for newer ones"
        output.remark(f"timer: the run {cause if result['ended'] else 'has printed nothing yet'}")
    return 0


RUNNERS: dict[str, Runner] = {"logs": _logs}
