import io
import json
import random
import re
import subprocess
import tempfile
import threading
import time
from unittest import mock

from mcp_server.wire import WireCase, request, task, tool_call
from support.processes import ProcessCase
from timer.mcp import server, stdio

VERSION = "io.modelcontextprotocol/protocolVersion"


def cancellation(request_id):
    params = {"requestId": request_id}
    return {"jsonrpc": "2.0", "method": "notifications/cancelled", "params": params}


class Methods(WireCase):
    def test_the_handshake_agrees_on_a_version(self):
        newest = "2025-11-25"
        for asked, agreed in [("2024-11-05",) * 2, ("2025-06-18",) * 2, ("1999", newest)]:
            result = self.wire.ask(request("initialize", {"protocolVersion": asked}))["result"]
            self.assertHas(result, protocolVersion=agreed)
            self.assertHas(result["capabilities"], tools={})
            self.assertIn("timer_start", result["instructions"])

    def test_the_stateless_revision_needs_no_handshake(self):
        meta = {"_meta": {VERSION: "2026-07-28"}}
        found = self.wire.ask(request("server/discover", meta))["result"]
        self.assertIn("2026-07-28", found["supportedVersions"])
        listed = self.wire.ask(request("tools/list", meta))["result"]
        self.assertHas(listed, resultType="complete", ttlMs=0, cacheScope="private")
        self.assertEqual(list(self.wire.ask(request("tools/list"))["result"]), ["tools"])

    def test_a_stateless_call_is_served_with_or_without_the_clients_capabilities(self):
        for more in ({}, {"io.modelcontextprotocol/clientCapabilities": {}}):
            answer = self.wire.ask(tool_call("timer_list", **{VERSION: "2026-07-28"}, **more))
            self.assertHas(answer["result"], resultType="complete", isError=False)

    def test_an_unknown_version_is_told_the_known_ones(self):
        error = self.wire.ask(request("ping", {"_meta": {VERSION: "2099-01-01"}}))["error"]
        self.assertEqual((error["code"], error["data"]["supported"][0]), (-32022, "2026-07-28"))

    def test_ids_come_back_exactly(self):
        for request_id in (0, "", "7", -1, 1.5, 2**70):
            answer = self.wire.ask(request("ping", id=request_id))
            self.assertEqual(answer, {"jsonrpc": "2.0", "id": request_id, "result": {}})

    def test_refusals(self):
        for message, request_id, code in [
            (b"{", None, -32700),
            (b"\xff", None, -32700),
            (b'{"id": NaN}', None, -32700),
            (b"[" * 200_000, None, -32700),
            (b" " * (server.MAX_LINE_BYTES + 1), None, -32600),
            (b"null", None, -32600),
            ([], None, -32600),
            ({"id": 4, "method": "ping"}, 4, -32600),
            (request("ping", id=True), None, -32600),
            (request("resources/list"), 1, -32601),
            (request("ping", [1]), 1, -32602),
            (tool_call("timer_trust"), 1, -32602),
            (tool_call("timer_list", "all"), 1, -32602),
        ]:
            with self.subTest(str(message)[:60]):
                answer = self.wire.ask(message)
                self.assertEqual((answer.get("id"), answer["error"]["code"]), (request_id, code))
                self.assertEqual("id" in answer, request_id is not None)

    def test_only_requests_are_answered_or_run(self):
        notification = tool_call("timer_start", {"duration": "1m", "key": "a"})
        del notification["id"]
        for message in (b"\r\n", notification, cancellation(9), {"id": 1, "result": {}}):
            self.wire.send(message)
        self.assertEqual((self.wire.rest(), self.m.events()), ([], []))

    def test_a_batch_gets_one_answer(self):
        claim = tool_call("timer_claim", {"consumer": "w"}, id=2)
        answers = self.wire.ask([request("ping"), cancellation(9), claim])
        self.assertEqual([answer["id"] for answer in answers], [1, 2])

    def test_a_bug_in_a_tool_is_its_result(self):
        with mock.patch("timer.core.timers.start", side_effect=KeyError("oops")):
            self.assertFails(self.call("timer_start", duration="1m", key="a"), "internal", "oops")

    def test_text_that_is_not_unicode_does_not_reach_the_host(self):
        self.m.call("start", duration="1m", label="caf\udce9 \U0001f35a")
        self.assertEqual(self.call("timer_list")["items"][0]["label"], "caf? \U0001f35a")


