import json

from mcp_server.wire import WireCase, request, tool_call
from timer_supervisor.contract import HOSTS

INHERITED = {"CLAUDE_CODE_SESSION_ID": "s1", "CODEX_THREAD_ID": "t0"}
CODEX, CLAUDE = HOSTS["codex"].mcp_clients[0], HOSTS["claude"].mcp_clients[0]


class Callers(WireCase):
    def greeted(self, client):
        wire = self.serve(INHERITED)
        wire.hello(client)
        return wire

    def test_the_clients_name_chooses_the_host(self):
        for key, (client, thread, ref) in enumerate(
            [
                (CLAUDE, None, "claude:s1"),
                (CLAUDE, "t1", "claude:s1"),
                (CODEX, "t1", "thread:t1"),
                (CODEX, None, None),
                ("some-editor", None, None),
                ("some-editor", "t1", "thread:t1"),
                (None, None, "claude:s1"),
            ]
        ):
            started = self.greeted(client).call("timer_start", thread, duration="1m", key=str(key))
            self.assertEqual(started.get("ref"), ref, client)

    def test_a_stateless_client_names_itself_in_each_call(self):
        meta = {"io.modelcontextprotocol/clientInfo": {"name": "some-editor"}, "sessionId": "its"}
        call = tool_call("timer_start", {"duration": "1m", "key": "a"}, **meta)
        self.assertHas(self.serve(INHERITED).ask(call)["result"]["structuredContent"], ref=None)

    def test_auto_does_not_find_an_inherited_conversation(self):
        call = self.greeted("some-editor").call
        self.assertFails(call("timer_start", duration="1m", key="a", ref="auto"), "invalid")

    def test_only_a_known_client_is_promised_a_turn(self):
        for client, is_promised in ((CLAUDE, True), ("some-editor", False)):
            wire = self.serve()
            self.assertEqual("you get a new one" in wire.hello(client), is_promised)
            tools = json.dumps(wire.ask(request("tools/list")))
            self.assertEqual("wakes you" in tools, is_promised)

    def test_what_wakes_nobody_says_so_and_what_to_do(self):
        self.m.hook()
        self.m.daemon(hook="/hook")
        call = self.greeted("some-editor").call
        for tool, arguments in {
            "timer_start": {"duration": "1m"},
            "timer_when": {"file": "x"},
            "timer_cron": {"expression": "@daily"},
        }.items():
            warning = call(tool, key=tool, **arguments)["warning"]
            self.assertRegex(warning, "no new turn.*timer_wait")
            for way in ({"ref": "thread:t"}, {"payload": {"route_ref": "thread:t"}}):
                self.assertNotIn("warning", call(tool, key=f"{tool}{way}", **arguments, **way))

    def test_opencode_2_names_its_session_and_version_1_is_told_that_nobody_is_woken(self):
        self.m.hook()
        self.m.daemon(hook="/hook")
        wire = self.greeted("opencode")
        meta = {"ai.opencode/sessionID": "ses_1"}
        call = tool_call("timer_start", {"duration": "1m", "key": "a"}, **meta)
        self.assertHas(wire.ask(call)["result"]["structuredContent"], ref="opencode:ses_1")
        self.assertIn("no new turn", wire.call("timer_start", duration="1m", key="b")["warning"])
