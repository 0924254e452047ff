"""A server on the fake machine, and the other end of its wire."""

import json
import queue

from support.machine import MachineCase
from timer import commands
from timer.mcp.server import Server
from timer.mcp.toolbox import Toolbox


def request(method, params=None, id=1):
    return {"jsonrpc": "2.0", "id": id, "method": method, "params": params or {}}


def tool_call(name, arguments=None, id=1, **meta):
    return request("tools/call", {"name": name, "arguments": arguments, "_meta": meta}, id)


def task(name, **fields):
    return {"task_id": name, "big_task_id": "b", "title": name, "description": "Do it", **fields}


class Wire:
    def __init__(self, ctx, **flags):
        self._lines = queue.SimpleQueue()
        self.toolbox = Toolbox(ctx, commands.find("mcp").bind(flags))
        self.server = Server(self.toolbox, self._lines.put)

    def send(self, message):
        self.server.receive(message if isinstance(message, bytes) else json.dumps(message).encode())

    def next(self):
        line = self._lines.get(timeout=20)
        assert line.isascii() and line.index(b"\n") == len(line) - 1, line
        return json.loads(line)

    def rest(self):
        """Every answer not yet taken, once the calls under way have ended."""
        self.server.close()
        return [self.next() for _ in range(self._lines.qsize())]

    def ask(self, message):
        self.send(message)
        return self.next()

    def hello(self, client=None):
        """Shake hands, and return the server's instructions."""
        params = {"clientInfo": {"name": client}} if client else {}
        return self.ask(request("initialize", params))["result"]["instructions"]

    def call(self, name, /, thread=None, **arguments):
        result = self.ask(tool_call(name, arguments, threadId=thread))["result"]
        reply = result["structuredContent"]
        assert json.loads(result["content"][0]["text"]) == reply
        assert result["isError"] == (not reply["ok"])
        return reply


class WireCase(MachineCase):
    def setUp(self):
        super().setUp()
        self.wire = self.serve()
        self.call = self.wire.call

    def serve(self, env=(), **flags):
        wire = Wire(self.m.context(**dict(env)), **flags)
        self.addCleanup(wire.server.close)
        return wire

    def assertFails(self, reply, code, fragment=""):
        self.assertEqual(reply.get("error", {}).get("code"), code, reply)
        self.assertIn(fragment, " ".join(reply["error"].values()))
