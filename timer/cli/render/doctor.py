"""Output of `doctor`, and its exit status."""

from __future__ import annotations

from typing import TYPE_CHECKING

from timer.cli import output

if TYPE_CHECKING:
    from timer.cli.render import Runner
    from timer.commands.context import Context
    from timer.commands.operation import Args, Operation


def _doctor(operation: Operation, ctx: Context, args: Args) -> int:
    result = operation.handler(ctx, args)
    assert isinstance(result, dict)
    lines = []
    for check in result["checks"]:
        status = check["status"].upper() if check["fix"] else check["status"]
        lines.append(f"{status:<4}  {check['name'].replace('_', ' ')}: {check['detail']}")
        if check["fix"]:
            lines.append(f"      fix: {check['fix']}")
    output.lines(lines)
    return 0 if result["ok"] else 1


RUNNERS: dict[str, Runner] = {"doctor": _doctor}
