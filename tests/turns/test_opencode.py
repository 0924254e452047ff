"""Turns in OpenCode, which are followed by asking its service."""

import json
from urllib.parse import parse_qsl

from support.fake_codex import SUPERVISOR
from support.machine import MachineCase, exited
from timer_supervisor import contract, envelope
from timer_supervisor.hosts.opencode import message_id

TOKENS = {"input": 4, "output": 3, "reasoning": 1, "cache": {"read": 2, "write": 0}}


class Service:
    """OpenCode's, with one session, and the supervisor that sends to it."""

    def __init__(self, machine):
        self._clock = machine.clock
        self.inbox, self.messages, self.approvals = [], [], []
        self.trouble = None
        self.before_a_deletion = lambda: None
        machine.programs.update({SUPERVISOR: self._supervise, "opencode": self._api})

    def _supervise(self, call):
        first = envelope.read_event(call["stdin"])
        if first["event"] == "expired":
            self.inbox.append(message_id(contract.key_of([first, *first.get("also", ())])))
        return exited(0, '{"outcome": "woke"}')

    def add(self, kind, **fields):
        time = {"created": self._clock.wall * 1000}
        self.messages.append({"id": f"m{len(self.messages)}", "type": kind, "time": time, **fields})

    def begin(self):
        self.add("user", id=self.inbox.pop(0))

    def step(self, finish="stop", content=()):
        self.add("assistant", finish=finish, tokens=TOKENS, content=content)
        self.messages[-1]["time"]["completed"] = self._clock.wall * 1000

    def _api(self, call):
        method, path = call["argv"][2:]
        path, _, query = path.removeprefix("/api/session/ses_1").partition("?")
        return self.trouble or self._answer(method, *path.split("/")[1:], **dict(parse_qsl(query)))

    def _answer(self, method, part="", name=None, limit=0, cursor=0):
        if method == "DELETE":
            self.before_a_deletion()
            self.inbox = [each for each in self.inbox if each != name]
            return exited()
        if name and all(message["id"] != name for message in self.messages):
            return exited(1, '{"_tag":"MessageNotFoundError"}')
        end = int(cursor) + int(limit)
        data = {
            "": {"id": "ses_1"},
            "inbox": [{"id": each} for each in self.inbox],
            "permission": self.approvals,
            "message": self.messages[::-1][int(cursor) : end],
        }
        return exited(0, json.dumps({"data": data[part], "cursor": {"next": str(end)}}))


class Turns(MachineCase):
    def setUp(self):
        super().setUp()
        self.service = Service(self.m)
        self.daemon = self.m.daemon(hook=SUPERVISOR)
        self.clock.on_sleep = self.daemon.settle
        self.m.text("start 1s --key k --ref opencode:ses_1")
        self.daemon.run_for(2)

    def turn(self, after=5):
        self.daemon.run_for(after)
        return self.m.json("status --key k")["turn"]

    def end_in(self, **error):
        self.service.begin()
        self.service.add("idle", outcome="failed", error={"message": "No.", **error})

    def test_a_long_turn_is_counted_once_and_ends_where_the_next_begins(self):
        self.assertHas(self.turn(), outcome="waiting")
        self.service.begin()
        refused = {"type": "tool", "name": "shell", "state": {"error": {"type": "permission.x"}}}
        for _ in range(25):
            self.service.step("tool-calls", [refused])
        self.service.add("user")  # The person steers it.
        self.service.add("assistant", content=[])
        self.assertHas(self.turn(), outcome="running")
        self.service.messages.pop()
        self.service.step()
        self.service.add("user")
        self.service.step("error")
        self.service.add("idle", outcome="failed")
        self.assertHas(self.turn(), outcome="completed", tokens=260, denied=["shell"])

    def test_a_failed_turn_is_sent_again_under_another_id(self):
        self.end_in(type="provider.rate-limit", status=429)
        self.daemon.run_for(10)
        [again] = self.service.inbox
        self.assertNotEqual(again, self.service.messages[0]["id"])
        self.assertEqual(self.m.events("alert"), [])

    def test_a_usage_limit_holds_it_for_as_long_as_the_provider_says(self):
        self.end_in(type="provider.quota", retryAfterMs=900_000)
        self.daemon.run_for(890)
        self.assertEqual(self.service.inbox, [])
        self.daemon.run_for(20)
        self.assertEqual(len(self.service.inbox), 1)

    def test_a_refused_key_is_reported(self):
        self.end_in(type="provider.auth", status=401)
        self.daemon.run_for(5)
        self.assertEqual([alert["kind"] for alert in self.m.events("alert")], ["logged_out"])

    def test_a_request_for_approval_is_reported_and_an_interrupted_turn_is_not_repeated(self):
        self.service.begin()
        self.service.approvals.append({"action": "shell"})
        self.daemon.run_for(90)
        self.assertIn("waiting for your approval", self.m.events("alert")[0]["message"])
        self.service.add("idle", outcome="interrupted")
        self.assertEqual((self.turn(60)["outcome"], self.service.inbox), ("withdrawn", []))

    def test_cancel_takes_it_out_of_the_queue(self):
        self.m.text("cancel k")
        self.assertEqual((self.turn()["outcome"], self.service.inbox), ("withdrawn", []))

    def test_one_that_begins_as_it_is_cancelled_is_not_said_to_be_withdrawn(self):
        self.service.before_a_deletion = self.service.begin
        self.m.text("cancel k")
        self.assertHas(self.turn(), outcome="running")

    def test_a_service_that_does_not_answer_for_a_while_costs_nothing(self):
        self.service.begin()
        self.service.trouble = exited(1, stderr="cannot start the service")
        self.assertHas(self.turn(120), outcome="waiting")
        self.service.trouble = None
        self.service.add("idle", outcome="succeeded")
        self.assertEqual((self.turn(60)["outcome"], self.service.inbox), ("completed", []))

    def test_in_a_deleted_session_it_is_unknown(self):
        self.service.trouble = exited(1, '{"_tag":"SessionNotFoundError"}')
        self.assertHas(self.turn(), outcome="unknown")

    def test_once_undone_it_is_unknown(self):
        self.service.begin()
        self.assertHas(self.turn(), outcome="running")
        self.service.messages.clear()
        self.assertHas(self.turn(), outcome="unknown")

    def test_an_answer_of_another_shape_is_unknown(self):
        self.service.trouble = exited(0, "<html>")
        self.assertHas(self.turn(), outcome="unknown")
