"""Output of `connect`, and its offer of the service to a person at a terminal."""

from __future__ import annotations

import sys
from typing import TYPE_CHECKING

from timer import commands
from timer.cli import output, parser, render
from timer_supervisor.contract import HOSTS

if TYPE_CHECKING:
    from timer.cli.render import Runner
    from timer.commands.context import Context
    from timer.commands.operation import Args, Operation
    from timer.core.records import Json

_PARTS = {
    "mcp_server": "MCP server",
    "skill": "skill",
    "wake_hook": "wake hook",
    "tool_permission": "use of Timer's tools without asking",
    "budget": "budget",
    "allowed_command": "allowed command",
}
_DONE = {"add": "added", "update": "updated", "remove": "removed", "keep": "kept"}


def _headline(result: Json, args: Args) -> str:
    host = HOSTS[result["host"]].title
    if not result["changed"]:
        return f"Nothing to remove from {host}." if args.remove else f"{host} is already connected."
    if args.dry_run:
        return f"Dry run for {host}: nothing was changed."
    return f"Disconnected {host}." if args.remove else f"Connected {host}."


def _changes(result: Json, args: Args) -> list[str]:
    lines = []
    for change in result["changes"]:
        action = change["action"]
        if action == "none" and args.remove:
            continue
        verb = f"would {action}" if args.dry_run else _DONE.get(action)
        verb = "unchanged" if action == "none" else verb
        lines.append(f"  {verb:<12}  {_PARTS[change['part']]}: {change['detail']}")
    return lines


def _report(result: Json, args: Args) -> list[str]:
    lines = []
    for host in result.get("hosts", [result]):
        lines += [_headline(host, args), *_changes(host, args)]
    if "hosts" in result and (common := _changes(result, args)):
        lines += ["For every host:", *common]
    return lines or ["No agent host is installed."]


def _agrees(question: str) -> bool:
    """An end of input is a no."""
    while True:
        output.write(f"{question} [Y/n] ")
        answer = sys.stdin.readline()
        if not answer:
            output.write("\n")
        if not answer or answer.strip().lower() in ("n", "no"):
            return False
        if answer.strip().lower() in ("", "y", "yes"):
            return True


def _offer_service(ctx: Context, line: str) -> bool:
    """Says whether it has been installed."""
    output.lines(["", "Agents are woken by a service that runs in the background."])
    if not _agrees(f"Install it now, as `{line}` would?"):
        return False
    setup = commands.find("setup")
    render.run(setup, ctx, setup.bind(parser.parse(setup, line.split()[2:]), as_flags=True))
    return True


def _connect(operation: Operation, ctx: Context, args: Args) -> int:
    result = operation.handler(ctx, args)
    assert isinstance(result, dict)
    output.lines(_report(result, args))
    render.remark_on(operation, ctx, result)
    steps, setup = result["remaining"], result.get("setup")
    can_ask = sys.stdin and sys.stdin.isatty() and sys.stdout.isatty()
    try:
        if setup and can_ask and not args.dry_run and _offer_service(ctx, setup):
            steps = [step for step in steps if f"`{setup}`" not in step]
    finally:  # The hosts are connected, whatever becomes of the service.
        if steps:
            output.lines(["", "What remains:", *(f"  - {step}" for step in steps)])
    return 0


RUNNERS: dict[str, Runner] = {"connect": _connect}
