"""The tools that one server offers, and running a call of one."""

from __future__ import annotations

import copy
import os
from typing import TYPE_CHECKING

from timer import hosts
from timer.commands.operation import failure
from timer.core import audience, durations
from timer.core.errors import TimerError, invalid
from timer.mcp import arguments, instructions, replies, schemas
from timer.mcp.spelling import Respelling
from timer.mcp.tools import EVERY_TOOL, GROUPS
from timer.store import presence
from timer.store.failures import from_os_error

if TYPE_CHECKING:
    from collections.abc import Callable, Iterator

    from timer.commands.context import Context
    from timer.commands.operation import Args
    from timer.core.records import Json
    from timer.mcp.callers import CallingAgent
    from timer.mcp.tools import Tool

_NO_REF = (
    "you will get no new turn from this, as Timer cannot tell which conversation you are: stay in"
    " this turn and wait with {waiting}, or pass ref as HOST:ID if the user has given you yours"
)
_NO_WAKER = (
    "{cause}, so this is stored but will wake nobody: wait with {waiting}, or ask the user to run"
    " `timer setup`"
)
_WAYS_TO_WAIT = {"timer": "timer_wait", "task": "task_status", "followup": "followup_list"}


class Toolbox:
    def __init__(self, ctx: Context, options: Args) -> None:
        groups = [group for group in GROUPS if group in options.tools or "all" in options.tools]
        self._whole = {tool for group in groups for tool in GROUPS[group]}
        self.tools = {
            tool.name: tool
            for tool in EVERY_TOOL
            if tool in self._whole or ("core" in options.tools and tool.core is not None)
        }
        self.capabilities: Json = {n: {} for host in hosts.every() for n in host.mcp_capabilities}
        self._max_wait: float = options.max_wait
        self._ctx = ctx = copy.copy(ctx)
        ctx.is_confined, ctx.owns_process = True, False
        ctx.cwd = ctx.path(options.root or ".")
        if options.root and not os.path.isdir(ctx.cwd):
            raise invalid(f"--root {ctx.cwd} is not a folder")
        flags = {
            "TIMER_NAMESPACE": options.namespace,
            "TIMER_OWNER": options.owner,
            "TIMER_POOL_ROOT": options.root and ctx.cwd,
        }
        ctx.env = {**ctx.env, **{name: value for name, value in flags.items() if value}}

    def instructions(self, caller: CallingAgent) -> str:
        return instructions.about(self.tools, can_be_woken=caller.can_be_woken)

    def definitions(self, caller: CallingAgent) -> list[Json]:
        return [
            schemas.definition(tool, is_whole=tool in self._whole, can_be_woken=caller.can_be_woken)
            for tool in self.tools.values()
        ]

    def call(
        self, tool: Tool, sent: Json, caller: CallingAgent, is_cancelled: Callable[[], bool]
    ) -> Json:
        """The tool's reply, or its failure as one: nothing that goes wrong may end the server."""
        ctx = copy.copy(self._ctx)
        ctx.is_cancelled = is_cancelled
        try:
            caller.enter(ctx)
            result = self._run(ctx, tool, arguments.read(ctx, tool, sent))
        except TimerError as error:
            result = failure(error)
        except OSError as error:
            result = failure(from_os_error(error, ctx.store.paths.state_folder))
        except Exception as error:
            result = failure(TimerError("internal", repr(error), "this is a bug in Timer"))
        return Respelling(tool, self.tools, caller.host_name).reply(result)

    def _run(self, ctx: Context, tool: Tool, args: Args) -> Json:
        was_cut = self._limit_wait(tool, args)
        result = replies.for_a_model(tool, tool.operation.handler(ctx, args))
        if was_cut and result["event"] in ("timeout", "empty", "busy"):
            result.setdefault("hint", f"one call waits at most {durations.show(self._max_wait)}")
        if "ref" in tool.args and not getattr(args, "dry_run", False):
            warnings = [*_why_no_turn(ctx, tool, args, result), result.get("warning")]
            if any(warnings):
                result["warning"] = "; also, ".join(filter(None, warnings))
        return result

    def _limit_wait(self, tool: Tool, args: Args) -> bool:
        """Keep a wait within the host's patience, and say whether that shortened it."""
        if tool.waits is None:
            return False
        seconds = getattr(args, tool.waits)
        is_endless = seconds is None and tool.waits == "timeout"
        if is_endless or (seconds or 0) > self._max_wait:
            setattr(args, tool.waits, self._max_wait)
            return True
        return False


def _why_no_turn(ctx: Context, tool: Tool, args: Args, result: Json) -> Iterator[str]:
    """Warnings for a model that is about to end its turn, and would not be woken."""
    waiting = _WAYS_TO_WAIT[tool.name.partition("_")[0]]
    if not (args.ref or result.get("ref") or audience.route(vars(args))):
        yield _NO_REF.format(waiting=waiting)
    cards = presence.daemons(ctx.store, result.get("namespace") or "*")
    if not cards:
        yield _NO_WAKER.format(cause="no daemon is running", waiting=waiting)
    elif audience.route(result) and not any(audience.delivers(card, result) for card in cards):
        yield _NO_WAKER.format(cause="the daemon was not set up to wake agents", waiting=waiting)
