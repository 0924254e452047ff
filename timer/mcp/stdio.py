"""The transport: one JSON-RPC message per line, on descriptors that nothing else can reach."""

from __future__ import annotations

import os
import signal
from typing import TYPE_CHECKING

from timer.mcp.server import MAX_LINE_BYTES, Server
from timer.mcp.toolbox import Toolbox

if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import BinaryIO

    from timer.commands.context import Context
    from timer.commands.operation import Args


def serve(ctx: Context, args: Args) -> int:
    toolbox = Toolbox(ctx, args)
    if os.isatty(0):
        ctx.say("timer: serving MCP on stdin; `timer connect` has an agent host start this for you")
    incoming, outgoing = _take_over_standard_streams()

    def send(line: bytes) -> None:
        rest = memoryview(line)
        try:
            while rest:
                rest = rest[os.write(outgoing, rest) :]
        except BrokenPipeError:
            pass  # The host has gone, and the end of its input will follow.

    server = Server(toolbox, send)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with open(incoming, "rb") as stream:
            for line in read_lines(stream):
                server.receive(line)
    except KeyboardInterrupt:
        pass
    finally:
        server.close()
    return 0


def _take_over_standard_streams() -> tuple[int, int]:
    """From here on a stray read finds nothing, and a stray print goes to standard error."""
    private = os.dup(0), os.dup(1)
    with open(os.devnull, "rb") as nothing:
        os.dup2(nothing.fileno(), 0)
    os.dup2(2, 1)
    return private


def read_lines(stream: BinaryIO) -> Iterator[bytes]:
    """Each line, cut just past the limit so that a flood costs no more memory than that."""
    while line := stream.readline(MAX_LINE_BYTES + 1):
        rest = line
        while rest and not rest.endswith(b"\n"):
            rest = stream.readline(1 << 16)
        yield line
