"""`mcp` hands the standard streams to the server."""

from __future__ import annotations

from typing import TYPE_CHECKING

from timer.mcp import stdio

if TYPE_CHECKING:
    from timer.cli.render import Runner

RUNNERS: dict[str, Runner] = {"mcp": lambda operation, ctx, args: stdio.serve(ctx, args)}
