"""Who is calling: the host, by the name that its client gives, and the conversation in it."""

from __future__ import annotations

from typing import TYPE_CHECKING

from timer import hosts
from timer.core import inputs

if TYPE_CHECKING:
    from timer.commands.context import Context
    from timer.core.command_records import CallerSandbox
    from timer.core.records import Json
    from timer.hosts.host import Host


class CallingAgent:
    """`client` is the request's `clientInfo.name`, if it has one, and `meta` is its `_meta`."""

    def __init__(self, client: str | None, meta: Json) -> None:
        self._meta = meta
        self._host = next((h for h in hosts.every() if client in h.facts.mcp_clients), None)
        # A server inherits the variables of whichever agent started its host. Only a client
        # that gives no name, such as a script, is taken to be that agent.
        self._strangers = [h for h in hosts.every() if client and h is not self._host]
        self.can_be_woken = self._host is not None or not client

    @property
    def host_name(self) -> str | None:
        return self._host.name if self._host else None

    def enter(self, ctx: Context) -> None:
        """Make the context this caller's."""
        inherited = {name for host in self._strangers for name in host.facts.agent_variables}
        ctx.env = {name: value for name, value in ctx.env.items() if name not in inherited}
        ctx.thread, ctx.sandbox = self._conversation(ctx), self._sandbox(ctx)

    def _candidates(self) -> list[Host]:
        """An unknown client may be a known host under another name, and say so in `_meta`."""
        return [self._host] if self._host else hosts.every()

    def _conversation(self, ctx: Context) -> str | None:
        for host in self._candidates():
            if conversation := host.caller(self._meta, ctx.env, ctx.store.disk):
                return inputs.check_ref("the calling conversation", host.facts.ref(conversation))
        return None

    def _sandbox(self, ctx: Context) -> CallerSandbox | None:
        for host in self._candidates():
            if prefix := host.caller_sandbox(self._meta):
                from timer.system.launch import harmless

                variables = harmless(ctx.env, "TMPDIR", host.facts.folder_variable)
                return {"host": host.name, "argv": prefix, "env": variables}
        return None