class Waits(WireCase):
    def setUp(self):
        super().setUp()
        self.call("timer_start", duration="1h", key="a")

    def start_waiting(self, request_id):
        """Time stands still, so this wait ends only when something ends it."""
        asleep = threading.Event()
        self.clock.sleep = lambda seconds: (asleep.set(), time.sleep(0.001))
        self.wire.send(tool_call("timer_wait", {"key": "a"}, request_id))
        self.assertTrue(asleep.wait(20))

    def test_other_calls_go_on_meanwhile(self):
        self.start_waiting("w")
        self.wire.send(tool_call("timer_fire", {"key": "a"}, "f"))
        answers = [self.wire.next(), self.wire.next()]
        events = {a["id"]: a["result"]["structuredContent"]["event"] for a in answers}
        self.assertEqual(events, {"f": "fired", "w": "expired"})

    def test_a_cancelled_wait_ends_without_an_answer(self):
        before = set(threading.enumerate())
        self.start_waiting(0)
        (thread,) = set(threading.enumerate()) - before
        self.wire.send(cancellation(0))
        thread.join(20)
        self.assertEqual((thread.is_alive(), self.wire.rest()), (False, []))

    def test_the_end_of_input_ends_a_wait(self):
        self.start_waiting(1)
        self.wire.send(cancellation("1"))
        (answer,) = self.wire.rest()
        self.assertFails(answer["result"]["structuredContent"], "cancelled")

    def test_only_so_many_wait_at_once(self):
        self.start_waiting("w")
        with mock.patch.object(server, "MAX_WAITING_CALLS", 1):
            self.assertFails(self.call("timer_wait", key="a"), "busy")

    def test_a_wait_is_bounded(self):
        call = self.serve(max_wait="2s").call
        for name, arguments, event, seconds in [
            ("timer_wait", {"key": "a"}, "timeout", 2),
            ("timer_wait", {"key": "a", "timeout": "1d"}, "timeout", 2),
            ("timer_wait", {"key": "a", "timeout": "1s"}, "timeout", 1),
            ("timer_claim", {"consumer": "w", "event": "tick", "wait": "1d"}, "empty", 2),
            ("timer_claim", {"consumer": "w", "event": "tick"}, "empty", 0),
        ]:
            began, reply = self.clock.wall, call(name, **arguments)
            self.assertEqual((reply["event"], round(self.clock.wall - began)), (event, seconds))
            self.assertEqual("hint" in reply, seconds == 2)


ODD_VALUES = [
    *(None, True, False, 0, -1, 3, 1.5, 1e308, 10**30),
    *("", " ", "a", "1m", "-", "auto", "* * * * *", "9am", "\0", "\ud800", "é" * 300, "../x"),
    *([], ["a"], [[]], [None], [{}], {}, {"a": {"b": []}}),
]


