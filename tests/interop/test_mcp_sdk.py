"""The official SDK's client calls every tool, by handshake and statelessly."""

import asyncio

from mcp_server.wire import task

from support import outside
from support.processes import TIMER, ProcessCase


class Tour:
    """Checks arguments against the tools' schemas. The SDK checks each result as it reads it."""

    def __init__(self, case, client, tools):
        self._case, self._client = case, client
        self._schemas = {tool.name: tool.input_schema for tool in tools}
        self.unused = set(self._schemas)

    async def call(self, tool, event, /, **arguments):
        outside.package("jsonschema").validate(arguments, self._schemas[tool])
        result = await self._client.call_tool(tool, arguments, meta={"threadId": "t1"})
        reply = result.structured_content
        self._case.assertEqual((reply["event"], result.is_error), (event, event == "error"), reply)
        self._case.assertLessEqual({"ok", "schema"}, reply.keys())
        self.unused.discard(tool)
        return reply


async def timers(call):
    await call("timer_start", "started", duration="1h", key="a", payload={"n": 1})
    await call("timer_start", "error", duration="soon", key="b")
    await call("timer_at", "started", when="tomorrow 9am", key="b", tz="UTC")
    await call("timer_every", "started", interval="1h", key="c", times=2)
    await call("timer_cron", "started", expression="@yearly", key="d", gate="true")
    await call("timer_when", "started", key="e", file="flag")
    await call("timer_list", "listed")
    await call("timer_status", "status", key="a")
    await call("timer_runs", "listed", key="d")
    await call("timer_extend", "extended", key="a", duration="5m")
    await call("timer_pause", "paused", key="a")
    await call("timer_resume", "resumed", key="a")
    await call("timer_cancel", "cancelled", key="b")
    await asyncio.gather(
        call("timer_wait", "expired", key="a"), call("timer_fire", "fired", key="a")
    )
    for tool, event in (("timer_nack", "nacked"), ("timer_ack", "acked")):
        claim = await call("timer_claim", "claimed", consumer="w", event="expired")
        held = {"event_id": claim["delivery"]["event_id"], "lease_id": claim["lease_id"]}
        await call("timer_renew", "renewed", consumer="w", **held)
        await call(tool, event, consumer="w", **held)
    await call("timer_run", "started", key="f", command="true")
    await call("timer_logs", "logs", key="f")


async def followups(call):
    added = await call("followup_add", "created", text="See if it held", **{"in": "1d"})
    await call("followup_list", "listed")
    await call("followup_cancel", "cancelled", id=added["id"])


async def tasks(call):
    async def claim(name):
        claimed = await call("task_claim", "claimed", task_id=name, worker="w")
        return {"task_id": name, "lease_id": claimed["lease_id"]}

    await call("task_plan", "planned", tasks=[task("a"), task("b", write_scopes=["src"])])
    await call("task_ready", "ready", worker="w")
    await call("task_set_deps", "updated", task_id="b", blocked_by=["a"])
    await call("task_edit", "updated", task_id="b", priority=2)
    await call("task_release", "released", **await claim("a"))
    held = await claim("a")
    await call("task_start", "started", **held)
    await call("task_heartbeat", "renewed", **held)
    await call("task_complete", "completed", result="Done", **held)
    await call("task_escalate", "escalated", reason="No schema", **await claim("b"))
    await call("task_retry", "retried", task_id="b")
    await call("task_split", "split", task_id="b", tasks=[task("b1"), task("b2")])
    await call("task_reap", "reaped")
    await call("task_run", "error", agent=["codex"])
    await call("task_logs", "error", task_id="a")
    await call("task_reopen", "reopened", task_id="a", message="Again")
    await call("task_status", "status")
    await call("task_show", "task", task_id="b")
    for name in ("a", "b1", "b2"):
        await call("task_cancel", "cancelled", task_id=name)
    await call("task_archive", "archived")


class SdkTest(ProcessCase):
    async def tour(self, mode, version):
        mcp = outside.package("mcp")
        argv = [*TIMER[1:], "mcp", "--root", str(self.home)]
        server = mcp.StdioServerParameters(command=TIMER[0], args=argv, env=self.env)
        async with mcp.Client(server, mode=mode) as client:
            self.assertEqual(client.protocol_version, version)
            self.assertIn("task_claim", client.instructions)
            tour = Tour(self, client, (await client.list_tools()).tools)
            for group in (timers, followups, tasks):
                await group(tour.call)
            self.assertEqual(tour.unused, set())
            with self.assertRaises(asyncio.TimeoutError):
                await asyncio.wait_for(client.call_tool("timer_wait", {"key": "e"}), 0.3)
            (self.home / "flag").touch()
            await tour.call("timer_wait", "expired", key="e")

    def test_by_handshake(self):
        asyncio.run(self.tour("legacy", "2025-11-25"))

    def test_statelessly(self):
        asyncio.run(self.tour("auto", "2026-07-28"))