class RandomLines(WireCase):
    def test_damaged_lines_get_at_most_one_answer_and_stop_nothing(self):
        whole = [request("initialize"), tool_call("timer_list", {}), cancellation(1)]
        for seed in range(1500):
            rng = random.Random(seed)
            message = json.loads(json.dumps(rng.choice(whole)))
            holder = rng.choice([message, message["params"]])
            holder[rng.choice([*holder, "_meta", "id"])] = rng.choice(ODD_VALUES)
            line = bytearray(json.dumps(message).encode())
            for _ in range(rng.choice([0, 0, 1, 3])):
                at = rng.randrange(len(line) + 1)
                line[at : at + rng.randrange(3)] = rng.randbytes(rng.randrange(2))
            with self.subTest(seed=seed, line=bytes(line)):
                self.wire.send(bytes(line))
                answers = self.wire.rest()
                self.assertIn(len(answers), self.answers_due(line))
                for answer in answers:
                    self.assertIn(answer.keys() - {"jsonrpc", "id"}, ({"result"}, {"error"}))

    def answers_due(self, line):
        try:
            return (1,) if "id" in json.loads(line.decode()) else (0, 1)
        except ValueError:
            return (1,)

    def test_odd_arguments_are_refused_and_never_a_bug(self):
        root = tempfile.TemporaryDirectory()
        self.addCleanup(root.cleanup)
        wire, succeeded = self.serve(max_wait="0.1s", root=root.name), set()
        tools = list(wire.toolbox.tools.values())
        plain = {"duration": "1m", "interval": "1m", "when": "9am", "expression": "@daily"}
        plain |= {"in": "1h", "tasks": [task("a"), task("b")], "times": 2}
        for seed in range(1200):
            rng = random.Random(seed)
            tool = rng.choice(tools)
            needed = [n for n, arg in tool.args.items() if arg.required or n in ("key", *plain)]
            arguments = {name: plain.get(name, rng.choice("abc")) for name in needed}
            for name in rng.sample(list(tool.args), min(len(tool.args), rng.randrange(3))):
                arguments[name] = rng.choice(ODD_VALUES)
            with self.subTest(seed=seed, tool=tool.name, arguments=arguments):
                reply = wire.ask(tool_call(tool.name, arguments))["result"]["structuredContent"]
                if reply["ok"]:
                    succeeded.add(tool.name)
                else:
                    self.assertNotIn(reply["error"]["code"], ("internal", "corrupt_state"), reply)
                    said = re.sub("`[^`]*`", "", " ".join(reply["error"].values()))
                    self.assertNotRegex(said, "--|shell variable|timer [a-z]+ .*--")
        self.assertGreater(len(succeeded), len(tools) / 2)

    def test_lines_are_cut_only_when_too_long(self):
        for seed in range(200):
            rng = random.Random(seed)
            lines = [b"x" * rng.randrange(25) + b"\n" for _ in range(5)] + [
                b"y" * rng.randint(1, 25)
            ]
            with self.subTest(seed=seed), mock.patch.object(stdio, "MAX_LINE_BYTES", 10):
                found = list(stdio.read_lines(io.BytesIO(b"".join(lines))))
                self.assertEqual(found, [line[:11] for line in lines])


class OverRealPipes(ProcessCase):
    def test_outlives_bad_lines_and_ends_with_its_input(self):
        start = tool_call("timer_start", {"duration": "1h", "key": "a"}, 1)
        wait = tool_call("timer_wait", {"key": "a"}, 2)
        lines = ["nonsense", "x" * (server.MAX_LINE_BYTES + 9), json.dumps(start), json.dumps(wait)]
        done = self.timer("mcp", "\n".join(lines), CLAUDE_CODE_SESSION_ID="s1")
        answers = list(map(json.loads, done.stdout.splitlines()))
        self.assertEqual((done.returncode, done.stderr), (0, ""))
        self.assertEqual([answer.get("id") for answer in answers], [None, None, 1, 2])
        self.assertEqual(self.events()[0]["ref"], "claude:s1")

    def test_ends_quietly_when_terminated(self):
        process = self.spawn("mcp", stdin=subprocess.PIPE)
        print(json.dumps(request("ping")), file=process.stdin, flush=True)
        self.assertEqual(json.loads(process.stdout.readline())["result"], {})
        process.terminate()
        self.assertEqual((process.wait(20), process.stderr.read()), (0, ""))
